"""Reads the records that lockstep and watch write; bench/native/usage.h gives the format."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

from bench.project import BenchError
from bench.results import CPU, KIB_PER_MIB, MEAN_RSS, PEAK_RSS, WALL, Metric, Trace


@dataclass(frozen=True)
class Record:
    status: int
    wall_s: float
    cpu_s: float
    peak_kib: int
    trace: Trace

    @property
    def mean_kib(self) -> float:
        """The mean RSS, weighting each sample by the time since the last; the peak if unsampled."""
        area = previous = 0.0
        for seconds, kib in self.trace:
            area += kib * (seconds - previous)
            previous = seconds
        return area / previous if previous else self.peak_kib

    def values(self) -> dict[Metric, float]:
        return {
            WALL: self.wall_s,
            CPU: self.cpu_s,
            MEAN_RSS: self.mean_kib / KIB_PER_MIB,
            PEAK_RSS: self.peak_kib / KIB_PER_MIB,
        }


def read_record(path: Path) -> Record:
    lines = [line.split() for line in path.read_text().splitlines()]
    try:
        trace = [(float(seconds), int(kib)) for _, seconds, kib in lines[:-1]]
        _, status, wall, cpu, peak = lines[-1]
        # The kernel's peak is that of the largest single process; the trace sums them.
        peak_kib = max([int(peak), *(kib for _, kib in trace)])
        return Record(int(status), float(wall), float(cpu), peak_kib, trace)
    except (ValueError, IndexError):
        raise BenchError(f"the record {path} is incomplete") from None


def format_record(record: Record) -> str:
    samples = "".join(f"rss {seconds:.4f} {kib}\n" for seconds, kib in record.trace)
    totals = f"{record.status} {record.wall_s:.6f} {record.cpu_s:.6f} {record.peak_kib}"
    return f"{samples}exit {totals}\n"


def in_sequence(records: list[Record]) -> Record:
    """Join the records of programs that ran one after another into a single record."""
    trace: Trace = []
    elapsed = 0.0
    for record in records:
        last_kib = record.trace[-1][1] if record.trace else record.peak_kib
        trace += [(elapsed + seconds, kib) for seconds, kib in record.trace]
        elapsed += record.wall_s
        trace.append((elapsed, last_kib))
    return Record(
        next((record.status for record in records if record.status), 0),
        elapsed,
        sum(record.cpu_s for record in records),
        max(record.peak_kib for record in records),
        trace,
    )


def describe_status(status: int) -> str:
    if os.WIFSIGNALED(status):
        return f"ended by signal {os.WTERMSIG(status)} ({signal.strsignal(os.WTERMSIG(status))})"
    return f"exit status {os.WEXITSTATUS(status)}"
