"""Puts a suite's tables together."""

from pathlib import Path

from bench import tables
from bench.results import Suite


def publish(suite: Suite, _folder: Path) -> None:
    found = [tables.by_metric(suite, m) for m in suite.metrics if tables.measured(suite, m)]
    for table in [*found, tables.summary(suite)]:
        print(table.text(), end="\n\n", flush=True)
    for failure in suite.failures:
        print(f"Failed: {failure}")
