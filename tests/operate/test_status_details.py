"""What status shows beside the counters: options, messages, and whether the library is current."""

import re
import shutil
from pathlib import Path

import harness
import pytest
from operate_support import SUBJECT, command, compile_c, running
from roots_support import put, put_program
from status_support import SHELL, WAIT, as_json, forged, list_among
from steps import require, with_own_mounts

CHANGED = {
    "mode": "mostly-concurrent",
    "threshold": "7.05%",
    "floor": "1536K",
    "unmap": "off",
    "helpers": "3",
    "pacing": "no",
}


def row(page, label):
    return re.search(rf"^  {label} +(.*(?:\n {{21}}.*)*)", page, re.M)[1].split()


def test_every_option_is_shown_and_the_changed_ones_apart():
    written = "mode=Mostly_Concurrent,threshold=0.0705,floor=1.5 MiB,unmap=no,helpers=3,pacing=0"
    with running(WAIT, f"{written},seccomp=trust,bad_free=report") as process:
        page, options = command("status", process).stdout, as_json(process)["options"]
    table = (harness.SOURCE / "src/config/option_table.c").read_text()
    defaults = dict(re.findall(r'{FIELD\((\w+)\), +\w+, +"(.*?)"', table))
    changed = CHANGED | {"seccomp": "trust"}
    assert options == defaults | changed
    assert dict(pair.split("=") for pair in row(page, "changed options")) == changed
    assert len(row(page, "default options")) == len(defaults) - len(changed)


def test_the_options_of_a_policy_are_those_in_force():
    with running(WAIT, "policy=paper,unmap=1G") as process:
        assert {"reuse=no", "unmap=1G"} < set(
            row(command("status", process).stdout, "changed options")
        )


def test_an_opted_out_process_shows_its_options():
    with running(WAIT, "enabled=no") as process:
        assert "enabled=no" in row(command("status", process).stdout, "changed options")


def test_the_name_of_a_log_stays_text(tmp_path):
    log = f'{tmp_path}/a\n"\x1b'
    with running(WAIT, f"log='{log}'") as process:
        assert as_json(process)["options"]["log"] == log
        assert f'log={tmp_path}/a\\x0a"\\x1b' in command("status", process).stdout


def test_options_of_a_later_release_are_shown_and_malformed_ones_are_not(tmp_path):
    text = r'"*novel=a=b\0" " old=1\0" "*old=2\0" "*\"x=1\0" "*=1\0" "*\0" "*bare\0"'
    with running(forged(tmp_path, options=text), preload=None) as process:
        assert as_json(process)["options"] == {"novel": "a=b", "old": "1"}
        assert row(command("status", process).stdout, "changed options") == ["novel=a=b"]


@pytest.mark.parametrize("pointer", ["0", "(void *)8", "(void *)-1"])
def test_a_pointer_to_nowhere_shows_nothing(tmp_path, pointer):
    argv = forged(tmp_path, options=pointer, library=pointer, messages=pointer)
    with running(argv, preload=None) as process:
        page, fields = command("status", process), as_json(process)
    assert (page.status, "options" in page.stdout) == (0, False)
    assert (fields["options"], fields["messages"], fields["library_replaced"]) == (
        None,
        None,
        False,
    )


def test_messages_are_kept_wherever_the_log_went():
    with running(WAIT, "log=/dev/null") as process:
        page, (message,) = command("status", process).stdout, as_json(process)["messages"]
    assert message.startswith("bad free of ")
    assert page.endswith(f"Its last messages:\n  {message}\n")


def test_only_the_last_messages_are_kept_and_each_is_whole(tmp_path):
    source = """#include <dlfcn.h>\n#include <stdio.h>
    int main(void) {
        long (*report)(void) = dlsym(0, "minesweeper_report_pins");
        for (int i = 0; i < 300; i++) report();
        return puts("ready"), fflush(stdout), getchar();
    }"""
    with running([compile_c(tmp_path / "a", source)], f"log={tmp_path}/log") as process:
        kept = as_json(process)["messages"]
    logged = (tmp_path / "log").read_text().replace("minesweeper: ", "").splitlines()
    assert len(kept) < len(logged) and kept == logged[-len(kept) :]
    assert 3500 < len("\n".join(kept)) < 4096


def test_a_message_that_is_being_written_is_left_out_and_the_rest_stay_text(tmp_path):
    cells = [f"{{{ord(letter)}, {int(letter != '_')}}}" for letter in 'a"\x1b\nb_b\nc\nd']
    ring = f"{len(cells)}, {{{', '.join(cells)}}}"
    with running(forged(tmp_path, ring=ring), preload=None) as process:
        assert as_json(process)["messages"] == ['a"\x1b', "c"]
        assert command("status", process).stdout.endswith('  a"\\x1b\n  c\n')


def test_of_two_copies_of_the_library_the_one_that_serves_is_shown():
    for preload in (harness.STANDALONE, harness.LIBRARY), (harness.LIBRARY, harness.STANDALONE):
        # In the legacy layout the copy that serves is found first, and must not be displaced.
        argv = ["setarch", "--addr-compat-layout", *WAIT]
        with running(argv, "enabled=no", ":".join(map(str, preload))) as process:
            fields = as_json(process)
        assert (fields["reason"], fields["options"]["enabled"]) == ("disabled", "no")


# What happens in a folder where link.so leads to one.so, and whether that replaces the library.
UPGRADES = {
    "touch one.so": False,
    "ln one.so same.so && ln -sfn same.so link.so": False,
    'ln -sfn "$PWD/one.so" link.so': False,
    "rm one.so": True,
    "cp one.so new && mv new one.so": True,
    'cp one.so two.so && ln -sfn "$PWD/two.so" link.so': True,
    "mv one.so old.so && cp old.so one.so": True,
    "mv one.so old.so": True,
    "mkfifo pipe && ln -sfn pipe link.so": True,
}
INSTALL = 'cd "$1" && cp "$2" one.so && ln -s one.so link.so'


def shell(script, *words, prefix=()):
    assert harness.run([*prefix, "sh", "-c", script, "sh", *words], preload=None).status == 0


@pytest.mark.parametrize("own_mounts", [False, True])
@pytest.mark.parametrize("upgrade", UPGRADES)
def test_a_replaced_library(tmp_path, upgrade, own_mounts):
    shell(INSTALL, tmp_path, harness.LIBRARY)
    script = f'mount -t tmpfs none "$1" && {INSTALL}'
    prefix = with_own_mounts(script, tmp_path, harness.LIBRARY) if own_mounts else []
    argv = [*prefix, "env", f"LD_PRELOAD={tmp_path}/link.so:{harness.JEMALLOC}", *WAIT]
    with running(argv, preload=None) as process:
        assert not as_json(process)["library_replaced"]
        enter = [require("nsenter", "util-linux"), f"--target={process}", "--mount"]
        shell(f'cd "$1" && {upgrade}', tmp_path, prefix=enter if own_mounts else [])
        assert as_json(process)["library_replaced"] == UPGRADES[upgrade]


def test_a_file_that_is_only_named_deleted(tmp_path):
    (tmp_path / "link.so").symlink_to(shutil.copy(harness.LIBRARY, tmp_path / "one (deleted)"))
    with running(WAIT, preload=f"{tmp_path}/link.so:{harness.JEMALLOC}") as process:
        assert not as_json(process)["library_replaced"]


def test_a_library_that_was_loaded_by_a_relative_path(tmp_path):
    copy = Path(shutil.copy(harness.LIBRARY, tmp_path / "one.so"))
    argv = ["env", "-C", tmp_path, f"LD_PRELOAD=./one.so:{harness.JEMALLOC}", *WAIT]
    with running(argv, preload=None) as process:
        assert not as_json(process)["library_replaced"]
        copy.unlink()
        assert as_json(process)["library_replaced"]


@pytest.mark.parametrize("loaded", ["inside", "outside"])
def test_a_library_and_a_chroot(tmp_path, loaded):
    root = tmp_path / "root"
    put_program(root, SUBJECT, "/subject")
    put_program(root, shutil.which("env"), "/env")
    put(root, harness.STANDALONE, "/one.so")
    source = """#include <stdio.h>\n#include <unistd.h>
    int main(int count, char **words) {
        return chroot(words[1]) || (puts("ready"), fflush(stdout), getchar());
    }"""
    argv = {
        "inside": ["chroot", root, "/env", "LD_PRELOAD=/one.so", "/subject", "wait"],
        "outside": ["env", f"LD_PRELOAD={root}/one.so", compile_c(tmp_path / "a", source), root],
    }[loaded]
    with running([*with_own_mounts("true"), *argv], preload=None) as process:
        assert not as_json(process)["library_replaced"]
        (root / "one.so").rename(root / "old.so")
        assert as_json(process)["library_replaced"]


def test_every_form_shows_the_version_the_fallbacks_and_a_replaced_library(tmp_path):
    version = command("--version").stdout.split()[1]
    copy = Path(shutil.copy(harness.LIBRARY, tmp_path / "libminesweeper.so"))
    without_proc = with_own_mounts("mount -t tmpfs none /proc")
    argv = [*without_proc, "env", f"LD_PRELOAD={copy}:{harness.JEMALLOC}", *WAIT, "two words"]
    with (
        running(argv, preload=None) as old,
        running(WAIT) as current,
        running(SHELL, preload=None) as other,
    ):
        copy.unlink()
        table = list_among([old, current, other]).stdout
        metrics = list_among([old, current, other], "--prometheus").stdout
        assert "has since been replaced" in command("status", old).stdout
        assert "replaced" not in command("status", current).stdout
    assert table.splitlines()[0].split()[-3:] == ["VERSION", "FALLBACKS", "NAME"]
    assert re.search(
        rf"^ *{old} .* {version} \(replaced\) +\S*no-pagemap\S* +two words$", table, re.M
    )
    assert re.search(rf"^ *{current} .* {version} +none +subject$", table, re.M)
    assert re.search(rf"^ *{other}  no( +-){{6}} +sh$", table, re.M)
    assert dict(
        re.findall(r'^minesweeper_library_replaced{pid="(\d+)".* (\d)$', metrics, re.M)
    ) == {
        str(old): "1",
        str(current): "0",
    }


def test_a_version_stays_one_column(tmp_path):
    with running(forged(tmp_path, version=r"1 2\n\377"), preload=None) as process:
        assert re.search(r" 1\?2\?\? +none +minesweeper-a$", list_among([process]).stdout)
