import pytest
from bench_support import build_folder


@pytest.fixture
def compile_into_the_test_build(monkeypatch):
    monkeypatch.setenv("MINESWEEPER_BUILD", str(build_folder()))
