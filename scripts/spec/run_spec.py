"""Builds and runs SPEC, one benchmark, contender and iteration at a time."""

import shutil
from dataclasses import replace
from pathlib import Path

from bench.catalogue import BASELINE
from bench.measure.contenders import Contender, read_stats, stats_problem
from bench.measure.machine import describe_setup
from bench.measure.records import Record, in_sequence, read_record
from bench.measure.session import scratch_folder
from bench.project import BenchError, progress

from spec import rawfile
from spec.experiment import GLIBC, Experiment, Outcome, Run, library_digest
from spec.tools import run_in_tree


def driver_command(experiment: Experiment, contender: str, action: str) -> list[str]:
    edition = experiment.edition
    config = {BASELINE: "je", GLIBC: "base"}.get(contender, "minesweeper")
    return [
        edition.driver,
        f"--config={edition.config_prefix}_{config}.cfg",
        f"--action={action}",
        f"--size={experiment.size}",
        "--iterations=1",
        "--noreportable",
        *([f"--threads={experiment.threads}"] if edition.name == "cpu2017" else []),
    ]


def build(experiment: Experiment, tree: Path) -> None:
    """A benchmark that does not compile stops nothing here; its runs report it."""
    for contender in experiment.contenders:
        log = experiment.results / "runs" / experiment.key / f"build.{contender}.log"
        progress(f"Building the benchmarks for {contender}; the log is {log}")
        argv = [*driver_command(experiment, contender, "build"), *experiment.benchmarks]
        if run_in_tree(tree, argv, log) != 0:
            progress(f"{experiment.edition.driver} reported errors; see {log}")


def read_result(experiment: Experiment, run: Run, raw_files: set[Path]) -> rawfile.Iteration:
    for path in sorted(raw_files):
        if iterations := rawfile.parse(path.read_text(errors="replace")).get(run.benchmark):
            shutil.copyfile(path, experiment.file(run, "rsf"))
            return iterations[0]
    return rawfile.Iteration(error="SPEC wrote no result")


def measure(experiment: Experiment, tree: Path, run: Run) -> tuple[Outcome, Record | None]:
    options = experiment.options if run.contender == experiment.subject else None
    contender = Contender(run.contender, (), options)
    log = experiment.file(run, "log")
    earlier = set(tree.glob("result/*.rsf"))
    with scratch_folder() as scratch:
        env = {
            "MINESWEEPER_OPTIONS": contender.settings(scratch)["MINESWEEPER_OPTIONS"],
            "MINESWEEPER_SPEC_RECORDS": str(scratch),
        }
        argv = [*driver_command(experiment, run.contender, "validate"), run.benchmark]
        run_in_tree(tree, argv, log, env)
        result = read_result(experiment, run, set(tree.glob("result/*.rsf")) - earlier)
        with log.open("a") as output:
            output.writelines(each.read_text(errors="replace") for each in scratch.glob("stats.*"))
        stats = read_stats(scratch)
        try:
            if error := result.error or stats_problem(contender, stats):
                raise BenchError(error)
            records = [read_record(path) for path in sorted(scratch.glob("record.*"))]
            if not records:
                raise BenchError("SPEC did not run it through our launcher")
        except BenchError as failure:
            return Outcome(error=f"{failure}; see {log}"), None
    return Outcome(result.seconds, stats=stats), in_sequence(records)


def run_all(experiment: Experiment, tree: Path) -> None:
    library, setup = library_digest(), describe_setup()
    # The order flips from one iteration to the next, so that drift favours nobody.
    runs = [
        run
        for group in experiment.rounds()
        for run in (group if group[0].iteration % 2 else reversed(group))
    ]
    for number, run in enumerate(runs, 1):
        label = f"[{number}/{len(runs)}] {run.benchmark}, {run.contender}"
        if experiment.succeeded(run):
            progress(f"{label}: kept from an earlier run")
            continue
        progress(label)
        outcome, record = measure(experiment, tree, run)
        experiment.save(run, replace(outcome, library=library, setup=setup), record)
        if outcome.error:
            progress(f"{label}: {outcome.error}")
