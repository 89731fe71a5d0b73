"""Runs programs with and without the library, and reads its counters."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("MINESWEEPER_BUILD", SOURCE / "build")).resolve()
LIBRARY = BUILD / "lib" / "minesweeper.so"
JEMALLOC = BUILD / "lib" / "jemalloc.so"
STANDALONE = BUILD / "lib" / "libminesweeper-standalone.so"
# MINESWEEPER_PRELOAD runs the tests on another library, such as the standalone one.
PRELOAD = os.environ.get("MINESWEEPER_PRELOAD", f"{LIBRARY}:{JEMALLOC}")
# The name of the guest that the tests are running in, if any: see vm/guests.py.
GUEST = os.environ.get("MINESWEEPER_GUEST")
# An arm64 guest also runs the tests that are marked for this one.
GUEST_LIKE = os.environ.get("MINESWEEPER_GUEST_LIKE")
# Time limits only end a hang, and an emulated machine is slow.
PATIENCE = 4 if GUEST else 1
STATS_PREFIX = "minesweeper: stats "
MODES = ("fully-concurrent", "mostly-concurrent")
# As in a container. The tests then trust that filter, and add their own restrictions to it.
UNDER_FILTER = "Seccomp:\t2" in Path("/proc/self/status").read_text()
# Of the addresses that the kernel gives out unasked. The first stack lies near their end.
ADDRESS_BITS = int(
    re.search(r"^(\w+)-.*\[stack\]$", Path("/proc/self/maps").read_text(), re.M)[1], 16
).bit_length()


def guests_named_by(mark):
    return mark.args or ("sid",)


def parse_stats(text):
    """The counters of every process that reported at exit, in order."""
    return [
        {
            key: int(value) if value.isdigit() else value
            for key, value in (pair.split("=") for pair in line.split(STATS_PREFIX)[1].split())
        }
        for line in text.splitlines()
        if STATS_PREFIX in line
    ]


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def stats(self):
        """The counters of the last process to exit."""
        reports = parse_stats(self.stderr)
        assert reports, f"no counters in: {self.stderr}"
        return reports[-1]

    @property
    def messages(self):
        return [
            line
            for line in self.stderr.splitlines()
            if line.startswith("minesweeper: ") and STATS_PREFIX not in line
        ]


def environment(options="", preload=PRELOAD, **more):
    """With preload=None, the program runs on glibc's allocator."""
    options = f"seccomp=trust,{options}" if UNDER_FILTER else options
    variables = {**os.environ, "MINESWEEPER_OPTIONS": options, **more}
    variables.pop("LD_PRELOAD", None)
    if preload:
        variables["LD_PRELOAD"] = str(preload)
    return variables


def run(argv, options="", preload=PRELOAD, env=None, timeout=120, **popen):
    done = subprocess.run(
        [str(word) for word in argv],
        env=environment(options, preload, **(env or {})),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout * PATIENCE,
        check=False,
        **popen,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def run_forked(argv, options="", preload=PRELOAD, timeout=120, **how):
    """For a program that reads its own peak size: exec keeps pytest's, and fork resets it."""
    launcher = ["timeout", "--foreground", "-sKILL", timeout * PATIENCE]
    launcher += ["env", f"LD_PRELOAD={preload or ''}"]
    return run([*launcher, *argv], options, preload=None, timeout=timeout + 10, **how)


def program(name):
    """One of the programs that make check builds."""
    return BUILD / "tests" / name
