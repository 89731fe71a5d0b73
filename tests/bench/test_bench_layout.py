"""The benchmark's measuring and reporting packages stay independent of each other."""

import ast
from importlib.util import resolve_name

import pytest
from bench.catalogue import PROGRAMS
from bench.measure.workloads import WORKLOADS
from bench_support import ROOT

SCRIPTS = ROOT / "scripts"
MODULES = {
    ".".join(path.relative_to(SCRIPTS).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (SCRIPTS / "bench").rglob("*.py")
}


def imports_of(module):
    """The benchmark's modules that `module` imports, even inside a function."""
    package = ".".join(MODULES[module].parent.relative_to(SCRIPTS).parts)
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names |= {source, *(f"{source}.{alias.name}" for alias in node.names)}
    return names & MODULES.keys()


def modules_in(package):
    return {module for module in MODULES if f"{module}.".startswith(f"bench.{package}.")}


@pytest.mark.parametrize(("package", "other"), [("measure", "report"), ("report", "measure")])
def test_neither_package_imports_the_other_even_indirectly(package, other):
    reached = modules_in(package)
    while added := set().union(*map(imports_of, reached)) - reached:
        reached |= added
    assert "bench.results" in reached
    assert not reached & modules_in(other)


def test_the_catalogue_lists_every_workload():
    assert list(PROGRAMS) == list(WORKLOADS)
