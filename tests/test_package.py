import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import jaxtv

ALLOWED_IMPORTS = {
    "envs": set(),
    "learning": set(),
    "sweeps": set(),
    "vsa": set(),
    "interop": {"envs"},
    "agents": {"curiosity", "envs", "learning", "vsa"},
    "probes": {"learning"},
    "curiosity": {"learning", "vsa"},
    "reports": {"sweeps"},
    "experiments": {
        "agents",
        "curiosity",
        "envs",
        "interop",
        "learning",
        "probes",
        "reports",
        "sweeps",
        "vsa",
    },
}


@pytest.mark.parametrize(
    "statement", ["import jaxtv", "import jaxtv.cli", "from jaxtv import option"]
)
def test_nothing_heavy_is_loaded(statement):
    code = f"{statement}; import sys; print({{'jax', 'pandas', 'matplotlib'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_exists():
    for name in dir(jaxtv):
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
    assert imported <= ALLOWED_IMPORTS[package] | {
        package,
        "arrays",
        "choices",
        "observations",
        "errors",
        "files",
        "parts",
        "references",
        "lazy",
        "hyperparameters",
        "options",
        "pytrees",
        "types",
    }


def test_a_run_that_loads_late_keeps_its_signature():
    run = jaxtv.experiments.find("forage").run
    assert list(inspect.signature(run).parameters) == ["key", "config"]
