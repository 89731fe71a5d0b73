"""The folder that keeps what the guests are made from, and the tools that fill it."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import harness

FOLDER = Path(os.environ.get("MINESWEEPER_GUEST_CACHE", harness.BUILD / "guests")).resolve()


class Unavailable(Exception):
    """This machine lacks something that a guest needs."""


def tool(name: str) -> str:
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not path:
        raise Unavailable(f"needs {name}: scripts/guests.sh installs it")
    return path


def output_of(name: str, *arguments: object, folder: Path | None = None, feed: str = "") -> str:
    argv = [tool(name), *map(str, arguments)]
    done = subprocess.run(argv, cwd=folder, input=feed, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"failed: {' '.join(argv)}\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder of the cache. It appears whole or not at all."""
    path = FOLDER / name
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            print(f"Making {path}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=FOLDER) as work:
                make(Path(work) / name)
                (Path(work) / name).rename(path)
    return path
