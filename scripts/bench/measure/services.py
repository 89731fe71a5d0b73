"""How redis and nginx are started, checked and put under load. Loopback only."""

import csv
import http.client
import os
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from bench.measure.workloads import words
from bench.project import BenchError

HOST = "127.0.0.1"
CLIENTS = 32
CLIENT_LIMIT_S = 120
MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3, "m": 6e4}


class Burst(NamedTuple):
    requests: int
    seconds: float
    p99_ms: float


class Service(Protocol):
    @property
    def rounds(self) -> int:
        """How many bursts to run. Many short ones give a narrower interval than a few long."""

    def command(self, folder: Path, port: int) -> list[str]:
        """Write what the server needs into `folder`, and return its command line."""

    def fill(self, port: int) -> None: ...

    def burst(self, port: int) -> Burst: ...

    def answer(self, port: int) -> bytes:
        """A response to compare with the baseline's. It does not depend on the load so far."""


def client(*argv: str | int) -> str:
    try:
        done = subprocess.run(
            list(map(str, argv)),
            capture_output=True,
            text=True,
            timeout=CLIENT_LIMIT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"the client got no answer in {CLIENT_LIMIT_S} s") from None
    if done.returncode != 0:
        raise BenchError(f"the client failed: {(done.stderr or done.stdout).strip()[-200:]}")
    return done.stdout


# The `key:` names are those that redis-benchmark overwrites. It leaves the `kept:` ones alone.
REDIS_FILL = """
local value = string.rep('x', ARGV[2])
for i = 0, ARGV[1] - 1 do
  redis.call('set', string.format('key:%012d', i), value)
  if i % 100 == 0 then redis.call('set', 'kept:' .. i, string.rep(i, i % 37 + 1)) end
end
"""
REDIS_DIGEST = """
local digest = ''
for i = 0, ARGV[1] - 1, 100 do digest = redis.sha1hex(digest .. redis.call('get', 'kept:' .. i)) end
return digest
"""


@dataclass(frozen=True)
class Redis:
    keys: int
    value_bytes: int
    tests: str
    requests_a_test: int
    rounds: int

    def command(self, folder: Path, port: int) -> list[str]:
        return ["redis-server", "--bind", HOST, "--port", str(port), "--save", ""]

    def evaluate(self, port: int, script: str) -> str:
        address = ("-h", HOST, "-p", port)
        return client("redis-cli", "-e", *address, "eval", script, 0, self.keys, self.value_bytes)

    def fill(self, port: int) -> None:
        self.evaluate(port, REDIS_FILL)

    def burst(self, port: int) -> Burst:
        # Requests are pipelined; otherwise the client's and the kernel's time would hide redis's.
        load = ("-c", CLIENTS, "-P", 16, "-n", self.requests_a_test, "-t", self.tests)
        data = ("-r", self.keys, "-d", self.value_bytes)
        output = client("redis-benchmark", "-h", HOST, "-p", port, "--csv", *load, *data)
        return parse_redis_benchmark(output, self.requests_a_test)

    def answer(self, port: int) -> bytes:
        return self.evaluate(port, REDIS_DIGEST).encode()


def parse_redis_benchmark(output: str, requests_a_test: int) -> Burst:
    """Sum redis-benchmark's tests into one burst, with the highest of their p99 latencies."""
    rows = list(csv.DictReader(output.splitlines()))
    try:
        seconds = sum(requests_a_test / float(row["rps"]) for row in rows)
        p99_ms = max(float(row["p99_latency_ms"]) for row in rows)
    except (KeyError, ValueError, TypeError, ZeroDivisionError):
        raise BenchError(f"cannot read redis-benchmark's output: {output[:200]!r}") from None
    return Burst(requests_a_test * len(rows), seconds, p99_ms)


@dataclass(frozen=True)
class Nginx:
    gzip: bool
    rounds: int = 24

    def command(self, folder: Path, port: int) -> list[str]:
        (folder / "index.html").write_text(" ".join(words(random.Random(1), 500)))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        # Under root, nginx's worker must stay root to read the private scratch folder.
        (folder / "nginx.conf").write_text(f"""
            {"user root;" if os.geteuid() == 0 else ""}
            daemon off; worker_processes 1; pid nginx.pid; error_log stderr;
            events {{}}
            http {{
                access_log off; default_type text/html; gzip {"on" if self.gzip else "off"};
                {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{ listen {HOST}:{port}; root {folder}; }}
            }}
        """)
        return ["/usr/sbin/nginx", "-p", str(folder), "-c", "nginx.conf"]

    def fill(self, port: int) -> None:
        pass

    def burst(self, port: int) -> Burst:
        load = ("-t", 1, "-c", CLIENTS, "-d", "1s", "-H", "Accept-Encoding: gzip")
        # wrk takes no duration below a second, but reports as usual when it is interrupted.
        wrk = ("timeout", "--foreground", "--preserve-status", "-sINT", "0.28", "wrk", "--latency")
        return parse_wrk(client(*wrk, *load, f"http://{HOST}:{port}/index.html"))

    def answer(self, port: int) -> bytes:
        connection = http.client.HTTPConnection(HOST, port, timeout=CLIENT_LIMIT_S)
        try:
            connection.request("GET", "/index.html", headers={"Accept-Encoding": "gzip"})
            return connection.getresponse().read()
        except (OSError, http.client.HTTPException) as error:
            raise BenchError(f"nginx did not serve its page: {error}") from None
        finally:
            connection.close()


def parse_wrk(output: str) -> Burst:
    if errors := re.search(r"(Socket errors|Non-2xx).*", output):
        raise BenchError(f"wrk reports {errors[0]}")
    found = re.search(
        r"99%\s+([\d.]+)(us|ms|s|m)\b.*?(\d+) requests in.*Requests/sec:\s+([\d.]+)",
        output,
        re.DOTALL,
    )
    if not found or int(found[3]) == 0:
        raise BenchError(f"wrk completed no request: {output[-200:]!r}")
    requests = int(found[3])
    return Burst(requests, requests / float(found[4]), float(found[1]) * MILLISECONDS[found[2]])


SERVICES: dict[str, Service] = {
    "redis": Redis(200_000, 200, "set,get,lpush,lpop", 24_000, rounds=32),
    "redis-1g": Redis(1_000_000, 1000, "set", 256_000, rounds=7),
    "nginx": Nginx(gzip=False),
    "nginx-gzip": Nginx(gzip=True),
}
