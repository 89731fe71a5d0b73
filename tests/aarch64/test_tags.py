"""A pointer with a tag in its top byte is the same pointer, to the library as to the processor."""

import signal

import pytest
from preload import scenarios

PROGRAM = "../aarch64/features"
CALLS = [name for name in scenarios.names("../aarch64/tags.c") if name.startswith("tagged_")]
BLOCKS = [(40, 0x01), (5000, 0xFF), (1 << 20, 0x80)]


@pytest.mark.parametrize(
    ("size", "tag", "options"),
    [
        *((*block, "") for block in BLOCKS),
        (9000, 0x5A, "origins_sample=1"),
        (5000, 0x0F, "reuse=no"),
    ],
)
@pytest.mark.parametrize("call", CALLS)
def test_the_tag_is_ignored(call, size, tag, options):
    result = scenarios.passes(PROGRAM, call, size, tag, options=f"stats=1,{options}")
    assert (result.messages, result.stats["bad_frees"]) == ([], 0)


@pytest.mark.parametrize(("size", "tag"), BLOCKS)
@pytest.mark.parametrize("call", ["double_free_with_another_tag", "free_with_a_bit_below_the_tag"])
def test_control_a_bad_free_is_still_bad(call, size, tag):
    assert scenarios.passes(PROGRAM, call, size, tag, options="stats=1").stats["bad_frees"] == 1


@pytest.mark.parametrize("way", ["munmap", "free"])
def test_pointers_in_memory_that_is_erased_through_a_tag_count(way):
    for pointer, outcome in (("keep", "withheld\n"), ("overwrite", "reissued\n")):
        assert scenarios.passes("erasing", "confined", "tagged", way, pointer).stdout == outcome


def test_a_page_that_is_protected_through_a_tag_is_a_root(tmp_path):
    for pointer, outcome in (("keep", "withheld\n"), ("drop", "reissued\n")):
        result = scenarios.passes(PROGRAM, "page_protected_through_a_tag", pointer, cwd=tmp_path)
        assert result.stdout == outcome


def test_a_fault_through_a_tag_is_reported():
    result = scenarios.attempt(PROGRAM, "fault_through_a_tag", options="crash_report=1")
    assert result.status == -signal.SIGSEGV
    assert "use after free: the fault's address is in a freed block" in result.stderr
    assert "1 pointer in variable kept" in result.stderr
