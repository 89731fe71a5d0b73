"""The names of the contenders, suites and cases, and the packages that each case needs.

Imports nothing from outside the standard library, since it runs before the packages are installed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

# The contenders that reports refer to by name. NOISE is the baseline run a second time, so its
# ratio to the baseline shows the measurement's noise. MOSTLY is the mostly concurrent mode.
BASELINE = "jemalloc"
NOISE = "jemalloc-again"
DEFAULT = "minesweeper"
MOSTLY = "minesweeper-mostly"
KEEP = "minesweeper-keep"
POISON = "minesweeper-poison"
STANDALONE = "minesweeper-standalone"
GLIBC = "glibc"
SCUDO = "scudo"

Packages = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    """`function` is MODULE.FUNCTION in measure/suites. Optional cases run only when named."""

    function: str
    summary: str
    cases: dict[str, Packages]
    optional: frozenset[str] = field(default_factory=frozenset)
    study_build: bool = False

    def select(self, patterns: Sequence[str]) -> list[str]:
        if not patterns:
            return [name for name in self.cases if name not in self.optional]
        return [name for name in self.cases if any(fnmatchcase(name, each) for each in patterns)]


# measure/workloads.py has each program's input and command line.
PROGRAMS: dict[str, Packages] = {
    "perl": ("perl",),
    "gcc": ("g++",),
    "xalan": ("xalan",),
    "python": ("python3",),
    "lua": ("lua5.4",),
    "sqlite": ("sqlite3",),
    "gnugo": ("gnugo",),
    "xz": ("xz-utils",),
}

# The studies keep to the programs that allocate most, as the paper's section 5.5 does.
LIGHT_PROGRAMS = frozenset({"sqlite", "gnugo", "xz"})
REDIS = ("redis-server", "redis-tools", "python3-psutil")
NGINX = ("nginx", "wrk", "python3-psutil")
MEMCACHED = ("memcached", "python3-psutil")
POSTGRESQL = ("postgresql", "python3-psutil")
HALF_LOAD_CASES = ("redis", "nginx", "memcached", "postgresql")
STRESS_THREADS = (1, 2, 8)
SMALL_BLOCK_CASES = tuple(
    f"{pattern}-{threads}"
    for pattern in ("churn", "producer", "server")
    for threads in STRESS_THREADS
)
LARGE_BLOCK_CASES = tuple(f"large-{threads}" for threads in STRESS_THREADS)


def without_packages(*names: str) -> dict[str, Packages]:
    return dict.fromkeys(names, ())


SUITES = {
    "programs": Entry("programs.run", "eight real programs", PROGRAMS),
    "servers": Entry(
        "servers.run",
        "redis, nginx, memcached and PostgreSQL at full and half load",
        {
            "redis": REDIS,
            "nginx": NGINX,
            "memcached": MEMCACHED,
            "postgresql": POSTGRESQL,
            "redis-1g": REDIS,
            "nginx-gzip": NGINX,
        },
        frozenset({"redis-1g", "nginx-gzip"}),
    ),
    "stress": Entry(
        "stress.run",
        "patterns that only allocate, on 1, 2 and 8 threads",
        without_packages(*SMALL_BLOCK_CASES, *LARGE_BLOCK_CASES),
    ),
    "scan": Entry(
        "scan.run",
        "the scan's GB/s beside a read loop",
        without_packages("pointer-free", "pointer-dense"),
        study_build=True,
    ),
    "startup": Entry(
        "startup.run", "the cost to a process that never sweeps", without_packages("startup")
    ),
    "scaling": Entry(
        "scaling.run",
        "ten times the heap, and ten times the threads",
        without_packages("heap-400m", "heap-4g", "threads-50", "threads-500"),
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
