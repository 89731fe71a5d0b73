"""A stop reads every register of a running thread, and changes none of a waiting one."""

import pytest
from preload import scenarios

PROGRAM = "../aarch64/features"
MOSTLY = "stats=1,mode=mostly-concurrent"
CONTROL = "changed_by_a_handler"


@pytest.mark.parametrize("scenario", scenarios.names("../aarch64/running.c"))
def test_each_register_of_a_running_thread_pins_a_block(scenario):
    def reissued_and_total(pointers, options):
        result = scenarios.passes(PROGRAM, scenario, pointers, options=options)
        return tuple(map(int, result.stdout.split()))

    reissued, total = reissued_and_total("keep", MOSTLY)
    assert reissued == 0
    assert reissued_and_total("drop", MOSTLY) == (total, total)
    # The default mode does not see these registers, so there is no copy elsewhere.
    assert reissued_and_total("keep", "") == (total, total)


@pytest.mark.parametrize("call", scenarios.names("../aarch64/resumed.c", without={CONTROL}))
def test_a_call_that_stops_cut_short_keeps_every_register(call):
    result = scenarios.passes_as_on_glibc(PROGRAM, call, options=f"{MOSTLY},tracker=full-scan")
    assert result.stdout == "0\n"
    assert result.stats["failed_stops"] == 0


def test_control_a_changed_register_is_noticed():
    assert scenarios.passes_as_on_glibc(PROGRAM, CONTROL, options=MOSTLY).stdout == "3\n"
