import harness
import pytest


@pytest.fixture(params=harness.MODES)
def mode(request):
    """Options that select each mode in turn, and report the counters."""
    return f"stats=1,mode={request.param}"


@pytest.fixture(
    params=[
        "fully-concurrent",
        "mostly-concurrent,tracker=full-scan",
        pytest.param("mostly-concurrent", marks=pytest.mark.slow),
    ]
)
def harsh_mode(request):
    """As mode, where userfaultfd would race the kernel's own work: see docs/testing.md."""
    return f"stats=1,mode={request.param}"
