"""Refills the marked blocks of a Markdown page from saved results, and leaves the prose alone.

<!-- bench programs.summary -->
<!-- bench end -->
"""

import re
from pathlib import Path

from bench.catalogue import SUITES
from bench.files import write_atomically
from bench.project import BenchError, progress
from bench.report import suite_report, tables
from bench.report.targets import targets_of
from bench.results import Suite

MARKER = re.compile(r"^(<!-- bench (\S+) -->)$", re.MULTILINE)
PLOT_FOLDER = Path("plots")


def update(page: Path, suites: list[Suite]) -> None:
    blocks = {
        f"{suite.name}.{name}": block
        for suite in suites
        for name, block in suite_report.page_blocks(suite).items()
    }
    blocks["targets"] = tables.verdicts([each for suite in suites for each in targets_of(suite)])
    # Prose, then for each marker: the marker, its name and the text up to the next.
    pieces = MARKER.split(page.read_text())
    markers, names, texts = pieces[1::3], pieces[2::3], pieces[3::3]
    if not names or names[1::2] != ["end"] * len(names[::2]):
        raise BenchError(f"{page} needs pairs of <!-- bench NAME --> and <!-- bench end --> lines")
    unmeasured = set(SUITES) - {suite.name for suite in suites}
    kept = {name for name in names[::2] if name.partition(".")[0] in unmeasured}
    if kept:
        kept.add("targets")  # It would lose those suites' rows.
    for index in range(0, len(names), 2):
        if (name := names[index]) in kept:
            progress(f"{page}: {name} stays as it is, for want of results")
        elif name in blocks:
            texts[index] = f"\n{suite_report.markdown(blocks[name], page.parent, PLOT_FOLDER)}\n\n"
        else:
            raise BenchError(f"{page} wants {name!r}, but the results have {', '.join(blocks)}")
    body = "".join(marker + text for marker, text in zip(markers, texts, strict=True))
    write_atomically(page, pieces[0] + body)
