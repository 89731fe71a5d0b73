"""Pointers that move during a sweep, and stops that the program must not notice."""

import pytest
import scenarios

MOSTLY = "stats=1,mode=mostly-concurrent"
TRACKERS = ("userfaultfd", "soft-dirty", "full-scan")
WAYS = (
    "in_general_register",
    "in_vector_register",
    "at_stack_edge",
    "in_heap_table",
    "in_mapped_table",
    "in_shared_table",
    "by_mremap",
    "by_realloc",
    "by_the_kernel",
    "through_new_threads",
)
# With userfaultfd these race the kernel's changes to the mappings, so they run only in a guest.
REMAPPING_WAYS = {"by_mremap", "through_new_threads"}
BARRIER_WAYS = {"by_mremap", "by_realloc"}


def options_for(tracker):
    options = f"{MOSTLY},tracker={tracker}"
    trial = scenarios.passes("moving", "moving", "nowhere", 1, options=options)
    if trial.stats["tracker"] != tracker:
        assert len(trial.messages) == 1 and "tracker does not work" in trial.stderr
        pytest.skip(f"this kernel has no working {tracker} tracker")
    return options


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_thousand_sweeps_miss_no_moving_pointer(tracker):
    options = options_for(tracker)
    result = scenarios.passes("moving", "moving", "table_and_registers", 1000, options=options)
    assert result.stdout == "withheld\n"
    stats = result.stats
    assert (stats["mode"], stats["tracker"]) == ("mostly-concurrent", tracker)
    assert stats["stops"] >= 1000 and stats["failed_stops"] == 0
    assert 0 < stats["stop_p99_ns"] <= stats["stop_max_ns"] <= stats["stop_total_ns"]


def way_and_tracker(way, tracker):
    harsh = tracker == "userfaultfd" and way in REMAPPING_WAYS
    return pytest.param(way, tracker, marks=[pytest.mark.guest] if harsh else [])


@pytest.mark.parametrize(
    ("way", "tracker"), [way_and_tracker(way, tracker) for way in WAYS for tracker in TRACKERS]
)
def test_every_way_of_moving_is_seen(way, tracker):
    assert (
        scenarios.passes("moving", "moving", way, 60, options=options_for(tracker)).stdout
        == "withheld\n"
    )


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_fork_child_tracks_its_own_writes(tracker):
    result = scenarios.passes(
        "moving", "moving_in_child", "in_heap_table", 60, options=options_for(tracker)
    )
    assert result.stdout == "withheld\n"


# A new thread's argument stays in its control block, where even the default mode finds it.
@pytest.mark.parametrize("way", ["table_and_registers", *sorted(set(WAYS[:-1]) - BARRIER_WAYS)])
def test_control_the_default_mode_misses_it(way):
    assert scenarios.passes("moving", "moving", way, 20000).stdout == "reissued\n"


@pytest.mark.parametrize("way", sorted(BARRIER_WAYS))
def test_the_default_mode_follows_what_the_library_moves(way):
    assert scenarios.passes("moving", "moving", way, 1000).stdout == "withheld\n"


@pytest.mark.parametrize("tracker", TRACKERS)
def test_control_with_no_pointer_the_block_is_reissued(tracker):
    assert (
        scenarios.passes("moving", "moving", "nowhere", 60, options=options_for(tracker)).stdout
        == "reissued\n"
    )


@pytest.mark.parametrize(
    "options",
    [f"{MOSTLY},tracker=full-scan", pytest.param(MOSTLY, marks=pytest.mark.guest)],
    ids=["full-scan", "automatic"],
)
@pytest.mark.parametrize(
    "scenario",
    scenarios.names("stops.c", without={"unstoppable_thread", "starved_thread", "own_userfaultfd"}),
)
def test_stops_go_unnoticed(scenario, options):
    stats = scenarios.passes_as_on_glibc("stops", scenario, options=options).stats
    assert stats["stops"] > 0 and stats["failed_stops"] == 0


@pytest.mark.guest
def test_the_tracker_yields_to_the_programs_own_userfaultfd():
    stats = scenarios.passes_as_on_glibc("stops", "own_userfaultfd", options=MOSTLY).stats
    assert stats["stops"] > 0 and stats["failed_stops"] == 0


@pytest.mark.parametrize("state", ["asleep", "running"])
def test_a_thread_that_cannot_be_stopped_holds_back_the_release(state):
    scenarios.passes("stops", "unstoppable_thread", state, options=MOSTLY)


def test_a_stop_waits_for_a_thread_that_waits_for_a_cpu():
    scenarios.passes("stops", "starved_thread", options=f"{MOSTLY},tracker=full-scan")
