"""Finds the built libraries, and compiles the benchmark's own C programs."""

import os
import shlex
from pathlib import Path

from bench.project import ROOT, BenchError, build_dir, check_call

NATIVE = ROOT / "scripts/bench/native"

# Without -fno-builtin the compiler may delete a malloc and its free.
CFLAGS = "-std=c11 -D_GNU_SOURCE -O2 -g -fno-builtin -pthread -Wall -Wextra -Werror"
TOOL_SOURCES = {
    "lockstep": ("lockstep.c", "usage.c"),
    "watch": ("watch.c", "usage.c"),
    "stress": ("stress.c", "blocks.c"),
    "scaling": ("scaling.c", "blocks.c"),
    "startup": ("startup.c",),
    "load": ("load.c", "replies.c", "usage.c"),
    "footprint": ("footprint.c", "usage.c"),
}


def built(name: str) -> Path:
    path = build_dir() / name
    if not path.exists():
        raise BenchError(f"{path} is missing; run without --no-build to build it")
    return path


def tool(name: str) -> Path:
    """One of the programs in NATIVE, compiled if it is missing or stale."""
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
