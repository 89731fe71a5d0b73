"""Builds parts of the library apart, with one of clang's sanitizers."""

import platform
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import harness
import pytest

FLAGS = ["-std=gnu11", "-O1", "-g", "-pthread", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"]
FLAGS += ['-DSYSCONFDIR="/etc"', '-DPACKAGE_VERSION="0"', "-ffunction-sections"]
FLAGS += [f"-I{harness.SOURCE / folder}" for folder in ("include", "src")]
# Older sanitizer runtimes cannot cope with the address randomisation of newer kernels.
FIXED_ADDRESSES = ["setarch", "--addr-no-randomize"]
PLUMBING = [
    f"{layer}/*.c" for layer in ("base", "arch/*", "os", "proc", "elf", "config", "telemetry")
]


def sources(*patterns):
    """Those of the library's files, for this architecture, that match."""
    listed = [
        *map(harness.SOURCE.joinpath, (harness.SOURCE / "src/sources.am").read_text().split())
    ]
    listed += sorted((harness.SOURCE / "src/arch" / platform.machine()).glob("*.c"))
    return [path for path in listed if any(map(path.match, patterns))]


class SanitizedBuild:
    """A program takes from the modules only what it needs and does not define itself."""

    def __init__(self, folder, sanitizers, modules):
        if shutil.which("clang") is None:
            pytest.skip("clang is missing: install the package clang")
        if harness.run([*FIXED_ADDRESSES, "true"], preload=None).status != 0:
            pytest.skip("address randomisation cannot be turned off here")
        self.folder = folder
        self.clang = ["clang", *FLAGS, f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
        trial = subprocess.run(
            [*self.clang, "-xc", "-", "-o", folder / "trial"], input=b"int main(void) {}"
        )
        if trial.returncode != 0:
            pytest.skip("clang's runtimes are missing: install the package libclang-rt-dev")
        with ThreadPoolExecutor(4) as pool:
            objects = list(pool.map(self.compile, modules))
        self.archive = folder / "modules.a"
        subprocess.run(["ar", "rcs", self.archive, *objects], check=True)

    def compile(self, source, *flags):
        output = self.folder / f"{source.parent.name}-{source.stem}.o"
        subprocess.run([*self.clang, *flags, "-c", source, "-o", output], check=True)
        return output

    def link(self, source, *flags):
        program = self.folder / source.stem
        if not program.exists():
            inputs = [source, self.archive, "-Wl,--gc-sections"]
            subprocess.run([*self.clang, *inputs, *flags, "-o", program], check=True)
        return program
