"""The servers suite run for real. These tests check what is measured, never how fast it is."""

import os
from pathlib import Path

import psutil
import pytest
from bench.catalogue import SUITES
from bench.measure.contenders import Contender
from bench.measure.server import Server, running
from bench.measure.services import SERVICES, memcached, postgresql
from bench.measure.session import Session
from bench.measure.suites import servers
from bench_support import bench, build_folder, needs

pytestmark = pytest.mark.usefixtures("compile_into_the_test_build")


def check_case(case):
    """MineSweeper was active, the CPU's parts add up, and all met half of the baseline's rate."""
    base = case["jemalloc"]["samples"]
    assert base["sweeper_cpu_us_per_request"] == [0]
    for result in case.values():
        one = {key: value for key, (value,) in result["samples"].items()}
        parts = one["program_cpu_us_per_request"] + one["sweeper_cpu_us_per_request"]
        assert one["cpu_us_per_request"] == pytest.approx(parts)
        assert one["half_load_requests_per_s"] == base["requests_per_s"][0] / 2
        assert result["relative"]["half_load_latency_p99_ms"]["value"] > 0
    assert case["minesweeper"]["stats"]["protection"] == "active"


@pytest.fixture
def small_memcached(monkeypatch):
    monkeypatch.setattr(memcached, "KEYS", 1600)
    monkeypatch.setattr(memcached, "CHECKED_KEYS", range(0, 1600, 101))
    monkeypatch.setattr(memcached, "BATCHES_A_BURST", 50)


def test_the_catalogue_lists_every_service():
    assert list(SUITES["servers"].cases) == list(SERVICES)


@needs("redis-server", "redis-benchmark", "/usr/sbin/nginx", "wrk")
def test_servers_serve_and_are_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    flags = ["--suite=servers", "--only=redis,nginx", "--contenders=minesweeper"]
    data = bench(tmp_path, "servers", *flags)
    for case in data["cases"].values():
        check_case(case)
    ours = [each for each in data["targets"] if each["work"].startswith(("redis", "nginx"))]
    assert len(ours) == 5 and all(target["measured"] for target in ours)
    assert data["cases"]["redis"]["minesweeper"]["stats"]["sweeps"] > 0
    folders = [each.info["cwd"] or "" for each in psutil.process_iter(["cwd"])]
    assert not [folder for folder in folders if folder.startswith(str(tmp_path))]


@pytest.mark.slow
@needs("memcached", "psql")
@pytest.mark.parametrize("name", ["memcached", "postgresql"])
def test_servers_that_refuse_root_take_a_variant_and_a_peer(tmp_path, name):
    libraries = build_folder() / "lib"
    peer = f"--peer=other={libraries}/minesweeper.so:{libraries}/jemalloc.so"
    flags = ["--suite=servers", f"--only={name}", "--contenders=minesweeper", peer]
    data = bench(tmp_path, "servers", *flags, "--variant=stopping=mode=mostly-concurrent")
    case = data["cases"][name]
    check_case(case)
    assert case["stopping"]["stats"]["mode"] == "mostly-concurrent"
    assert case["other"]["stats"]["protection"] == "active"


@needs("psql")
def test_postgresql_is_protected_keeps_its_books_and_leaves_nothing(tmp_path, monkeypatch):
    for name, value in {"BRANCHES": 1, "TELLERS": 10, "ACCOUNTS": 100_000}.items():
        monkeypatch.setattr(postgresql, name, value)
    monkeypatch.setattr(postgresql, "TRANSACTIONS_A_BURST", 100)
    session = Session(tmp_path, ["minesweeper"])
    # Only its owner can enter the test build, so under root the libraries must be copied.
    with running(session, SERVICES["postgresql"], session.contenders()[1]) as server:
        server.attempt(Server.take_burst)
        tree = server.process_tree()
        assert len(tree) > postgresql.BACKENDS and tree[0].uids().real != 0
        answer = server.attempt(Server.finish)
    assert server.result.error is None
    history, *balances = (row.split("|") for row in answer.decode().split())
    assert history[0] == "200" and [row[0] for row in balances] == [history[1]] * 3
    assert server.result.stats["protection"] == "active"
    samples = server.result.samples
    assert 0 < samples["mean_anonymous_mib"][0] < samples["mean_rss_mib"][0]
    assert not any(process.is_running() for process in tree) and not server.folder.exists()
    assert os.geteuid() == os.getuid()


@needs("memcached")
def test_wrong_answers_and_absent_protection_fail_a_contender(
    tmp_path, monkeypatch, small_memcached
):
    def step(server):
        server.take_paced_burst(100_000)
        if server.contender.name == "glibc":
            with server.service.connections() as (connection, *_):
                connection.sendall(b"set key:0 0 0 5\r\nwrong\r\n")
                assert connection.recv(100) == b"STORED\r\n"

    monkeypatch.setattr(memcached, "SETS_A_BATCH", 0)
    monkeypatch.setattr("bench.measure.services.service.MOST_PACED_BATCHES", 50)
    session = Session(tmp_path, ["minesweeper", "glibc"])
    contenders = [*session.contenders(), Contender("absent", (Path("libc.so.6"),), "")]
    case = servers.serve(session, "memcached", contenders, "a test", 1, step)
    assert case["jemalloc"].error is None and case["minesweeper"].error is None
    assert "answers differ" in case["glibc"].error
    assert "printed no stats" in case["absent"].error


@needs("memcached")
def test_a_server_that_dies_at_half_load_fails_its_case(tmp_path, monkeypatch, small_memcached):
    def die(server, requests_per_s):
        server.process.kill()
        server.process.wait()
        server.service.paced_burst(requests_per_s)

    monkeypatch.setattr(Server, "take_paced_burst", die)
    monkeypatch.setattr("bench.measure.services.service.MOST_PACED_BATCHES", 50)
    case = servers.run_case(Session(tmp_path, [], rounds=1), "memcached")
    assert case["jemalloc"].error.startswith("at half load, ")
    assert "status -9" in case["jemalloc"].error
