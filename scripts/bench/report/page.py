"""Refills the marked blocks of a Markdown page from saved results, and leaves the prose alone.

<!-- bench programs.summary -->
<!-- bench end -->
"""

import re
from pathlib import Path

from bench.files import write_atomically
from bench.project import BenchError
from bench.report import suite_report, tables
from bench.report.targets import targets_of
from bench.results import Suite

MARKER = re.compile(r"^(<!-- bench (\S+) -->)$", re.MULTILINE)
PLOT_FOLDER = Path("plots")


def update(page: Path, suites: list[Suite]) -> None:
    blocks = {
        f"{suite.name}.{name}": block
        for suite in suites
        for name, block in suite_report.blocks(suite).items()
    }
    blocks["targets"] = tables.verdicts([each for suite in suites for each in targets_of(suite)])
    # Prose, then for each marker: the marker, its name and the text up to the next.
    pieces = MARKER.split(page.read_text())
    markers, names, texts = pieces[1::3], pieces[2::3], pieces[3::3]
    if not names or names[1::2] != ["end"] * len(names[::2]):
        raise BenchError(f"{page} needs pairs of <!-- bench NAME --> and <!-- bench end --> lines")
    for name in names[::2]:
        if name not in blocks:
            raise BenchError(f"{page} wants {name!r}, but the results have {', '.join(blocks)}")
    texts[::2] = [
        f"\n{suite_report.markdown(blocks[name], page.parent, PLOT_FOLDER)}\n\n"
        for name in names[::2]
    ]
    body = "".join(marker + text for marker, text in zip(markers, texts, strict=True))
    write_atomically(page, pieces[0] + body)
