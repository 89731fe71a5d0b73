"""The checking workload with nothing failing, and then running into resource limits."""

import pytest
from shortage_support import KIB, MIB, OPTIONS, run, workload

# Holds about 20 MiB, which is more than any room below.
LARGE = {"slots": 2048, "steps": 6000}
ROOMS = [0, 256 * KIB, MIB, 3 * MIB, 6 * MIB, 12 * MIB]
# With less, the library's own needs may leave too little for the largest request.
ROOM_TO_RECOVER = 12 * MIB

pytestmark = [
    pytest.mark.parametrize("threads", [1, 4]),
    pytest.mark.parametrize("options", OPTIONS),
]


def test_blocks_come_back_only_if_their_pointers_are_hidden(options, threads):
    shape = {"threads": threads, "slots": 128, "steps": 4000}
    pinned = run(workload("visible_pointers", **shape), options).sound()
    control = run(workload("hidden_pointers", **shape), options).sound()
    assert pinned["refusals"] == control["refusals"] == 0
    assert pinned.result.stats["released_bytes"] > 0
    assert pinned["reissued"] == 0 < control["reissued"]


def run_into(limit, room, options, **shape):
    command = workload("limited", limit, room, int(room >= ROOM_TO_RECOVER), **LARGE, **shape)
    outcome = run(command, options).sound()
    assert outcome["refusals"] > 0, str(outcome)


@pytest.mark.parametrize("room", ROOMS)
@pytest.mark.parametrize("limit", ["as", "data"])
def test_a_limit_causes_nothing_but_enomem(options, threads, limit, room):
    run_into(limit, room, options, threads=threads)


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["as", "data"])
def test_a_limit_at_any_height_causes_nothing_but_enomem(options, threads, limit):
    for seed, room in enumerate(range(0, 14 * MIB, 132 * KIB)):
        run_into(limit, room, options, threads=threads, seed=seed)
