"""scripts/do_all.sh from an ISO to the report, with stand_in/ in the place of SPEC."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from spec_support import ROOT, environment, needs, run_script

pytestmark = needs("bsdtar", "g++")


class Site:
    """A user's folders, each with a space in its path."""

    def __init__(self, folder, suite="cpu2006", driver="runspec"):
        self.folder = folder / "my site"
        self.suite = suite
        contents = shutil.copytree(ROOT / "tests/spec/stand_in", self.folder / "contents")
        contents.chmod(0o755)
        (contents / "driver").write_text(driver)
        self.image = self.folder / f"my {suite}-1.2.iso"
        make_image = ["bsdtar", "-cf", self.image, "--format=iso9660", "-C", contents, "."]
        subprocess.run(make_image, check=True)
        self.results = self.folder / "the results"
        self.tree = self.folder / "work" / suite
        self.flags = [f"--suite={suite}", "--size=test", f"--spec={self.folder}"]
        self.flags += [f"--results={self.results}", f"--traces={self.folder / 'ps'}"]
        self.flags += [f"--work={self.tree.parent}"]

    def do(self, *arguments, status=0, faults=""):
        done = run_script("do_all.sh", *self.flags, *arguments, STAND_IN_FAULTS=faults)
        assert done.returncode == status, done.stderr
        return done

    def calls(self, action="validate"):
        calls = map(json.loads, (self.tree / "calls").read_text().splitlines())
        return [call for call in calls if call["action"] == action]

    def measured(self, benchmark):
        return json.loads((self.results / f"{self.suite}.json").read_text())["cases"][benchmark]


@pytest.fixture
def make_site(tmp_path):
    yield lambda *arguments: Site(tmp_path, *arguments)
    for tree in tmp_path.glob("*/work/cpu20??"):
        shutil.rmtree(tree.resolve())


def test_from_the_image_to_the_report(make_site):
    site = make_site()
    flags = ["--benchmarks=dealII", "--iterations=3"]
    for step in ("install", "build", "run", "report"):
        done = site.do(*flags, step)
    assert "No benchmark failed" in done.stdout

    assert all("-fpermissive" in call["compiled"] for call in site.calls("build"))
    calls = site.calls()
    assert len(calls) == 6
    assert not any(call["tool_preloaded"] or call["compiled"] for call in calls)
    measured = site.measured("447.dealII")
    for name, config in (("jemalloc", "x86_64_je.cfg"), ("minesweeper", "x86_64_minesweeper.cfg")):
        own = [call for call in calls if call["config"] == config]
        for call in own:
            assert "jemalloc.so" in call["libraries"]
            assert ("minesweeper.so" in call["libraries"]) == (name == "minesweeper")
        assert measured[name]["samples"]["wall_s"] == [call["seconds"] for call in own]
        # The larger of the benchmark's two commands holds 24 MiB, and the tool around it 128.
        assert all(24 < peak < 128 for peak in measured[name]["samples"]["peak_rss_mib"])
    assert measured["minesweeper"]["stats"]["sweeps"] > 0
    assert len(list(site.folder.glob("ps/cpu2006-test/447.dealII.*.txt"))) == 6


def test_failures_are_reported_and_alone_are_repeated(make_site):
    site = make_site()
    flags = ["--benchmarks=401,403,429"]
    faults = "403.gcc:x86_64_minesweeper.cfg:VE 429.mcf:x86_64_je.cfg:CE"
    site.do(*flags, "install", "run", "report", status=1, faults=faults)
    text = (site.results / "time.txt").read_text()
    assert "403.gcc with minesweeper: iteration 1: its output was wrong" in text
    assert "429.mcf with jemalloc: iteration 1: it did not compile" in text
    assert "geometric mean of 1" in text

    site.do(*flags, "run")
    repeated = [(call["benchmark"], call["config"]) for call in site.calls()[6:]]
    assert repeated == [("403.gcc", "x86_64_minesweeper.cfg"), ("429.mcf", "x86_64_je.cfg")]


def test_an_interrupted_experiment_resumes(make_site):
    site = make_site()
    flags = ["--benchmarks=401,403"]
    process = subprocess.Popen(
        [ROOT / "scripts/do_all.sh", *site.flags, *flags, "install", "run"],
        env=environment(STAND_IN_FAULTS="403.gcc:x86_64_minesweeper.cfg:hang"),
    )
    try:
        hanging = site.tree / "hanging"
        while not (hanging.exists() and hanging.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        assert "another do_all.sh is using" in site.do(*flags, "run", status=1).stderr
    finally:
        process.terminate()
    assert process.wait() == 128 + signal.SIGINT
    # Where process 1 reaps no orphans, it stays listed, with no memory.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        assert Path("/proc", hanging.read_text(), "maps").read_text() == ""
    assert len(site.calls()) == 3

    site.image.unlink()
    assert "No benchmark failed" in site.do(*flags, "run", "report").stdout
    assert len(site.calls()) == 4


def test_cpu2017_in_an_installed_tree_with_a_space(make_site):
    site = make_site("cpu2017", "runcpu")
    site.do("install")
    moved = shutil.copytree(site.tree, site.folder / "my tree")
    site.tree = moved
    flags = [f"--spec={moved}", "--benchmarks=xz", "--threads=3", "--mode=mostly-concurrent"]
    site.do(*flags, "--with-glibc", "run", "report")
    calls = {call["config"]: call for call in site.calls()}
    assert all(call["threads"] == 3 and "-fopenmp" in call["compiled"] for call in calls.values())
    assert "jemalloc.so" not in calls["cpu2017_base.cfg"]["libraries"]
    assert site.measured("657.xz_s")["minesweeper-mostly"]["stats"]["mode"] == "mostly-concurrent"


def test_a_config_that_drops_the_preload_is_caught(make_site):
    site = make_site()
    site.do("install")
    driver = site.tree / "bin/runspec"
    driver.write_text(driver.read_text().replace('config["submit"]', '"$command"'))
    text = site.do("--benchmarks=gcc", "run", "report", status=1).stdout
    assert "did not run it through our launcher" in text
    assert "may not have been loaded" in text


def test_a_file_that_is_no_image(make_site):
    site = make_site()
    site.image.write_text("not an image")
    assert f"could not unpack {site.image}" in site.do("install", status=1).stderr
    site.do("install", f"--spec={site.folder / 'contents'}")
    assert (site.tree / "config/x86_64_je.cfg").exists()


def test_without_an_image_nothing_is_installed(tmp_path):
    spies = tmp_path / "spies"
    spies.mkdir()
    for name in ("dpkg-query", "apt-get", "make"):
        (spies / name).write_text(f"#!/bin/sh\ntouch '{tmp_path}/called'\nexit 1\n")
        (spies / name).chmod(0o755)
    flags = [f"--{name}={tmp_path}/{name}" for name in ("results", "traces", "work")]
    path = f"{spies}:{os.environ['PATH']}"
    done = run_script("do_all.sh", f"--spec={tmp_path}", *flags, PATH=path)
    assert done.returncode == 1
    for hint in ("*cpu2006*.iso", str(tmp_path), "--suite=open"):
        assert hint in done.stderr
    assert list(tmp_path.iterdir()) == [spies]


@needs("xz")
def test_the_open_suite_writes_the_same_files(tmp_path):
    flags = ["--suite=open", "--benchmarks=xz", f"--results={tmp_path}", f"--traces={tmp_path}/ps"]
    done = run_script("do_all.sh", *flags, "run", "report")
    assert done.returncode == 0, done.stderr
    for name in ("time.txt", "memory.txt"):
        text = (tmp_path / name).read_text()
        assert "not SPEC" in text
        assert "geometric mean of 1" in text
    assert "kept from an earlier run" in run_script("do_all.sh", *flags, "run").stderr
