"""The barrier under restrictions, and memory that cannot be read."""

import pytest
import scenarios


@pytest.mark.parametrize("how", ["plain", "inaccessible", "no_mincore", "no_copying", "no_proc"])
def test_erased_pointers_count(how, tmp_path):
    def outcome(way):
        return scenarios.passes("erasing", "confined", how, way, cwd=tmp_path).stdout

    assert outcome("munmap") == outcome("free") == "withheld\n"
    assert outcome("overwrite") == "reissued\n"


@pytest.mark.parametrize("size", [1 << 19, 1 << 28])
def test_untouched_pages_are_not_read(size):
    scenarios.passes("erasing", "untouched_pages_are_not_read", size)


@pytest.mark.parametrize(
    "scenario",
    ["results_are_the_kernels", "device_memory_is_counted", "unreadable_secret_withholds"],
)
def test_scenario(scenario, harsh_mode):
    assert scenarios.passes("erasing", scenario, options=harsh_mode).messages == []
