"""minesweeper status."""

import json
import re
import shutil
from pathlib import Path

import harness
import pytest
from operate_support import (
    AS_NOBODY,
    COMMAND,
    SUBJECT,
    command,
    compile_c,
    copy_for_nobody,
    public_folder,
    require_two_users_who_may_debug,
    running,
)
from status_support import WAIT, among, as_json, list_among
from steps import require, wait_until, with_own_mounts

PINNED_BYTES = 40 * 4096
ODD_NAME = b'"\\\n\x1b\xff\xc3\xa9'
# The status block and the 21 counters of the first release, and a word that is none of them.
EARLIER_RELEASE = r"""
#include <stdio.h>
unsigned long counters[] = {1, [4] = 7, [20] = 9, 5};
struct { _Alignas(64) char magic[16]; void *self; long layout; void *counters; long size, reason;
         char version[24]; } block = {"MineSweeper\177here", &block, 1, counters, 168, 0, "1.0.0"};
int main(void) { puts("ready"); fflush(stdout); getchar(); }
"""


def test_a_protected_process(mode):
    with running(WAIT, mode) as process:
        page, fields = command("status", process), as_json(process)
    assert page.status == 0
    assert page.stdout.startswith(f"Process {process} (subject) is protected by MineSweeper")
    assert re.search(rf"guarantee +{mode.split('mode=')[1].split(',')[0]}: ", page.stdout)
    assert re.search(r"bad frees +1\n", page.stdout)
    assert (fields["pid"], fields["executable"]) == (process, str(SUBJECT))
    assert (fields["protected"], fields["reason"], fields["protection"]) == (True, None, "active")
    assert PINNED_BYTES <= fields["pinned_bytes"] <= fields["quarantined_bytes"] < 2 * PINNED_BYTES
    assert fields["released_bytes"] > 3 << 20 and fields["sweeps"] > 0 and fields["bad_frees"] == 1
    assert fields.keys() >= harness.run(["true"], "stats=1").stats.keys()


def test_the_promise_is_the_manuals(mode):
    with running(WAIT, mode) as process:
        page = command("status", process).stdout
    promise = re.search(r"guarantee +\S+: (.*)", page)[1]
    misses = re.findall(r"can miss +(.*)", page)
    assert len(misses) == (2 if "fully" in mode else 0)
    for name in "README.md", "docs/guarantee.md":
        text = " ".join((harness.SOURCE / name).read_text().lower().split())
        assert [words for words in (promise, *misses) if words not in text] == []


def test_an_earlier_release_keeps_its_own_promise(tmp_path):
    with running([compile_c(tmp_path / "earlier", EARLIER_RELEASE)], preload=None) as process:
        page, fields = command("status", process).stdout, as_json(process)
    assert "while a pointer to it in memory stays in place" in page
    assert (fields["sweeps"], fields["writes_after_free"], fields["skipped_bytes"]) == (7, 9, 0)
    assert (fields["options"], fields["messages"]) == (None, None)


def test_fallbacks_are_shown():
    prefix = with_own_mounts("mount -t tmpfs none /proc")
    with running([*prefix, "env", f"LD_PRELOAD={harness.PRELOAD}", *WAIT], preload=None) as process:
        assert "no-proc-maps" in as_json(process)["fallbacks"]
        assert re.search("fallbacks .*no-proc-maps, no-pagemap", command("status", process).stdout)


@pytest.mark.parametrize(
    ("options", "preload", "reason"),
    [
        ("", None, "not-loaded"),
        ("enabled=no", harness.PRELOAD, "disabled"),
        ("", f"{harness.JEMALLOC}:{harness.LIBRARY}", "other-malloc"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_an_unprotected_process(options, preload, reason):
    with running(WAIT, options, preload) as process:
        results = [command("status", *form, process) for form in ([], ["--json"], ["--prometheus"])]
    assert [result.status for result in results] == [1, 1, 1]
    assert "is not protected: " in results[0].stdout
    fields = json.loads(results[1].stdout)
    assert (fields["protected"], fields["reason"]) == (False, reason)
    # These two depend on where the tests run.
    place = "".join(
        f",{key}={json.dumps(fields[key])}" for key in ("unit", "container") if fields[key]
    )
    assert f'minesweeper_protected{{pid="{process}",name="subject"{place}}} 0' in results[2].stdout


def test_mapping_the_library_file_is_not_protection(tmp_path):
    source = """#include <fcntl.h>\n#include <stdio.h>\n#include <sys/mman.h>\n#include <unistd.h>
    int main(int count, char **words) {
        int file = open(words[1], O_RDONLY);
        for (long at = 0, page = getpagesize(); at < lseek(file, 0, SEEK_END); at += 2 * page)
            mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, at),
            mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, at + page);
        return puts("ready"), fflush(stdout), getchar();
    }"""
    with running([compile_c(tmp_path / "a", source), harness.LIBRARY], preload=None) as process:
        assert as_json(process)["reason"] == "not-loaded"


def test_after_the_library_is_renamed_and_deleted(tmp_path):
    copy = Path(shutil.copy(harness.LIBRARY, tmp_path / "anything"))
    with running(WAIT, preload=f"{copy}:{harness.JEMALLOC}") as process:
        copy.unlink()
        copy.write_text("a later release")
        assert as_json(process)["bad_frees"] == 1


def test_across_mount_namespaces(tmp_path):
    prefix = with_own_mounts(
        'mount -t tmpfs none "$1" && cp "$2" "$1/x"', tmp_path, harness.LIBRARY
    )
    preload = f"LD_PRELOAD={tmp_path}/x:{harness.JEMALLOC}"
    with running([*prefix, "env", preload, *WAIT], preload=None) as process:
        assert not (tmp_path / "x").exists()
        assert as_json(process)["bad_frees"] == 1


def test_after_the_main_thread_has_exited():
    with running([SUBJECT, "wait_without_main_thread"]) as process:
        wait_until(lambda: not Path(f"/proc/{process}/maps").read_text(), "main to exit")
        assert command("status", process).status == 0


def test_the_list_has_both_kinds():
    with running(WAIT) as protected, running(WAIT, "enabled=no") as opted_out:
        table, array = (list_among([protected, opted_out], *form) for form in ([], ["--json"]))
    listed = {entry["pid"]: entry for entry in json.loads(array.stdout)}
    assert table.status == 0
    assert re.search(rf"^ *{protected}  yes .* subject$", table.stdout, re.M)
    assert re.search(rf"^ *{opted_out}  no \(disabled\) .* subject$", table.stdout, re.M)
    assert listed[protected]["protected"] and listed[opted_out]["reason"] == "disabled"


def test_the_list_leaves_the_memory_of_other_programs_unread():
    shell = ["sh", "-c", "echo ready && read -r _"]
    with running(WAIT) as protected, running(shell, preload=None) as other:
        argv = [*among(protected, other), require("strace", "strace"), COMMAND, "status"]
        result = harness.run(argv, preload=None)
    assert re.search(rf"^ *{other}  no ", result.stdout, re.M)
    assert re.findall(r'/proc/(\d+)/task/\d+/mem"', result.stderr) == [str(protected)]


def test_a_name_stays_text():
    with running([*WAIT, ODD_NAME]) as process:
        assert as_json(process)["name"] == ODD_NAME.decode(errors="replace")
        assert '("\\\\x0a\\x1b' in command("status", process).stdout.splitlines()[0]


def test_prometheus_can_parse_it():
    parser = pytest.importorskip("prometheus_client.parser", reason="python3-prometheus-client")
    with running([*WAIT, ODD_NAME]) as process:
        text, fields = list_among([process], "--prometheus").stdout, as_json(process)
    samples = [
        sample
        for family in parser.text_string_to_metric_families(text)
        for sample in family.samples
        if sample.labels["pid"] == str(process)
    ]
    values = {(sample.name, sample.labels.get("state")): sample.value for sample in samples}
    assert len(values) == len(samples)
    assert samples[0].labels["name"] == '"\\\\x0a\\x1b\ufffd\xe9'
    assert values["minesweeper_protected", None] == values["minesweeper_bad_frees_total", None] == 1
    assert values["minesweeper_protection", "active"] == 1
    assert values["minesweeper_pinned_bytes", None] >= PINNED_BYTES
    seconds = values["minesweeper_sweep_seconds_total", None]
    assert 0 < seconds <= fields["sweep_total_ns"] / 1e9 + 1e-9


def test_it_only_reads():
    with running(WAIT) as process:
        argv = [require("strace", "strace"), COMMAND, "status", process]
        calls = harness.run(argv, preload=None).stderr
    assert '/mem", O_RDONLY' in calls
    assert not re.search(r"^(socket|ptrace|kill|tgkill|pwrite64)\(", calls, re.M)


def test_it_needs_the_rights_of_a_debugger_and_no_more():
    require_two_users_who_may_debug()
    with public_folder() as folder:
        tool, program, preload = copy_for_nobody(folder, SUBJECT)
        with running([*AS_NOBODY, program, "wait"], preload=preload) as own, running(WAIT) as roots:
            allowed, denied, listed = (
                harness.run([*among(own, roots), *AS_NOBODY, tool, "status", *words], preload=None)
                for words in ([own], [roots], [])
            )
    assert (allowed.status, denied.status, listed.status) == (0, 2, 0)
    assert "Permission denied; it takes the rights that a debugger would need" in denied.stderr
    assert f"{own}  yes" in listed.stdout and "Not shown: " in listed.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["2147483647"], "No such process"),
        (["redis"], '"redis" is not a process ID'),
        ([""], "is not a process ID"),
        (["4294967297"], "is not a process ID"),
        (["1", "2"], "name one process"),
        (["--json", "--prometheus"], "choose either"),
    ],
)
def test_mistakes_are_told_from_no_protection(words, cause):
    result = command("status", *words)
    assert (result.status, result.stdout) == (2, "")
    assert cause in result.stderr
