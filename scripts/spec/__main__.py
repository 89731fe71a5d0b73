"""Lets Python run this folder, so that no PYTHONPATH leaks into the measured programs."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from bench.project import run_main

    from spec.cli import main

    run_main("do_all.sh", main)
