"""redis. redis-benchmark gives the full load."""

import csv

from bench.measure.clients import HOST, Burst, client
from bench.measure.services.service import CLIENTS, Service
from bench.project import BenchError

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


def encode(*words: bytes) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(
        b"$%d\r\n%s\r\n" % (len(each), each) for each in words
    )


class Redis(Service):
    rounds = 32
    protocol = "resp"
    # Without pipelining, the client's and the kernel's time would hide redis's.
    depth = 16
    keys = 200_000
    value_bytes = 200
    tests: tuple[str, ...] = ("set", "get", "lpush", "lpop")
    requests_a_test = 24_000

    def command(self) -> list[str]:
        return ["redis-server", "--bind", HOST, "--port", str(self.port), "--save", ""]

    def evaluate(self, script: str) -> str:
        address = ("-h", HOST, "-p", self.port)
        return client("redis-cli", "-e", *address, "eval", script, 0, self.keys, self.value_bytes)

    def fill(self) -> None:
        self.evaluate(REDIS_FILL)

    def request(self, test: str) -> bytes:
        """What redis-benchmark sends in its test of this name."""
        key = (
            b"key:%012d" % self.random.randrange(self.keys) if test in ("set", "get") else b"mylist"
        )
        value = [b"x" * self.value_bytes] if test in ("set", "lpush") else []
        return encode(test.upper().encode(), key, *value)

    def batch(self, number: int) -> bytes:
        test = self.tests[number % len(self.tests)]
        return b"".join(self.request(test) for _ in range(self.depth))

    def burst(self) -> Burst:
        load = ("-c", CLIENTS, "-P", self.depth, "-n", self.requests_a_test)
        data = ("-t", ",".join(self.tests), "-r", self.keys, "-d", self.value_bytes)
        output = client("redis-benchmark", "-h", HOST, "-p", self.port, "--csv", *load, *data)
        return parse_redis_benchmark(output, self.requests_a_test)

    def answer(self) -> bytes:
        return self.evaluate(REDIS_DIGEST).encode()


class LargeRedis(Redis):
    rounds = 7
    keys = 1_000_000
    value_bytes = 1000
    tests = ("set",)
    requests_a_test = 256_000


def parse_redis_benchmark(output: str, requests_a_test: int) -> Burst:
    """Sum redis-benchmark's tests into one burst, with the highest of their p99 latencies."""
    rows = list(csv.DictReader(output.splitlines()))
    try:
        seconds = sum(requests_a_test / float(row["rps"]) for row in rows)
        p99_ms = max(float(row["p99_latency_ms"]) for row in rows)
    except (KeyError, ValueError, TypeError, ZeroDivisionError):
        raise BenchError(f"cannot read redis-benchmark's output: {output[:200]!r}") from None
    return Burst(requests_a_test * len(rows), seconds, p99_ms)
