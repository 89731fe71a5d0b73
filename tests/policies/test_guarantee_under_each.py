"""The tests of the guarantee, with their controls, under each policy."""

import dataclasses
import sys

import harness
import pytest
from policies_support import KEEP, POISON
from preload import scenarios
from steps import NEEDS_POISON, POISON_IS_OFF

sys.path.append(str(harness.SOURCE / "tests/journeys"))

import catalogue
import generator
import programs

SIZES = (48, 4096, 1 << 20)
ROOTS = scenarios.names("roots.c")
REPLACEABLE = {"global", "interior", "past_the_end", "tls", "other_tls", "brk", "private_mapping"}
REPLACEABLE |= {"small_block", "large_block"}
POLICIES = pytest.mark.parametrize("policy", [KEEP, pytest.param(POISON, marks=NEEDS_POISON)])


def quick_if(is_quick, *values):
    return pytest.param(*values, marks=() if is_quick else pytest.mark.slow)


@POLICIES
@pytest.mark.parametrize(
    ("root", "size"),
    [
        quick_if(index % len(SIZES) == turn, root, size)
        for index, root in enumerate(ROOTS)
        for turn, size in enumerate(SIZES)
    ],
)
def test_a_root_pins_its_block_or_is_poisoned(root, size, policy, mode):
    def outcome(pointer):
        return scenarios.passes("roots", root, size, pointer, options=f"{mode},{policy}").stdout

    is_poisoned = policy == POISON and root in REPLACEABLE
    assert outcome("keep") == ("poisoned and reissued\n" if is_poisoned else "withheld\n")
    assert outcome("drop") == "reissued\n"


def test_poison_gives_way_to_pinning_only_where_addresses_are_short():
    result = scenarios.passes("roots", "global", 4096, "keep", options=POISON)
    assert result.stdout == ("withheld\n" if POISON_IS_OFF else "poisoned and reissued\n")
    assert ["dangling=poison is off" in line for line in result.messages] == [True] * POISON_IS_OFF


@POLICIES
@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (6, "cpus=4,floor=64K"),
        quick_if(False, 7, "cpus=4,floor=64K,mode=mostly-concurrent"),
        quick_if(False, 8, "policy=paper"),
        quick_if(False, 9, "policy=paper,mode=mostly-concurrent"),
    ],
)
def test_stress(seed, options, policy):
    stats = scenarios.passes("stress", "stress", seed, options=f"stats=1,{policy},{options}").stats
    assert stats["sweeps"] > 10
    assert (stats["incomplete_sweeps"], stats["bad_frees"]) == (0, 0)
    assert (stats["poisoned_pointers"] > 0) == (policy == POISON)


@POLICIES
@pytest.mark.parametrize("kind", ["double", "released", "realloc", "interior"])
def test_a_bad_free_is_absorbed(kind, policy):
    result = scenarios.passes("quarantine", "bad_free", kind, 200, options=f"stats=1,{policy}")
    assert result.stats["bad_frees"] == 1


@POLICIES
@pytest.mark.parametrize("seed", [quick_if(seed < 4, seed) for seed in range(60)])
def test_a_random_journey_keeps_the_block(seed, policy, harsh_mode):
    options = f"{harsh_mode},{policy}"
    program = generator.generate(
        seed, programs.stops_the_world(options), programs.has_memfd_secret()
    )
    if policy == POISON:
        # A pointer with a tag is never replaced, so it must pin in every place.
        program = dataclasses.replace(program, tag=program.tag or catalogue.TAGS["top_byte"])
        options += "" if harness.GUEST else ",tracker=full-scan"
    program.check(options)
