"""What a process says of itself before its first sweep is true."""

import os
import re
import shutil

import harness
import pytest
from operate_support import AS_NOBODY, command, compile_c, public_folder, running
from status_support import HARDENED, SHELL, WAIT, as_json
from steps import require, with_own_mounts

UNSEEN = {"no-threads", "no-process-vm-readv", "unseen-seccomp"}
NO_PROC = {"no-proc-maps", "no-pagemap"}
without_filter = pytest.mark.skipif(harness.UNDER_FILTER, reason="the tests run under a filter")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="root is needed")


def forecast(argv, options="", **how):
    result = harness.run(argv, f"stats=1,{options}", **how)
    assert result.status == 0, result.stderr
    assert result.stats["sweeps"] == result.stats["incomplete_sweeps"] == 0
    return set(result.stats["fallbacks"].split(",")) - {"none"}


@without_filter
def test_status_of_a_hardened_unit_is_the_same_before_and_after_a_sweep():
    unit = [HARDENED, "exec", "kill"]
    with running([*unit, *SHELL]) as idle:
        before, page = as_json(idle), command("status", idle).stdout
    with running([*unit, *WAIT]) as busy:
        after = as_json(busy)
    assert before["sweeps"] == 0 < after["sweeps"]
    assert set(before["fallbacks"]) == set(after["fallbacks"]) == UNSEEN
    assert re.search("fallbacks .*unseen-seccomp", page)


@without_filter
@pytest.mark.parametrize(
    ("action", "scenario", "options", "expected"),
    [
        ("kill", "posix_thread", "", UNSEEN - {"no-threads"}),
        ("kill", "c11_thread", "", UNSEEN - {"no-threads"}),
        ("kill", "nothing", "background=no", UNSEEN - {"no-threads"}),
        ("kill", "nothing", "enabled=no", set()),
        ("refuse", "nothing", "seccomp=trust", {"no-process-vm-readv"}),
    ],
)
def test_under_an_inherited_filter(action, scenario, options, expected):
    assert forecast([HARDENED, "exec", action, HARDENED, scenario], options) == expected


@without_filter
def test_without_proc():
    prefix = with_own_mounts("mount -t tmpfs none /proc")
    argv = [*prefix, "env", f"LD_PRELOAD={harness.PRELOAD}", HARDENED, "nothing"]
    assert forecast(argv, preload=None) == UNSEEN | NO_PROC


@as_root
@without_filter
def test_a_setuid_program():
    with public_folder() as folder:
        if os.statvfs(folder).f_flag & os.ST_NOSUID:
            pytest.skip("the temporary folder is mounted nosuid")
        library = shutil.copy(harness.STANDALONE, folder)
        source = """#include <stdio.h>\n#include <stdlib.h>
        int main(void) { return free(malloc(1)), puts("ready"), fflush(stdout), getchar(); }"""
        program = compile_c(
            folder / "a", source, "-Wl,--no-as-needed", library, f"-Wl,-rpath,{folder}"
        )
        os.chown(program, 65533, 65533)
        program.chmod(0o4755)
        with running([*AS_NOBODY, program], preload=None) as process:
            fields = as_json(process)
    assert (fields["sweeps"], fields["fallbacks"]) == (0, ["no-pagemap"])


@pytest.mark.parametrize(
    ("restriction", "expected"),
    [
        ("kill_on_readers", {"no-process-vm-readv"}),
        ("kill_on_threads_and_readers", {"no-threads", "no-process-vm-readv"}),
        ("refuse_new_calls", set()),
        ("forbid_reading_files", NO_PROC),
    ],
)
def test_after_a_restriction(tmp_path, restriction, expected):
    argv = [harness.program("preload/sandboxes"), "confined_and_idle", restriction]
    result = harness.run(argv, cwd=tmp_path)
    if result.status == 77:
        pytest.skip(result.stderr + result.stdout)
    assert forecast(argv, cwd=tmp_path) == expected


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("filter", NO_PROC | {"no-threads", "no-process-vm-readv"}),
        ("filter_in_thread", set()),
        pytest.param("confined_vfork_child", set(), marks=as_root),
        pytest.param("chroot_without_tls", set(), marks=as_root),
    ],
)
def test_only_what_confines_the_whole_process_counts(tmp_path, scenario, expected):
    assert forecast([HARDENED, scenario], cwd=tmp_path) == expected


@as_root
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("chroot", NO_PROC),
        ("nobody", {"no-pagemap"}),
        ("nobody root", set()),
        ("nobody dumpable", set()),
        ("nobody dumpable undumpable", {"no-pagemap"}),
        ("undumpable", set()),
    ],
)
def test_status_foresees_what_a_sweep_finds_after_a_change_of_rights(steps, expected):
    argv = [HARDENED, "change_rights", *steps.split()]
    with running(argv) as process:
        fields = as_json(process)
    assert (fields["sweeps"], set(fields["fallbacks"])) == (0, expected)
    found = harness.run([*argv, "sweep"], "stats=1", input="").stats["fallbacks"]
    assert set(found.split(",")) - {"none"} == expected


@without_filter
def test_an_ordinary_start_probes_nothing():
    argv = [require("strace", "strace"), "-E", f"LD_PRELOAD={harness.PRELOAD}", "/bin/true"]
    calls = harness.run(argv, preload=None).stderr
    assert re.findall(r'"/proc/thread-self/(\w+)"', calls) == ["status"]
    assert not re.search(r"^(process_vm_readv|gettid)\(|^mmap\(NULL, 262144,", calls, re.M)


@pytest.mark.parametrize(("tool", "protected"), [("memcheck", False), ("none", True)])
def test_under_valgrind_protection_is_judged_by_its_effect(tmp_path, tool, protected):
    source = """#include <stdio.h>\n#include <stdlib.h>
    int main(void) {
        for (int i = 0; i < 9; i++) { void *volatile block = malloc(20000); free(block); }
        return puts("ready"), fflush(stdout), getchar(), 0;
    }"""
    valgrind = [require("valgrind", "valgrind"), "-q", f"--tool={tool}"]
    argv = [*valgrind, compile_c(tmp_path / "a", source)]
    # Whether valgrind finds the standalone library's malloc depends on its release.
    alone = harness.run(argv, "stats=1", harness.STANDALONE, input="").stats
    assert (alone["protection"] == "active") == (alone["quarantined_bytes"] > 0)
    result = harness.run(argv, "stats=1", harness.LIBRARY, input="")
    assert result.status == 0
    assert result.stats["protection"] == ("active" if protected else "off")
    assert (result.stats["quarantined_bytes"] > 0) == protected
    assert ("valgrind has replaced malloc" in result.stderr) != protected
    with running(argv, preload=harness.LIBRARY) as process:
        assert as_json(process)["reason"] == (None if protected else "other-malloc")


def test_a_sweep_does_not_turn_protection_on_and_no_foreign_malloc_is_probed(tmp_path):
    source = """#include <dlfcn.h>\n#include <stdlib.h>
    static char area[1 << 20], *next = area;
    void *malloc(size_t size) {
        if (size > 100000) abort();
        return (next += (size + 15) & ~15) - ((size + 15) & ~15);
    }
    void *calloc(size_t count, size_t size) { return malloc(count * size); }
    void free(void *block) {}
    int main(void) {
        void *(*allocate)(size_t, int) = dlsym(0, "mallocx");
        void (*release)(void *, int) = dlsym(0, "dallocx");
        for (int i = 0; i < 100000; i++) release(allocate(1000, 0), 0);
    }"""
    result = harness.run([compile_c(tmp_path / "a", source)], "stats=1,background=no")
    assert (result.status, result.stats["protection"]) == (0, "off")
    assert result.stats["sweeps"] > 0
