"""Memory that the program no longer uses goes back to the kernel."""

import pytest
from shortage_support import KIB, MIB, program, run

FILL = 64 * MIB
THREADS = 100


def scenario(*arguments):
    outcome = run([program("returning"), *arguments]).sound()
    print(outcome.result.stdout)
    return outcome


def test_a_program_that_changes_its_sizes_does_not_accumulate():
    sizes = [100, 5000, 300, 200 * KIB, 1200, 12000, 600, 40000]
    # One size may still be in quarantine while the next fills.
    assert FILL * 0.75 < scenario("changing_sizes", FILL, *sizes)["peak"] < FILL * 2.25


@pytest.mark.parametrize("size", [500, 1000, 3000, 5000, 12000, 40000, 200 * KIB])
def test_one_survivor_in_a_hundred_does_not_keep_the_pages_of_the_rest(size):
    grown = scenario("few_survivors", FILL, size)
    assert grown["full"] > FILL / 2
    assert grown["thinned"] < grown["full"] / 3


def test_idle_threads_strand_little():
    assert scenario("idle_threads", THREADS)["idle"] < THREADS * 1.25 * MIB


def test_a_thread_that_allocates_little_takes_about_a_page_for_each_size():
    assert scenario("light_threads", THREADS)["idle"] < THREADS * 256 * KIB


def test_exited_threads_strand_next_to_nothing():
    # Most of this is for tables, which stay as large as the heap has been.
    assert scenario("idle_threads", THREADS)["exited"] < THREADS * 128 * KIB


def test_reading_the_counters_does_not_keep_frees_from_starting_sweeps():
    assert scenario("freeing_while_reading_counters", FILL)["released"] > FILL / 4


@pytest.mark.parametrize("options", ["default", "paper"])
def test_the_allocators_own_caches_pin_nothing(options):
    size = 200
    outcome = run([program("returning"), "all_unreachable", 256 * KIB, size], options).sound()
    # Registers may hold a few. One of jemalloc's caches would hold about a hundred.
    assert outcome["pinned"] < 10 * size
