"""Chooses the tests that a guest runs. Emulation is about twenty times slower than the host.

A test with a guest marker of its own always runs. Of the rest, a run takes one case in N, and
the next round takes the next ones. As a pytest plugin, this leaves only the chosen tests.
"""

import os
import re
import sys
from collections import Counter

import harness
import pytest
from steps import output_of

ROUND = int(os.environ.get("MINESWEEPER_GUEST_ROUND", "0"))
EVERY_CASE = os.environ.get("MINESWEEPER_GUEST_CASES") == "all"

# Patterns of test names, each with its N. The first that matches counts.
SCENARIOS = {
    "test_a_root_pins_its_block|test_a_bad_free_is_absorbed": 10,
    "test_quarantine|test_registers_count|test_standalone.py::test_the_guarantee": 10,
    "test_malloc_interface|test_operators|test_system_tools|test_calls_from_inside_libc": 10,
    "test_every_way_of_moving|test_a_fork_child_tracks|test_control_with_no_pointer": 20,
    "test_stops_go_unnoticed|test_erased_pointers_count|test_shortcuts.py": 20,
    "test_keep.py|test_poison.py": 10,
}
# The same for the cases that only a guest runs, since they race the kernel.
RACES = {"sid": {"journeys/": 20, "": 60}, "bookworm": {"journeys/": 40, "": 100}}
# These start a program for each system call, which takes many minutes, so no sample has them.
LONGEST = "test_each_call"


def pytest_addoption(parser):
    parser.addoption("--for-guest")


def is_for(guest, marks):
    return all(guest in harness.guests_named_by(mark) for mark in marks)


def choose(guest, items):
    seen = Counter()
    for item in items:
        marks = list(item.iter_markers("guest"))
        is_race = hasattr(item, "callspec") and any(m in marks for m in item.callspec.marks)
        if not is_for(guest, marks) or (LONGEST in item.nodeid and not EVERY_CASE):
            continue
        if marks and not is_race:
            yield item
        elif guest in RACES:
            rates = RACES[guest] if is_race else SCENARIOS
            for pattern in [pattern for pattern in rates if re.search(pattern, item.nodeid)][:1]:
                if EVERY_CASE or (seen[pattern] - ROUND) % rates[pattern] == 0:
                    yield item
                seen[pattern] += 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items[:] = choose(config.getoption("for_guest"), items)


def tests_for(guest):
    """Their names, from the source folder. The host collects them, which is slow to emulate."""
    argv = [sys.executable, "-m", "pytest", "-q", "--collect-only", harness.SOURCE / "tests"]
    env = {"PYTHONPATH": f"{harness.SOURCE}/tests:{harness.SOURCE}/tests/vm"}
    listing = output_of([*argv, "-p", "sampling", f"--for-guest={guest}"], env=env)
    return [f"tests/{line}" for line in listing.splitlines() if "::" in line]
