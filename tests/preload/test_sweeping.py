"""When sweeps start, and who runs them."""

import harness
import pytest
import scenarios


def sweeps(live_mib, freed_mib, options, awaited=0):
    result = scenarios.passes(
        "quarantine", "trigger", live_mib, freed_mib, awaited, options=f"stats,{options}"
    )
    return result.stats["sweeps"]


def test_the_threshold_starts_a_sweep():
    # 15% of the heap is 35 MiB here; the churn's blocks cost a third more than it asks for.
    assert sweeps(200, 20, "threshold=15%") == 0
    assert sweeps(200, 38, "threshold=15%", awaited=1) == 1
    assert sweeps(200, 20, "threshold=5%", awaited=1) > 0


def test_the_floor_spares_a_small_heap():
    assert sweeps(0, 20, "floor=64M") == 0
    assert sweeps(0, 20, "floor=1M", awaited=1) > 0


def test_allocation_pauses_when_sweeps_fall_behind():
    scenarios.passes("quarantine", "allocation_pauses", options="pacing=no,floor=1M")


@pytest.mark.parametrize(
    ("options", "threads"),
    [("cpus=1", 1), ("cpus=64", 7), ("cpus=64,helpers=2", 3), ("cpus=64,background=no", 0)],
)
def test_helpers_follow_the_cpus(options, threads):
    result = scenarios.passes("quarantine", "threads_start_at_first_sweep", options=options)
    assert int(result.stdout) == threads


def test_affinity_limits_the_helpers():
    program = harness.program("preload/quarantine")
    assert harness.run(["taskset", "1", program, "threads_start_at_first_sweep"]).stdout == "1\n"
