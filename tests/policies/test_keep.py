"""freed=keep."""

import harness
import pytest
from policies_support import KEEP, fails_a_check, passes
from preload import scenarios

SHAPES = ["", "policy=paper,unmap=128K", "cpus=4", "background=no,scan=portable"]


@pytest.mark.parametrize("options", SHAPES[:2])
def test_contents_outlast_sweeps(options, mode):
    passes("kept", "contents_outlast_sweeps", options=f"{KEEP},{mode},{options}")


@pytest.mark.parametrize("options", ["", "policy=paper", "unmap=off"])
def test_new_owners_see_no_old_contents(options):
    # A block that is aligned for huge pages may not fit where the old ones were.
    passes("kept", "new_owners_see_no_old_contents", options=f"{KEEP},huge_pages=no,{options}")


@pytest.mark.parametrize("options", ["cpus=4", "reuse=no"])
@pytest.mark.parametrize(
    "scenario",
    [
        "long_blocks_lose_their_pages",
        "tracing_crosses_protected_pages",
        "a_block_on_a_read_only_page_waits",
        "a_page_that_is_protected_behind_our_back_is_not_written",
        "cycles_of_guarded_blocks",
        "forks_during_tracing",
    ],
)
def test_scenario(scenario, options, mode):
    passes("kept", scenario, options=f"{KEEP},{mode},{options}")


@pytest.mark.parametrize(("seed", "options"), enumerate(SHAPES))
def test_exactly_what_can_be_reached_is_kept(seed, options, mode):
    passes("kept", "graph", seed, options=f"{KEEP},{mode},{options}")


def test_what_finished_calls_left_on_the_stack_does_not_keep_a_queue(mode):
    passes("kept", "a_queue_stays_small", options=f"{KEEP},{mode}")


def test_sweeps_thin_out_as_more_is_kept():
    passes("kept", "sweeps_thin_out_as_more_is_kept", options=f"{KEEP},threshold=15%")


def test_a_chain_of_ten_million_stays_whole_and_then_goes(mode):
    passes("kept", "chain", 10_000_000, options=f"{KEEP},{mode},floor=1G")


@pytest.mark.parametrize(
    "scenario", ["contents_outlast_sweeps", "graph 1", "chain 1000", "forks_during_tracing"]
)
def test_control_with_zeroing(scenario):
    fails_a_check("kept", *scenario.split(), options="")


@pytest.mark.parametrize("tracker", ["auto", "full-scan"])
def test_a_stop_finds_a_pointer_that_moves_among_freed_blocks(tracker):
    options = f"{KEEP},mode=mostly-concurrent,tracker={tracker}"
    passes("kept", "a_pointer_moves_among_freed_blocks", options=options)


@pytest.mark.parametrize(
    "scenario",
    ["cycles_are_reclaimed", "calloc_ignores_writes_after_free", "realloc_quarantines"],
)
def test_quarantine(scenario, mode):
    assert scenarios.passes("quarantine", scenario, options=f"{KEEP},{mode}").messages == []


@pytest.mark.parametrize(
    ("other", "in_force"),
    [("write_after_free=abort", "write_after_free=off"), ("dangling=poison", "dangling=pin")],
)
@pytest.mark.parametrize("order", ["{},{}", "{1},{0}"])
def test_a_conflict_is_named_at_start_up(other, in_force, order):
    argv = [harness.program("policies/kept"), "contents_outlast_sweeps"]
    result = harness.run(argv, order.format(KEEP, other))
    (message,) = result.messages
    assert f"freed=keep cannot be combined with {other.partition('=')[0]}" in message
    assert (result.status, message.rpartition("using ")[2]) == (0, in_force)
