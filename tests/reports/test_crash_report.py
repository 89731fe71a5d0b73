"""crash_report=1."""

import os
import re
import signal

import harness
import pytest
from operate.operate_support import compile_c, source_lines
from reports_support import (
    CERTAIN,
    CRASHES,
    HERE,
    NEEDS_DIVISION_TRAP,
    NO_SIGN,
    crash,
    explain,
    line_of,
)
from steps import output_of, require

ON = "crash_report=1,origins=1"


def run(scenario, options=ON, **how):
    return harness.run([CRASHES, *scenario.split()], options, timeout=60, **how)


def test_it_is_off_by_default():
    result = run("sealed", "")
    assert (result.status, result.stderr) == (-signal.SIGSEGV, "")


@pytest.mark.parametrize(
    "scenario",
    [
        "sealed",
        "sealed_after_sweeps",
        "in_every_thread",
        "handler_raises",
        "handler_aborts",
        "handler_returns",
        "with_a_smashed_stack",
        "on_a_small_signal_stack",
        "while_another_thread_would_exit",
    ],
)
def test_one_report_and_the_same_death(scenario, mode):
    result = run(scenario, f"{ON},{mode}")
    assert result.status == run(scenario, mode).status < 0
    assert result.stderr.count("crash in process") == result.stderr.count(CERTAIN) == 1
    assert "1 pointer in variable stale_buffer at" in result.stderr
    for heading, mark in ("the thread was at", "use"), ("freed at", "free"):
        expected = line_of("crashes.c", f"buffer {mark}")
        assert source_lines(result.stderr, heading, CRASHES)[0] == expected


def test_the_handlers_copies_of_the_registers_are_no_holders():
    assert re.findall("held by .* in (\\w+ \\w+)", run("sealed").stderr) == [
        "variable stale_buffer"
    ]


def without_names(report):
    """The library has no debug information, so frames and declarations differ."""
    lines = [line.removeprefix("minesweeper: ") for line in report.splitlines()]
    return [re.sub(r"(#\d+) .*|, declared at .*", r"\1", line) for line in lines]


@pytest.mark.parametrize(
    "scenario",
    [
        "sealed",
        "zeroed",
        "callback",
        "failed_check",
        pytest.param("division", marks=NEEDS_DIVISION_TRAP),
        "null",
        "overrun 1",
    ],
)
def test_the_core_is_as_it_would_have_been_and_says_the_same(tmp_path, scenario):
    result, core = crash(tmp_path, [CRASHES, *scenario.split()], ON)
    assert result.status == run(scenario, "").status
    logged, explained = without_names(result.stderr), without_names(explain(core).stdout)
    assert list(dict.fromkeys(logged)) == list(dict.fromkeys(explained))


def test_a_program_keeps_its_handlers_and_sees_none_of_ours():
    result = run("own_handlers")
    assert (result.status, result.stderr) == (0, "")
    assert result.stdout == run("own_handlers", preload=None).stdout


def test_an_ignored_signal_stays_ignored():
    argv = ["sh", "-c", "trap '' SEGV; exec sh -c 'kill -SEGV $$; echo alive'"]
    assert harness.run(argv, ON).stdout == "alive\n"


def test_a_signal_that_was_sent_kills_too():
    result = harness.run(["sh", "-c", "kill -BUS $$; echo alive"], ON)
    assert (result.status, result.stdout) == (-signal.SIGBUS, "")
    assert "SIGBUS, sent by" in result.stderr and CERTAIN not in result.stderr


@pytest.mark.guest("sid", "bookworm", host=True)
def test_children_that_crash_leave_their_parent_whole():
    result = run("in_a_child")
    assert result.status == -signal.SIGSEGV
    assert result.stderr.count(CERTAIN) == 3


@pytest.mark.parametrize(
    ("scenario", "says"),
    [
        ("with_a_full_log", ""),
        ("while_the_loader_is_locked", CERTAIN),
        ("stack_overflow", ""),
        ("stack_overflow with_a_signal_stack", NO_SIGN),
        ("under_a_filter rt_sigaction", CERTAIN),
        ("under_a_filter rt_tgsigqueueinfo", CERTAIN),
        ("under_a_filter rt_sigprocmask", CERTAIN),
        ("under_a_filter rt_sigreturn", CERTAIN),
        ("under_a_filter openat", CERTAIN),
        ("under_a_filter getpid", CERTAIN),
        ("under_a_filter futex", CERTAIN),
        ("in_strict_mode", ""),
        ("under_an_inherited_filter rt_tgsigqueueinfo sealed", CERTAIN),
        ("under_an_inherited_filter nothing handler_sends_it_on", CERTAIN),
        ("in_vfork_children_together", CERTAIN),
        ("in_a_child_that_inherits_the_loaders_lock", CERTAIN),
        ("while_another_thread_forks", CERTAIN),
    ],
)
def test_nothing_keeps_the_program_alive_or_changes_its_death(scenario, says):
    result = run(scenario, "crash_report=1")
    assert result.status == -signal.SIGSEGV
    assert says in result.stderr


def test_a_thread_may_be_halted_anywhere_in_the_loader():
    for _ in range(40):
        assert run("while_the_loaders_lock_changes_hands").status == -signal.SIGSEGV


@pytest.mark.parametrize("call", ["rt_sigaction", "rt_sigreturn", "rt_tgsigqueueinfo"])
def test_an_abort_stays_an_abort_under_a_filter(call):
    assert run(f"abort_under_a_filter {call}").status == -signal.SIGABRT


def test_an_abort_needs_no_signal_stack():
    result = run("abort_with_no_usable_signal_stack")
    assert result.status == -signal.SIGABRT and "SIGABRT" in result.stderr


def test_a_fault_in_the_report_does_not_change_the_death():
    result = run("abort_with_unreadable_headers", "crash_report=1")
    assert result.status == -signal.SIGABRT
    assert "the crash report ends here" in result.stderr


def test_the_first_sample_may_come_after_a_filter():
    assert run("no_crash_under_a_filter futex", "origins_sample=10000").status == 0


def test_as_the_first_process_of_a_container():
    if os.geteuid() != 0:
        pytest.skip("root is needed for a PID namespace")
    inside = ["unshare", "--pid", "--fork", "--mount-proc", "env", f"LD_PRELOAD={harness.PRELOAD}"]
    result = harness.run([*inside, CRASHES, "sealed"], ON, preload=None)
    assert result.status == -signal.SIGSEGV and "crash in process 1," in result.stderr
    sent = harness.run([*inside, CRASHES, "with_no_room_for_a_handler"], ON, preload=None)
    assert sent.status == -signal.SIGSEGV and "crash in process 1," in sent.stderr
    ignored = harness.run([*inside, "sh", "-c", "kill -SEGV $$; echo alive"], ON, preload=None)
    assert (ignored.stdout, ignored.stderr) == ("alive\n", "")


def test_the_standalone_library():
    if not harness.STANDALONE.exists():
        pytest.skip("the standalone library was not built")
    assert "variable stale_buffer" in run("sealed", preload=harness.STANDALONE).stderr


def test_a_jvm_still_turns_faults_into_exceptions(tmp_path):
    require("javac", "default-jdk-headless")
    argv = ["java", "-XX:-UsePerfData", "-Xcheck:jni", "-Xbatch", HERE / "Faults.java"]
    result = harness.run(argv, "crash_report=1", cwd=tmp_path)
    assert (result.status, result.stdout, result.stderr) == (0, "100 null, 1 overflow\n", "")


@pytest.mark.slow
def test_go_still_turns_faults_into_panics(tmp_path):
    env = {"CGO_ENABLED": "1", "GOCACHE": str(tmp_path / "cache"), "GOPROXY": "off"}
    program = tmp_path / "faults"
    output_of([require("go", "golang-go"), "build", "-o", program, HERE / "faults.go"], env=env)
    result = harness.run([program], "crash_report=1")
    assert (result.status, result.stdout, result.messages) == (2, "recovered\n", [])
    assert "SIGSEGV" in result.stderr and "goroutine 1" in result.stderr


def test_a_crash_in_a_constructor(tmp_path):
    source = """#include <stdlib.h>
    char *volatile early;
    __attribute__((constructor)) void start(void) { free(early = malloc(1 << 20)); *early = 1; }"""
    library = compile_c(tmp_path / "early.so", source, "-shared", "-fPIC")
    result = harness.run(["true"], ON, preload=f"{harness.PRELOAD}:{library}")
    assert result.status == -signal.SIGSEGV and "variable early" in result.stderr
