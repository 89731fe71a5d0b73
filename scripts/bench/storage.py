"""A suite as a JSON file. docs/benchmarking.md promises its keys."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.files import write_atomically
from bench.project import BenchError
from bench.report.compare import Estimate, overall, relative
from bench.report.targets import targets_of
from bench.results import Metric, Result, Suite

FORMAT = 1


def estimates(found: dict[str, Estimate | None]) -> dict[str, dict[str, Any]]:
    return {key: asdict(estimate) for key, estimate in found.items() if estimate}


def save(suite: Suite, folder: Path) -> None:
    data = {"format": FORMAT, **asdict(suite)}
    for case, results in data["cases"].items():
        for name, result in results.items():
            found = {metric.key: relative(suite, case, name, metric) for metric in suite.metrics}
            result["relative"] = estimates(found)
    data["overall"] = {
        name: estimates({metric.key: overall(suite, name, metric) for metric in suite.metrics})
        for name in suite.contenders
    }
    data["targets"] = [{**asdict(each), "verdict": each.verdict} for each in targets_of(suite)]
    write_atomically(folder / f"{suite.name}.json", json.dumps(data) + "\n")


def load_result(data: dict[str, Any]) -> Result:
    trace = [(seconds, kib) for seconds, kib in data["rss_trace"]]
    return Result(data["samples"], data["error"], data["stats"], trace)


def load(path: Path) -> Suite:
    try:
        data = json.loads(path.read_text())
        if data["format"] != FORMAT:
            raise BenchError(f"{path} has the format {data['format']}, and we read {FORMAT}")
        return Suite(
            data["name"],
            data["title"],
            tuple(Metric(**metric) for metric in data["metrics"]),
            data["baseline"],
            {
                case: {name: load_result(result) for name, result in results.items()}
                for case, results in data["cases"].items()
            },
            data["paired"],
            data["notes"],
            data["setup"],
            data["preloads"],
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BenchError(f"{path} is not a result of this benchmark: {error!r}") from None
