"""A program for the interpreter, and how to run it. interpreter.cpp explains the steps."""

import os
import re
import shlex
from dataclasses import dataclass
from functools import cache

import harness
import pytest

SKIPPED = 77
INTERPRETER = harness.program("journeys/journey")
# Another build of the library, to see what the programs find in it.
PRELOAD = f"{os.environ.get('JOURNEY_LIBRARY', harness.LIBRARY)}:{harness.JEMALLOC}"


def step(*parts):
    return ":".join(str(part) for part in parts if part != "")


def stops_the_world(options):
    return "mostly-concurrent" in options


@dataclass
class Outcome:
    reissued: bool
    sweeps: int
    # What was printed, and a command line that runs the program again.
    report: str


@dataclass
class Program:
    steps: list
    victim_bytes: int = 176
    offset: int = 0
    tag: int = 0

    def run(self, options, role="carry"):
        argv = [INTERPRETER, role, self.victim_bytes, self.offset, hex(self.tag), *self.steps]
        result = harness.run(argv, options, PRELOAD)
        if result.status == SKIPPED:
            pytest.skip(result.stdout.strip())
        command = [f"MINESWEEPER_OPTIONS={options}", f"LD_PRELOAD={PRELOAD}", *map(str, argv)]
        report = "\n".join([result.stdout.strip(), *result.messages, shlex.join(command)])
        assert result.status == 0, f"status {result.status}: {result.stderr}{report}"
        verdict, sweeps = re.match(r"(reissued|withheld) in (\d+)", result.stdout).groups()
        return Outcome(verdict == "reissued", int(sweeps), report)

    def check(self, options):
        """The block is withheld, and in the control it is not."""
        carried = self.run(options)
        assert not carried.reissued, carried.report
        control = self.run(options, "control")
        assert control.reissued, control.report


@cache
def has_memfd_secret():
    return harness.run([INTERPRETER, "control", 176, 0, 0, "memfd_secret"]).status != SKIPPED
