"""A suite's report: named blocks, printed to the terminal and written as Markdown with plots."""

from dataclasses import dataclass
from pathlib import Path

from bench.catalogue import GLIBC
from bench.files import write_atomically
from bench.report import plots, server_tables, tables
from bench.report.compare import against_glibc
from bench.report.tables import Table, escape
from bench.report.targets import targets_of
from bench.results import Suite


@dataclass(frozen=True)
class Plot:
    title: str
    file_name: str
    svg: str


Block = Table | tuple[Table, ...] | Plot | list[str]

PLOTS = {
    "overheads": ("overheads", plots.overheads),
    "rss": ("RSS over time", plots.rss_over_time),
    "tradeoff": ("time against memory", plots.tradeoff),
}


def table_blocks(suite: Suite) -> dict[str, Table]:
    """A table for each metric, or for each case if there is only one or they are servers."""
    found: dict[str, Table] = {}
    if suite.name == "servers":
        for case in suite.cases:
            found |= server_tables.of_case(suite, case)
        found["summary"] = server_tables.summary(suite)
    elif len(suite.cases) == 1:
        found = {case: tables.by_case(suite, case) for case in suite.cases}
    else:
        found = {
            metric.key: tables.by_metric(suite, metric)
            for metric in suite.metrics
            if tables.measured(suite, metric)
        }
        if suite.name == "scaling":
            found["growth"] = tables.growth(suite)
        elif len(suite.metrics) > 1:
            found["summary"] = tables.summary(suite)
    if suite.name == "startup" and GLIBC in suite.contenders:
        found[GLIBC] = tables.by_case(against_glibc(suite), "startup")
    found["targets"] = tables.verdicts(targets_of(suite))
    return {name: table for name, table in found.items() if table.rows}


def plot_blocks(suite: Suite) -> dict[str, Plot]:
    return {
        name: Plot(f"{suite.title}: {title}", f"{suite.name}-{name}.svg", svg)
        for name, (title, draw) in PLOTS.items()
        if (svg := draw(suite))
    }


def setup_line(suite: Suite) -> str:
    return "; ".join(f"{key}: {value}" for key, value in suite.setup.items())


def blocks(suite: Suite) -> dict[str, Block]:
    notes = [*suite.warnings, *(f"Failed: {failure}" for failure in suite.failures)]
    return {
        "setup": [setup_line(suite)],
        **table_blocks(suite),
        **plot_blocks(suite),
        "notes": notes,
    }


def page_blocks(suite: Suite) -> dict[str, Block]:
    """The report's blocks, and other views of the same figures that a page may ask for."""
    found = blocks(suite)
    if suite.name == "servers":
        for case in suite.cases:
            found[case] = tuple(server_tables.of_case(suite, case).values())
        for metric in suite.metrics:
            found[metric.key] = tables.by_metric(suite, metric)
    return found


def markdown(block: Block, page_folder: Path, plot_folder: Path) -> str:
    """The block as Markdown. A plot's SVG is written to `plot_folder` below `page_folder`."""
    if isinstance(block, Table):
        return block.markdown()
    if isinstance(block, tuple):
        return "\n\n".join(table.markdown() for table in block)
    if isinstance(block, Plot):
        (page_folder / plot_folder).mkdir(exist_ok=True)
        write_atomically(page_folder / plot_folder / block.file_name, block.svg)
        return f"![{block.title}]({plot_folder / block.file_name})"
    return "\n\n".join(map(escape, block))


def publish(suite: Suite, folder: Path) -> None:
    found = blocks(suite).values()
    parts = [f"# {suite.title}", *(markdown(block, folder, Path()) for block in found)]
    page = folder / f"{suite.name}.md"
    write_atomically(page, "\n\n".join(filter(None, parts)) + "\n")
    print(f"== {suite.title} ==")
    for block in found:
        if isinstance(block, Table):
            print(block.text(), end="\n\n")
        elif block and isinstance(block, list):
            print("\n".join(block), end="\n\n")
    print(f"The report, with plots: {page}\n", flush=True)
