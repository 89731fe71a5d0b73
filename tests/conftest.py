import resource

import harness
import pytest


def pytest_configure():
    # Many tests crash a program on purpose. One that wants a core raises the limit for its child.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


def pytest_collection_modifyitems(items):
    for item in items:
        for mark in item.iter_markers("guest"):
            guests = harness.guests_named_by(mark)
            is_here = harness.GUEST in guests or harness.GUEST_LIKE in guests
            if not is_here and not mark.kwargs.get("host"):
                reason = f"runs only in a guest ({', '.join(guests)}): see scripts/guests.sh"
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(params=harness.MODES)
def mode(request):
    """Options that select each mode in turn, and report the counters."""
    return f"stats=1,mode={request.param}"


@pytest.fixture(
    params=[
        "fully-concurrent",
        "mostly-concurrent,tracker=full-scan",
        pytest.param("mostly-concurrent", marks=pytest.mark.guest("sid", "bookworm")),
    ]
)
def harsh_mode(request):
    """As mode, for scenarios in which a write tracker races the kernel: only a guest runs that."""
    return f"stats=1,mode={request.param}"
