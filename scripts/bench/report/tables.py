"""Tables of a suite, for the terminal or as Markdown."""

import re
from dataclasses import dataclass

from tabulate import tabulate  # type: ignore[import, unused-ignore]

from bench.report.compare import Estimate, overall, relative
from bench.report.targets import Target
from bench.results import Metric, Suite

ABSENT = "-"
GROWTH_PAIRS = (("heap-400m", "heap-4g"), ("threads-50", "threads-500"))


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def text(self) -> str:
        return f"{self.title}\n{self._layout(self.header, self.rows, 'simple')}"

    def markdown(self) -> str:
        header, *rows = ([escape(cell) for cell in row] for row in [self.header, *self.rows])
        return f"{escape(self.title)}:\n\n{self._layout(header, rows, 'pipe')}"

    @staticmethod
    def _layout(header: list[str], rows: list[list[str]], style: str) -> str:
        align = ["left", *["right"] * (len(header) - 1)] if rows else None
        return str(tabulate(rows, header, tablefmt=style, disable_numparse=True, colalign=align))


def escape(text: str) -> str:
    """Names and messages come from users and programs, and must not act as Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))


def number(value: float | None) -> str:
    if value is None:
        return ABSENT
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) < 1 else f"{value:.{1 if abs(value) >= 10 else 2}f}"


def show(estimate: Estimate | None, metric: Metric, digits: int = 2) -> str:
    if estimate is None:
        return ABSENT
    form = f".{digits}f" if metric.compare == "ratio" else "+.0f"
    if estimate.low is None:
        return f"{estimate.value:{form}}"
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def heading(metric: Metric) -> str:
    return f"{metric.title} ({metric.unit})" if metric.unit else metric.title


def cell(suite: Suite, case: str, contender: str, metric: Metric) -> str:
    result = suite.cases[case].get(contender)
    if result is None:
        return ABSENT
    if result.error:
        return "failed"
    if contender == suite.baseline or metric.compare == "none":
        return number(result.median(metric))
    return show(relative(suite, case, contender, metric), metric)


def measured(suite: Suite, metric: Metric) -> list[str]:
    """The contenders that have this metric, or would have if they had not failed."""
    return [
        name
        for name in suite.contenders
        if any(
            metric.key in case[name].samples or (case[name].error and metric.compare != "none")
            for case in suite.cases.values()
            if name in case
        )
    ]


def by_metric(suite: Suite, metric: Metric) -> Table:
    """One metric, with a row for each case and a column for each contender."""
    names = measured(suite, metric)
    rows = [[case, *(cell(suite, case, name, metric) for name in names)] for case in suite.cases]
    if metric.compare == "none":
        return Table(heading(metric), ["", *names], rows)
    means = [
        "" if name == suite.baseline else show(overall(suite, name, metric), metric)
        for name in names
    ]
    rows.append(["geometric mean" if metric.compare == "ratio" else "mean", *means])
    header = [f"{name} ({metric.unit})" if name == suite.baseline else name for name in names]
    return Table(f"{metric.title}, as a {metric.compare} to {suite.baseline}", ["", *header], rows)


def by_case(suite: Suite, case: str, topic: str = "") -> Table:
    """One case, with a row for each contender and a column for each metric."""
    results = suite.cases[case]
    metrics = [m for m in suite.metrics if any(m.key in each.samples for each in results.values())]
    metrics = metrics or [suite.metrics[0]]
    rows = [[name, *(cell(suite, case, name, metric) for metric in metrics)] for name in results]
    kinds = dict.fromkeys(metric.compare for metric in metrics if metric.compare != "none")
    how = f"{suite.baseline} as measured, the others as a {' or '.join(kinds)} to it"
    absolute = [metric.title for metric in metrics if metric.compare == "none" and metric.unit]
    if absolute:
        how += f" ({', '.join(absolute)}: as measured)"
    subject = f"{case}, {topic}" if topic else case
    return Table(f"{subject}: {how}" if kinds else subject, ["", *map(heading, metrics)], rows)


def summary(suite: Suite) -> Table:
    """The geometric means over all cases, with a row for each contender."""
    metrics = [metric for metric in suite.metrics if metric.compare == "ratio"]
    rows = [
        [name, *(show(overall(suite, name, metric), metric) for metric in metrics)]
        for name in suite.contenders
        if name != suite.baseline
    ]
    title = f"{suite.title}: geometric means of {len(suite.cases)}, as ratios to {suite.baseline}"
    return Table(title, ["", *(metric.title for metric in metrics)], rows)


def growth(suite: Suite) -> Table:
    """For the scaling suite: 1.00 says that the larger case costs the same relative to jemalloc."""
    metrics = [metric for metric in suite.metrics if metric.compare == "ratio"]
    rows = []
    for small, large in GROWTH_PAIRS:
        for name in suite.contenders:
            if name == suite.baseline or not {small, large} <= set(suite.cases):
                continue
            rows.append([f"{name}, {large} / {small}"])
            for metric in metrics:
                before, after = (relative(suite, case, name, metric) for case in (small, large))
                rows[-1].append(f"{after.value / before.value:.2f}" if before and after else ABSENT)
    header = ["", *(metric.title for metric in metrics)]
    return Table(f"Growth of the ratio to {suite.baseline}", header, rows)


def verdicts(targets: list[Target]) -> Table:
    rows = []
    for target in targets:
        form = ".0f" if target.limit >= 100 else ".2f"
        value = f"{target.measured.value:{form}}" if target.measured else ABSENT
        rows.append([target.work, f"{target.bound} {target.limit:{form}}", value, target.verdict])
    return Table(
        "Targets, with the default options unless a row names a mode",
        ["", "Target", "Measured", "Verdict"],
        rows,
    )
