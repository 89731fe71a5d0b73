"""Runs the programs that talk to a server, among them our load generator, native/load.c."""

import contextlib
import math
import socket
import struct
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bench.measure.binaries import tool
from bench.project import BenchError

HOST = "127.0.0.1"
CLIENT_LIMIT_S = 120


class Burst(NamedTuple):
    requests: int
    seconds: float
    p99_ms: float


class Timings(NamedTuple):
    seconds: float
    latencies_s: list[float]

    def burst(self, depth: int) -> Burst:
        ranked = sorted(self.latencies_s)
        p99_s = ranked[math.ceil(len(ranked) * 99 / 100) - 1]
        return Burst(len(ranked) * depth, self.seconds, p99_s * 1e3)


def client(*argv: str | float | Path, **popen: Any) -> str:
    try:
        done = subprocess.run(
            list(map(str, argv)), capture_output=True, timeout=CLIENT_LIMIT_S, check=False, **popen
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"the client got no answer in {CLIENT_LIMIT_S} s") from None
    if done.returncode != 0:
        cause = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
        raise BenchError(f"the client failed: {cause}")
    return str(done.stdout.decode(errors="replace"))


@contextlib.contextmanager
def loopback_connections(port: int, count: int) -> Iterator[list[socket.socket]]:
    with contextlib.ExitStack() as stack:
        opened = [stack.enter_context(socket.create_connection((HOST, port))) for _ in range(count)]
        for connection in opened:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield opened


def send_batches(
    protocol: str,
    connections: Sequence[socket.socket],
    batches: Iterable[bytes],
    depth: int = 1,
    batches_per_s: float = 0,
) -> Timings:
    """Each batch holds `depth` requests. Without a rate, they go as fast as they are answered."""
    descriptors = [connection.fileno() for connection in connections]
    framed = b"".join(struct.pack("=I", len(batch)) + batch for batch in batches)
    argv: list[str | float] = [protocol, batches_per_s, depth, *descriptors]
    output = client(tool("load"), *argv, input=framed, pass_fds=descriptors)
    seconds, *latencies_s = map(float, output.split())
    return Timings(seconds, latencies_s)
