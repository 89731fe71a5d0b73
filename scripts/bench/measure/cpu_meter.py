"""The CPU time of a running server, split between its own threads and MineSweeper's."""

import contextlib
import ctypes
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import psutil  # type: ignore[import, unused-ignore]

from bench.project import BenchError

SWEEPER_THREAD_NAMES = (b"ms-sweeper\n", b"ms-helper\n")
GONE = (FileNotFoundError, ProcessLookupError, psutil.NoSuchProcess)
LIBC = ctypes.CDLL(None)


class CpuTime(NamedTuple):
    program_ns: int
    sweeper_ns: int


def process_ns(process: psutil.Process) -> int:
    """Includes the threads that have exited and the children that the process has reaped."""
    clock = ctypes.c_int()
    try:
        if LIBC.clock_getcpuclockid(process.pid, ctypes.byref(clock)) != 0:
            raise ProcessLookupError
        own_ns = time.clock_gettime_ns(clock.value)
    except OSError:
        raise ProcessLookupError from None
    # Linux gives the time of another process's reaped children only in ticks.
    times = process.cpu_times()
    return own_ns + int((times.children_user + times.children_system) * 1e9)


class CpuMeter:
    """If a sweeper thread exits, its time since the last lap counts as the program's."""

    def __init__(self) -> None:
        if not Path("/proc/self/schedstat").exists():
            raise BenchError("this kernel has no /proc/PID/schedstat, which gives a thread's CPU")
        self.total_ns = 0
        self.sweeper_threads: dict[Path, int] = {}

    def lap(self, tree: Iterable[psutil.Process]) -> CpuTime:
        """The time since the last lap. Parents come first in `tree`, so no child counts twice."""
        total_ns = 0
        threads = {}
        for process in tree:
            with contextlib.suppress(*GONE):
                for thread in Path(f"/proc/{process.pid}/task").iterdir():
                    with contextlib.suppress(*GONE):
                        if (thread / "comm").read_bytes() in SWEEPER_THREAD_NAMES:
                            threads[thread] = int((thread / "schedstat").read_text().split()[0])
                total_ns += process_ns(process)
        sweeper_ns = sum(ns - self.sweeper_threads.get(each, 0) for each, ns in threads.items())
        # Ticks round down, so the sum can fall when a child is reaped.
        program_ns = max(total_ns - self.total_ns - sweeper_ns, 0)
        self.total_ns += program_ns + sweeper_ns
        self.sweeper_threads = threads
        return CpuTime(program_ns, sweeper_ns)
