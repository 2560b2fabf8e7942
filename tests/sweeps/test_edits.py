"""Editing the code of some settings, and running those again."""

import shutil

import jax
import pytest
from pandas.testing import assert_frame_equal

from jaxtv import Experiment, InputError, load, load_artifacts, sweep
from jaxtv.sweeps.execute.launch import Launch
from jaxtv.sweeps.store.changes import name_settings
from jaxtv.sweeps.store.rows import Rows
from tests.sweeps.test_folder import contents, runs_per_launch

pytestmark = pytest.mark.filterwarnings("ignore:the .* earlier runs of")


def study(mine, **declared):
    def run(key, config):
        x = config["scale"] * (mine if config["method"] == "mine" else 1) * jax.random.normal(key)
        return {"x": x, "artifacts": x}

    grid = {"method": ["mine", "baseline"], "scale": [1.0, 2.0]}
    return Experiment(
        "study", run, {"method": "mine", "scale": 1.0}, grid=grid, seeds=3, **declared
    )


def test_only_the_edited_settings_run_again_and_their_rows_are_kept_aside(tmp_path):
    before = sweep(study(2), out=tmp_path)
    stored = contents(tmp_path)
    with pytest.raises(InputError, match=r"rows of method=mine from .* edited. Give rerun_changed"):
        sweep(study(3), out=tmp_path)
    planned = sweep(study(3), out=tmp_path, rerun_changed=True, dry_run=True)
    assert planned["runs_to_do"].tolist() == [6, 0] and contents(tmp_path) == stored

    with pytest.warns(UserWarning, match="the 6 earlier runs of method=mine are now in"):
        after = sweep(study(3), out=tmp_path, rerun_changed=True)
    assert_frame_equal(after, sweep(study(3)))
    assert_frame_equal(load(tmp_path), after)
    assert_frame_equal(load(tmp_path / "replaced" / "1"), before[:6])
    for folder, table in (tmp_path, after), (tmp_path / "replaced" / "1", before[:6]):
        assert [load_artifacts(folder, row) for _, row in table.iterrows()] == table["x"].tolist()
    sweep(study(3), out=tmp_path)
    sweep(study(3), out=tmp_path, rerun_changed=True)
    assert runs_per_launch(tmp_path) == [12, 6]


@pytest.mark.parametrize("revision", [1, 2])
@pytest.mark.parametrize("stop", [None, "add_job", "_store"])
def test_changed_rows_that_the_command_does_not_name_run_again_too(
    tmp_path, revision, stop, monkeypatch
):
    sweep(study(2), out=tmp_path)
    edited = study(3, revision=revision)
    if stop:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(Launch, stop, lambda *_: 1 / 0)
            sweep(edited, grid={"scale": 1.0}, seeds=1, out=tmp_path, rerun_changed=True)
    assert len(sweep(edited, grid={"scale": 1.0}, seeds=1, out=tmp_path, rerun_changed=True)) == 2
    table = load(tmp_path).sort_values(["method", "scale", "seed"], ignore_index=True)
    assert_frame_equal(table, sweep(edited, grid={"method": ["baseline", "mine"]}))
    assert runs_per_launch(tmp_path)[-1] == 6 * revision


def test_an_unchanged_program_can_grow_but_a_new_one_might_hold_the_edit(tmp_path):
    sweep(study(2), out=tmp_path)
    with pytest.warns(UserWarning, match="rows of method=mine"):
        sweep(study(3), grid={"method": "baseline"}, seeds=4, out=tmp_path)
    assert len(table := load(tmp_path)) == 14 and "code_version" not in table
    for method in ("mine", "third"):
        with pytest.raises(InputError, match="method=mine"):
            sweep(study(3), grid={"method": method}, out=tmp_path)


def test_a_mixed_folder_is_left_with_the_present_codes_rows(tmp_path):
    sweep(study(2), out=tmp_path)
    sweep(study(3), seeds=4, out=tmp_path, allow_mixed_code=True)
    table = sweep(study(3), seeds=4, out=tmp_path, rerun_changed=True)
    assert table["x"].tolist() == sweep(study(3), seeds=4)["x"].tolist()
    assert runs_per_launch(tmp_path) == [12, 4, 6] and "code_version" not in load(tmp_path)
    assert_frame_equal(sweep(study(3), seeds=4, out=tmp_path), table)
    with pytest.raises(InputError, match="give one"):
        sweep(study(3), allow_mixed_code=True, rerun_changed=True)


def test_rows_of_missing_code_or_of_another_experiment_are_not_replaced(tmp_path):
    def run(key, config):
        return {"x": config["f"](jax.random.normal(key))}

    sweep(run, {"f": abs}, grid={"f": [abs, jax.nn.relu]}, seeds=1, out=tmp_path)
    stored = contents(tmp_path)
    with pytest.raises(InputError, match=r"add this function.*mend that first"):
        sweep(run, {"f": abs}, seeds=1, out=tmp_path, rerun_changed=True)
    with pytest.raises(InputError, match="experiment 'run', and this is 'study': choose another"):
        sweep(study(2), out=tmp_path, rerun_changed=True)
    assert contents(tmp_path) == stored


def test_an_artifact_that_other_code_made_is_refused(tmp_path):
    for factor in (2, 3):
        table = sweep(study(factor), seeds=1, out=tmp_path / str(factor))
    shutil.copytree(tmp_path / "2" / "artifacts", tmp_path / "3" / "artifacts", dirs_exist_ok=True)
    with pytest.raises(InputError, match="from other code"):
        load_artifacts(tmp_path / "3", table.iloc[0])
    assert load_artifacts(tmp_path / "3", table.iloc[-1]) == table["x"].iloc[-1]


def test_settings_are_named_by_the_options_that_set_them_apart():
    stored = [f'{{"a": "{a}", "b": {b}, "c": 0}}' for a in "xy" for b in (1, "null")]
    rows = Rows()
    rows.add(rows.chunk(rows.number(stored) << 32, {}, 1), {})
    assert name_settings(stored[:2], rows) == "a=x"
    assert name_settings(stored[1:3], rows) == "a=x b=none, a=y b=1"
    assert name_settings(stored, rows) == "every setting"
