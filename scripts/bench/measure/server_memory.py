"""The memory of a running server, which may be several processes."""

import contextlib
from collections.abc import Iterable

from bench.measure.machine import proc_field
from bench.results import KIB_PER_MIB, MEAN_ANONYMOUS, MEAN_RSS, Metric


def each_mib(pids: Iterable[int], file: str, name: str) -> list[float]:
    """A field of a file in /proc/PID, for each of the processes that still has memory."""
    fields = []
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            fields.append(proc_field(f"{pid}/{file}", name))
    return [int(field.split()[0]) / KIB_PER_MIB for field in fields if field]


def summed(pids: list[int]) -> dict[Metric, float]:
    return {MEAN_RSS: sum(each_mib(pids, "status", "VmRSS"))}


def summed_peak_mib(pids: list[int]) -> float:
    return sum(each_mib(pids, "status", "VmHWM"))


def each_page_once(pids: list[int]) -> dict[Metric, float]:
    """A sum of RSS would count shared buffers once a process, and so hide the allocator's cost."""
    anonymous = sum(each_mib(pids, "smaps_rollup", "Pss_Anon"))
    shared = sum(each_mib(pids, "smaps_rollup", "Pss_Shmem"))
    # Not Pss_File: it depends on how many other contenders run the same program.
    files = max(each_mib(pids, "status", "RssFile"), default=0)
    return {MEAN_RSS: anonymous + shared + files, MEAN_ANONYMOUS: anonymous}
