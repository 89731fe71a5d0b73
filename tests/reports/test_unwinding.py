"""Recording an origin never harms a program, whatever its stack is like."""

import harness
import pytest
from operate.operate_support import group_in, source_lines
from reports_support import line_of

PROGRAM = harness.program("reports/odd_stacks")
SOURCE = "odd_stacks.c"


def freed_at(scenario, options=""):
    result = harness.run([PROGRAM, scenario], f"pins=1,origins_sample=1,{options}")
    assert result.status == 0, result.stderr
    return source_lines(group_in(result.stderr, "variable stale"), "freed at", PROGRAM)


@pytest.mark.parametrize(
    "scenario", ["dummy_return_address", "switched_by_hand", "execute_only_code"]
)
def test_a_trace_just_ends(scenario):
    assert freed_at(scenario)[0] == line_of(SOURCE, "odd free")


def test_libgcc_faults_on_such_a_stack():
    assert harness.run([PROGRAM, "dummy_return_address", "libgcc"], preload=None).status < 0


def test_a_trace_passes_signal_frames_and_realigned_stacks(mode):
    lines = freed_at("in_a_handler", mode)
    assert lines[2:4] == [line_of(SOURCE, "raise"), line_of(SOURCE, "realigned call")]
