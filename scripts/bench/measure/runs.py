"""Runs one program under every contender, and checks each run against the baseline's."""

import hashlib
import os
import random
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from bench.measure.binaries import tool
from bench.measure.contenders import Contender, read_stats, stats_problem
from bench.measure.records import describe_status, read_record
from bench.measure.session import Session
from bench.project import BenchError
from bench.results import Case, Metric, Result, Suite

# A stray MALLOC_CONF or locale would change what our own programs measure.
PLAIN_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}

Item = TypeVar("Item")


@dataclass(frozen=True)
class Job:
    """A program to run under each contender.

    `self_reported` parses the metrics that the program prints to stderr. `is_user_command` marks
    the user's own command, which has no time limit and may exit without printing stats.
    """

    argv: Sequence[str | Path]
    cwd: Path | None = None
    env: dict[str, str] = field(default_factory=PLAIN_ENVIRONMENT.copy)
    stdin: Path | None = None
    self_reported: Callable[[str], dict[Metric, float]] | None = None
    is_user_command: bool = False


Folders = dict[Contender, Path]
Launcher = Callable[[Session, Job, Folders], None]


def shuffled(items: Sequence[Item]) -> list[Item]:
    """A random order, so that drift in the machine's speed favours no contender."""
    return random.sample(items, len(items))


def environment_arguments(contender: Contender, folder: Path) -> Iterator[str]:
    return (f"{name}={value}" for name, value in contender.settings(folder).items())


def in_lockstep(session: Session, job: Job, folders: Folders) -> None:
    argv: list[str | Path] = [tool("lockstep"), str(session.limit_s)]
    for contender, folder in folders.items():
        argv += ["--copy", folder, *environment_arguments(contender, folder)]
    argv += ["--", *job.argv]
    done = subprocess.run(argv, cwd=job.cwd, env=job.env, stdin=subprocess.DEVNULL, check=False)
    if done.returncode != 0:
        raise BenchError(f"lockstep failed on {job.argv[0]}")


def one_by_one(_session: Session, job: Job, folders: Folders) -> None:
    for contender, folder in shuffled(list(folders.items())):
        settings = environment_arguments(contender, folder)
        with (
            open(job.stdin or os.devnull, "rb") as stdin,
            open(folder / "stdout", "wb") as stdout,
            open(folder / "stderr", "wb") as stderr,
        ):
            subprocess.run(
                [tool("watch"), folder / "record", *settings, "--", *job.argv],
                cwd=job.cwd,
                env=job.env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                check=False,
            )


def digest(path: Path) -> bytes:
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum.update(block)
    return checksum.digest()


def last_log_line(folder: Path) -> str:
    """The last line of MineSweeper's log, or else of stderr, as a suffix for an error message."""
    for log in [*folder.glob("stats.*"), folder / "stderr"]:
        lines = log.read_text(errors="replace").strip().splitlines()
        if lines := [line for line in lines if not line.startswith("minesweeper: stats ")]:
            return f": {lines[-1][:200]}"
    return ""


def collect(session: Session, job: Job, contender: Contender, folder: Path, into: Result) -> None:
    record = read_record(folder / "record")
    if record.status != 0:
        timed_out = os.WIFSIGNALED(record.status) and record.wall_s > session.limit_s
        if timed_out and not job.is_user_command:
            into.fail(f"{describe_status(record.status)} after the time limit")
        else:
            into.fail(describe_status(record.status) + last_log_line(folder))
        return
    into.add(record.values())
    into.rss_trace = record.trace
    into.set_stats(read_stats(folder))
    if job.self_reported:
        into.add(job.self_reported((folder / "stderr").read_text(errors="replace")))
    expect_stats = not job.is_user_command
    if (expect_stats or into.stats) and (problem := stats_problem(contender, into.stats)):
        into.fail(problem)


def run_round(
    session: Session, launch: Launcher, job: Job, contenders: list[Contender], case: Case
) -> None:
    """Add a round to `case`, skipping contenders that have failed. The first is the baseline."""
    for contender in contenders:
        case.setdefault(contender.name, Result())
    baseline = contenders[0]
    folders = {each: session.new_folder() for each in contenders if not case[each.name].error}
    if baseline in folders:
        launch(session, job, folders)
        expected = digest(folders[baseline] / "stdout")
        for contender, folder in folders.items():
            result = case[contender.name]
            collect(session, job, contender, folder, result)
            comparable = session.check_output and not case[baseline.name].error
            if comparable and digest(folder / "stdout") != expected:
                result.fail(f"its output differs from that with {baseline.name}")
    for folder in folders.values():
        shutil.rmtree(folder)


def measure(
    session: Session,
    suite: Suite,
    jobs: dict[str, Job],
    contenders: list[Contender],
    launch: Launcher = in_lockstep,
    default_rounds: int = 1,
) -> Suite:
    for name, job in jobs.items():
        case = suite.cases.setdefault(name, {})
        for _ in session.each_round(f"{suite.name}: {name}", default_rounds):
            run_round(session, launch, job, contenders, case)
    return suite
