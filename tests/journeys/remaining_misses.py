"""Measures the misses that the default mode allows, in the build in $MINESWEEPER_BUILD.

PYTHONPATH=tests python3 tests/journeys/remaining_misses.py [--sweeps N] [--options OPTIONS]
"""

import argparse

from programs import Program

# Each goes on for the given number of sweeps, or until the first miss.
WAYS = {
    "overwritten_once_a_sweep": "ballast shuffle:{}",
    "overwritten_nonstop": "ballast shuffle:{}:nonstop",
    "register_of_spinning_thread": "spinning_register rest:{}",
    "vector_register_of_spinning_thread": "spinning_vector_register rest:{}",
    "register_of_allocating_thread": "allocating_register rest:{}",
}


def program(way, sweeps):
    return Program(WAYS[way].format(sweeps).split())


def measure(way, sweeps, options):
    """Returns the misses and the sweeps. A miss ends a run, so each run has a new victim."""
    misses = swept = 0
    while swept < sweeps:
        outcome = program(way, sweeps - swept).run(options)
        misses += outcome.reissued
        # The sweep that comes before the first step is not counted, and may be the one to miss.
        swept += max(outcome.sweeps, 1)
    return misses, swept


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sweeps", type=int, default=1000, help="for each way, at least")
    parser.add_argument("--options", default="mode=fully-concurrent", help="for the library")
    arguments = parser.parse_args()
    for way in WAYS:
        misses, swept = measure(way, arguments.sweeps, arguments.options)
        print(f"{way:36}{misses:6} misses in {swept} sweeps", flush=True)


if __name__ == "__main__":
    main()
