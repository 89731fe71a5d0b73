"""What a suite measured. Every table, plot and verdict is derived from these records."""

import statistics
from dataclasses import dataclass, field
from typing import Literal

KIB_PER_MIB = 1024

Stats = dict[str, int | str]
Trace = list[tuple[float, int]]


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: str
    compare: Literal["ratio", "difference", "none"] = "ratio"


WALL = Metric("wall_s", "Wall", "s")
CPU = Metric("cpu_s", "CPU", "s")
MEAN_RSS = Metric("mean_rss_mib", "Mean RSS", "MiB")
PEAK_RSS = Metric("peak_rss_mib", "Peak RSS", "MiB")
SWEEPS = Metric("sweeps", "Sweeps", "", "none")
PROCESS_METRICS = (WALL, CPU, MEAN_RSS, PEAK_RSS, SWEEPS)
THROUGHPUT = Metric("requests_per_s", "Throughput", "req/s")
LATENCY = Metric("latency_p99_ms", "p99 latency", "ms")
REQUEST_CPU = Metric("cpu_us_per_request", "CPU a request", "µs")
PROGRAM_CPU = Metric("program_cpu_us_per_request", "Program's threads", "µs")
SWEEPER_CPU = Metric("sweeper_cpu_us_per_request", "Sweeper threads", "µs", "none")
STOP_P99 = Metric("stop_p99_ms", "p99 stop", "ms", "none")
STOP_MAX = Metric("stop_max_ms", "Longest stop", "ms", "none")
HALF_LOAD_RATE = Metric("half_load_requests_per_s", "Half load", "req/s", "none")
HALF_LOAD_LATENCY = Metric("half_load_latency_p99_ms", "p99 at half load", "ms")
MEAN_ANONYMOUS = Metric("mean_anonymous_mib", "Mean anonymous", "MiB")
SERVER_METRICS = (
    *(THROUGHPUT, LATENCY, HALF_LOAD_RATE, HALF_LOAD_LATENCY),
    *(REQUEST_CPU, PROGRAM_CPU, SWEEPER_CPU),
    *(MEAN_RSS, PEAK_RSS, MEAN_ANONYMOUS),
    *(SWEEPS, STOP_P99, STOP_MAX),
)
SCAN_SPEED = Metric("gb_per_s", "Speed", "GB/s")
STARTUP_TIME = Metric("wall_us", "Time", "µs", "difference")
STARTUP_RSS = Metric("rss_kib", "RSS", "KiB", "difference")
STARTUP_ANONYMOUS = Metric("anonymous_kib", "Anonymous", "KiB", "difference")
TRUE_TIME = Metric("true_wall_us", "true: time", "µs", "difference")
TRUE_ANONYMOUS = Metric("true_anonymous_kib", "true: anonymous", "KiB", "difference")
STARTUP_METRICS = (STARTUP_TIME, STARTUP_RSS, STARTUP_ANONYMOUS, TRUE_TIME, TRUE_ANONYMOUS)
FREED_CPU = Metric("cpu_ns_per_freed_kib", "CPU a freed KiB", "ns")


@dataclass
class Result:
    """One contender on one case. `samples` holds a value a round; the rest is of the last round."""

    samples: dict[str, list[float]] = field(default_factory=dict)
    error: str | None = None
    stats: Stats = field(default_factory=dict)
    rss_trace: Trace = field(default_factory=list)

    def add(self, values: dict[Metric, float]) -> None:
        for metric, value in values.items():
            self.samples.setdefault(metric.key, []).append(value)

    def set_stats(self, stats: Stats) -> None:
        self.stats = stats
        if "sweeps" in stats:
            self.add({SWEEPS: int(stats["sweeps"])})

    def fail(self, error: str) -> None:
        """The first error is the cause; later ones follow from it."""
        self.error = self.error or error

    def median(self, metric: Metric) -> float | None:
        values = self.samples.get(metric.key)
        return statistics.median(values) if values and not self.error else None


Case = dict[str, Result]


@dataclass
class Suite:
    """`paired` says that round i of each contender ran beside round i of the baseline."""

    name: str
    title: str
    metrics: tuple[Metric, ...]
    baseline: str
    cases: dict[str, Case] = field(default_factory=dict)
    paired: bool = True
    notes: list[str] = field(default_factory=list)
    setup: dict[str, str] = field(default_factory=dict)
    preloads: dict[str, str] = field(default_factory=dict)

    @property
    def contenders(self) -> list[str]:
        return list(dict.fromkeys(name for case in self.cases.values() for name in case))

    @property
    def warnings(self) -> list[str]:
        """The notes, and any fallback: with one, the figures are not MineSweeper's usual ones."""
        fallbacks = dict.fromkeys(
            f"{name} ran with the fallbacks {result.stats['fallbacks']}, which may cost time."
            for case in self.cases.values()
            for name, result in case.items()
            if result.stats.get("fallbacks", "none") != "none"
        )
        return [*self.notes, *fallbacks]

    @property
    def failures(self) -> list[str]:
        return [
            f"{case_name} with {name}: {result.error}"
            for case_name, case in self.cases.items()
            for name, result in case.items()
            if result.error
        ]
