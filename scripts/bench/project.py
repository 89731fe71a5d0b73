"""The project around the benchmark: its folders, its packages, its build and our C tools."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
NATIVE = Path(__file__).resolve().parent / "native"
REPORT_PACKAGES = ("python3-matplotlib", "python3-scipy", "python3-tabulate")

# Without -fno-builtin the compiler may delete a malloc and its free.
CFLAGS = "-std=c11 -D_GNU_SOURCE -O2 -g -fno-builtin -pthread -Wall -Wextra -Werror"
TOOL_SOURCES = {
    "lockstep": ("lockstep.c", "usage.c"),
    "watch": ("watch.c", "usage.c"),
    "stress": ("stress.c", "blocks.c"),
    "scaling": ("scaling.c", "blocks.c"),
    "startup": ("startup.c",),
}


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


def built(name: str) -> Path:
    path = build_dir() / name
    if not path.exists():
        raise BenchError(f"{path} is missing; run without --no-build to build it")
    return path


def tool(name: str) -> Path:
    """One of the programs in native/, compiled if it is missing or stale."""
    program = build_dir() / "bench" / name
    newest = max(source.stat().st_mtime for source in NATIVE.iterdir())
    if not program.exists() or program.stat().st_mtime < newest:
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_name(f"{name}.{os.getpid()}")
        compiler = shlex.split(os.environ.get("CC") or "cc")
        sources = [NATIVE / source for source in TOOL_SOURCES[name]]
        check_call(f"compile {name}", [*compiler, *CFLAGS.split(), *sources, "-o", partial])
        partial.replace(program)
    return program
