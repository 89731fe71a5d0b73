"""MALLOC_CONF may have been set for a program's own jemalloc. It must not upset ours."""

import functools

import pytest
from shortage_support import MIB, run, workload

SETTINGS = [
    "prof:true",
    "prof:true,lg_prof_sample:12",
    "slab_sizes:1-4096:17",
    "cache_oblivious:true",
    "cache_oblivious:false",
    "retain:false",
    "junk:true",
    "zero:true",
    "tcache:true",
    "dirty_decay_ms:0",
    "lg_extent_max_active_fit:0",
    "percpu_arena:percpu",
    "background_thread:true",
    "thp:always",
]


@functools.cache
def peak(options, settings, steps):
    command = workload(slots=2048, steps=steps)
    outcome = run(command, options, env={"MALLOC_CONF": settings}).sound()
    assert outcome["refusals"] == 0
    return outcome["peak"]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("options", ["default", "paper"])
@pytest.mark.parametrize("steps", [20_000, pytest.param(500_000, marks=pytest.mark.slow)])
def test_jemallocs_settings_change_neither_the_result_nor_the_size(steps, options, settings):
    usual, found = peak(options, "", steps), peak(options, settings, steps)
    print(f"{found / MIB:.1f} MiB against {usual / MIB:.1f}")
    assert found <= 1.25 * usual + 4 * MIB
