"""minesweeper explain: the verdict, and the cores that it takes."""

import os
import re
import shutil
import signal
import struct
import subprocess

import harness
import pytest
from operate.operate_support import COMMAND, command, running
from reports_support import (
    CERTAIN,
    CRASHES,
    HOLDERS,
    NEEDS_DIVISION_TRAP,
    NO_SIGN,
    crash,
    explain,
    frames_under,
    gdb_core,
    group_named,
    line_of,
    pins_of,
)
from steps import output_of, require

from arch import machine

FOREIGN = f"is not from {machine.NAME_IN_MESSAGES}"


def explained(folder, scenario, options="origins=1"):
    return explain(crash(folder, [CRASHES, *scenario.split()], options)[1])


def first_line_under(report, heading):
    return next(line for _, line in frames_under(report, heading) if "crashes.c" in line)


def check_buffer_story(result):
    assert (result.status, result.stderr) == (0, "")
    assert CERTAIN in result.stdout
    assert "the fault's address points to byte 5000\n" in result.stdout
    assert re.search(r"1 pointer in variable stale_buffer .* declared at .*\.c:\d+", result.stdout)
    story = {"the thread was at": "use", "allocated at": "allocation", "freed at": "free"}
    for heading, mark in story.items():
        assert first_line_under(result.stdout, heading) == line_of("crashes.c", f"buffer {mark}")


@pytest.mark.parametrize("scenario", ["sealed", "sealed_after_sweeps", "in_every_thread"])
@pytest.mark.parametrize("options", ["", "policy=paper", "mode=mostly-concurrent"])
def test_a_fault_in_a_freed_block(tmp_path, scenario, options):
    check_buffer_story(explained(tmp_path, scenario, f"origins=1,{options}"))


@pytest.mark.guest("sid", "bookworm", host=True)
def test_without_origins_it_names_the_variable_and_says_what_is_missing(tmp_path):
    report = explained(tmp_path, "sealed", "").stdout
    assert CERTAIN in report and "variable stale_buffer" in report
    assert "its origin was not recorded" in report and "freed at" not in report


@pytest.mark.parametrize(
    ("scenario", "options"),
    [("zeroed", ""), ("zeroed swept", ""), ("zeroed swept", "reuse=no"), ("callback", "")],
)
def test_a_null_pointer_from_a_freed_block_is_only_possible(tmp_path, scenario, options):
    result = explained(tmp_path, scenario, f"origins=1,{options}")
    report = result.stdout
    assert result.status == 0
    assert "\npossible use after free: a register points into a freed block, whose zeros" in report
    assert "variable stale_node" in report and "byte 0 of the block at 0x" in report
    use = "call" if scenario == "callback" else "node use"
    story = {"the thread was at": use, "freed at": "node free"}
    story["the block that holds the pointer was allocated at"] = "holder allocation"
    for heading, mark in story.items():
        assert first_line_under(report, heading) == line_of("crashes.c", mark)


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("failed_check", r"SIGABRT, sent by(.*\n)+possible use after free, on weak evidence"),
        pytest.param(
            "division",
            r"SIGFPE\n(.*\n)+possible use after free: .* does not prove",
            marks=NEEDS_DIVISION_TRAP,
        ),
        ("overrun 1", r"\nuse after free, or an overrun of other memory"),
        ("overrun 30000", r"\nuse after free, or an overrun of other memory"),
    ],
)
def test_weaker_evidence_gets_weaker_words(tmp_path, scenario, words):
    report = explained(tmp_path, scenario).stdout
    assert re.search(words, report) and CERTAIN not in report


@pytest.mark.parametrize(
    ("scenario", "options", "remark"),
    [
        ("null", "", "a null pointer may still have been read from one earlier"),
        ("zeroed", "reuse=no", "freed since the last sweep cannot be seen"),
        ("live_page_protected", "", "is in a live block"),
        ("released", "", "in the heap but in no block"),
        ("stack_overflow", "", ""),
    ],
)
def test_no_sign(tmp_path, scenario, options, remark):
    result = explained(tmp_path, scenario, f"origins=1,{options}")
    assert result.status == 1
    assert NO_SIGN in result.stdout and remark in result.stdout
    assert "freed at" not in result.stdout


@pytest.mark.parametrize("how", ["file", "advice", "control"])
def test_memory_that_the_core_lacks_is_not_called_searched(tmp_path, how):
    core = crash(tmp_path, [CRASHES, "hidden_holder", how])[1]
    assert ("not all memory was searched" in explain(core).stdout) == (how != "control")
    assert pins_of("--core", core)["complete"] == (how == "control")


def test_pins_finds_what_the_registers_have_lost(tmp_path):
    core = crash(tmp_path, [CRASHES, "null"], "origins=1")[1]
    (origin,) = group_named(pins_of(f"--core={core}"), "stale_node")["origins"]
    assert origin["freed"][0]["function"] == "free_node"


@pytest.mark.parametrize(
    ("scenario", "last"), [("handler_raises", "SEGV"), ("handler_aborts", "ABRT")]
)
def test_it_looks_past_the_programs_crash_handler(tmp_path, scenario, last, mode):
    result = explained(tmp_path, scenario, f"origins=1,{mode}")
    check_buffer_story(result)
    assert f"the program's handler caught it and raised SIG{last}\n" in result.stdout


def test_a_handler_after_a_call_to_nowhere(tmp_path):
    report = explained(tmp_path, "handler_aborts_after_callback").stdout
    assert "SIGSEGV at address 0x0; the program's handler" in report
    assert first_line_under(report, "the thread was at") == line_of("crashes.c", "call")


def test_a_fault_that_was_survived_is_not_blamed(tmp_path):
    report = explained(tmp_path, "abort_after_a_handled_fault").stdout
    assert ": SIGABRT, sent by" in report and CERTAIN not in report


def test_a_core_from_gdb(tmp_path):
    variables = f"env LD_PRELOAD={harness.PRELOAD} MINESWEEPER_OPTIONS=origins=1"
    words = [CRASHES, "-ex", f"set exec-wrapper {variables}", "-ex", "run in_every_thread"]
    check_buffer_story(explain(gdb_core(tmp_path, words)))


def test_a_core_of_a_running_process_is_no_crash(tmp_path):
    with running([HOLDERS, "every_place"]) as process:
        live = pins_of(process)
        core = gdb_core(tmp_path, ["-p", process])
    result = explain(core)
    assert (result.status, result.stdout[:18]) == (1, "no sign of a crash")
    assert pins_of("--core", core) == live


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return crash(tmp_path_factory.mktemp("core"), [CRASHES, "sealed"], "origins=1")[1]


@pytest.mark.parametrize("packer", ["zstd", "xz", "gzip", "cat"])
@pytest.mark.parametrize("by_pipe", [False, True])
def test_as_coredumpctl_keeps_and_sends_it(core, tmp_path, packer, by_pipe):
    require("zstd", "zstd")
    pack = [require(packer, "xz-utils"), *(["-1"] if packer != "cat" else [])]
    packed, scratch = tmp_path / "a b\n.packed", tmp_path / "scratch"
    scratch.mkdir()
    with core.open() as plain, packed.open("w") as output:
        subprocess.run(pack, stdin=plain, stdout=output, check=True)
    script = 'cat "$1" | "$0" explain -' if by_pipe else '"$0" explain "$1"'
    argv = ["sh", "-c", script, COMMAND, packed]
    check_buffer_story(harness.run(argv, preload=None, env={"TMPDIR": str(scratch)}))
    assert not list(scratch.iterdir())


def refusal(*words):
    result = explain(*words)
    assert (result.status, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize("length", [5, 64, 1000, 20000, 1 << 20, -1])
def test_a_truncated_core(core, tmp_path, length):
    cut = shutil.copy(core, tmp_path)
    os.truncate(cut, length % core.stat().st_size)
    assert "is truncated" in refusal(cut)


def test_a_core_that_the_limit_cut_short(tmp_path):
    result, cut = crash(tmp_path, [CRASHES, "sealed"], limit=100000)
    assert result.status == -signal.SIGSEGV
    assert "is truncated" in refusal(cut)


def patched(core, folder, find, replacement):
    data = bytearray(core.read_bytes())
    offset = find(data)
    data[offset : offset + len(replacement)] = replacement
    (folder / "patched").write_bytes(data)
    return folder / "patched"


def in_status_block(offset):
    return lambda data: data.index(b"MineSweeper\x7fhere") + offset


@pytest.mark.parametrize(
    ("find", "replacement", "cause"),
    [
        (lambda _: 18, struct.pack("H", machine.FOREIGN_ELF_ID), FOREIGN),
        (lambda _: 4, b"\1", FOREIGN),
        (lambda _: 64, bytes(4), "is damaged: its notes list no thread"),
        (lambda _: 64 + 2 * 56 + 16, struct.pack("Q", 1), "is damaged: its segments"),
        (lambda data: data.index(b"ELIFCORE") + 12, b"\xff" * 8, "is damaged: its list of files"),
        (in_status_block(80), bytes(8), "it is too old to describe it"),
        (in_status_block(80), struct.pack("Q", 8), "use the command that came with that library"),
    ],
)
def test_a_foreign_or_damaged_core(core, tmp_path, find, replacement, cause):
    assert cause in refusal(patched(core, tmp_path, find, replacement))


def test_a_core_with_misaligned_counters(core, tmp_path):
    data = core.read_bytes()
    (block,) = struct.unpack_from("Q", data, in_status_block(16)(data))
    # In the block's own magic text, which does not read as "protection is off".
    damaged = patched(core, tmp_path, in_status_block(32), struct.pack("Q", block + 1))
    assert "is damaged: its description of the heap" in refusal(damaged)


@pytest.mark.parametrize("how", [{"preload": None}, {"options": "enabled=no"}])
def test_a_core_of_an_unprotected_process(tmp_path, how):
    assert "was not protecting" in refusal(crash(tmp_path, [CRASHES, "null"], **how)[1])


def test_what_is_no_core(core, tmp_path):
    (tmp_path / "empty").touch()
    output_of([require("zstd", "zstd"), "-q", core, "-o", tmp_path / "half.zst"])
    os.truncate(tmp_path / "half.zst", 2000)
    causes = {
        CRASHES: "a program or a library, not a core",
        __file__: "is not a core",
        tmp_path: "neither a file nor a pipe",
        "/dev/zero": "neither a file nor a pipe",
        tmp_path / "empty": "is empty",
        tmp_path / "half.zst": "it is damaged",
        tmp_path / "no\nsuch": "no\\x0asuch: No such file",
    }
    for path, cause in causes.items():
        assert cause in refusal(path)
    assert "name one core" in refusal()
    assert "Not a directory" in refusal("--root", core, core)
    assert command("pins", core).status == 2
