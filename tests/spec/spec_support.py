"""The benchmark's test support, for the tests in this folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from bench_support import ROOT, environment, needs, run_script  # noqa: E402

__all__ = ["ROOT", "environment", "needs", "run_script"]
