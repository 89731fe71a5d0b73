"""Writing files that must survive an interruption."""

import os
from pathlib import Path


def write_atomically(path: Path, text: str) -> None:
    """Even a power cut leaves the old file or the new one, never half of either."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", errors="backslashreplace") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
