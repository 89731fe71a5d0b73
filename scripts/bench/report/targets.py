"""The project's targets and whether a run met them."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from bench.catalogue import (
    DEFAULT,
    HALF_LOAD_CASES,
    KEEP,
    LARGE_BLOCK_CASES,
    MOSTLY,
    SCUDO,
    SMALL_BLOCK_CASES,
    STANDALONE,
    SUITES,
)
from bench.report.compare import Estimate, against_glibc, overall, relative
from bench.results import (
    CPU,
    HALF_LOAD_LATENCY,
    MEAN_RSS,
    PEAK_RSS,
    SCAN_SPEED,
    STARTUP_RSS,
    STARTUP_TIME,
    STOP_MAX,
    THROUGHPUT,
    TRUE_ANONYMOUS,
    TRUE_TIME,
    WALL,
    Metric,
    Suite,
)

BOUNDS = {"at most": operator.le, "at least": operator.ge, "below": operator.lt}
STRESS_ALLOWANCE_MIB = 32
STRESS_ALLOWANCE_SHARE = 0.5


@dataclass(frozen=True)
class Target:
    work: str
    bound: str
    limit: float
    measured: Estimate | None

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return "not measured"
        within = BOUNDS[self.bound]
        verdict = "met" if within(self.measured.value, self.limit) else "missed"
        low, high = self.measured.low, self.measured.high
        if low is not None and high is not None and low < self.limit < high:
            return f"{verdict}, within the noise"
        return verdict


def has_every_case(suite: Suite) -> bool:
    """Whether every case of the suite ran. A mean or a worst case over fewer gets no verdict."""
    return set(suite.cases) == set(SUITES[suite.name].cases)


def mean(suite: Suite, metric: Metric, name: str = DEFAULT) -> Estimate | None:
    return overall(suite, name, metric) if has_every_case(suite) else None


def of_case(suite: Suite, case: str, metric: Metric, name: str = DEFAULT) -> Estimate | None:
    return relative(suite, case, name, metric) if case in suite.cases else None


def worst(
    suite: Suite, value: Callable[[str], Estimate | None], among: Iterable[str] = ()
) -> tuple[str, Estimate | None]:
    """The highest value among these cases, by default all of the suite's. None if one has none."""
    cases = list(among or SUITES[suite.name].cases)
    found = {case: each for case in cases if case in suite.cases and (each := value(case))}
    if len(found) < len(cases):
        return "", None
    case = max(found, key=lambda name: found[name].value)
    return f" ({case})", found[case]


def programs(suite: Suite) -> Iterator[Target]:
    yield Target("Programs, wall", "at most", 1.07, mean(suite, WALL))
    yield Target("Programs, CPU", "at most", 1.18, mean(suite, CPU))
    yield Target("Programs, mean RSS", "at most", 1.10, mean(suite, MEAN_RSS))
    which, slowest = worst(suite, lambda case: of_case(suite, case, WALL))
    yield Target(f"Worst program{which}, wall", "at most", 1.18, slowest)
    mostly = "Mostly concurrent: programs"
    yield Target(f"{mostly}, wall", "at most", 1.12, mean(suite, WALL, MOSTLY))
    yield Target(f"{mostly}, mean RSS", "at most", 1.16, mean(suite, MEAN_RSS, MOSTLY))
    yield Target("freed=keep: programs, wall", "at most", 1.20, mean(suite, WALL, KEEP))


def longest_stop_ms(suite: Suite, case: str) -> Estimate | None:
    result = suite.cases.get(case, {}).get(MOSTLY)
    stop_ms = result.median(STOP_MAX) if result else None
    return None if stop_ms is None else Estimate(stop_ms)


def servers(suite: Suite) -> Iterator[Target]:
    yield Target("redis, throughput", "at least", 0.80, of_case(suite, "redis", THROUGHPUT))
    yield Target("redis, mean RSS", "at most", 1.25, of_case(suite, "redis", MEAN_RSS))
    yield Target("nginx, throughput", "at least", 0.85, of_case(suite, "nginx", THROUGHPUT))
    for case in HALF_LOAD_CASES:
        latency = of_case(suite, case, HALF_LOAD_LATENCY)
        yield Target(f"{case}, p99 latency at half load", "at most", 1.25, latency)
    stop = longest_stop_ms(suite, "redis-1g")
    yield Target("Mostly concurrent: redis-1g, longest stop in ms", "at most", 5, stop)


def share_of_allowance(suite: Suite, case: str) -> Estimate | None:
    """The peak RSS that MineSweeper adds, as a share of what the target allows it to add."""
    results = suite.cases[case]
    base = results[suite.baseline].median(PEAK_RSS)
    ours = results[DEFAULT].median(PEAK_RSS) if DEFAULT in results else None
    if base is None or ours is None:
        return None
    return Estimate((ours - base) / max(STRESS_ALLOWANCE_MIB, base * STRESS_ALLOWANCE_SHARE))


def small_block_wall(suite: Suite) -> Estimate | None:
    """The geometric mean of the small-block cases' wall ratios; None unless all of them ran."""
    if not set(SMALL_BLOCK_CASES) <= set(suite.cases):
        return None
    cases = {name: suite.cases[name] for name in SMALL_BLOCK_CASES}
    return overall(replace(suite, cases=cases), DEFAULT, WALL)


def stress(suite: Suite) -> Iterator[Target]:
    ours, scudo = mean(suite, WALL), overall(suite, SCUDO, WALL)
    yield Target("Stress, wall", "at most", 2.0, ours)
    to_scudo = Estimate(ours.value / scudo.value) if ours and scudo else None
    yield Target("Stress, wall as a ratio to Scudo", "below", 1.0, to_scudo)
    yield Target("Small-block stress, wall", "at most", 1.7, small_block_wall(suite))
    which, slowest = worst(suite, lambda case: of_case(suite, case, WALL), LARGE_BLOCK_CASES)
    yield Target(f"Worst large-block stress{which}, wall", "at most", 5, slowest)
    which, share = worst(suite, lambda case: share_of_allowance(suite, case))
    allowance = f"{STRESS_ALLOWANCE_MIB} MiB or {STRESS_ALLOWANCE_SHARE:.0%}"
    yield Target(f"Worst stress{which}, extra peak RSS over {allowance}", "at most", 1.0, share)


def scan(suite: Suite) -> Iterator[Target]:
    """Each vector kernel has the target. The portable one has it only where it is the only one."""
    vector_kernels = [name for name in suite.contenders if name not in (suite.baseline, "portable")]
    for kernel in vector_kernels or ["portable"]:
        speed = of_case(suite, "pointer-free", SCAN_SPEED, kernel)
        yield Target(f"Scan ({kernel}) of pointer-free memory", "at least", 0.85, speed)


def startup(suite: Suite) -> Iterator[Target]:
    yield Target("Start-up, extra µs", "at most", 300, mean(suite, STARTUP_TIME))
    yield Target("Start-up, extra KiB", "at most", 512, mean(suite, STARTUP_RSS))
    to_glibc = against_glibc(suite)
    time = overall(to_glibc, STANDALONE, replace(TRUE_TIME, compare="ratio"))
    yield Target("Standalone /bin/true, time as a ratio to glibc", "at most", 2.0, time)
    memory = overall(to_glibc, STANDALONE, TRUE_ANONYMOUS)
    yield Target("Standalone /bin/true, anonymous KiB over glibc", "at most", 450, memory)


BY_SUITE = {each.__name__: each for each in (programs, servers, stress, scan, startup)}


def targets_of(suite: Suite) -> list[Target]:
    return list(BY_SUITE[suite.name](suite)) if suite.name in BY_SUITE else []
