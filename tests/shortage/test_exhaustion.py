"""A program that has used up its address space keeps its blocks, and can free its way out."""

import pytest
from shortage_support import KIB, MIB, program, run

SIZES = [16, 300, 3000, 12000, 100 * KIB, MIB]
ROOMS = [32 * MIB, pytest.param(256 * MIB, marks=pytest.mark.slow)]

pytestmark = pytest.mark.parametrize("options", ["default", "paper"])


def scenario(options, *arguments):
    return run([program("exhaustion"), *arguments], options).sound()


def check_recovery(outcome):
    """Half leaves room for blocks that stray pointers pin, and for the library's own tables."""
    print(outcome.result.stdout)
    assert outcome["regained"] >= outcome["freed"] / 2 > 0, str(outcome)


@pytest.mark.parametrize("exhausted", [40, 300, 5000, 100 * KIB])
def test_a_held_block_stays_intact_when_memory_runs_out_on_another_size(options, exhausted):
    for held in (24, 100, 200, 380, 700, 1500, 3000, 12000, 200 * KIB):
        scenario(options, "held_block", held, exhausted)


@pytest.mark.parametrize("which", ["newest", "alternate"])
@pytest.mark.parametrize("use", ["touched", "filled"])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("room", ROOMS)
def test_malloc_recovers_after_half_is_freed_at_the_limit(options, room, size, use, which):
    check_recovery(scenario(options, "half_freed", room, size, use, which))


def test_a_small_heap_never_pays_for_the_backends_index_of_a_second_gibibyte(options):
    assert min(scenario(options, "room_in_first_gibibyte")["room"] for _ in range(20)) > 500 * MIB


def test_a_sweep_needs_no_memory_to_free_memory(options):
    """Many barely touched blocks: what the sweep must keep track of is large and scattered."""
    check_recovery(scenario(options, "half_freed", 256 * MIB, 12000, "touched", "newest"))


@pytest.mark.parametrize(
    "freed, wanted",
    [(16, 3000), (3000, 16), (300, 12000), (300, MIB), (MIB, 300), (100 * KIB, MIB)],
)
@pytest.mark.parametrize("room", ROOMS)
def test_memory_freed_at_the_limit_serves_another_size(options, room, freed, wanted):
    check_recovery(scenario(options, "all_freed", room, freed, wanted))


def test_freed_small_blocks_leave_no_scraps_of_address_space(options):
    assert scenario(options, "mappings_after_freeing", 800 * MIB, 14000)["mappings"] < 500
