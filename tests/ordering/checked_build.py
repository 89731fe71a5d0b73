"""Links the models and the library's own code against the model checker."""

import linecache
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import harness
import pytest
from tsan.sanitized_build import FLAGS, sources

HERE = Path(__file__).parent
CHECKER = [HERE / "checker.c", HERE / "hooks.c"]
MODULES = [
    *("os/gate.c", "os/lock.c", "os/shard.c", "os/deferral.c", "os/thread_state.c"),
    *("space/pages.c", "space/shadow.c", "space/size_class.c", "quarantine/*.c", "barrier/*.c"),
    *("heap/batch.c", "heap/cache.c", "heap/pool.c", "heap/shelves.c", "heap/slab*.c"),
    *("heap/usage.c", "sweep/release_slab.c", "runtime/deallocate.c", "telemetry/counters.c"),
    *("config/option*.c", "config/values.c", "base/*.c", "arch/*/machine.c"),
]
FAKES = [HERE.parent / "tsan" / name for name in ("fake_backend.c", "fake_layout.c")]
HOOK_CALL = re.compile(r"<__tsan_atomic\d*_(\w+)>\n *([0-9a-f]+):")
KINDS = {"load": "load", "store": "store", "thread_fence": "fence"}


def output_of(*argv, **how):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


@dataclass
class Site:
    """One atomic operation in the source. The address is the one that its hook returns to."""

    address: str
    kind: str
    function: str
    line: str


class CheckedBuild:
    def __init__(self, folder):
        for tool, package in {"clang": "clang", "clang++": "clang", "objdump": "binutils"}.items():
            if shutil.which(tool) is None:
                pytest.skip(f"{tool} is missing: install the package {package}")
        trial = "#if !__has_include(<relacy/relacy.hpp>)\n#error\n#endif"
        if harness.run(["clang++", "-E", "-xc++", "-"], preload=None, input=trial).status != 0:
            pytest.skip("Relacy is missing: install the package relacy-dev")
        self.program = folder / "models"
        self.link(folder)
        self.sites = self.find_sites()

    def link(self, folder):
        checked = [path for path in HERE.glob("*.c") if path not in CHECKER]
        checked += [*FAKES, *sources(*MODULES)]
        # Unoptimised, so that each access in the source is one call, which belongs to one line.
        flags = [*FLAGS, "-O0", "-gdwarf-4", "-fno-pie", "-fsanitize=thread"]
        merging = ["-r", "-nostdlib", "-fno-sanitize-link-runtime"]
        output_of("clang", *flags, *merging, *checked, "-o", "checked.o", cwd=folder)
        renames = [f"--redefine-sym={name}=__tsan_{name}" for name in ("memset", "memcpy")]
        output_of("objcopy", *renames, "checked.o", cwd=folder)
        output_of("clang", *FLAGS, "-O2", "-c", *CHECKER, cwd=folder)
        output_of("clang++", "-O1", "-U_FORTIFY_SOURCE", "-c", HERE / "search.cpp", cwd=folder)
        # The library's other modules are left out: a model that strays into one crashes.
        linking = ["-static", "-Wl,--gc-sections,--unresolved-symbols=ignore-all"]
        output_of("clang++", *linking, *folder.glob("*.o"), "-o", self.program)

    def locate(self, addresses):
        """For each address that a call returns to, the caller's name and its file:line."""
        calls = "\n".join(f"{int(address, 16) - 1:x}" for address in addresses)
        lines = output_of("addr2line", "-f", "-e", self.program, input=calls).splitlines()
        return list(zip(lines[::2], (line.split()[0] for line in lines[1::2]), strict=True))

    def find_sites(self):
        calls = HOOK_CALL.findall(output_of("objdump", "-d", "--no-show-raw-insn", self.program))
        places = self.locate(address for _, address in calls)
        sites = []
        for (hook, address), (function, place) in zip(calls, places, strict=True):
            file, number = place.rsplit(":", 1)
            line = linecache.getline(file, int(number)) if number.isdigit() else ""
            sites.append(Site(address, KINDS.get(hook, "update"), function, line))
        return sites

    def change(self, function, kind, order, text=""):
        """Arguments that give another order to a function's operations, on lines with the text."""
        chosen = [
            f"{site.address}={order}"
            for site in self.sites
            if (site.function, site.kind) == (function, kind) and text in site.line
        ]
        assert chosen, f"{function} has no such {kind}"
        return chosen

    def check(self, model, changes=(), pure_c11=False):
        """Returns the verdict, and the steps that led to it if it is a fault."""
        promise = [] if pure_c11 else self.change("cpu_load_after_update", "load", "follows_update")
        result = harness.run([self.program, model, *promise, *changes], preload=None)
        assert result.status in (0, 1), "a call to something outside MODULES and fakes.c?"
        verdict, *steps = result.stdout.splitlines()
        return verdict, steps

    def explain(self, steps):
        steps = [step.split(" ", 1) for step in steps]
        places = self.locate(address for address, _ in steps)
        return "\n".join(
            f"{step} in {function}, {Path(place).name}"
            for (_, step), (function, place) in zip(steps, places, strict=True)
        )
