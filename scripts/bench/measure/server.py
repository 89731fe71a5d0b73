"""One contender's copy of a service, from its start to its stats."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import psutil  # type: ignore[import, unused-ignore]

from bench.measure import server_memory
from bench.measure.accounts import Account
from bench.measure.contenders import Contender, read_stats, stats_problem
from bench.measure.cpu_meter import CpuMeter
from bench.measure.runs import PLAIN_ENVIRONMENT, last_log_line
from bench.measure.services.service import Service
from bench.measure.session import Session
from bench.project import BenchError
from bench.results import (
    HALF_LOAD_LATENCY,
    HALF_LOAD_RATE,
    LATENCY,
    MEAN_RSS,
    PEAK_RSS,
    PROGRAM_CPU,
    REQUEST_CPU,
    STOP_MAX,
    STOP_P99,
    SWEEPER_CPU,
    THROUGHPUT,
    Result,
)

START_STOP_TIMEOUT_S = 30
ABANDON_TIMEOUT_S = 2

Value = TypeVar("Value")


class Server:
    """After a failure, every later step is skipped."""

    def __init__(self, service: Service, contender: Contender) -> None:
        self.service = service
        self.folder = service.folder
        self.result = Result()
        self.cpu = CpuMeter()
        with (self.folder / "stderr").open("wb") as log:
            self.contender = service.account.hand_over(self.folder, contender)
            self.process = subprocess.Popen(
                service.command(),
                cwd=self.folder,
                env=PLAIN_ENVIRONMENT | self.contender.settings(self.folder),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **service.account.popen,
            )

    def attempt(self, step: Callable[["Server"], Value]) -> Value | None:
        if not self.result.error:
            try:
                return step(self)
            except (BenchError, psutil.Error, OSError) as error:
                ended = f" (status {self.process.returncode})" if self.process.poll() else ""
                self.result.fail(f"{error}{ended}{last_log_line(self.folder)}")
        return None

    def process_tree(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def warm_up(self) -> None:
        deadline = time.monotonic() + START_STOP_TIMEOUT_S
        while self.process.poll() is not None or not self.service.is_ready(self.process.pid):
            if self.process.returncode is not None or time.monotonic() > deadline:
                raise BenchError("the server did not start")
            time.sleep(0.02)
        self.service.fill()
        self.service.burst()
        self.cpu.lap(self.process_tree())

    def take_burst(self) -> None:
        burst = self.service.burst()
        tree = self.process_tree()
        cpu = self.cpu.lap(tree)
        count = server_memory.each_page_once if self.service.shares_memory else server_memory.summed
        with self.service.account.assumed():
            memory = count([process.pid for process in tree])
        self.result.add(
            {
                THROUGHPUT: burst.requests / burst.seconds,
                LATENCY: burst.p99_ms,
                REQUEST_CPU: sum(cpu) / 1e3 / burst.requests,
                PROGRAM_CPU: cpu.program_ns / 1e3 / burst.requests,
                SWEEPER_CPU: cpu.sweeper_ns / 1e3 / burst.requests,
                **memory,
            }
        )

    def take_paced_burst(self, requests_per_s: float) -> None:
        burst = self.service.paced_burst(requests_per_s)
        self.result.add({HALF_LOAD_RATE: requests_per_s, HALF_LOAD_LATENCY: burst.p99_ms})

    def peak_mib(self) -> float:
        if self.service.shares_memory:  # The kernel keeps no peak that counts each page once.
            return max(self.result.samples.get(MEAN_RSS.key, [0]))
        return server_memory.summed_peak_mib([process.pid for process in self.process_tree()])

    def stop(self, timeout_s: float) -> None:
        self.service.kept_open.close()
        self.process.send_signal(self.service.stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout_s)

    def finish(self) -> bytes:
        answer = self.service.answer()
        self.result.add({PEAK_RSS: self.peak_mib()})
        self.stop(START_STOP_TIMEOUT_S)
        if self.process.returncode != 0:
            raise BenchError("the server did not shut down cleanly")
        stats = read_stats(self.folder)
        self.result.set_stats(stats)
        for metric, key in ((STOP_P99, "stop_p99_ns"), (STOP_MAX, "stop_max_ns")):
            if stats.get(key):
                self.result.add({metric: int(stats[key]) / 1e6})
        if problem := stats_problem(self.contender, stats):
            raise BenchError(problem)
        return answer

    def close(self) -> None:
        # Asking first lets PostgreSQL remove its shared memory, which would outlive a kill.
        try:
            self.stop(ABANDON_TIMEOUT_S)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@contextlib.contextmanager
def running(session: Session, kind: type[Service], contender: Contender) -> Iterator[Server]:
    account = Account.unprivileged() if kind.refuses_root else Account()
    # Another user may be unable to enter TMPDIR, and the path of a socket must be short.
    parent = "/tmp" if kind.refuses_root else session.scratch
    with tempfile.TemporaryDirectory(prefix="minesweeper-", dir=parent) as folder:
        with contextlib.closing(Server(kind(Path(folder), account), contender)) as server:
            server.attempt(Server.warm_up)
            yield server
