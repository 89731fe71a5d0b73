"""Writes random programs that stay within the guarantee of a mode."""

import random

import catalogue
from programs import Program, step

HOPS = 12
MOST_MOVES = 4
MOST_FORKS = 2
FORK_CHANCE = 0.1
# Otherwise a step follows at once, so that several fall in one sweep.
NEW_SWEEP_CHANCE = 0.75


def families(stops_the_world, has_memfd_secret):
    """A family is drawn first, so that the large ones do not crowd out the rest."""
    shared = [
        kind for kind in catalogue.SHARED_MEMORY if has_memfd_secret or kind.name != "memfd_secret"
    ]
    return [
        catalogue.OWN_MEMORY + catalogue.OTHER_THREADS,
        shared,
        catalogue.BLOCKS,
        catalogue.MAPPINGS,
        catalogue.CONTAINERS,
        [*catalogue.EPOLL, catalogue.TIMER],
        catalogue.BLOCKED,
        *([catalogue.RUNNING] if stops_the_world else []),
    ]


def moment(chance):
    return [step("at", chance.randrange(100))] if chance.random() < NEW_SWEEP_CHANCE else []


def next_kind(chance, choices, present):
    while True:
        kind = chance.choice(chance.choice(choices))
        if kind != present or kind.repeatable:
            return kind


def stay(chance, kind, may_fork):
    """What happens between arriving at a place and leaving it."""
    events = chance.choices(kind.moves, k=chance.randint(1, MOST_MOVES)) if kind.moves else []
    if may_fork and kind.survives_fork and chance.random() < FORK_CHANCE:
        events.insert(chance.randint(0, len(events)), "fork")
    return [word for event in events for word in (*moment(chance), event)]


def generate(seed, stops_the_world, has_memfd_secret=True):
    chance = random.Random(seed)
    victim_bytes = chance.choice(catalogue.VICTIM_BYTES)
    offset = chance.choice([0, chance.randrange(victim_bytes), victim_bytes])
    tag = chance.choice([0, chance.choice([*catalogue.TAGS.values(), chance.getrandbits(17)])])
    choices = families(stops_the_world, has_memfd_secret)
    steps, present = [], None
    for _ in range(HOPS):
        kind = next_kind(chance, choices, present)
        must_wait = present is not None and not present.accounted and not stops_the_world
        if present is not None:
            steps += moment(chance)
        parts = [chance.choice(part) for part in kind.parts]
        steps.append(step(kind.name, *parts, "patient" if must_wait else ""))
        steps += stay(chance, kind, may_fork=steps.count("fork") < MOST_FORKS)
        present = kind
    return Program(steps, victim_bytes, offset, tag)
