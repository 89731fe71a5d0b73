"""Servers under load. All contenders stay up, and short bursts of load go to each in turn."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import psutil  # type: ignore[import, unused-ignore]

from bench.catalogue import BASELINE, MOSTLY, NOISE
from bench.measure.contenders import USUAL, Contender, read_stats, stats_problem
from bench.measure.cpu_meter import CpuMeter
from bench.measure.machine import proc_field
from bench.measure.runs import PLAIN_ENVIRONMENT, last_log_line, shuffled
from bench.measure.services import HOST, SERVICES, Service
from bench.measure.session import Session
from bench.project import BenchError, progress
from bench.results import (
    KIB_PER_MIB,
    LATENCY,
    MEAN_RSS,
    PEAK_RSS,
    PROGRAM_CPU,
    REQUEST_CPU,
    STOP_MAX,
    STOP_P99,
    SWEEPER_CPU,
    SWEEPS,
    THROUGHPUT,
    Case,
    Result,
    Suite,
)

START_STOP_TIMEOUT_S = 30
METRICS = (
    *(THROUGHPUT, LATENCY, REQUEST_CPU, PROGRAM_CPU, SWEEPER_CPU),
    *(MEAN_RSS, PEAK_RSS, SWEEPS, STOP_P99, STOP_MAX),
)

Value = TypeVar("Value")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


class Server:
    """One contender's copy of a service. After a failure, every later step is skipped."""

    def __init__(self, session: Session, service: Service, contender: Contender) -> None:
        self.service = service
        self.contender = contender
        self.result = Result()
        self.folder = session.new_folder()
        self.port = free_port()
        self.cpu = CpuMeter()
        with (self.folder / "stderr").open("wb") as log:
            self.process = subprocess.Popen(
                service.command(self.folder, self.port),
                cwd=self.folder,
                env=PLAIN_ENVIRONMENT | contender.settings(self.folder),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def attempt(self, step: Callable[["Server"], Value]) -> Value | None:
        if not self.result.error:
            try:
                return step(self)
            except (BenchError, psutil.Error, FileNotFoundError) as error:
                ended = f" (status {self.process.returncode})" if self.process.poll() else ""
                self.result.fail(f"{error}{ended}{last_log_line(self.folder)}")
        return None

    def process_tree(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def listening(self) -> bool:
        """Checks this process's own sockets, since another program may have taken the port."""
        sockets = psutil.Process(self.process.pid).connections("tcp4")
        return any(each.status == "LISTEN" and each.laddr[1] == self.port for each in sockets)

    def status_mib(self, name: str) -> float:
        fields = (proc_field(f"{each.pid}/status", name) for each in self.process_tree())
        return sum(int(field.split()[0]) for field in fields if field) / KIB_PER_MIB

    def warm_up(self) -> None:
        deadline = time.monotonic() + START_STOP_TIMEOUT_S
        while self.process.poll() is not None or not self.listening():
            if self.process.returncode is not None or time.monotonic() > deadline:
                raise BenchError("the server did not start")
            time.sleep(0.02)
        self.service.fill(self.port)
        self.service.burst(self.port)
        self.cpu.lap(self.process_tree())

    def take_burst(self) -> None:
        burst = self.service.burst(self.port)
        cpu = self.cpu.lap(self.process_tree())
        self.result.add(
            {
                THROUGHPUT: burst.requests / burst.seconds,
                LATENCY: burst.p99_ms,
                REQUEST_CPU: sum(cpu) / 1e3 / burst.requests,
                PROGRAM_CPU: cpu.program_ns / 1e3 / burst.requests,
                SWEEPER_CPU: cpu.sweeper_ns / 1e3 / burst.requests,
                MEAN_RSS: self.status_mib("VmRSS"),
            }
        )

    def finish(self) -> bytes:
        answer = self.service.answer(self.port)
        self.result.add({PEAK_RSS: self.status_mib("VmHWM")})
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(START_STOP_TIMEOUT_S)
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
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def run_case(session: Session, name: str) -> Case:
    contenders = session.contenders([NOISE, MOSTLY] if name == "redis-1g" else USUAL)
    with contextlib.ExitStack() as stack:
        progress(f"servers: starting {name}")
        servers = []
        for contender in contenders:
            servers.append(Server(session, SERVICES[name], contender))
            stack.callback(servers[-1].close)
            servers[-1].attempt(Server.warm_up)
        for _ in session.each_round(f"servers: {name}", SERVICES[name].rounds):
            for server in shuffled(servers):
                server.attempt(Server.take_burst)
        answers = [server.attempt(Server.finish) for server in servers]
    for server, answer in zip(servers, answers, strict=True):
        if answers[0] is not None and answer != answers[0]:
            server.result.fail(f"its answers differ from those with {BASELINE}")
    return {server.contender.name: server.result for server in servers}


def run(session: Session, cases: Sequence[str]) -> Suite:
    results = {name: run_case(session, name) for name in cases}
    return Suite("servers", "Servers", METRICS, BASELINE, results)
