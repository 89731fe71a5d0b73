"""The suites that do_all.sh can run."""

from dataclasses import dataclass

from bench.measure.workloads import WORKLOADS
from bench.project import BenchError

OPEN = "open"


@dataclass(frozen=True)
class Edition:
    """`driver` is SPEC's run tool, and `config_prefix` names our files in spec_confs/."""

    name: str
    title: str
    benchmarks: tuple[str, ...]
    packages: tuple[str, ...] = ()
    driver: str = ""
    config_prefix: str = ""

    def select(self, wanted: list[str]) -> list[str]:
        """As in SPEC's own tools, 403.gcc is also 403 and gcc."""
        aliases = {
            alias: name
            for name in self.benchmarks
            for alias in (name, *name.split("."), name.split(".")[-1].removesuffix("_s"))
        }
        for name in wanted:
            if name not in aliases:
                choices = ", ".join(self.benchmarks)
                raise BenchError(f"{self.name} has no benchmark {name!r}; choose from {choices}")
        chosen = {aliases[name] for name in wanted}
        return [name for name in self.benchmarks if name in chosen or not wanted]


CPU2006 = """
400.perlbench 401.bzip2 403.gcc 429.mcf 433.milc 444.namd 445.gobmk 447.dealII 450.soplex
453.povray 456.hmmer 458.sjeng 462.libquantum 464.h264ref 470.lbm 471.omnetpp 473.astar
482.sphinx3 483.xalancbmk
"""
SPEED2017 = """
600.perlbench_s 602.gcc_s 603.bwaves_s 605.mcf_s 607.cactuBSSN_s 619.lbm_s 620.omnetpp_s 621.wrf_s
623.xalancbmk_s 625.x264_s 627.cam4_s 628.pop2_s 631.deepsjeng_s 638.imagick_s 641.leela_s
644.nab_s 648.exchange2_s 649.fotonik3d_s 654.roms_s 657.xz_s
"""

EDITIONS = {
    edition.name: edition
    for edition in (
        Edition(
            "cpu2006",
            "SPEC CPU2006",
            tuple(CPU2006.split()),
            ("g++", "libarchive-tools"),
            "runspec",
            "x86_64",
        ),
        Edition(
            "cpu2017",
            "SPECspeed2017",
            tuple(SPEED2017.split()),
            ("g++", "gfortran", "libarchive-tools"),
            "runcpu",
            "cpu2017",
        ),
        Edition(OPEN, "Open programs (not SPEC)", tuple(WORKLOADS)),
    )
}
