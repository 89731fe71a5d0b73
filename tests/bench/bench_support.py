"""Shared by the tests of the benchmark and of the SPEC workflow."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def build_folder():
    """A copy of the built libraries, in a path with a space. Our tools are compiled there."""
    libraries = Path(os.environ.get("MINESWEEPER_BUILD") or ROOT / "build") / "lib"
    folder = Path(tempfile.mkdtemp(prefix="a build "))
    atexit.register(shutil.rmtree, folder)
    (folder / "lib").mkdir()
    for name in ("minesweeper.so", "jemalloc.so", "libminesweeper-standalone.so"):
        shutil.copy(libraries / name, folder / "lib")
    return folder


def environment(**extra):
    return os.environ | {"MINESWEEPER_BUILD": str(build_folder())} | extra


def run_script(name, *arguments, **extra_environment):
    return subprocess.run(
        [ROOT / "scripts" / name, *arguments],
        env=environment(**extra_environment),
        capture_output=True,
        text=True,
        timeout=300,
    )


def bench(folder, suite, *arguments, status=0):
    done = run_script("bench.sh", "--no-build", f"--output={folder}", "--rounds=1", *arguments)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads((folder / f"{suite}.json").read_text())


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")
