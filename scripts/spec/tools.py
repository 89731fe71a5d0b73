"""Runs SPEC's own tools."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

# Settings of the user's that would reach SPEC's tools, or send them to another tree.
NOT_INHERITED = {"SPEC", "SPECPERLLIB", "LD_PRELOAD", "MINESWEEPER_OPTIONS"}
GRACE_S = 10
# Several benchmarks overflow the usual stack. shrc reads the arguments, so they are hidden from it.
IN_TREE = 'ulimit -s "$(ulimit -Hs)"; enter() { . ./shrc; }; enter; exec "$@"'


def run_logged(argv: list[str], cwd: Path, log: Path, env: dict[str, str] | None = None) -> int:
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    with log.open("wb") as output:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=inherited | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return process.wait()
    except KeyboardInterrupt:
        # A benchmark left running would disturb the resumed experiment.
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(GRACE_S)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        raise


def run_in_tree(tree: Path, argv: list[str], log: Path, env: dict[str, str] | None = None) -> int:
    return run_logged(["bash", "-c", IN_TREE, "bash", *argv], tree, log, env)
