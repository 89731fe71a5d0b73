"""Whether the cost relative to jemalloc stays level as the heap or the thread count grows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bench.catalogue import BASELINE, DEFAULT, NOISE
from bench.measure.binaries import tool
from bench.measure.machine import memory_mib
from bench.measure.runs import Job, in_lockstep, measure, one_by_one
from bench.measure.session import Session
from bench.results import FREED_CPU, MEAN_RSS, PEAK_RSS, SWEEPS, Metric, Result, Suite


class Shape(NamedTuple):
    heap_mib: int
    freed_mib: int
    threads: int


SHAPES = {
    "heap-400m": Shape(400, 4096, 1),
    "heap-4g": Shape(4096, 4096, 1),
    "threads-50": Shape(400, 4096, 50),
    "threads-500": Shape(400, 4096, 500),
}
RSS_PER_HEAP = 1.5


def cpu_per_freed_kib(stderr: str) -> dict[Metric, float]:
    return {FREED_CPU: float(re.findall(r"^cpu_ns_per_kib (\S+)$", stderr, re.MULTILINE)[-1])}


def run(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("scaling", "Scaling", (FREED_CPU, MEAN_RSS, PEAK_RSS, SWEEPS), BASELINE)
    contenders = session.contenders([NOISE, DEFAULT])
    for name in cases:
        shape = SHAPES[name]
        copies_that_fit = memory_mib("MemAvailable") // (shape.heap_mib * RSS_PER_HEAP)
        if copies_that_fit == 0:
            error = f"needs {shape.heap_mib * RSS_PER_HEAP:.0f} MiB of free memory"
            suite.cases[name] = {each.name: Result(error=error) for each in contenders}
            continue
        together = copies_that_fit >= len(contenders)
        if not together:
            suite.notes.append(f"The copies of {name} did not fit together, and ran one by one.")
        job = Job([tool("scaling"), *map(str, shape)], self_reported=cpu_per_freed_kib)
        measure(session, suite, {name: job}, contenders, in_lockstep if together else one_by_one)
    return suite
