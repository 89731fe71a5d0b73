"""Runs the scenarios of this folder's programs."""

import harness

KEEP = "freed=keep"
POISON = "dangling=poison"


def attempt(program, *arguments, options, **how):
    argv = [harness.program(f"policies/{program}"), *arguments]
    return harness.run_forked(argv, options, **how)


def passes(program, *arguments, options, **how):
    result = attempt(program, *arguments, options=options, **how)
    assert (result.status, result.messages) == (0, []), result.stderr
    return result


def fails_a_check(program, *arguments, options):
    result = attempt(program, *arguments, options=options)
    assert result.status == 1 and ": failed: " in result.stderr, result.stderr
