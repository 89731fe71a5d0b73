"""The parsers under libFuzzer, with AddressSanitizer and UndefinedBehaviorSanitizer."""

import os
import random
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import pytest
from reports.reports_support import CRASHES, crash
from tsan.sanitized_build import FIXED_ADDRESSES, PLUMBING, SanitizedBuild, sources

HERE = Path(__file__).parent
SECONDS = int(os.environ.get("MINESWEEPER_FUZZ_SECONDS", 30))
QUICK_RUNS, QUICK_CORES = 10000, 500
# Load the number, compute, compare, and return either way.
FILTER = [(0x20, 0, 0, 0), (0x54, 0, 0, 255), (0x15, 0, 1, 0), (6, 0, 0, 0x7FFF0000), (22, 0, 0, 0)]
SEEDS = {
    "options": [
        b"stats=1,threshold=20%,floor=1.5 MiB;Bad-Free=abort policy=paper\nunmap=off,helpers=6",
        b"log='/a,b',log=" + b"x" * 511,
    ],
    "config": [
        b"\xef\xbb\xbf# All\r\nstats = yes ; why\n[default]\nlog: '/var/log/a #b'\nfloor=2M\n",
        b"[/usr/*/ex[a-c]?ple]\nbad_free=abort\nlog=relative\n['other']\nenabled=no\n[broken\n",
    ],
    "maps": [
        b"1000-2000 rw-p 00000000 00:00 0 [heap]\n3000-4000 rw-s 0001f000 fe:01 39 /dev/zero\n",
        b"1000-2000 r--p 0 fe:01 7 /lib\nAnonymous: 0 kB\nSwap: 0 kB\nVmFlags: rd pf io\n",
        b"1000-2000 r--p 0 fe:01 7 /" + b"x" * 8200 + b"\n3000-4000 rw-p 0 00:00 0\n",
    ],
    "filter": [bytes(64) + b"".join(struct.pack("HBBI", *step) for step in FILTER)],
    "cgroup": [
        b"0::/a/b\n|250000 100000\n|1000\n|max\n|700\n|inactive_file 100\n",
        b"4:cpu,cpuacct:/\n3:memory:/x\n||||||200000|100000|1000|700|total_inactive_file 9\n",
        b"3:memory:/" + b"x" * 1008 + b"\n",
    ],
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    sanitizers = "fuzzer-no-link,address,undefined"
    modules = sources(*PLUMBING)
    return SanitizedBuild(tmp_path_factory.mktemp("fuzz"), sanitizers, modules)


@pytest.mark.parametrize("name", SEEDS)
@pytest.mark.parametrize(
    "limit",
    [f"-runs={QUICK_RUNS}", pytest.param(f"-max_total_time={SECONDS}", marks=pytest.mark.slow)],
)
def test_parser_survives(build, name, limit, tmp_path):
    program = build.link(HERE / f"{name}.c", "-fsanitize=fuzzer")
    fuzz(program, SEEDS[name], tmp_path, "-max_len=10000", limit)


@pytest.fixture(scope="module")
def core_reader(build):
    patterns = ["inspect/*.c", "cli/target/*.c", "cli/pins*.c", "cli/explain.c"]
    patterns += ["cli/report_flags.c", "cli/command.c", "cli/status_values.c", "cli/freed_blocks.c"]
    files = [path for pattern in patterns for path in (harness.SOURCE / "src").glob(pattern)]
    with ThreadPoolExecutor(4) as pool:
        objects = list(pool.map(build.compile, files))
    wrapped = [f"-Wl,--wrap={name}" for name in ("exit", "pread", "dwfl_standard_find_debuginfo")]
    libraries = [build.archive, "-ldw", "-lelf", "-lstdc++"]
    return build.link(HERE / "core.c", "-fsanitize=fuzzer", *objects, *libraries, *wrapped)


@pytest.mark.parametrize(
    ("scenario", "options"), [("handler_aborts_after_callback", ""), ("zeroed swept", "reuse=no")]
)
@pytest.mark.parametrize(
    "limit",
    [f"-runs={QUICK_CORES}", pytest.param(f"-max_total_time={SECONDS}", marks=pytest.mark.slow)],
)
def test_the_reader_of_cores_survives(core_reader, scenario, options, limit, tmp_path):
    argv = [*FIXED_ADDRESSES, CRASHES, *scenario.split()]
    crash(tmp_path, argv, f"origins=1,{options}")[1].rename(tmp_path / "core")
    # The command is short-lived, and frees few of its strings.
    flags = ["-max_len=256", "-len_control=0", "-close_fd_mask=3", "-detect_leaks=0", limit]
    seeds = [random.Random(number).randbytes(64) for number in range(20)]
    fuzz(core_reader, seeds, tmp_path, *flags, env={"ASAN_OPTIONS": "detect_leaks=0"})


def fuzz(program, seeds, tmp_path, *flags, **how):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    argv = [*FIXED_ADDRESSES, program, "-seed=1", "-timeout=60", *flags, corpus]
    result = harness.run(argv, preload=None, cwd=tmp_path, timeout=SECONDS + 300, **how)
    assert result.status == 0, f"the input is in {tmp_path}\n{result.stderr[-5000:]}"

    first, last = re.findall(r"#(\d+)\s+(?:INITED|DONE)\s+cov: (\d+)", result.stderr)
    print(f"{program.name}: {last[0]} inputs, {last[1]} edges")
    assert int(last[1]) > int(first[1]), "the fuzzer found nothing that the seeds had not reached"
