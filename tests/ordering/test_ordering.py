"""The lock-free protocols under the C11 memory model: see docs/ordering.md."""

import re

import pytest
from checked_build import HERE, CheckedBuild

RACE, DEADLOCK = "data race", "deadlock"
UNMARKED = "not true: shadow_is_marked"
BOTH_WON = "not true: has_won"
FREED_UNOWNED = "not true: !live_clear"
LOOKED_LIVE = "not true: !live_test"

# For each model, its controls: the fault that must appear when a function's atomic operations of
# one kind get a weaker order. A fifth item narrows that to the lines which contain it.
# A relaxed fence is none, and "split" makes an update a load and a store.
MODELS = {
    # freeing.c
    "double_free": [(BOTH_WON, "slab_block_claim", "update", "split")],
    "double_free_direct": [(BOTH_WON, "direct_live_clear", "update", "split")],
    "free_during_refill": [
        (FREED_UNOWNED, "remove_ready", "update", "relaxed"),
        (FREED_UNOWNED, "slab_block_is_live", "load", "relaxed", "->dead"),
    ],
    "free_during_put_back": [],  # Its controls have a test of their own.
    "lookup_in_new_slab": [
        (LOOKED_LIVE, "format", "store", "relaxed", "shape_entry"),
        (LOOKED_LIVE, "shape_at", "load", "relaxed"),
    ],
    "lookup_of_new_large_block": [
        (RACE, "direct_live_set", "update", "relaxed"),
        (RACE, "live_test", "load", "relaxed"),
    ],
    # taking.c
    "two_bins": [
        (RACE, "lock_try", "update", "release"),
        (RACE, "lock_release", "update", "acquire"),
    ],
    "release_during_adoption": [
        (RACE, "shelves_set_owner", "store", "relaxed"),
        (RACE, "owner_of", "load", "relaxed"),
    ],
    # page_claims.c
    "read_during_sealing": [
        (RACE, "pages_claim", "fence", "acq_rel"),
        (RACE, "await_readers", "fence", "acq_rel"),
        (RACE, "pages_unclaim", "store", "relaxed"),
        (RACE, "await_readers", "load", "relaxed", "claim = claims"),
        (RACE, "await_readers", "load", "relaxed", "== claim"),
    ],
    "read_during_protecting": [
        (RACE, "pages_claim", "fence", "acq_rel"),
        (RACE, "await_readers", "fence", "acq_rel"),
    ],
    "read_during_opening": [
        (RACE, "set_state", "fence", "relaxed"),
        (RACE, "pages_run", "fence", "relaxed"),
    ],
    # marking.c
    "marking_in_free": [
        (UNMARKED, "slab_block_claim", "update", "acq_rel"),
        (UNMARKED, "cpu_load_after_update", "load", "acquire"),
        (UNMARKED, "barrier_fence", "fence", "acq_rel"),
        (UNMARKED, "publish_marks", "fence", "relaxed"),
        (UNMARKED, "barrier_after_reading_roots", "fence", "relaxed"),
    ],
    "marking_in_direct_free": [(UNMARKED, "direct_live_clear", "update", "acq_rel")],
    "marking_in_realloc": [
        (UNMARKED, "barrier_fence", "fence", "acq_rel"),
        (UNMARKED, "publish_marks", "fence", "relaxed"),
    ],
    "move_during_marking": [
        (RACE, "barrier_begin_move", "update", "acq_rel"),
        (RACE, "barrier_begin_move", "load", "acquire"),
        (RACE, "barrier_end_move", "update", "acquire"),
        (RACE, "await_moves", "load", "relaxed"),
    ],
    # gate.c
    "closing": [
        (RACE, "step_in", "update", "acq_rel"),
        (RACE, "step_in", "load", "acquire"),
        (RACE, "step_out", "update", "acquire"),
        (DEADLOCK, "step_out", "load", "acquire"),
        (RACE, "gate_close", "update", "acq_rel"),
        (RACE, "wait_until_empty", "load", "acquire"),
        (RACE, "reopen", "store", "relaxed"),
        (RACE, "shard_join", "update", "acq_rel", "last_used"),
        (RACE, "shards_in_use", "load", "acquire"),
    ],
    "closing_twice": [(RACE, "reopen", "store", "relaxed")],
    "shielding_all": [
        (RACE, "step_in", "update", "acq_rel"),
        (RACE, "gate_enter", "load", "relaxed", "shields_all"),
        (RACE, "gate_try_ending_shielding", "store", "relaxed"),
    ],
    "shielding_for_sweeper": [
        (RACE, "gate_enter", "load", "relaxed", "needs_shield"),
        (RACE, "gate_leave_after_sweeping", "store", "relaxed"),
    ],
    # reissue.c
    "reissue": [
        (RACE, "lock_try", "update", "release"),
        (RACE, "lock_release", "update", "acquire"),
    ],
    "reissue_without_batch": [
        (RACE, "quarantine_add_without_batch", "update", "relaxed"),
        (RACE, "lock_in_unbatched", "update", "relaxed", "heap.unbatched"),
    ],
}
CONTROLS = [
    pytest.param(model, fault, weakening, id="-".join([model, *weakening]))
    for model, controls in MODELS.items()
    for fault, *weakening in controls
]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return CheckedBuild(tmp_path_factory.mktemp("ordering"))


@pytest.mark.parametrize("model", MODELS)
def test_no_execution_has_a_fault(build, model):
    verdict, steps = build.check(model)
    assert re.fullmatch(r"\d+ executions", verdict), f"{verdict}\n{build.explain(steps)}"


@pytest.mark.parametrize(("model", "fault", "weakening"), CONTROLS)
def test_control_with_a_weaker_order_has_one(build, model, fault, weakening):
    verdict, _ = build.check(model, build.change(*weakening))
    assert verdict.startswith(fault)


def test_control_that_zeroes_late_races_with_the_next_owner(build):
    verdict, steps = build.check("reissue_with_late_zeroing")
    assert verdict == RACE
    assert re.search("allocate_again|zero_small", build.explain(steps[-1:]))


def test_free_needs_the_promise_of_the_architecture(build):
    assert build.check("marking_in_free", pure_c11=True)[0].startswith(UNMARKED)


@pytest.mark.parametrize(
    "weakening",
    [
        ("slab_take_back", "store", "relaxed", "unissued"),
        ("slab_block_is_live", "load", "relaxed", "->unissued"),
    ],
    ids=lambda weakening: weakening[0],
)
def test_control_of_putting_back(build, weakening):
    # C11 lets the claim take effect before an unordered update that ran earlier, and Relacy does
    # not. But it does let the load of a split claim miss that update.
    split = build.change("slab_block_claim", "update", "split")
    assert build.check("free_during_put_back", split)[0].endswith("executions")
    verdict, _ = build.check("free_during_put_back", split + build.change(*weakening))
    assert verdict.startswith(FREED_UNOWNED)


def test_every_model_is_run():
    text = "".join(path.read_text() for path in HERE.glob("*.c"))
    defined = set(re.findall(r"^MODEL\((\w+)", text, re.MULTILINE))
    assert defined == {*MODELS, "reissue_with_late_zeroing"}
