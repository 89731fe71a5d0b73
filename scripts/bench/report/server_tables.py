"""The servers' tables. A server has too many metrics for one, so they come in groups."""

from dataclasses import replace

from bench.report import tables
from bench.report.tables import Table
from bench.results import (
    LATENCY,
    MEAN_RSS,
    PEAK_RSS,
    PROGRAM_CPU,
    REQUEST_CPU,
    STOP_MAX,
    STOP_P99,
    SWEEPER_CPU,
    SWEEPS,
    THROUGHPUT,
    Suite,
)

GROUPS = {
    "speed": (THROUGHPUT, LATENCY),
    "cpu": (REQUEST_CPU, PROGRAM_CPU, SWEEPER_CPU),
    "memory": (MEAN_RSS, PEAK_RSS),
    "sweeps": (SWEEPS, STOP_P99, STOP_MAX),
}


def of_case(suite: Suite, case: str) -> dict[str, Table]:
    """A table for each group that was measured. The first is always there, to show failures."""
    keys = {key for result in suite.cases[case].values() for key in result.samples}
    keys.add(THROUGHPUT.key)
    return {
        f"{case}.{group}": tables.by_case(replace(suite, metrics=metrics), case, group)
        for group, metrics in GROUPS.items()
        if any(metric.key in keys for metric in metrics)
    }
