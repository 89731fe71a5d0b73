"""Each system call that asks for memory or a thread fails in turn, under the checking workload."""

import errno
import signal
from concurrent.futures import ThreadPoolExecutor

import harness
import pytest
from shortage_support import OPTIONS, program, run, workload

SKIPPED = 77
KINDS = ("mmap", "madvise", "mprotect", "clone")
EVERY_KIND = "+".join(KINDS)
# Once started, the library may make no mprotect at all, so that is counted with thread creation.
GROUPS = ("mmap", "madvise", "mprotect+clone")
MANNERS = ("once", "onward")
# Small enough that every call can be failed.
SMALL = {"slots": 48, "steps": 240}
WIDER = {"slots": 256, "steps": 2000}


def traced(command, options, phase, kind, manner, nth, preload=harness.PRELOAD):
    argv = [program("fail_calls"), phase, kind, manner, nth, preload, *command]
    outcome = run(argv, options, preload=None)
    if outcome.result.status == SKIPPED:
        pytest.skip(outcome.result.stderr.strip())
    return outcome


def fail_each(command, options, phase, kind, manner, check=lambda outcome: outcome.sound()):
    clean = traced(command, options, phase, kind, manner, 0).sound()
    assert clean["refusals"] == clean["failed"] == 0
    calls = clean["seen"]

    def fail(nth):
        outcome = traced(command, options, phase, kind, manner, nth)
        check(outcome)
        assert (outcome["failed"] > 0) == (outcome["seen"] >= nth), str(outcome)
        return outcome["failed"] > 0

    with ThreadPoolExecutor(2) as pool:
        injected = sum(pool.map(fail, range(1, calls + 1)))
    print(f"{injected} of {calls} calls were failed")
    # The threads' timing varies the count, so a run may end before one of the last calls.
    assert injected >= max(1, calls // 4)


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_launcher_fails_the_chosen_calls_and_no_others(kind, manner):
    command = [program("workload"), "bare_calls"]
    outcome = traced(command, "default", "working", kind, manner, 2, preload="")
    error = errno.EAGAIN if kind == "clone" else errno.ENOMEM
    chosen = [0, error, error if manner == "onward" else 0]
    for other in KINDS:
        errors = [outcome[f"{other}{turn}"] for turn in range(3)]
        assert errors == (chosen if other == kind else [0, 0, 0])


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("kind", GROUPS)
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", OPTIONS)
def test_each_call_may_fail(options, threads, kind, manner):
    fail_each(workload(threads=threads, **SMALL), options, "working", kind, manner)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", OPTIONS)
def test_sweeps_complete_with_every_call_refused(options, threads):
    command = workload(threads=threads, **SMALL)
    outcome = traced(command, options, "working", EVERY_KIND, "onward", 1).sound()
    assert outcome["failed"] > 0 and outcome["refusals"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind, manner",
    [(kind, manner) for kind in GROUPS for manner in MANNERS] + [(EVERY_KIND, "onward")],
)
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("options", OPTIONS)
def test_each_call_of_a_wider_run_may_fail(options, threads, kind, manner):
    fail_each(workload(seed=2, threads=threads, **WIDER), options, "working", kind, manner)


def runs_or_says_that_it_cannot_start(outcome):
    if any(line.startswith("minesweeper: cannot start") for line in outcome.result.messages):
        status = outcome.result.status
        assert 0 < status < 128 or status == 128 + signal.SIGABRT, str(outcome)
    else:
        outcome.sound()


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("kind", ["mmap", "madvise+mprotect"])
@pytest.mark.parametrize("options", OPTIONS)
def test_each_call_of_the_start_up_may_fail(options, kind, manner):
    check = runs_or_says_that_it_cannot_start
    fail_each(workload(**SMALL), options, "starting", kind, manner, check)
