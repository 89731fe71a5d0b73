"""What docs/diagnostics.md says of gdb, valgrind, the sanitizers, heaptrack and CRIU.

test_loader.py has the sanitizers that bring their own malloc.
"""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import harness
import pytest
from operate_support import COMMAND, command, compile_c
from steps import output_of, require, wait_until

EXAMINED = harness.program("operate/examined")
HELD = "the guarantee held\n"
# A write tracker would race the kernel, which only a guest may do.
STOPPING = "mode=mostly-concurrent,tracker=full-scan"
each_mode = pytest.mark.parametrize("options", ["mode=fully-concurrent", STOPPING])


@contextmanager
def holding(folder, options, scenario="hold"):
    """Yields a process that pins a block. Afterwards, it must find that the guarantee held."""
    output, go_on = folder / "output", folder / "go-on"
    with output.open("w") as file:
        process = subprocess.Popen(
            [EXAMINED, scenario, go_on],
            env=harness.environment(options),
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        wait_until(output.read_text, "the process to be ready")
        yield process
        go_on.touch()
        wait_until(lambda: output.read_text().count("\n") > 1, "the process's verdict")
        assert output.read_text() == f"ready\n{HELD}"
    finally:
        # This also ends a restored process, which is no child of ours.
        go_on.touch()
        process.kill()
        process.wait()


def gdb(*steps, target, setting="set confirm off"):
    argv = [require("gdb", "gdb"), "-nx", "-batch", "-iex", setting]
    result = harness.run([*argv, *(f"-ex={step}" for step in steps), *target], preload=None)
    return result.stdout + result.stderr


def debug(options, words, *steps, **how):
    wrapper = f"set exec-wrapper '{COMMAND}' run -o {options} --"
    return gdb(wrapper, *steps, target=["--args", EXAMINED, *words], **how)


def require_attaching():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()) > (2 if os.geteuid() == 0 else 0):
        pytest.skip("kernel.yama.ptrace_scope forbids attaching")


@each_mode
def test_gdb_runs_a_program_through_its_sweeps(options):
    output = debug(f"stats=1,{options}", ["hold"], "run")
    assert HELD in output and "exited normally" in output and "SIG33" not in output
    assert (harness.parse_stats(output)[-1]["stops"] > 0) == (options == STOPPING)


def test_gdb_without_libthread_db_must_be_told_to_pass_the_stop_signal():
    how = {"setting": "set libthread-db-search-path /nonexistent"}
    assert "received signal SIG33" in debug(STOPPING, ["hold"], "run", **how)
    assert HELD in debug(STOPPING, ["hold"], "handle SIG33 nostop noprint pass", "run", **how)


@each_mode
def test_gdb_attaches_and_writes_a_core(options, tmp_path):
    require_attaching()
    require("gdb", "gdb")
    core = tmp_path / "core"
    with holding(tmp_path, options) as process:
        assert "ms-sweeper" in gdb("info threads", f"gcore {core}", target=["-p", process.pid])
    assert core.stat().st_size < 256 << 20
    assert ":\t0x0000000000000000\n" in gdb("x/gx dangling", target=[EXAMINED, core])
    core.unlink()


@each_mode
@pytest.mark.parametrize("watch", ["watch -l *(char *)dangling", "awatch -l *(char *)dangling"])
def test_a_watchpoint_on_a_freed_block_finds_the_stale_write(options, watch):
    if watch.startswith("awatch"):
        # Sweeps read the block too, and the scenario's own request makes its thread sweep.
        watch += ' if $_any_caller_is("stale_write")'
    steps = ["break after_free", "run", watch, "continue", "backtrace 1"]
    output = debug(options, ["write_after_free", 64], *steps)
    assert re.search(r"New value = 1 .*#0 .*stale_write ", output, re.S), output


def test_gdb_stops_at_the_use_of_a_large_freed_block():
    output = debug(STOPPING, ["write_after_free", 1 << 20], "run", "backtrace 1")
    assert re.search(r"received signal SIGSEGV.*#0 .*stale_write ", output, re.S)


@each_mode
def test_a_valgrind_tool_that_leaves_malloc_alone_keeps_the_protection(options):
    # Without fair scheduling, a busy thread can starve the sweeper.
    argv = [require("valgrind", "valgrind"), "--quiet", "--tool=none", "--fair-sched=yes"]
    assert output_of([*argv, EXAMINED, "hold"], options=options, preload=harness.PRELOAD).endswith(
        HELD
    )


def test_memcheck_finds_a_stale_write_in_a_program_that_is_opted_out():
    argv = [require("valgrind", "valgrind"), "--quiet", "--vgdb=no"]
    argv += [EXAMINED, "write_after_free", 64]
    errors = re.findall(r"^==\d+== (\w.*)", harness.run(argv, "enabled=no").stderr, re.M)
    assert errors == ["Invalid write of size 1"]


def test_the_undefined_behaviour_sanitizer_works_in_a_protected_program(tmp_path):
    source = "int main(int count) { volatile int sum = 0x7fffffff + count; }"
    program = compile_c(tmp_path / "overflowing", source, "-fsanitize=undefined")
    result = command("run", "-o", "stats=1", program)
    assert "signed integer overflow" in result.stderr
    assert (result.stats["protection"], result.messages) == ("active", [])


def under_heaptrack(folder, *words, **how):
    """The run, and the number of allocations that heaptrack saw."""
    argv = [require("heaptrack", "heaptrack"), "--output", folder / "profile", *words]
    result = harness.run(argv, **how)
    assert result.status == 0, result.stderr
    return result, int(re.search(r"\tallocations:\s+(\d+)", result.stdout + result.stderr)[1])


# The scenario makes several times as many.
MANY_ALLOCATIONS = 10_000


def test_heaptrack_in_front_sees_allocations_and_hands_them_on(tmp_path):
    result, allocations = under_heaptrack(tmp_path, EXAMINED, "allocate")
    assert allocations > MANY_ALLOCATIONS
    assert "reissued=0" in result.stdout
    assert re.search("not protected: malloc comes from .*heaptrack", result.stderr)
    control, _ = under_heaptrack(tmp_path, EXAMINED, "allocate", preload=None)
    assert "reissued=1" in control.stdout


def test_heaptrack_behind_sees_nothing(tmp_path):
    words = [COMMAND, "run", EXAMINED, "allocate"]
    result, allocations = under_heaptrack(tmp_path, *words, preload=None)
    # Those few are the command's own.
    assert allocations < MANY_ALLOCATIONS / 10
    assert ("reissued=0" in result.stdout, result.messages) == (True, [])


def stop_between_sweeps(pid):
    """Whether the process is now stopped with no descriptor open in the sweeper's own table."""
    os.kill(pid, signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    tasks = Path(f"/proc/{pid}/task").iterdir()
    (sweeper,) = (task for task in tasks if (task / "comm").read_text() == "ms-sweeper\n")
    if not os.listdir(sweeper / "fd"):
        return True
    os.kill(pid, signal.SIGCONT)
    return False


@pytest.mark.guest("bookworm")
@pytest.mark.parametrize("mode", harness.MODES)
def test_criu_restores_a_process_that_was_dumped_between_sweeps(mode, tmp_path):
    """CRIU restores one descriptor table, so a sweep under way would close the program's files."""
    criu = [require("criu", "criu"), "--images-dir", tmp_path]
    with holding(tmp_path, f"mode={mode}", "hold_at_rest") as process:
        wait_until(lambda: stop_between_sweeps(process.pid), "a moment between sweeps")
        output_of([*criu, "dump", "--tree", process.pid])
        assert process.wait() == -signal.SIGKILL
        output_of([*criu, "restore", "--restore-detached"])
        os.kill(process.pid, signal.SIGCONT)
        assert command("status", process.pid).status == 0
