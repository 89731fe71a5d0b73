"""The allocators under comparison, and how a program is made to use each."""

import glob
import os
import platform
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.catalogue import (
    BASELINE,
    DEFAULT,
    GLIBC,
    KEEP,
    MOSTLY,
    NOISE,
    POISON,
    SCUDO,
    STANDALONE,
)
from bench.measure.binaries import built
from bench.project import BenchError
from bench.results import Stats

PAPER = "minesweeper-paper"
BUILT_IN_OPTIONS = {
    DEFAULT: "",
    MOSTLY: "mode=mostly-concurrent",
    PAPER: "policy=paper",
    KEEP: "freed=keep",
    POISON: "dangling=poison",
}
# Poisoning can change a program's data, so a user's own command gets it only on request.
POLICIES = (KEEP, POISON)
USUAL = (BASELINE, NOISE, GLIBC, SCUDO, DEFAULT, MOSTLY, PAPER)
BUILT_IN = (*USUAL, *POLICIES, STANDALONE)
STUDY_KEYS = {"zero", "stage"}
SCUDO_NAME = f"libclang_rt.scudo_standalone-{platform.machine()}.so"
SCUDO_PATTERN = f"/usr/lib/llvm-*/lib/clang/*/lib/linux/{SCUDO_NAME}"
STATS_PREFIX = "minesweeper: stats "


@dataclass(frozen=True)
class Contender:
    """`options` is None unless the contender is known to be MineSweeper."""

    name: str
    preload: tuple[Path, ...]
    options: str | None = None

    def settings(self, stats_folder: Path | None) -> dict[str, str]:
        """The environment variables that select this allocator.

        A --peer library is asked for stats too, since it may be another build of MineSweeper.
        """
        options = [self.options] if self.options else []
        if stats_folder:
            options += ["stats=1", f"log={stats_folder}/stats.%p"]
        return {
            "LD_PRELOAD": ":".join(map(str, self.preload)),
            "MINESWEEPER_OPTIONS": ",".join(options),
        }

    def describe(self) -> str:
        libraries = ":".join(library.name for library in self.preload)
        return f"{libraries} {self.options}" if self.options else libraries


def minesweeper(name: str, options: str) -> Contender:
    library = "minesweeper-study.so" if needs_study(options) else "minesweeper.so"
    return Contender(name, (built(f"lib/{library}"), built("lib/jemalloc.so")), options)


def needs_study(options: str) -> bool:
    return any(option.partition("=")[0] in STUDY_KEYS for option in options.split(","))


def built_in(name: str) -> Contender:
    if name in BUILT_IN_OPTIONS:
        return minesweeper(name, BUILT_IN_OPTIONS[name])
    if name == STANDALONE:
        return Contender(name, (built("lib/libminesweeper-standalone.so"),), "")
    if name == GLIBC:
        # Preloading libc overrides an allocator that the program links, as redis does jemalloc.
        return Contender(name, (Path("libc.so.6"),))
    if name == SCUDO:
        found = glob.glob(SCUDO_PATTERN)
        if not found:
            raise BenchError("Scudo is missing: install libclang-rt-dev, or see --contenders")
        newest = max(found, key=lambda path: int(Path(path).parts[3].removeprefix("llvm-")))
        return Contender(name, (Path(newest),))
    return Contender(name, (built("lib/jemalloc.so"),))


def loadable(contender: Contender, links: Path) -> Contender:
    """Check that the contender loads, and return it with paths that LD_PRELOAD can hold.

    LD_PRELOAD splits at spaces and colons, so a path with either becomes a symlink in `links`.
    """
    preload = []
    for library in contender.preload:
        if set(str(library)) & set(" :"):
            folder = links / f"link{len(list(links.glob('link*')))}"
            folder.mkdir()
            link = folder / library.name.replace(" ", "_").replace(":", "_")
            link.symlink_to(library)
            preload.append(link)
        else:
            preload.append(library)
    contender = replace(contender, preload=tuple(preload))
    check_loads(contender)
    return contender


def check_loads(contender: Contender, **popen: Any) -> None:
    # A library that cannot be loaded, or a misspelt option, draws only a warning, and something
    # else would be measured under this name.
    trial = subprocess.run(
        ["true"],
        env=os.environ | contender.settings(None),
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        **popen,
    )
    warnings = ("cannot be preloaded", "MINESWEEPER_OPTIONS", "conflicting options")
    warned = any(warning in trial.stderr for warning in warnings)
    if trial.returncode != 0 or warned:
        cause = trial.stderr.strip() or f"status {trial.returncode}"
        raise BenchError(f"{contender.name} does not load: {cause}")


def read_stats(folder: Path) -> Stats:
    """Merge the stats of every process that logged into `folder`.

    Counts are summed. For a maximum, peak or percentile, the largest value is kept. The protection
    is active only if it was in every process.
    """
    stats: Stats = {}
    for log in sorted(folder.glob("stats.*")):
        for line in log.read_text(errors="replace").splitlines():
            if not line.startswith(STATS_PREFIX):
                continue
            for pair in line.removeprefix(STATS_PREFIX).split():
                key, _, text = pair.partition("=")
                earlier = stats.get(key, 0)
                if key == "protection" and stats.get(key, "active") != "active":
                    continue
                if not text.isdecimal() or isinstance(earlier, str):
                    stats[key] = text
                elif {"max", "p99", "peak"} & set(key.split("_")):
                    stats[key] = max(earlier, int(text))
                else:
                    stats[key] = earlier + int(text)
    return stats


def stats_problem(contender: Contender, stats: Stats) -> str | None:
    """An error message if MineSweeper was absent, inactive or in the wrong mode; else None."""
    if contender.options is None:
        return None
    if not stats:
        return "MineSweeper printed no stats, so it may not have been loaded"
    if stats.get("protection", "active") != "active":
        return f"its protection was {stats['protection']}"
    options = dict(option.partition("=")[::2] for option in contender.options.split(","))
    if options.get("mode", stats.get("mode")) != stats.get("mode"):
        return f"ran in the mode {stats.get('mode')}, not {options['mode']}"
    return None
