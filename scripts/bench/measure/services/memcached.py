"""memcached with four worker threads."""

from bench.measure.clients import CLIENT_LIMIT_S, HOST, Burst, loopback_connections, send_batches
from bench.measure.services.service import Service
from bench.project import BenchError

KEYS = 100_000
CHECKED_KEYS = range(0, KEYS, 101)
SETS_A_BATCH = 4
BATCHES_A_BURST = 3000


def set_request(key: int) -> bytes:
    """A value of 48 to 840 bytes. It depends only on the key, so racing writes agree."""
    value = b"%08d" % key * (6 + key % 100)
    return b"set key:%d 0 0 %d\r\n%s\r\n" % (key, len(value), value)


def get_request(key: int) -> bytes:
    return b"get key:%d\r\n" % key


class Memcached(Service):
    rounds = 20
    protocol = "memcached"
    depth = 16
    refuses_root = True

    def command(self) -> list[str]:
        # The memory limit is far above the data, so nothing is evicted.
        return ["memcached", "-l", HOST, "-p", str(self.port), "-U", "0", "-t", "4", "-m", "256"]

    def fill(self) -> None:
        batches = (
            b"".join(map(set_request, range(first, first + self.depth)))
            for first in range(0, KEYS, self.depth)
        )
        with self.connections() as connections:
            send_batches(self.protocol, connections, batches, self.depth)

    def batch(self, number: int) -> bytes:
        keys = self.random.choices(range(KEYS), k=self.depth)
        sets, gets = keys[:SETS_A_BATCH], keys[SETS_A_BATCH:]
        return b"".join([*map(set_request, sets), *map(get_request, gets)])

    def burst(self) -> Burst:
        return self.generated_burst(BATCHES_A_BURST)

    def answer(self) -> bytes:
        with loopback_connections(self.port, 1) as (connection,):
            connection.settimeout(CLIENT_LIMIT_S)
            connection.sendall(b"".join(map(get_request, CHECKED_KEYS)) + b"quit\r\n")
            with connection.makefile("rb") as stream:
                values = stream.read()
        if values.count(b"VALUE ") != len(CHECKED_KEYS):
            raise BenchError("memcached lost some of its values")
        return values
