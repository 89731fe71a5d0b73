"""Giving memory back never needs more memory."""

import pytest
import scenarios

NO_EARLIER_SWEEP = "floor=1G"


@pytest.mark.parametrize("scenario", scenarios.names("exhausted.c"))
@pytest.mark.parametrize(("pointers", "fate"), [("keep", "withheld"), ("drop", "released")])
def test_a_sweep_completes_at_the_address_space_limit(scenario, pointers, fate, mode):
    result = scenarios.passes("exhausted", scenario, pointers, options=f"{mode},{NO_EARLIER_SWEEP}")
    expected = [f"early {fate}", f"late {fate}", f"indirect {fate}", "unpinned released"]
    assert (result.stdout.splitlines(), result.messages) == (expected, [])
