"""The load generator, against mock servers. The bounds on times hold on a machine of any speed."""

import contextlib
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from bench.measure.clients import Timings, send_batches
from bench.project import BenchError

pytestmark = pytest.mark.usefixtures("compile_into_the_test_build")

REQUEST = b"request\n"
OK = b"+OK\r\n"
STALL_S = 0.2
CLOCK_ROUNDING_S = 1e-6


@contextlib.contextmanager
def mock_server(respond, count=1):
    """Yields connections on which `respond(connection, number)` answers each line."""

    def serve(connection):
        with connection, connection.makefile("rb") as lines:
            for number, _ in enumerate(lines):
                respond(connection, number)

    ours, theirs = zip(*(socket.socketpair() for _ in range(count)), strict=True)
    with ThreadPoolExecutor(count) as pool, contextlib.ExitStack() as stack:
        for connection in theirs:
            pool.submit(serve, connection)
        yield [stack.enter_context(connection) for connection in ours]


def stall_at(stalled):
    def respond(connection, number):
        if number == stalled:
            time.sleep(STALL_S)
        connection.sendall(OK)

    return respond


def postgresql_message(kind, body):
    return kind + struct.pack("!I", 4 + len(body)) + body


@pytest.mark.parametrize("count", [1, 4])
def test_a_stall_is_charged_to_every_request_that_was_due_during_it(count):
    rate = 1000
    with mock_server(stall_at(0), count) as connections:
        timings = send_batches("resp", connections, [REQUEST] * 300, batches_per_s=rate)
    assert len(timings.latencies_s) == 300
    # Nothing is answered before STALL_S, though only `count` requests can be sent by then.
    for number, latency in enumerate(timings.latencies_s):
        assert latency >= STALL_S - number / rate - CLOCK_ROUNDING_S
    assert timings.burst(1).p99_ms >= (STALL_S - 4 / rate) * 1e3


def test_without_a_rate_a_stall_is_charged_to_one_request():
    with mock_server(stall_at(5)) as connections:
        timings = send_batches("resp", connections, [REQUEST] * 50)
    assert timings.latencies_s[5] >= STALL_S
    assert sum(timings.latencies_s) <= timings.seconds + CLOCK_ROUNDING_S


def test_no_request_is_sent_before_it_is_due_and_connections_take_turns():
    served = []

    def respond(connection, number):
        served.append(connection)
        connection.sendall(OK)

    with mock_server(respond, 4) as connections:
        timings = send_batches("resp", connections, [REQUEST] * 21, batches_per_s=200)
    assert timings.seconds >= 20 / 200
    assert min(timings.latencies_s) > 0
    assert (len(served), len(set(served))) == (21, 4)


def test_a_batch_ends_with_its_last_reply():
    with mock_server(stall_at(2)) as connections:
        timings = send_batches("resp", connections, [REQUEST * 3] * 2, depth=3)
    assert timings.latencies_s[0] >= STALL_S
    assert timings.burst(3).requests == 6


# Each value holds what would end the reply, or be an error, if it were read as protocol.
@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        ("resp", b"$8\r\n\r\n-ERR\r\n\r\n"),
        ("resp", b"$-1\r\n"),
        ("resp", b":12\r\n"),
        ("http", b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\na\r\n\r\n"),
        ("memcached", b"VALUE a 0 5\r\nEND\r\n\r\nVALUE b 0 1\r\n\0\r\nEND\r\n"),
        ("memcached", b"STORED\r\n"),
        ("postgresql", postgresql_message(b"D", b"Z\0\0\0\4E") + postgresql_message(b"Z", b"I")),
    ],
)
def test_replies_are_counted_whether_they_come_in_pieces_or_together(protocol, reply):
    def respond(connection, number):
        pieces = [bytes([byte]) for byte in reply * 2] if number == 0 else [reply * 2]
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(0.0002)

    with mock_server(respond) as connections:
        timings = send_batches(protocol, connections, [REQUEST] * 2, depth=2)
        connections[0].shutdown(socket.SHUT_WR)
        assert connections[0].recv(1) == b"", "a part of a reply was left unread"
    assert len(timings.latencies_s) == 2


@pytest.mark.parametrize(
    ("protocol", "reply", "cause"),
    [
        ("resp", b"-ERR no memory\r\n", "replied: -ERR no memory"),
        ("resp", OK * 2, "more replies than"),
        ("resp", b"$5\r\nab", "closed a connection"),
        ("resp", b"$70000\r\n" + b"x" * 66000, "longer than"),
        ("http", b"HTTP/1.1 404 Not Found\r\n\r\n", "404 Not Found"),
        ("http", b"HTTP/1.1 200 OK\r\n\r\n", "no Content-Length"),
        ("memcached", b"SERVER_ERROR full\r\n", "SERVER_ERROR full"),
        ("postgresql", postgresql_message(b"E", b"SERROR\0Mno table\0\0"), "replied: no table"),
        ("gopher", b"", "usage"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_fails_the_run(protocol, reply, cause):
    def respond(connection, number):
        connection.sendall(reply)
        connection.shutdown(socket.SHUT_WR)

    with mock_server(respond) as connections, pytest.raises(BenchError, match=cause):
        send_batches(protocol, connections, [REQUEST])


def test_the_percentile_is_by_nearest_rank():
    latencies_s = [number / 1000 for number in range(200, 0, -1)]
    assert Timings(2, latencies_s).burst(16) == (3200, 2, 198)
