"""minesweeper run."""

import os
import shutil
import signal
import struct

import harness
import pytest
from operate_support import COMMAND, SUBJECT, command, compile_c

from arch import machine

PLAIN = "int main(void) { return 0; }"
OWN_MALLOC = "void *malloc(unsigned long size) { return 0; }" + PLAIN


def executable(path, contents, mode=0o755):
    path.write_bytes(contents)
    path.chmod(mode)
    return path


def test_it_protects_the_program_and_its_children():
    assert "withheld" in command("run", "--", harness.BUILD / "demo").stdout
    assert command("run", "sh", "-c", '"$0" protection; true', SUBJECT).stdout == "on\n"
    assert harness.run([SUBJECT, "protection"], preload=None).stdout == "off\n"


def test_arguments_and_status_are_the_programs_own():
    script = 'printf "%s|" "$@"; exit 7'
    result = command("run", "sh", "-c", script, "sh", "-o", "a b", "$(x)", "", "--help")
    assert (result.status, result.stdout) == (7, "-o|a b|$(x)||--help|")
    assert command("run", "sh", "-c", "kill $$").status == -signal.SIGTERM


def test_an_existing_preload_is_kept_behind_ours():
    argv = ["run", COMMAND, "run", "printenv", "LD_PRELOAD"]
    ours, theirs = command(*argv, preload=harness.JEMALLOC).stdout.strip().split(":")
    assert os.path.samefile(ours, harness.LIBRARY)
    assert theirs == str(harness.JEMALLOC)


def test_options_are_added_to_the_environments():
    result = command("run", "-o", "stats=1", "--options=pins=0", "true", options="pins=1,floor=2M")
    assert result.stats and not result.messages


def test_an_opt_out_is_said_aloud_and_can_be_overridden(tmp_path):
    (tmp_path / "conf").write_text("[subject]\nenabled=no\n")
    script = ["sh", "-c", 'cd / && "$0" protection', SUBJECT]
    assert command("run", "--config=conf", *script, cwd=tmp_path).stdout == "off\n"
    result = command("run", "--config=conf", SUBJECT, "protection", cwd=tmp_path)
    assert "runs unprotected, because of enabled=no" in result.stderr
    result = command("run", "--config=conf", "-oenabled=yes", SUBJECT, "protection", cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("on\n", "")


def patched(folder, old, new):
    contents = compile_c(folder / "plain", PLAIN).read_bytes()
    return executable(folder / "patched", contents.replace(old, new, 1))


def with_mode(folder, mode):
    return executable(folder / "special", compile_c(folder / "plain", PLAIN).read_bytes(), mode)


def foreign(folder):
    """Changes e_machine, which e_version follows."""
    ours, other = (struct.pack("<HI", each, 1) for each in (machine.ELF_ID, machine.FOREIGN_ELF_ID))
    return patched(folder, ours, other)


def static(folder):
    return compile_c(folder / "static", PLAIN, "-static")


REFUSED = {
    "static": (static, "it is statically linked"),
    "static-pie": (lambda at: compile_c(at / "a", PLAIN, "-static-pie"), "statically linked"),
    "setuid": (lambda at: with_mode(at, 0o4700), "it is setuid"),
    "setgid": (lambda at: with_mode(at, 0o2710), "it is setgid"),
    "foreign": (foreign, "another architecture"),
    "32-bit": (lambda at: patched(at, b"\x7fELF\2", b"\x7fELF\1"), "another architecture"),
    "musl": (lambda at: patched(at, b"ld-linux", b"ld-musl-"), "musl"),
    "own-malloc": (lambda at: compile_c(at / "a", OWN_MALLOC, "-s"), "its own malloc"),
    "hidden-malloc": (
        lambda at: compile_c(at / "a", OWN_MALLOC, "-fvisibility=hidden"),
        "its own malloc",
    ),
    "script": (
        lambda at: executable(at / "a", f"#! {static(at)} -x\n".encode()),
        "/static is statically linked",
    ),
    "crlf-script": (lambda at: executable(at / "a", b"#!/bin/sh\r\n"), "/bin/sh\\x0d cannot be"),
    "loop": (lambda at: executable(at / "a", f"#!{at}/a".encode()), "too many levels"),
    "truncated": (lambda at: executable(at / "a", b"\x7fELF\2\1\1\0"), "neither an ELF"),
    "not-executable": (lambda at: with_mode(at, 0o644), "Permission denied"),
    "folder": (lambda at: at, "Is a directory"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_it_refuses_what_it_cannot_protect(tmp_path, kind):
    make, reason = REFUSED[kind]
    result = command("run", "--", make(tmp_path))
    assert result.status == 126
    (message,) = result.stderr.splitlines()
    assert reason in message


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#!/usr/bin/env sh", ""])
def test_it_runs_scripts(tmp_path, first_line):
    executable(tmp_path / "script", f'{first_line}\n"$1" protection\n'.encode())
    path = f"{tmp_path}:{os.environ['PATH']}"
    assert command("run", "script", SUBJECT, env={"PATH": path}).stdout == "on\n"


def test_taking_the_address_of_malloc_is_not_having_one(tmp_path):
    source = "#include <stdlib.h>\nint main(void) { void *volatile at = malloc; return !at; }"
    assert command("run", compile_c(tmp_path / "a", source, "-no-pie", "-fno-pic")).status == 0


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([], 125, "name a program"),
        (["--frob", "true"], 125, "unknown option --frob"),
        (["-o"], 125, "a value must follow -o"),
        (["-o", "pinz=1", "true"], 125, 'unknown option "pinz"'),
        (["--config=/no/such", "true"], 125, "cannot use /no/such: No such file"),
        (["--library=/no/such", "true"], 125, "cannot read /no/such"),
        (["--library=/bin/sh", "true"], 125, "is not the MineSweeper library"),
        (["no-such-program"], 127, "cannot run no-such-program: No such file"),
    ],
)
def test_mistakes_name_their_cause(words, status, cause):
    result = command("run", *words)
    assert result.status == status
    assert cause in result.stderr


@pytest.mark.parametrize(("name", "works"), [("with space", True), ("with:colon", False)])
def test_awkward_folders_never_leave_a_program_unprotected(tmp_path, name, works):
    libraries = tmp_path / name / ".libs"
    libraries.mkdir(parents=True)
    shutil.copy(harness.LIBRARY, libraries / "libminesweeper.so.0")
    moved = shutil.copy(COMMAND, libraries.parent)
    search = {"LD_LIBRARY_PATH": str(harness.JEMALLOC.resolve().parent)}
    result = command("run", SUBJECT, "protection", executable=moved, env=search)
    assert (result.status, result.stdout) == ((0, "on\n") if works else (125, ""))
