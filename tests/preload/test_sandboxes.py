"""Under each restriction the guarantee holds, memory stays bounded, and the state can be read."""

import harness
import pytest
import scenarios

# Restrictions, and the fallbacks that they must force.
CASES = {
    "kill_on_threads_and_readers": {"no-threads", "no-process-vm-readv"},
    "kill_on_threads_and_readers exec": {"no-threads", "no-process-vm-readv", "unseen-seccomp"},
    "kill_on_readers": {"no-process-vm-readv"},
    "kill_on_readers become_nobody": {"no-process-vm-readv", "no-pagemap"},
    "kill_on_threads_and_readers become_nobody": {"no-threads", "no-pagemap"},
    "refuse_new_calls": set(),
    "no_descriptors": {"no-proc-maps", "no-pagemap"},
    "empty_root": {"no-proc-maps", "no-pagemap"},
    "forbid_reading_files": {"no-proc-maps", "no-pagemap"},
    "become_nobody": {"no-pagemap"},
    "no_threads": {"no-threads"},
    "new_pid_namespace": set(),
    "small_address_space": set(),
    "small_address_space exec": set(),
    "small_data": set(),
    "lock_memory": set(),
    "add_thread become_nobody": {"no-pagemap"},
    "add_thread kill_on_threads_and_readers": {"no-threads"},
    "add_thread empty_root": {"no-proc-maps"},
}


def confined(when, restrictions, mode, folder):
    if harness.UNDER_FILTER and "unseen-seccomp" in CASES.get(restrictions, ()):
        pytest.skip("the tests themselves run under a seccomp filter, and trust it")
    result = scenarios.passes(
        "sandboxes", "confined", when, *restrictions.split(), options=mode, cwd=folder
    )
    return result.stats


@pytest.mark.parametrize("when", ["early", "late"])
@pytest.mark.parametrize("restrictions", CASES)
def test_sweeps_go_on(restrictions, when, harsh_mode, tmp_path):
    stats = confined(when, restrictions, harsh_mode, tmp_path)
    assert stats["protection"] == "active"
    assert stats["released_bytes"] > 500e6
    assert CASES[restrictions] <= set(stats["fallbacks"].split(","))


def test_the_gaps_in_a_library_do_not_stop_sweeps_without_proc(mode, tmp_path):
    library = harness.program("preload/.libs/gapped.so")
    maps = harness.run(["cat", "/proc/self/maps"], preload=library).stdout.splitlines()
    assert any(" ---p " in line and line.endswith(library.name) for line in maps)
    how = {"options": mode, "preload": f"{harness.PRELOAD}:{library}", "cwd": tmp_path}
    stats = scenarios.passes("sandboxes", "confined", "early", "empty_root", **how).stats
    assert "no-proc-maps" in stats["fallbacks"]
    assert stats["protection"] == "active"
    assert stats["released_bytes"] > 500e6


@pytest.mark.parametrize(("seccomp", "trusted"), [("trust", True), ("cautious", False)])
def test_only_trust_lifts_the_caution_under_an_inherited_filter(seccomp, trusted, tmp_path):
    """The section names the program by a link, which takes more than the basic calls to follow."""
    (tmp_path / "alias").symlink_to(harness.program("preload/sandboxes"))
    (tmp_path / "conf").write_text(f"[{tmp_path}/alias]\nlog={tmp_path}/log\n")
    words = ["confined", "early", "refuse_new_calls", "exec"]
    env = {"MINESWEEPER_CONFIG": tmp_path / "conf"}
    result = scenarios.passes("sandboxes", *words, options=f"stats=1,seccomp={seccomp}", env=env)
    report = (tmp_path / "log").read_text() if trusted else result.stderr
    (stats,) = harness.parse_stats(report)
    assert ("unseen-seccomp" not in stats["fallbacks"]) == trusted


@pytest.mark.parametrize("when", ["early", "late"])
def test_with_no_way_to_sweep_nothing_is_released(when, harsh_mode, tmp_path):
    stats = confined(when, "allow_only_memory_calls", harsh_mode, tmp_path)
    assert stats["protection"] == "withholding"
    assert stats["incomplete_sweeps"] > 0
    assert stats["quarantined_bytes"] > 600e6


@pytest.mark.parametrize(
    "scenario",
    ["address_space_is_reclaimed", "single_threaded_calls", "no_thread_keeps_privileges"],
)
def test_as_on_glibc(scenario, harsh_mode):
    assert (
        scenarios.passes_as_on_glibc("sandboxes", scenario, options=harsh_mode).stats["sweeps"] > 0
    )


def test_a_helper_that_is_starting_does_not_defeat_a_stop(tmp_path):
    options = "mode=mostly-concurrent,tracker=full-scan,cpus=8"
    scenarios.passes("sandboxes", "first_sweeps_without_proc", options=options, cwd=tmp_path)


def test_strict_seccomp(harsh_mode):
    assert scenarios.attempt("sandboxes", "strict_seccomp", options=harsh_mode).status == 0
