import shutil

import harness
import pytest
from steps import output_of, require

NOT_SOURCE = shutil.ignore_patterns(
    ".git", "build", "results", "config.status", "Makefile", "*.o", "*.lo", "*.la", ".libs", "*.iso"
)


@pytest.mark.slow
def test_parallel_build_gives_the_same_library(protected):
    require("autoreconf", "autoconf")
    source, build = protected.folder / "source", protected.folder / "build"
    shutil.copytree(harness.SOURCE, source, ignore=NOT_SOURCE)
    for step in (["autoreconf", "-fi", source], [source / "configure"], ["make", "-j4"]):
        build.mkdir(exist_ok=True)
        protected.output_of(step, cwd=build, env={"MAKEFLAGS": ""}, timeout=900)
    protected.check(sweeping=20)
    built_under_us = (build / "lib" / "minesweeper.so").read_bytes()

    for step in (["make", "clean"], ["make", "-j4"]):
        output_of(step, cwd=build, env={"MAKEFLAGS": ""}, timeout=900)
    assert (build / "lib" / "minesweeper.so").read_bytes() == built_under_us
