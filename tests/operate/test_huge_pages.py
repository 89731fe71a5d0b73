"""No mapping of a small process could get a huge page, whatever the system's setting is."""

import re
from mmap import PAGESIZE
from pathlib import Path

import harness
import pytest
from operate_support import running

# What one page of page-table entries maps.
HUGE_PAGE = PAGESIZE // 8 * PAGESIZE
SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")
PRELOADS = {
    "standalone": harness.STANDALONE,
    "ordinary": harness.LIBRARY,
    "with-jemalloc": f"{harness.LIBRARY}:{harness.JEMALLOC}",
}
IDLE = harness.program("operate/idle")
LARGE_HEAP = [
    "perl",
    "-e",
    "$| = 1; @a = map { 'x' x 1000 } 1 .. 40000; print qq(ready\n); <STDIN>",
]

pytestmark = pytest.mark.skipif(
    not SETTING.exists() or "[never]" in SETTING.read_text(), reason="huge pages are off here"
)
NEEDS_SHORT_HUGE_PAGES = pytest.mark.skipif(
    HUGE_PAGE > 2 << 20, reason="a huge page here is longer than any mapping of a small heap"
)


def advice_for_huge_pages(argv, options, preload):
    """The flags of each anonymous mapping that is in use, and long enough for a huge page."""
    with running(argv, options, preload) as process:
        smaps = Path(f"/proc/{process}/smaps").read_text()
    pattern = r"^(\w+)-(\w+) rw-p 0+ 00:00 0 *\n.*?^Rss: +(\d+).*?^VmFlags:([^\n]*)"
    return [
        flags.split()
        for start, end, resident, flags in re.findall(pattern, smaps, re.M | re.S)
        if int(resident) > 0 and int(end, 16) - int(start, 16) >= HUGE_PAGE
    ]


def anonymous_kib(argv, options, preload):
    with running(argv, options, preload) as process:
        rollup = Path(f"/proc/{process}/smaps_rollup").read_text()
    return int(re.search(r"^Anonymous: +(\d+)", rollup, re.M)[1])


@pytest.mark.guest("sid", "bookworm", host=True)
@pytest.mark.parametrize("options", ["", "enabled=no"])
@pytest.mark.skipif(PAGESIZE > 4096, reason="the figure is for pages of 4 KiB")
def test_an_idle_process_weighs_at_most_a_mebibyte_more_than_on_glibc(options):
    assert harness.GUEST is None or "[always]" in SETTING.read_text()
    shell = ["bash", "-c", "echo ready; read"]
    on_glibc = anonymous_kib(shell, "", None)
    extra = {name: anonymous_kib(shell, options, PRELOADS[name]) - on_glibc for name in PRELOADS}
    assert max(extra.values()) <= 1024, extra


@pytest.mark.parametrize("preload", PRELOADS)
@pytest.mark.parametrize(("options", "untouched_mib"), [("", 0), ("", 64), ("huge_pages=yes", 0)])
@NEEDS_SHORT_HUGE_PAGES
def test_a_small_heap_refuses_them(preload, options, untouched_mib):
    found = advice_for_huge_pages([IDLE, "rest", str(untouched_mib)], options, PRELOADS[preload])
    assert len(found) >= 2
    assert [flags for flags in found if "nh" not in flags] == []


@pytest.mark.parametrize("preload", ["ordinary", "with-jemalloc"])
@NEEDS_SHORT_HUGE_PAGES
def test_the_jemalloc_that_we_load_refuses_them_when_we_are_disabled(preload):
    found = advice_for_huge_pages([IDLE, "rest", "0"], "enabled=no", PRELOADS[preload])
    assert found and all("nh" in flags for flags in found)


@NEEDS_SHORT_HUGE_PAGES
def test_a_programs_own_jemalloc_refuses_them_while_it_lies_idle():
    found = advice_for_huge_pages(
        [IDLE, "rest", "0"], "", f"{harness.STANDALONE}:{harness.JEMALLOC}"
    )
    assert found and all("nh" in flags for flags in found)


def test_a_large_heap_follows_the_system_when_we_are_disabled():
    found = advice_for_huge_pages(LARGE_HEAP, "enabled=no", PRELOADS["with-jemalloc"])
    assert any("nh" not in flags for flags in found)


@pytest.mark.parametrize("wanted", ["yes", "no"])
def test_the_option_asks_for_them_in_a_large_heap(wanted):
    found = advice_for_huge_pages(LARGE_HEAP, f"huge_pages={wanted}", harness.STANDALONE)
    assert any("hg" in flags for flags in found) == (wanted == "yes")
