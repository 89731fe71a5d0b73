"""log=."""

import os
import re
import resource
import socket
import subprocess

import harness
import pytest
from operate_support import SUBJECT, command
from status_support import HARDENED
from steps import with_own_mounts


def test_a_relative_log_stays_put_and_each_process_has_its_own(tmp_path):
    home, elsewhere = tmp_path / "100%p", tmp_path / "elsewhere"
    home.mkdir()
    elsewhere.mkdir()
    result = harness.run([SUBJECT, "change_directory", elsewhere], "stats=1,log=%%.%p", cwd=home)
    assert result.stderr == ""
    assert {log.name for log in home.iterdir()} == {f"%.{word}" for word in result.stdout.split()}
    for log in home.iterdir():
        assert len(harness.parse_stats(log.read_text())) == 1
        assert log.stat().st_mode & 0o777 == 0o600
    assert not list(elsewhere.iterdir())


def test_under_run_children_in_other_folders_share_a_relative_log(tmp_path):
    if harness.UNDER_FILTER:
        pytest.skip("under a seccomp filter the command does not ask for its folder")
    (tmp_path / "below").mkdir()
    (tmp_path / "log").write_text("earlier\n")
    script = "(cd below && exec /bin/true); exec /bin/true"
    assert command("run", "-o", "stats=1,log=log", "sh", "-c", script, cwd=tmp_path).stderr == ""
    text = (tmp_path / "log").read_text()
    assert text.startswith("earlier\n")
    assert len(harness.parse_stats(text)) == 2


def test_a_log_that_cannot_be_opened_falls_back_to_stderr(tmp_path):
    assert harness.run(["/bin/true"], f"stats=1,log={tmp_path}/missing/log").stats


def test_a_log_file_leaves_no_descriptor_open(tmp_path):
    argv = ["ls", "/proc/self/fd"]
    logged = harness.run(argv, f"stats=1,pins=1,log={tmp_path}/log")
    assert logged.stdout == harness.run(argv, preload=None).stdout


@pytest.mark.parametrize("listening", [True, False])
def test_syslog(tmp_path, listening):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as daemon:
        if listening:
            daemon.bind(str(tmp_path / "socket"))
        prefix = with_own_mounts(
            'mount -t tmpfs none /dev && ln -s "$1" /dev/log', tmp_path / "socket"
        )
        argv = [*prefix, "env", f"LD_PRELOAD={harness.PRELOAD}", "/bin/true"]
        result = harness.run(argv, "stats=1,log=Syslog", preload=None)
        assert bool(result.stderr) != listening
        if listening:
            record = daemon.recv(4096, socket.MSG_DONTWAIT).decode()
            assert re.fullmatch(r"<12>minesweeper\[\d+\]: stats protection=active .*\d", record)


def test_a_message_never_kills_the_program(tmp_path):
    def status(stderr, **how):
        environment = harness.environment("stats=1")
        return subprocess.call(["/bin/true"], env=environment, stderr=stderr, **how)

    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as broken_pipe, open(tmp_path / "full", "w") as full:
        assert status(broken_pipe) == 0
        assert (
            status(full, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))) == 0
        )


def report_in_hardened_unit(stdout, stderr, *words, options="log=syslog", journal=None):
    """Returns what each of two sockets received. The first is the journal's, unless told."""
    if harness.UNDER_FILTER:
        pytest.skip("the tests themselves run under a seccomp filter, and trust it")
    pairs = [socket.socketpair() for _ in range(2)]
    ends = {"journal": pairs[0][0], "other": pairs[1][0], "null": subprocess.DEVNULL}
    identity = os.fstat(ends["journal"].fileno())
    stream = f"{identity.st_dev}:{identity.st_ino}" if journal is None else journal
    argv = [
        HARDENED,
        "exec",
        "refuse" if "trust" in options else "kill",
        HARDENED,
        "double_free",
        *words,
    ]
    environment = harness.environment(options, JOURNAL_STREAM=stream)
    subprocess.run(argv, env=environment, stdout=ends[stdout], stderr=ends[stderr], check=True)
    counts = []
    for writer, reader in pairs:
        writer.close()
        with reader:
            counts.append(reader.recv(4096).count(b"minesweeper: bad free"))
    return counts


@pytest.mark.parametrize(
    ("stdout", "stderr", "how", "reports"),
    [
        ("journal", "null", {}, [1, 0]),
        ("journal", "null", {"options": "log=syslog,seccomp=trust"}, [1, 0]),
        ("other", "null", {"options": "log=syslog,seccomp=trust"}, [0, 0]),
        ("journal", "journal", {}, [1, 0]),
        ("other", "journal", {}, [1, 0]),
        ("other", "null", {}, [0, 0]),
        ("journal", "other", {"journal": "nonsense"}, [0, 1]),
        ("journal", "other", {"options": "log=stderr"}, [0, 1]),
    ],
)
def test_with_syslog_out_of_reach_a_report_goes_to_the_journal(stdout, stderr, how, reports):
    assert report_in_hardened_unit(stdout, stderr, **how) == reports


def test_a_file_with_the_inode_number_of_the_journal_is_not_written(tmp_path):
    output = tmp_path / "output"
    output.touch()
    journal = f"8:{output.stat().st_ino}"
    assert report_in_hardened_unit("journal", "other", output, journal=journal) == [0, 1]
    assert output.read_text() == ""
