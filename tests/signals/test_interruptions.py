"""A stop goes unnoticed whichever code made the call. glibc changed its cancellation in 2.41."""

import shutil

import harness
import pytest
from preload import scenarios

PROGRAM = "../signals/interruptions"
SOURCES = ("interruptions.c", "outcomes.c", "long_waits.c")
SCENARIOS = [name for source in SOURCES for name in scenarios.names(f"../signals/{source}")]
OPTIONS = "stats=1,mode=mostly-concurrent,tracker=full-scan"


@pytest.mark.guest("sid", host=True)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_stops_go_unnoticed(scenario):
    result = scenarios.passes_as_on_glibc(PROGRAM, scenario, options=OPTIONS, timeout=30)
    assert result.stdout == ""
    assert result.stats["stops"] > 0 and result.stats["failed_stops"] == 0


def test_a_handler_returns_under_a_tracer():
    """Each call that is traced puts the thread to sleep."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    script = "trap 'echo handled' USR1; kill -USR1 $$"
    argv = ["strace", "-o/dev/null", f"-ELD_PRELOAD={harness.PRELOAD}", "bash", "-c", script]
    result = harness.run(argv, OPTIONS, preload=None, timeout=30)
    assert result.stdout == "handled\n"
    assert result.stats["mode"] == "mostly-concurrent"
