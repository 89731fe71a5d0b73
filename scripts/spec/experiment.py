"""One experiment: which runs it consists of, and where each finished run is kept.

A run is finished once its JSON file exists. That file is written last and atomically, so an
interruption costs only the run in progress.
"""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from bench.catalogue import BASELINE, DEFAULT, MOSTLY
from bench.files import write_atomically
from bench.measure.binaries import built
from bench.measure.records import Record, format_record
from bench.project import BenchError
from bench.results import Stats

from spec.suites import OPEN, Edition

GLIBC = "glibc"


class Run(NamedTuple):
    benchmark: str
    contender: str
    iteration: int


@dataclass(frozen=True)
class Outcome:
    """`library` tells builds of MineSweeper apart; `setup` is the machine."""

    seconds: float | None = None
    error: str | None = None
    stats: Stats = field(default_factory=dict)
    library: str = ""
    setup: dict[str, str] = field(default_factory=dict)


def library_digest() -> str:
    return hashlib.sha256(built("lib/minesweeper.so").read_bytes()).hexdigest()[:12]


@dataclass(frozen=True)
class Experiment:
    edition: Edition
    benchmarks: list[str]
    size: str
    iterations: int
    mode: str
    policy: str
    threads: int
    with_glibc: bool
    results: Path
    traces: Path

    @property
    def subject(self) -> str:
        """MineSweeper's name in this experiment, the same as in the benchmark."""
        name = MOSTLY if self.mode == "mostly-concurrent" else DEFAULT
        return f"{name}-paper" if self.policy == "paper" else name

    @property
    def options(self) -> str:
        return f"mode={self.mode},policy={self.policy}"

    @property
    def contenders(self) -> list[str]:
        return [BASELINE, self.subject, *([GLIBC] if self.with_glibc else [])]

    @property
    def key(self) -> str:
        """Runs that differ in anything named here are never mixed."""
        if self.edition.name == OPEN:
            # A lockstep baseline holds only for the contender beside which it ran.
            return f"{OPEN}-{self.subject}{'-glibc' * self.with_glibc}"
        threads = f"-{self.threads}threads" if self.edition.name == "cpu2017" else ""
        return f"{self.edition.name}-{self.size}{threads}"

    def rounds(self) -> list[list[Run]]:
        """Iteration by iteration, so that a partial experiment covers the whole suite."""
        return [
            [Run(benchmark, name, iteration) for name in self.contenders]
            for iteration in range(1, self.iterations + 1)
            for benchmark in self.benchmarks
        ]

    def file(self, run: Run, suffix: str) -> Path:
        return self.results / "runs" / self.key / f"{'.'.join(map(str, run))}.{suffix}"

    def trace_file(self, run: Run) -> Path:
        return self.traces / self.key / self.file(run, "txt").name

    def make_folders(self) -> None:
        (self.results / "runs" / self.key).mkdir(parents=True, exist_ok=True)
        (self.traces / self.key).mkdir(parents=True, exist_ok=True)

    def outcome(self, run: Run) -> Outcome | None:
        path = self.file(run, "json")
        try:
            return Outcome(**json.loads(path.read_text()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):
            raise BenchError(f"{path} is damaged; delete it to repeat that run") from None

    def succeeded(self, run: Run) -> bool:
        outcome = self.outcome(run)
        return outcome is not None and not outcome.error and self.trace_file(run).exists()

    def save(self, run: Run, outcome: Outcome, record: Record | None) -> None:
        if record:
            write_atomically(self.trace_file(run), format_record(record))
        write_atomically(self.file(run, "json"), json.dumps(asdict(outcome), indent=1) + "\n")

    def set_aside(self) -> None:
        """Start afresh, and keep the earlier runs under a numbered name."""
        folders = [self.results / "runs" / self.key, self.traces / self.key]
        number = 1
        while any(each.with_suffix(f".old{number}").exists() for each in folders):
            number += 1
        for folder in filter(Path.exists, folders):
            shutil.move(folder, folder.with_suffix(f".old{number}"))
