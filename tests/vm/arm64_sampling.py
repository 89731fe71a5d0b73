"""Chooses the tests that an arm64 guest runs, as a pytest plugin in that guest.

The host cannot choose them, because some tests' cases depend on the machine that collects them.
"""

from collections import Counter

import guests
import harness
import pytest
from sampling import EVERY_CASE, ROUND, is_for

REDIS = "tests/software/test_redis.py::test_redis_saves_in_the_background_under_load"
IN_FULL = ("tests/vm/test_arm64.py", *(f"{REDIS}[{mode}]" for mode in harness.MODES))
SAMPLED = (
    "tests/preload/test_guarantee.py",
    "tests/preload/test_bad_frees.py",
    "tests/preload/test_compatibility.py",
    "tests/preload/test_mostly_concurrent.py",
    "tests/signals",
)
# One case in N of each file. N is prime, so that a sample takes each mode and tracker in turn.
PACKAGED_RATE, BUILT_RATE = 7, 23


def choose(guest, items):
    rate = BUILT_RATE if guest in guests.ARM64_BUILT else PACKAGED_RATE
    # Each guest takes other cases.
    first = ROUND + guests.ALL_ARM64.index(guest)
    seen = Counter()
    for item in items:
        if not f"tests/{item.nodeid}".startswith(SAMPLED):
            yield item
        elif is_for(guest.like, item.iter_markers("guest")):
            if EVERY_CASE or (seen[item.path] - first) % rate == 0:
                yield item
            seen[item.path] += 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = choose(guests.WITH_ROOTS[harness.GUEST], items)
