"""Random programs find no miss. JOURNEY_SEEDS=FIRST:END runs other seeds than the usual."""

import os

import generator
import programs
import pytest

USUAL_SEEDS = 30
SLOW_SEEDS = 1000


def seeds():
    if "JOURNEY_SEEDS" in os.environ:
        return range(*map(int, os.environ["JOURNEY_SEEDS"].split(":")))
    return range(USUAL_SEEDS)


def check(seed, options):
    stops = programs.stops_the_world(options)
    generator.generate(seed, stops, programs.has_memfd_secret()).check(options)


@pytest.mark.parametrize("seed", seeds())
def test_a_random_journey_keeps_the_block(seed, harsh_mode):
    check(seed, harsh_mode)


@pytest.mark.slow
@pytest.mark.parametrize("first_seed", range(USUAL_SEEDS, USUAL_SEEDS + SLOW_SEEDS, 100))
def test_a_hundred_more_random_journeys_keep_the_block(first_seed, harsh_mode):
    for seed in range(first_seed, first_seed + 100):
        check(seed, harsh_mode)
