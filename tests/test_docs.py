"""The manual's examples run as printed, but for the length of their trainings."""

import doctest
import importlib
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest

import jaxtv
from jaxtv.cli import main
from jaxtv.experiments.gauntlet.course import TASKS

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
}
EXAMPLE = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# On any other page, `jaxtv run` is a whole study, and gets a dry run.
RUN_IN_EARNEST = "tutorial", "paper", "your-experiment", "your-question", "folders", "agents", "tvs"
QUICK = "your-experiment", "probes", "aggregates"
# A whole gauntlet has dozens of programs to trace.
ONE_CELL = {"--task": "cover", "--tv": "none", "--coefficient": "1"}
OTHER_PROGRAMS = "dask", "make", "pip", "python", "tensorboard"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    for folder in ("examples", "studies"):
        shutil.copytree(ROOT / folder, folder)
    # Other tests load these from the repository, or from a copy of their own.
    for name in ("bandit", "records"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    yield
    sys.modules.pop("bandit", None)


def follow(page):
    """Saves each file that the page asks for, and runs every other example, in order."""
    text, scope, since = PAGES[page], {"__name__": "__main__"}, 0
    for example in EXAMPLE.finditer(text):
        language, source = example.groups()
        named = re.findall(r"Save this as\s+`(.*?)`", text[since : example.start()])
        since = example.end()
        if named or language == "toml":
            Path(*named or ["sweep.toml"]).write_text(source, "utf-8")
            importlib.invalidate_caches()
            assert named or main(["run", "sweep.toml", "--dry-run"]) == 0
        elif language == "python":
            exec(compile(source, page, "exec", dont_inherit=True), scope)
        else:
            for line in source.splitlines():
                run_command(line, Path(page).stem in RUN_IN_EARNEST)


def run_command(line, in_earnest):
    program, *arguments = shlex.split(
        re.sub(r"--steps \d{6,}", "--steps 2048", line), comments=True
    )
    if program == "jaxtv":
        if arguments[:2] == ["run", "gauntlet"]:
            arguments += [word for x in ONE_CELL.items() if x[0] not in arguments for word in x]
        if "studies/evidence.toml" in arguments:
            arguments += ["--bonus", "count", "--world", "four-rooms"]  # all take minutes to trace
        arguments += ["--dry-run"] if arguments[0] == "run" and not in_earnest else []
        if "--help" in arguments:
            with pytest.raises(SystemExit, match="0"):
                main(arguments)
        else:
            assert main(arguments) == 0, line
    else:
        assert program in OTHER_PROGRAMS


@pytest.fixture
def without_slurm(monkeypatch):
    """A cluster on this machine stands in for one, and the sweep is only planned."""
    from distributed import LocalCluster

    class Cluster(LocalCluster):
        def __init__(self, **_):
            super().__init__(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")

        def scale(self, n=0, jobs=None):
            return super().scale(n)

    monkeypatch.setitem(sys.modules, "dask_jobqueue", types.SimpleNamespace(SLURMCluster=Cluster))
    sweep = jaxtv.sweep
    monkeypatch.setattr(jaxtv, "sweep", lambda *given, **more: sweep(*given, **more, dry_run=True))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.long] * (Path(page).stem not in QUICK))
        for page, text in PAGES.items()
        if EXAMPLE.search(text)
    ],
)
def test_every_example_runs(page, monkeypatch, request):
    name = Path(page).stem
    for task in TASKS.values():
        monkeypatch.setitem(task.settings, "steps", 2048)
    if name == "clusters":
        request.getfixturevalue("without_slurm")
    if name in ("paper", "README"):
        Path("records.py").write_text(EXAMPLE.search(PAGES["docs/tutorial.md"])[2], "utf-8")
    follow(page)
    if name == "your-experiment":
        assert EXAMPLE.search(PAGES[page])[2] == Path("examples/bandit.py").read_text("utf-8")
    rows = {
        "your-experiment": ("bandit", 2000),
        "your-question": ("ring", 24),
        "paper": ("final", 2 * 3 * 4),
        "tutorial": ("gauntlet", 2 * 8 + 3 * 2),  # two tasks with no TV, and one TV with references
    }
    if name in rows:
        assert len(jaxtv.load(Path("results", rows[name][0]))) == rows[name][1]


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    for name, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            path = (ROOT / name).parent / target if target else ROOT / name
            assert path.exists(), (name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub("[,`]", "", each).lower().replace(" ", "-") for each in headings
                ], (
                    name,
                    anchor,
                )
        assert name == "README.md" or f"]({name})" in PAGES["README.md"], name


@pytest.mark.long
def test_docstring_examples_run():
    modules = [found.name for found in pkgutil.walk_packages(jaxtv.__path__, "jaxtv.")]
    # All are imported first, or a lazy name would add a module to its package during the search.
    results = list(map(doctest.testmod, list(map(importlib.import_module, modules))))
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


@pytest.mark.long
def test_the_api_reference_has_every_public_name(tmp_path):
    from scripts.api_reference import PAGES as modules

    subprocess.run([sys.executable, "-m", "scripts.api_reference", tmp_path], cwd=ROOT, check=True)
    for module in modules:
        page = tmp_path.joinpath(*module.split(".")).with_suffix(".html").read_text("utf-8")
        for name in getattr(importlib.import_module(module), "__all__", ()):
            assert f'id="{name}"' in page, (module, name)
