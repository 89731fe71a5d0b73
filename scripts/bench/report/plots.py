"""Plots of a suite, as small SVG files that are the same from one run to the next."""

import io
import math
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.catalogue import NOISE
from bench.report.compare import Estimate, overall, relative
from bench.results import KIB_PER_MIB, MEAN_RSS, WALL, Metric, Suite, Trace

WIDTH_INCHES = 9
TRACE_POINTS = 80
TRACE_COLUMNS = 4
# Okabe and Ito's palette, which colour-blind readers can tell apart, and three more.
COLOURS = (
    *("#e69f00", "#009e73", "#0072b2", "#56b4e9", "#cc79a7", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#999933"),
)

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "minesweeper", "font.size": 9})


def colour(suite: Suite, name: str) -> str:
    fixed = {suite.baseline: "black", NOISE: "#999999"}
    others = [each for each in suite.contenders if each not in fixed]
    return fixed.get(name) or COLOURS[others.index(name) % len(COLOURS)]


def non_baseline_contenders(suite: Suite) -> list[str]:
    return [name for name in suite.contenders if name != suite.baseline]


def new_figure(height: float, rows: int = 1, columns: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def as_svg(figure: Figure) -> str:
    """The figure as SVG text, with one legend for all its panels."""
    handles: dict[str, Any] = {}
    for panel in figure.axes:
        found, labels = panel.get_legend_handles_labels()
        handles.update(zip(labels, found, strict=True))
    if handles:
        figure.legend(
            list(handles.values()),
            list(handles),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncol=min(len(handles), 5),
            frameon=False,
        )
    text = io.StringIO()
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.savefig(text, format="svg", bbox_inches="tight", metadata=metadata)
    return "".join(f"{line.strip()}\n" for line in text.getvalue().splitlines())


def draw_bars(panel: Axes, suite: Suite, metric: Metric) -> None:
    """Bars grow from the baseline's level, so that their length is the overhead."""
    level = 1 if metric.compare == "ratio" else 0
    names = non_baseline_contenders(suite)
    labels = [*suite.cases, "geomean"] if len(suite.cases) > 2 else list(suite.cases)
    width = 0.8 / len(names)
    for index, name in enumerate(names):
        found: list[Estimate | None] = [relative(suite, case, name, metric) for case in suite.cases]
        found.append(overall(suite, name, metric))
        offset = (index + 0.5) * width - 0.4
        bars = {place + offset: each for place, each in enumerate(found[: len(labels)]) if each}
        if not bars:
            continue
        heights = [each.value - level for each in bars.values()]
        panel.bar(list(bars), heights, width, level, color=colour(suite, name), label=name)
        for place, each in bars.items():
            if each.low is not None and each.high is not None:
                panel.vlines(place, each.low, each.high, color="black", linewidth=0.7)
    panel.axhline(level, color="black", linewidth=0.7)
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(labels) > 9 else {}
    panel.set_xticks(range(len(labels)), labels, **slanted)
    relation = f"/ {suite.baseline}" if level else f"less {suite.baseline} ({metric.unit})"
    panel.set_ylabel(f"{metric.title} {relation}")


def overheads(suite: Suite) -> str | None:
    """A bar chart of the suite's first metric and of its memory use, for each case."""
    compared = [metric for metric in suite.metrics if metric.compare != "none"]
    metrics = compared[:1] + ([MEAN_RSS] if MEAN_RSS in compared else compared[1:2])
    if not non_baseline_contenders(suite):
        return None
    figure, panels = new_figure(2.5 * len(metrics), len(metrics))
    for panel, metric in zip(panels, metrics, strict=True):
        draw_bars(panel, suite, metric)
    return as_svg(figure)


def thinned(trace: Trace) -> Sequence[tuple[float, int]]:
    """Cut the trace to TRACE_POINTS samples, keeping each stretch's highest so that peaks show."""
    step = math.ceil(len(trace) / TRACE_POINTS)
    stretches = (trace[start : start + step] for start in range(0, len(trace), step))
    return [max(stretch, key=lambda sample: sample[1]) for stretch in stretches]


def rss_over_time(suite: Suite) -> str | None:
    traces = {
        case: {name: each.rss_trace for name, each in results.items() if each.rss_trace}
        for case, results in suite.cases.items()
        if any(each.rss_trace for each in results.values())
    }
    if not traces:
        return None
    columns = min(len(traces), TRACE_COLUMNS)
    rows = math.ceil(len(traces) / columns)
    figure, panels = new_figure(0.6 + 1.9 * rows, rows, columns)
    for panel, (case, by_name) in zip(panels, traces.items(), strict=False):
        for name, trace in by_name.items():
            seconds, kib = zip(*thinned(trace), strict=True)
            mib = [value / KIB_PER_MIB for value in kib]
            panel.plot(seconds, mib, color=colour(suite, name), linewidth=1, label=name)
        panel.set_title(case)
        panel.set_ylim(bottom=0)
        panel.locator_params(nbins=4)
    for panel in panels[len(traces) :]:
        panel.remove()
    figure.supxlabel("Seconds")
    figure.supylabel("RSS (MiB)")
    return as_svg(figure)


def tradeoff(suite: Suite) -> str | None:
    """Wall time against mean RSS, with one point for each contender."""
    points = {
        name: (memory.value, time.value)
        for name in non_baseline_contenders(suite)
        if (memory := overall(suite, name, MEAN_RSS)) and (time := overall(suite, name, WALL))
    }
    if len(points) < 2:
        return None
    figure, (panel,) = new_figure(3.5)
    for name, point in points.items():
        panel.plot(*point, "o", color=colour(suite, name), label=name)
    panel.set_xlabel(f"{MEAN_RSS.title} / {suite.baseline}")
    panel.set_ylabel(f"{WALL.title} / {suite.baseline}")
    return as_svg(figure)
