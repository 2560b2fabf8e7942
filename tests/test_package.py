import ast
import graphlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxtv

GROUND = {"_util", "config", "errors", "observations", "tallies", "types"}
ALLOWED_IMPORTS = {
    "_util": set(),
    "config": set(),
    "envs": set(),
    "learning": set(),
    "stats": set(),
    "vsa": set(),
    "sweeps": {"stats"},
    "interop": {"curiosity", "envs", "learning"},
    "agents": {"curiosity", "envs", "learning", "vsa"},
    "probes": {"learning"},
    "curiosity": {"learning", "vsa"},
    "reports": {"stats", "sweeps"},
}
ALLOWED_IMPORTS["experiments"] = set(ALLOWED_IMPORTS)
ALLOWED_IMPORTS["inspection"] = set(ALLOWED_IMPORTS)


@pytest.mark.parametrize(
    "statement", ["import jaxtv", "import jaxtv.cli", "from jaxtv import option"]
)
def test_nothing_heavy_is_loaded(statement):
    code = f"{statement}; import sys; print({{'jax', 'pandas', 'matplotlib'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_exists():
    for name in (*dir(jaxtv), *ALLOWED_IMPORTS.keys() - {"_util"}, "testing"):
        module = getattr(jaxtv, name)
        assert all(hasattr(module, public) for public in getattr(module, "__all__", ()))
    assert not hasattr(jaxtv, "nothing")


@pytest.mark.parametrize("package", ALLOWED_IMPORTS)
def test_imports_point_one_way(package):
    imported = {
        node.module.split(".")[1]
        for path in (Path(jaxtv.__file__).parent / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxtv.")
    }
    assert imported <= {package, *GROUND, *ALLOWED_IMPORTS[package]}


def test_no_modules_import_each_other():
    root = Path(jaxtv.__file__).parent
    paths = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in root.rglob("*.py")
    }

    def imported(module):
        for node in ast.walk(ast.parse(paths[module].read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module in paths:
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in paths else node.module for name in names)

    graph = {module: set(imported(module)) - {module} for module in paths}
    assert "jaxtv.agents.policies.policy" in graph["jaxtv.agents.policies.recurrent"]
    graphlib.TopologicalSorter(graph).prepare()  # raises, and names the cycle


def test_the_closed_loop_names_no_particular_world():
    for path in (Path(jaxtv.__file__).parent / "experiments" / "closed_loop").glob("*.py"):
        code = path.read_text("utf-8")
        assert not re.findall(r"\bGrid\b|gymnax|[mM]ini[gG]rid|[cC]raftax|DeepSea", code), path


def test_only_the_migrations_know_of_earlier_releases():
    for path in Path(jaxtv.__file__).parent.rglob("*.py"):
        found = re.findall(
            r"(?:first|earlier|last) release|de9c447|292c1e1", path.read_text("utf-8")
        )
        assert bool(found) == (path.name == "migrations.py"), path


def test_a_run_that_loads_late_keeps_its_signature():
    run = jaxtv.experiments.find("forage").run
    assert list(inspect.signature(run).parameters) == ["key", "config"]
