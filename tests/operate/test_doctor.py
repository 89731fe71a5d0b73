"""minesweeper doctor."""

import re

import harness
import pytest
from operate_support import COMMAND, SUBJECT, command, compile_c
from steps import with_own_mounts

# Libraries that claim to be ours. The first is glibc's allocator; the second never frees.
IMPOSTOR = """
const char *minesweeper_version(void) { return "0"; }
int minesweeper_sweep(void) { return 0; }
void minesweeper_read_counters(void *counters, unsigned long size) {}
"""
ZEROING = """#include <malloc.h>\n#include <string.h>
void __libc_free(void *block);
void free(void *block) { if (block) memset(block, 0, malloc_usable_size(block)); %s }
"""
RECYCLING = """void *__libc_malloc(size_t size);
static void *last;
void *malloc(size_t size) { void *block = last; last = 0; return block ?: __libc_malloc(size); }
"""


def findings(result):
    return {line[6:24].strip(): line[:5].strip() for line in result.stdout.splitlines()}


def test_a_healthy_machine():
    result = command("doctor", "--config=/dev/null")
    assert (result.status, result.stderr) == (0, "")
    found = findings(result)
    assert found["self-test"] == found["configuration"] == found["full-scan"] == "ok"


@pytest.mark.parametrize("tracker", ["userfaultfd", "soft-dirty"])
def test_trackers_are_as_the_library_finds_them(tracker):
    options = f"stats=1,mode=mostly-concurrent,tracker={tracker}"
    works = harness.run([SUBJECT, "fingerprint"], options).stats["tracker"] == tracker
    assert findings(command("doctor"))[tracker] == ("ok" if works else "note")


def test_it_notices_a_sandbox():
    argv = [*with_own_mounts("mount -t tmpfs none /proc"), COMMAND, "doctor"]
    found = findings(harness.run([*argv, f"--library={harness.LIBRARY}"], preload=None))
    assert (found["self-test"], found["/proc"], found["pagemap"]) == ("ok", "note", "note")


@pytest.mark.parametrize(
    ("source", "failure"),
    [
        ("", "kept its contents"),
        (ZEROING % "", "never reissued"),
        (RECYCLING.replace("size_t", "unsigned long") + ZEROING % "last = block;", "was reissued"),
        ("void free(void *block) { __builtin_trap(); }", "it was killed"),
    ],
    ids=["glibc", "leaking", "recycling", "crashing"],
)
def test_the_self_test_can_fail(tmp_path, source, failure):
    library = compile_c(tmp_path / "impostor.so", IMPOSTOR + source, "-shared", "-fPIC")
    result = command("doctor", "--library", library)
    assert result.status == 1
    assert re.search(f"FAIL +self-test .*{failure}", result.stdout)


def test_it_checks_every_section_and_the_environment(tmp_path):
    path = tmp_path / "conf"
    path.write_text("enabled=no\n[/no/such]\npins=maybe\n")
    result = command("doctor", "--config", path, options="stat=1")
    assert result.status == 1
    assert findings(result)["self-test"] == "ok"
    assert re.search(r"note .*conf:2: there is no program /no/such\n", result.stdout)
    assert re.search(r'FAIL .*conf:3: bad value "maybe" for pins', result.stdout)
    assert re.search(r'FAIL .*MINESWEEPER_OPTIONS: unknown option "stat"', result.stdout)
    assert command("doctor", "--config", tmp_path / "missing").status == 1


def test_it_lists_what_applies_to_a_program(tmp_path):
    path = tmp_path / "conf"
    path.write_text("log=syslog\n[other]\npins=1\n[subject]\nenabled = no # for now\n")
    result = command("doctor", SUBJECT, env={"MINESWEEPER_CONFIG": path})
    assert re.findall(r"setting .*conf:(.*)", result.stdout) == ["1: log=syslog", "5: enabled = no"]
    assert "is opted out by enabled=no" in result.stdout
    refused = command("doctor", harness.program("preload/own_malloc"))
    assert (refused.status, findings(refused)["program"]) == (1, "FAIL")
