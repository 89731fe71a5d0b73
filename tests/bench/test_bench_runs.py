"""The benchmark run for real. These tests check what is measured, never how fast it is."""

import signal
import subprocess

import pytest
from bench.measure.binaries import tool
from bench.measure.records import read_record
from bench_support import bench, build_folder, run_script

pytestmark = pytest.mark.usefixtures("compile_into_the_test_build")


def lockstep(folder, script, limit="60"):
    copies = []
    for name, other in ("ab", "ba"):
        (folder / name).mkdir()
        copies += ["--copy", name, f"NAME={name}", f"OTHER={other}"]
    command = [tool("lockstep"), limit, *copies, "--", "bash", "-c", script]
    subprocess.run(command, cwd=folder, check=True, timeout=60)
    return [read_record(folder / name / "record") for name in "ab"]


def test_a_copy_runs_only_while_the_other_is_stopped(tmp_path):
    script = """
        echo $$ >$NAME.pid
        until [[ -s $OTHER.pid ]]; do :; done
        read -r other <$OTHER.pid
        for ((i = 0; i < 3000; i++)); do read -r _ _ state _ </proc/$other/stat && echo $state; done
        exit 3
    """
    assert [record.status >> 8 for record in lockstep(tmp_path, script)] == [3, 3]
    for name in "ab":
        assert set((tmp_path / name / "stdout").read_text().split()) == {"T"}


def test_lockstep_ends_a_copy_that_never_would(tmp_path):
    records = lockstep(tmp_path, "[[ $NAME == a ]] || while :; do :; done", limit="0.5")
    assert [record.status for record in records] == [0, signal.SIGKILL]


def test_watch_adds_up_descendants(tmp_path):
    # The two wait for each other, so both hold their memory at once.
    hold = "import os, sys, time; held = b'x' * (64 << 20); os.mkdir(sys.argv[1])\n"
    hold += "while not os.path.exists(sys.argv[2]): time.sleep(0.01)\ntime.sleep(0.5)"
    script = '/usr/bin/python3 -c "$HOLD" a b & /usr/bin/python3 -c "$HOLD" b a; wait; exit 7'
    command = [tool("watch"), "record", f"HOLD={hold}", "--", "sh", "-c", script]
    assert subprocess.run(command, cwd=tmp_path).returncode == 7
    assert 128 < read_record(tmp_path / "record").peak_kib / 1024 < 192


def test_stress_with_a_variant_and_a_peer(tmp_path):
    peer = f"--peer=other={build_folder()}/lib/jemalloc.so"
    flags = ["--suite=stress", "--only=producer-2", "--contenders=", peer]
    data = bench(tmp_path, "stress", *flags, "--variant=eager=threshold=5%")
    case = data["cases"]["producer-2"]
    assert list(case) == ["jemalloc", "eager", "other"]
    assert case["eager"]["samples"]["sweeps"][0] > 0
    assert "sweeps" not in case["other"]["samples"]
    assert "<svg" in (tmp_path / "stress-rss.svg").read_text()


def test_a_command_gets_its_input_and_its_words_unchanged(tmp_path):
    (tmp_path / "input").write_text("in\n")
    script = 'read -r line; echo "$line $1" >>"$0"'
    command = ["--", "bash", "-c", script, tmp_path / "seen", "$(a) 'b'"]
    bench(tmp_path, "command", "--contenders=minesweeper", f"--input={tmp_path}/input", *command)
    assert (tmp_path / "seen").read_text() == "in $(a) 'b'\n" * 3


def test_different_output_fails_the_contender(tmp_path):
    flags = ["--contenders=glibc", "--", "printenv", "LD_PRELOAD"]
    case = bench(tmp_path, "command", *flags, status=1)["cases"]["command"]
    assert "output differs" in case["glibc"]["error"]
    assert case["glibc"]["relative"] == {}
    case = bench(tmp_path, "command", "--ignore-output", *flags)["cases"]["command"]
    assert case["glibc"]["relative"]


def test_a_failing_command_is_quoted(tmp_path):
    command = ["--", "sh", "-c", "echo no such table >&2; exit 4"]
    case = bench(tmp_path, "command", "--contenders=", *command, status=1)["cases"]["command"]
    assert case["jemalloc"]["error"] == "exit status 4: no such table"


def test_startup_never_sweeps_and_is_compared_with_glibc(tmp_path):
    contenders = "--contenders=glibc,minesweeper,minesweeper-standalone"
    data = bench(tmp_path, "startup", "--suite=startup", contenders)
    assert data["cases"]["startup"]["minesweeper"]["stats"]["sweeps"] == 0
    assert all(target["measured"] for target in data["targets"])
    (memory,) = (target for target in data["targets"] if "anonymous KiB" in target["work"])
    assert 0 < memory["measured"]["value"] <= 450
    assert "glibc as measured" in (tmp_path / "startup.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--suite=nope"], "no suite 'nope'"),
        (["--only=nope"], "no case matches 'nope'"),
        (["--contenders=nope"], "no contender 'nope'"),
        (["--variant=jemalloc=helpers=1"], "'jemalloc' is taken"),
        (["--peer=x=/no/such.so"], "/no/such.so is not a file"),
        ([f"--peer=x={__file__}", "--contenders=", "--", "true"], "x does not load"),
        (["--variant=x=treshold=5%", "--contenders=", "--", "true"], "treshold"),
        (["--", "no-such-program"], "cannot find the program"),
        (["--report-only"], "holds no results"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, cause):
    done = run_script("bench.sh", "--no-build", f"--output={tmp_path}", *arguments)
    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
