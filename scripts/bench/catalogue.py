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

SUITES = {
    "programs": Entry("programs.run", "eight real programs", PROGRAMS),
}
