"""What the benchmark needs to know of a kind of server. Each contender has its own instance."""

import random
import signal
import socket
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import psutil  # type: ignore[import, unused-ignore]

from bench.measure.accounts import Account
from bench.measure.clients import HOST, Burst, loopback_connections, send_batches

CLIENTS = 32
PACED_SECONDS = 0.5
# The least leaves 20 samples above the 99th percentile. The most keeps each connection well below
# the 1,000 requests after which nginx closes it.
LEAST_PACED_BATCHES = 2000
MOST_PACED_BATCHES = 500 * CLIENTS


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


class Service(ABC):
    rounds: int  # At full load. Many short bursts give a narrower interval than a few long ones.
    protocol: str  # As native/load.c names it.
    depth = 1  # Requests that are pipelined in one batch.
    refuses_root = False
    shares_memory = False
    stop_signal: signal.Signals = signal.SIGTERM

    def __init__(self, folder: Path, account: Account) -> None:
        self.folder = folder
        self.account = account
        self.port = free_port()
        # A fixed seed gives every contender the same requests.
        self.random = random.Random(1)
        self.kept_open = ExitStack()

    @abstractmethod
    def command(self) -> list[str]:
        """Write what the server needs into its folder, and return its command line."""

    @abstractmethod
    def fill(self) -> None:
        """Give the server its data."""

    @abstractmethod
    def batch(self, number: int) -> bytes:
        """`depth` requests for our own load generator."""

    @abstractmethod
    def burst(self) -> Burst:
        """A burst at full load."""

    @abstractmethod
    def answer(self) -> bytes:
        """A response to compare with the baseline's."""

    def is_ready(self, pid: int) -> bool:
        """Checks the server's own sockets, since another program may have taken the port."""
        with self.account.assumed():
            sockets = psutil.Process(pid).connections("tcp4")
        return any(each.status == "LISTEN" and each.laddr[1] == self.port for each in sockets)

    def connections(self) -> AbstractContextManager[list[socket.socket]]:
        return loopback_connections(self.port, CLIENTS)

    def generated_burst(self, count: int, batches_per_s: float = 0) -> Burst:
        batches = [self.batch(number) for number in range(count)]
        with self.connections() as connections:
            timings = send_batches(self.protocol, connections, batches, self.depth, batches_per_s)
        return timings.burst(self.depth)

    def paced_burst(self, requests_per_s: float) -> Burst:
        """A burst in an open loop: requests fall due at this rate, whatever the server does."""
        batches_per_s = requests_per_s / self.depth
        count = max(round(batches_per_s * PACED_SECONDS), LEAST_PACED_BATCHES)
        return self.generated_burst(min(count, MOST_PACED_BATCHES), batches_per_s)
