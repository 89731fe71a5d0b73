"""The servers' tables. A server has too many metrics for one, so they come in groups."""

from dataclasses import replace

from bench.catalogue import DEFAULT
from bench.report import tables
from bench.report.tables import Table
from bench.results import (
    HALF_LOAD_LATENCY,
    HALF_LOAD_RATE,
    LATENCY,
    MEAN_ANONYMOUS,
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
    "speed": (THROUGHPUT, LATENCY, HALF_LOAD_RATE, HALF_LOAD_LATENCY),
    "cpu": (REQUEST_CPU, PROGRAM_CPU, SWEEPER_CPU),
    "memory": (MEAN_RSS, PEAK_RSS, MEAN_ANONYMOUS),
    "sweeps": (SWEEPS, STOP_P99, STOP_MAX),
}
HEADLINES = (THROUGHPUT, HALF_LOAD_LATENCY, REQUEST_CPU, MEAN_RSS)


def of_case(suite: Suite, case: str) -> dict[str, Table]:
    """A table for each group that was measured. The first is always there, to show failures."""
    keys = {key for result in suite.cases[case].values() for key in result.samples}
    keys.add(THROUGHPUT.key)
    return {
        f"{case}.{group}": tables.by_case(replace(suite, metrics=metrics), case, group)
        for group, metrics in GROUPS.items()
        if any(metric.key in keys for metric in metrics)
    }


def summary(suite: Suite) -> Table:
    """The default options' main ratios, with a row for each server."""
    rows = [
        [case, *(tables.cell(suite, case, DEFAULT, metric) for metric in HEADLINES)]
        for case, results in suite.cases.items()
        if DEFAULT in results
    ]
    title = f"{suite.title}: {DEFAULT} as a ratio to {suite.baseline}"
    return Table(title, ["", *(metric.title for metric in HEADLINES)], rows)
