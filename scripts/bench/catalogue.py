"""The suites, their cases, and what each needs installed.

Imports nothing from outside the standard library, since it runs before the packages are installed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from bench.workloads import WORKLOADS

Packages = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    """`function` is MODULE.FUNCTION under suites/. Optional cases run only when named."""

    function: str
    summary: str
    cases: dict[str, Packages]
    optional: frozenset[str] = field(default_factory=frozenset)
    study_build: bool = False

    def select(self, patterns: Sequence[str]) -> list[str]:
        if not patterns:
            return [name for name in self.cases if name not in self.optional]
        return [name for name in self.cases if any(fnmatchcase(name, each) for each in patterns)]


PROGRAMS = {name: workload.packages for name, workload in WORKLOADS.items()}

# The studies keep to the programs that allocate most, as the paper's section 5.5 does.
LIGHT_PROGRAMS = frozenset({"sqlite", "gnugo", "xz"})
REDIS = ("redis-server", "redis-tools", "python3-psutil")
NGINX = ("nginx", "wrk", "python3-psutil")
STRESS_PATTERNS = ("churn", "producer", "server", "large")
STRESS_THREADS = (1, 2, 8)


def plain(*names: str) -> dict[str, Packages]:
    return dict.fromkeys(names, ())


SUITES = {
    "programs": Entry("programs.run", "eight real programs", PROGRAMS),
    "servers": Entry(
        "servers.run",
        "redis and nginx under load on loopback",
        {"redis": REDIS, "nginx": NGINX, "redis-1g": REDIS, "nginx-gzip": NGINX},
        frozenset({"redis-1g", "nginx-gzip"}),
    ),
    "stress": Entry(
        "stress.run",
        "patterns that only allocate, on 1, 2 and 8 threads",
        plain(*(f"{name}-{threads}" for name in STRESS_PATTERNS for threads in STRESS_THREADS)),
    ),
    "scan": Entry(
        "scan.run",
        "the scan's GB/s beside a read loop",
        plain("pointer-free", "pointer-dense"),
        study_build=True,
    ),
    "startup": Entry("startup.run", "the cost to a process that never sweeps", plain("startup")),
    "scaling": Entry(
        "scaling.run",
        "ten times the heap, and ten times the threads",
        plain("heap-400m", "heap-4g", "threads-50", "threads-500"),
    ),
    "optimisations": Entry(
        "studies.optimisations",
        "study: each optimisation added in turn",
        PROGRAMS,
        LIGHT_PROGRAMS,
        study_build=True,
    ),
    "sources": Entry(
        "studies.sources",
        "study: the sources of overhead",
        PROGRAMS,
        LIGHT_PROGRAMS,
        study_build=True,
    ),
    "threshold": Entry("studies.threshold", "study: time against memory", PROGRAMS, LIGHT_PROGRAMS),
    "command": Entry("command.run", "the user's own command", {}),
}
