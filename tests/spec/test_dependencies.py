"""scripts/dependencies.sh, with stand-ins for the package tools: nothing is really installed."""

import os
import subprocess

import pytest
from spec_support import ROOT

SCRIPT = ROOT / "scripts/dependencies.sh"
STAND_INS = {
    "dpkg-query": 'for last; do :; done; grep -qxF -- "$last" "$INSTALLED" && echo installed',
    "apt-get": """
        case " $* " in *" install "*) ;; *) exit 0 ;; esac
        [ -z "$APT_FAILS" ] || exit 100
        while [ "$1" != --no-install-recommends ]; do shift; done
        shift
        printf '%s\\n' "$@" >>"$INSTALLED"
    """,
    "pkg-config": '[ -z "$OLD_JEMALLOC" ]',
    "sudo": 'exec "$@"',
    "systemctl": "",
}


@pytest.fixture
def install(tmp_path):
    """Runs a script from another folder. Gives the result, and every installation so far."""
    tools, installed = tmp_path / "tools", tmp_path / "installed"
    tools.mkdir()
    installed.touch()
    for name, body in STAND_INS.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)

    def run(*words, script=SCRIPT, **variables):
        variables |= {"PATH": f"{tools}:{os.environ['PATH']}", "INSTALLED": str(installed)}
        variables["MINESWEEPER_BUILD"] = str(tmp_path / "build")
        done = subprocess.run(
            [script, *words],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not (tmp_path / "build").exists()
        return done, installed.read_text().split()

    return run


def test_it_installs_what_the_build_and_the_papers_suite_need(install):
    done, packages = install()
    assert (done.returncode, done.stdout) == (0, "")
    assert {"gcc", "g++", "libjemalloc-dev", "libelf-dev", "libdw-dev"} <= set(packages)
    assert {"libarchive-tools", "python3-matplotlib"} <= set(packages)
    assert not {"gfortran", "git"} & set(packages)
    again, after = install()
    assert (again.returncode, again.stderr, after) == (0, "", packages)


def test_do_all_then_finds_nothing_missing(install):
    done, packages = install("--suite=cpu2017", "--suite", "open")
    assert done.returncode == 0 and {"gfortran", "gnugo"} <= set(packages)
    for suite in "cpu2017", "open":
        done, after = install(f"--suite={suite}", "packages", script=ROOT / "scripts/do_all.sh")
        assert (done.returncode, after) == (0, packages)


def test_an_old_jemalloc_needs_the_submodule(install):
    assert "git" in install(OLD_JEMALLOC="yes")[1]


def test_it_works_through_a_link(install, tmp_path):
    (tmp_path / "link").symlink_to(SCRIPT)
    done, packages = install(script="./link")
    assert (done.returncode, "gcc" in packages) == (0, True)


def test_help_installs_nothing(install):
    done, packages = install("--help")
    assert (done.returncode, packages) == (0, [])
    assert done.stdout.startswith("Usage: dependencies.sh") and "shellcheck" not in done.stdout


@pytest.mark.parametrize("word", ["--frob", "--suite", "--suite=", "--suite=cpu2000", "run"])
def test_bad_usage_installs_nothing(install, word):
    done, packages = install(word)
    assert (done.returncode != 0, packages) == (True, [])
    assert word.split("=")[0] in done.stderr


def test_a_failure_of_apt_is_reported(install):
    done, _ = install(APT_FAILS="yes")
    assert (done.returncode, "could not install" in done.stderr) == (1, True)
