"""Each kind of place, and each kind of move, on its own."""

from itertools import cycle, islice, product

import catalogue
import pytest
from programs import Program, step

# Percentages of a sweep. A move is at risk between the listing of the roots and the scan of the
# old place, and where that lies depends on the machine.
MOMENTS = (20, 30, 40, 50, 60, 25, 35, 45, 55)
REST = "rest:2"


def each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.name)


def variants(kind, *more):
    """Steps into the place with each size and protection, less the choice of route."""
    parts = [part for part in kind.parts if part != catalogue.ROUTES]
    return [step(kind.name, *choice, *more) for choice in product(*parts)]


def by_each_route(kinds):
    return pytest.mark.parametrize(
        ("kind", "route"),
        [
            pytest.param(kind, route, id=f"syscall_{kind.name}" if route else kind.name)
            for kind in kinds
            for route in (catalogue.ROUTES if catalogue.ROUTES in kind.parts else [""])
        ],
    )


@each(
    catalogue.OWN_MEMORY
    + catalogue.SHARED_MEMORY
    + catalogue.OTHER_THREADS
    + catalogue.EPOLL
    + [catalogue.TIMER]
)
def test_a_place_keeps_the_block(harsh_mode, kind):
    Program([kind.name, REST]).check(harsh_mode)


@each(catalogue.OWN_MEMORY + catalogue.SHARED_MEMORY + catalogue.EPOLL)
def test_a_place_keeps_the_block_in_a_fork_child(harsh_mode, kind):
    Program([kind.name, "fork", REST]).check(harsh_mode)


@pytest.mark.parametrize("move", catalogue.EPOLL[0].moves)
def test_epoll_data_keeps_the_block_through(harsh_mode, move):
    Program(["epoll_del", move, REST, move, REST]).check(harsh_mode)


@each(catalogue.BLOCKED)
def test_a_blocked_threads_registers_keep_the_block(harsh_mode, kind):
    steps = []
    for register in catalogue.CALLEE_SAVED:
        steps += [step(kind.name, register, "patient"), "rest:1"]
    Program(steps).check(harsh_mode)


@pytest.mark.parametrize("call", [*catalogue.WAKE_WITHOUT_WRITING, "sigwait"])
def test_a_blocked_calls_argument_keeps_the_block(harsh_mode, call):
    Program([step(call, "argument"), REST]).check(harsh_mode)


@pytest.mark.parametrize("tag", catalogue.TAGS)
def test_a_tagged_pointer_keeps_the_block(harsh_mode, tag):
    Program(["global", REST], tag=catalogue.TAGS[tag]).check(harsh_mode)


@pytest.mark.parametrize("victim_bytes", catalogue.VICTIM_BYTES)
@pytest.mark.parametrize("where", ["interior", "end"])
def test_an_offset_pointer_keeps_the_block(harsh_mode, where, victim_bytes):
    offset = victim_bytes if where == "end" else victim_bytes // 2 + 1
    Program(["global", REST], victim_bytes, offset).check(harsh_mode)


@by_each_route(
    catalogue.BLOCKS
    + catalogue.MAPPINGS
    + catalogue.STANDARD_CONTAINERS
    + [kind for kind in catalogue.EPOLL if kind.accounted]
)
def test_erasing_the_old_place_keeps_the_block(harsh_mode, kind, route):
    """The pointer goes to the word that the sweep has read first."""
    steps = ["ballast"]
    for percent, arrival in zip(MOMENTS, cycle(variants(kind, route, "patient"))):
        steps += [arrival, step("at", percent), "ballast"]
    Program(steps).check(harsh_mode)


@by_each_route(catalogue.CONTAINERS)
def test_a_move_keeps_the_block(harsh_mode, kind, route):
    steps = []
    for arrival in variants(kind, route)[:3]:
        steps.append(arrival)
        for percent, move in zip(cycle(MOMENTS), islice(cycle(kind.moves), 12)):
            steps += [step("at", percent), move]
    Program(steps).check(harsh_mode)
