"""The project around the benchmark: its folders, its packages, its build, and error exits."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
REPORT_PACKAGES = ("python3-matplotlib", "python3-scipy", "python3-tabulate")


class BenchError(Exception):
    """A failure whose message tells the user all that they need."""


def run_main(name: str, main: Callable[[], int]) -> NoReturn:
    """Exit with main's status. Other signals unwind as Ctrl-C does, which stops our children."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
    try:
        sys.exit(main())
    except (BenchError, OSError) as error:
        sys.exit(f"{name}: {error}")
    except KeyboardInterrupt:
        print(f"{name}: interrupted", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def build_dir() -> Path:
    return Path(os.environ.get("MINESWEEPER_BUILD") or ROOT / "build").resolve()


def check_call(what: str, argv: Iterable[str | Path]) -> None:
    """Run a step of the preparation. Its output joins the progress, since stdout is the report."""
    if subprocess.run(list(argv), stdout=sys.stderr, check=False).returncode != 0:
        raise BenchError(f"could not {what}")


def call_common(what: str, function: str, *arguments: str) -> None:
    script = 'set -euo pipefail; source "$1"; shift; "$@"'
    common = ROOT / "scripts/lib/common.sh"
    check_call(what, ["bash", "-c", script, function, common, function, *arguments])


def install_packages(packages: Iterable[str]) -> None:
    call_common("install the packages", "install_packages", *sorted(set(packages)))


def build_library(*, study: bool = False) -> None:
    call_common("build the library", "build_project")
    if study:
        check_call("build the study library", ["make", "-s", "-C", build_dir(), "study"])
