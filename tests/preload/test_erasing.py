"""The barrier under restrictions, and memory that cannot be read."""

import harness
import pytest
import scenarios


@pytest.mark.parametrize("how", ["plain", "inaccessible", "no_mincore", "no_copying", "no_proc"])
@pytest.mark.parametrize("way", ["munmap", "free"])
def test_erased_pointers_count(how, way, tmp_path):
    def outcome(pointer):
        return scenarios.passes("erasing", "confined", how, way, pointer, cwd=tmp_path).stdout

    assert outcome("keep") == "withheld\n"
    assert outcome("overwrite") == "reissued\n"


@pytest.mark.parametrize("size", [1 << 19, 1 << 28])
def test_untouched_pages_are_not_read(size):
    scenarios.passes("erasing", "untouched_pages_are_not_read", size)


@pytest.mark.parametrize("way", ["join", "destructor"])
def test_pointers_that_libc_erases_count(way, harsh_mode):
    plugin = harness.program("preload/.libs/plugin.so")
    for pointer, outcome in (("keep", "withheld\n"), ("drop", "reissued\n")):
        arguments = ["erased_by_libc", way, pointer, plugin]
        assert scenarios.passes("erasing", *arguments, options=harsh_mode).stdout == outcome


def test_little_stack_is_needed():
    scenarios.passes("erasing", "little_stack_is_needed")


@pytest.mark.parametrize(
    "scenario",
    scenarios.names(
        "erasing.c", {"confined", "untouched_pages_are_not_read", "little_stack_is_needed"}
    ),
)
def test_scenario(scenario, harsh_mode):
    assert scenarios.passes("erasing", scenario, options=harsh_mode).messages == []
