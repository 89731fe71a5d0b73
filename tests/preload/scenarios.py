"""Runs the scenarios of the C programs in this folder."""

import re
from pathlib import Path

import harness
import pytest

SKIPPED = 77


def names(source, without=()):
    found = re.findall(r"^SCENARIO\((\w+)\)", (Path(__file__).parent / source).read_text(), re.M)
    return [name for name in found if name not in without]


def attempt(program, *arguments, launcher=(), **how):
    argv = [*launcher, harness.program(f"preload/{program}"), *arguments]
    result = harness.run_forked(argv, **how)
    if result.status == SKIPPED:
        pytest.skip(result.stdout.strip())
    return result


def passes(program, *arguments, **how):
    result = attempt(program, *arguments, **how)
    assert result.status == 0, result.stderr
    return result


def passes_as_on_glibc(program, *arguments, options, **how):
    """Also proves that the library was active, had nothing to say, and changed no output."""
    control = passes(program, *arguments, preload=None, **how)
    result = passes(program, *arguments, options=options, **how)
    assert result.stdout == control.stdout
    assert result.messages == []
    assert result.stats["protection"] != "off"
    assert result.stats["bad_frees"] == 0
    return result
