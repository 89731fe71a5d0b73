import harness
import pytest


@pytest.fixture(params=harness.MODES)
def mode(request):
    """Options that select each mode in turn, and report the counters."""
    return f"stats=1,mode={request.param}"
