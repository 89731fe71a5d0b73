"""Pointers in swap, hugetlb and secret memory, under Debian's kernel."""

import re

import harness
import pytest
from emulator import run_guest

SCENARIOS = (
    "swap stays_in_swap",
    "swap paged_in_and_out",
    "swap beside_a_neighbour",
    "swap moved_by_mremap",
    "swap moved_by_realloc",
    "hugetlb inherited",
    "hugetlb moving",
    "secret accessible",
    "secret inherited",
    "secret inaccessible",
)


@pytest.mark.slow
def test_pointers_in_swap_hugetlb_and_secret_memory():
    console = run_guest("memory_kinds.sh")
    passed = re.findall(r"^ok: (\w+ \w+) .*mode=([\w-]+)", console, re.MULTILINE)
    assert set(passed) == {(scenario, mode) for scenario in SCENARIOS for mode in harness.MODES}
