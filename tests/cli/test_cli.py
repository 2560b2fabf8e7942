import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest

import jaxtv
from jaxtv.cli import main
from jaxtv.sweeps.request.grids import Resolver, expand
from jaxtv.sweeps.request.sweep_files import read_sweep_file

ROOT = Path(__file__).parents[2]
OWN = """
import jaxtv

def run(key, config):
    return {"y": config["optimizer"]["learning_rate"] * sum(config["layers"]) * config["size"]}

config = {"optimizer": {"learning_rate": 0.1}, "layers": (1, 2), "size": 1, "on": True}
study = jaxtv.Experiment("own", run, config, seeds=2, grid={"size": [1, 2]})
"""
CLEAN = """experiment = "own_study:study"
seeds = 3
first_seed = 5

[options]
optimizer.learning_rate = [0.5, 1]

[[points]]
size = 3

[[points]]
size = 4
layers = [10]
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_study.py").write_text(OWN)
    monkeypatch.delitem(sys.modules, "own_study", raising=False)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run noisy-tv --d 0", "--d 0: must be a whole number from 1 to 1,024"),
        ("run noisy-tv --d 2,4", "--d 2,4: must be a whole number"),
        ("run noisy-tv --tv slots", "--tv slots: choose from frozen, slot, flicker, blank"),
        ("run noisy-tv --seeds -1", "--seeds -1: must be a whole number from 1"),
        ("run noisy-tv --seeds 1e9", "--seeds 1e9: must be a whole number from 1 to 10,000,000"),
        ("run noisy-tv --seeds 1 2", "'2' follows a flag"),
        ("run noisy-tv --transitions 10", "--batch-size 256: must be at most the number of"),
        ("run noisy-tv --learning-rate -1e-3", "--learning-rate -1e-3: must be a number of"),
        ("run noisy-tv --redraw nan", "--redraw nan: must be a number from 0 to 1"),
        ("run noisy-tv --out own_study.py/x", "--out own_study.py/x: must be a folder that can"),
        ("run noisy-tv --out own_study.py", "--out own_study.py: must be a folder that can"),
        ("run noisy-tv --epoch 3", "did you mean --epochs?"),
        ("run noisy-tv --d", "--d: expected at least one"),
        ("run explore --world mase", "--world mase: choose from room, four-rooms, maze"),
        ("run explore --world own_study:config", "must be a function (key, size)"),
        ("run explore --tv of", "--tv of: choose from none, frozen"),
        ("run explore --capacity 0", "must be a whole number from 1 to 1,000,000, or auto"),
        ("run forage --food 31", "--food 31: must be at most the 30 cells"),
        ("run noisytv", "did you mean noisy-tv?"),
        ("run own_study:stud", "did you mean study?"),
        ("run own_study:run", "define jaxtv.Experiment"),
        ("run explore --world textwrap:dedent", "must be a function (key, size)"),
        ("run closed-loop --bonus icn", "did you mean icm?"),
        ("run closed-loop --bonus own_study:run", "must be a jaxtv.curiosity.Bonus"),
        ("run closed-loop --world gymnax:cartpole", "did you mean CartPole-v1?"),
        ("run closed-loop --world gymnax:Pendulum-v1 --agent pqn", "continuous"),
        ("run closed-loop --bonus jaxtv.curiosity:Bonus", "abstract"),
        ("run closed-loop --world gymnax:CartPole-v1 --bonus count", "needs true states"),
        ("run closed-loop --world gymnax:CartPole-v1 --tv slot --tv-range nearby", "needs a grid"),
        ("run closed-loop --world gymnax:CartPole-v1 --bits 8", "a TV only if tv names one"),
        ("run closed-loop --world gymnax:CartPole-v1 --size 5", "has no such option"),
        ("run closed-loop --world gymnax:CartPole-v1 --observation pixels", "no render method"),
        ("run nowhere:study", "no module 'nowhere'"),
        ("run nowhere.toml", "No such file"),
        ("run", "name an experiment"),
        ("report nowhere", "no manifest.json"),
        ("", "required"),
    ],
)
def test_bad_input_gets_one_line_before_anything_compiles(command, message, capsys, monkeypatch):
    monkeypatch.setattr(jax.stages.Lowered, "compile", lambda *_: pytest.fail("compiled"))
    assert main(command.split()) == 2
    out, err = capsys.readouterr()
    assert message in err and err.count("\n") == 1 and not out
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("command", "unloaded"),
    [
        ("run noisy-tv --seeds 1000000000000", "jax pandas matplotlib"),
        ("run noisy-tv --d 0", "jax pandas matplotlib"),
        ("run noisytv", "jax pandas matplotlib"),
        ("run explore --world cave", "jax pandas matplotlib"),
        ("run forage --food 99", "jax pandas matplotlib"),
        ("run stopping --seeds x", "jax pandas matplotlib"),
        ("run forward-error --nope 1", "jax pandas matplotlib"),
        ("run own_study:study --sise 3", "jax pandas matplotlib"),
        ("run closed-loop --bonus icn", "pandas matplotlib"),
    ],
)
def test_bad_input_is_refused_before_the_heavy_imports(command, unloaded):
    code = (
        "import sys; from jaxtv.cli import main; "
        f"print(main({command.split()}), set({unloaded.split()}) & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "2 set()"


def test_a_field_wins_over_an_optional_flag_of_its_name(monkeypatch):
    newer = "--chunk", "--deterministic", "--no-cache", "--search", "--confirm", "--tensorboard"
    fields = {flag[2:].replace("-", "_"): 0 for flag in newer}
    Path("own_study.py").write_text(
        "import jaxtv\n"
        f"study = jaxtv.Experiment('own', lambda key, c: {{'y': sum(c.values())}}, {fields})"
    )
    monkeypatch.setattr("jaxtv.report", lambda *_, **__: "")
    assert main(["run", "own_study:study", *(f"{flag}=3" for flag in newer)]) == 0
    assert (jaxtv.load("results/own")["y"] == 3 * len(newer)).all()


def test_an_option_that_applies_to_no_run_is_pointed_out(capsys):
    command = ["run", "forage", "--curiosity", "2", "--dry-run"]
    assert main([*command, "--policy", "random"]) == 0
    assert "curiosity applies to none" in capsys.readouterr().err
    assert main(command) == 0
    assert not capsys.readouterr().err


def test_an_option_of_images_does_not_multiply_the_runs_of_a_vector_world(capsys):
    command = "run closed-loop --world gymnax:CartPole-v1 --tv slot --scale 1 2 --stop-gradient"
    assert main([*command.split(), "--dry-run"]) == 0
    assert "runs to do: 8 of 8" in capsys.readouterr().out


def test_a_sweep_file_finds_a_world_beside_it_and_no_file_stands_in_for_another(capsys):
    for folder in ("a", "b"):
        Path(folder).mkdir()
        Path(folder, "own_grids.py").write_text("from jaxtv.envs import maze")
    Path("a/plan.toml").write_text('experiment = "explore"\noptions.world = "own_grids:maze"')
    assert main(["run", "a/plan.toml", "--policy", "random", "--dry-run"]) == 0
    assert main(["run", "explore", "--world", "b/own_grids.py:maze"]) == 2
    assert "rename one of them" in capsys.readouterr().err


def test_list_and_help(capsys):
    assert main(["list"]) == 0
    assert capsys.readouterr().out.split()[:2] == ["noisy-tv", "Does"]
    with pytest.raises(SystemExit, match="0"):
        main(["run", "NOISY_TV", "--help"])
    assert "(default: 2 4 8 32)" in " ".join(capsys.readouterr().out.split())


def test_a_users_experiment_runs_with_its_fields_as_options(capsys):
    command = "run own_study.py:study --optimizer.learning_rate=2 --layers 1,1 5 --on FALSE"
    assert main(command.split()) == 0
    summary = capsys.readouterr().out
    table = jaxtv.load("results/own")
    assert sorted(table["y"][::2]) == [4, 8, 10, 20] and not table["on"].any()
    Path("results/own/report.html").unlink()
    assert main(["report", "results/own"]) == 0
    assert capsys.readouterr().out == summary and Path("results/own/report.html").exists()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("t_s", "t-s").replace("g_r", "g-r").replace("size", "Size").encode(),
    ],
    ids=["clean", "windows", "dashes"],
)
def test_a_sweep_file_crosses_its_points_with_its_options(saved):
    Path("plan.toml").write_bytes(saved)
    assert main(["run", "plan.toml"]) == 0
    table = jaxtv.load("results/plan")
    assert table["seed"].tolist() == [5, 6, 7] * 4
    assert table["y"][::3].tolist() == [4.5, 9, 20, 40]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "did you mean seeds?"),
        ("learning_rate", "learning_rat", "did you mean optimizer.learning_rate?"),
        ("[options]", "[options]\nseeds = 2", "belongs at the top"),
        ("seeds = 3", "seeds = 3\nfirst-seed = 1", "set twice"),
        ("size = 3", "size = 0.5", "plan.toml: size=0.5: must be a whole number"),
        ("size = 3", "size = three", "line 9"),
        ("[options]", "[[options]]", "one table"),
        ('experiment = "own_study:study"', "", "needs a first line"),
    ],
)
def test_a_bad_sweep_file_is_explained(old, new, message, capsys):
    Path("plan.toml").write_text(CLEAN.replace(old, new))
    assert main(["run", "plan.toml"]) == 2
    assert message in capsys.readouterr().err


def test_flags_override_a_sweep_file_and_a_dry_run_writes_nothing(capsys):
    Path("plan.toml").write_text(CLEAN)
    command = "run plan.toml --seeds 10 --optimizer.learning-rate 1 2 3 --size 7 --dry-run"
    assert main(command.split()) == 0
    assert "runs to do: 60 of 60\nprograms to compile: 2" in capsys.readouterr().out
    assert not Path("results").exists()


@pytest.mark.parametrize("study", sorted(ROOT.glob("studies/*.toml")), ids=lambda path: path.stem)
def test_each_shipped_study_is_valid_and_documented(study):
    written = read_sweep_file(study)
    experiment = jaxtv.experiments.find(written["experiment"])
    grid, points = written["options"], written.get("points")
    assert expand(Resolver(experiment), experiment.grid, grid, points, 1)[0]
    assert any(
        f"studies/{study.name}" in page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md")
    )


def test_a_terminal_without_greek_letters_gets_the_help():
    command = [sys.executable, "-m", "jaxtv", "run", "closed-loop", "--help"]
    text = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"--discount" in text


def test_a_grid_too_large_for_a_network_is_refused_with_a_remedy(capsys):
    assert main(["run", "closed-loop", "--size", "256", "--dry-run"]) == 2
    assert "this has 65,568: use pixels" in capsys.readouterr().err
