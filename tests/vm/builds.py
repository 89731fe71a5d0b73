"""Finds the build of the project that a guest can run."""

import os
from pathlib import Path

import harness
from architecture import ARM64, Architecture
from cache import Unavailable

# Where scripts/cross.sh builds.
CROSS_BUILD = Path(os.environ.get("MINESWEEPER_ARM64_BUILD", harness.BUILD / "arm64")).resolve()
LIBRARY = harness.LIBRARY.relative_to(harness.BUILD)
ELF_MACHINE_FIELD = slice(18, 20)


def is_for(architecture: Architecture, build: Path) -> bool:
    if not (build / LIBRARY).exists():
        return False
    field = (build / LIBRARY).read_bytes()[ELF_MACHINE_FIELD]
    return int.from_bytes(field, "little") == architecture.elf_machine


def folder_for(architecture: Architecture) -> Path:
    for build in harness.BUILD, CROSS_BUILD:
        if is_for(architecture, build):
            return build
    if architecture == ARM64:
        raise Unavailable(f"nothing is built in {CROSS_BUILD}: run scripts/cross.sh check-programs")
    raise Unavailable(f"nothing is built for {architecture.debian_name} in {harness.BUILD}")
