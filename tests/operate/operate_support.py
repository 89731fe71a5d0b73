"""Runs the command, and reads the library's reports as a user would."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from mmap import PAGESIZE
from pathlib import Path

import harness
import pytest
from steps import output_of, require

HERE = Path(__file__).resolve().parent
COMMAND = harness.BUILD / "minesweeper"
PLANTED = harness.program("operate/planted")
SUBJECT = harness.program("operate/subject")
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def whole_pages(size):
    """What a large block of this size is rounded up to."""
    return size + -size % PAGESIZE


def command(*words, executable=COMMAND, preload=None, **how):
    return harness.run([executable, *words], preload=preload, **how)


@contextmanager
def public_folder():
    """Unlike tmp_path, one that other users can enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def copy_for_nobody(folder, program):
    """Copies of the command and the program, and what to preload."""
    tool, program, *libraries = (
        shutil.copy(path, folder) for path in (COMMAND, program, harness.LIBRARY, harness.JEMALLOC)
    )
    return tool, program, ":".join(libraries)


def require_two_users_who_may_debug():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() != 0 or (scope.exists() and scope.read_text() != "0\n"):
        pytest.skip("root is needed to be two users, and Yama must allow debugging")


def compile_c(target, source, *flags):
    """From a file, or from the text of a program."""
    if isinstance(source, str):
        text, source = source, Path(f"{target}.c")
        source.write_text(text)
    output_of([require("gcc", "gcc"), "-o", target, source, *flags])
    return target


@contextmanager
def running(argv, options="", preload=harness.PRELOAD, announces=True):
    """Yields the ID of a process that, if it announces, prints a line when it is ready."""
    with subprocess.Popen(
        argv,
        env=harness.environment(options, preload),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if announces else subprocess.DEVNULL,
    ) as process:
        try:
            assert not announces or process.stdout.readline() == b"ready\n"
            yield process.pid
        finally:
            process.kill()


def pin_groups(text):
    """Each group's lines, joined, in the order of the report."""
    return re.findall(r"^minesweeper: \d+ bytes in .*\n(?:minesweeper:  .*\n)*", text, re.M)


def group_in(text, place):
    (group,) = (group for group in pin_groups(text) if f" in {place}" in group.splitlines()[0])
    return group


def source_lines(report, heading, module):
    """What addr2line makes of the module's frames under a heading, as FILE:LINE."""
    frames = re.search(rf"  {heading}:\n((?:minesweeper:     #.*\n)+)", report)[1]
    offsets = re.findall(rf"#\d+ {re.escape(str(module))}\+(0x\w+)", frames)
    resolved = output_of(["addr2line", "--basenames", "--inlines", "-e", module, *offsets])
    return [line.split()[0] for line in resolved.splitlines()]


def marked_line(source, mark):
    lines = (HERE / source).read_text().splitlines()
    (number,) = (at for at, line in enumerate(lines, 1) if f"/* at: {mark} */" in line)
    return f"{source}:{number}"
