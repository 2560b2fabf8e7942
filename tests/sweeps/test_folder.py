"""Storing, resuming and extending a sweep."""

import dataclasses
import enum
import errno
import json
import os
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import jaxtv
from jaxtv import Experiment, InputError, load, load_artifacts, option, sweep
from jaxtv.sweeps.store.folder import Folder


class Layer(NamedTuple):
    weights: jax.Array


def run(key, config):
    x = config["scale"] * jax.random.normal(key, (config["size"],))
    return {"total": x.sum(), "x": x, "artifacts": {"params": [Layer(x)], "a/b": x[0]}}


STUDY = Experiment("study", run, {"scale": 1.0, "size": 2}, grid={"scale": [0.003, 2.0]}, seeds=6)


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def runs_per_launch(folder):
    return [launch["runs"] for launch in manifest(folder)["launches"]]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_more_seeds_and_values_extend_a_folder_at_its_chunk_width(tmp_path):
    first = sweep(STUDY, out=tmp_path, chunk=4)
    assert_frame_equal(sweep(STUDY, out=tmp_path), first)
    assert_frame_equal(load(tmp_path), first)
    more = {"grid": {"scale": [0.003, 2, 5]}, "seeds": 9}
    assert_frame_equal(sweep(STUDY, out=tmp_path, **more), sweep(STUDY, chunk=4, **more))
    assert manifest(tmp_path)["code"][0]["programs"][0]["chunk"] == 4
    assert len(sweep(STUDY, out=tmp_path, grid={"size": 3}, seeds=1)) == 2
    assert runs_per_launch(tmp_path) == [12, 15, 2]
    assert load(tmp_path)["x_curve"].map(len).value_counts().to_dict() == {2: 27, 3: 2}


def test_a_dry_run_counts_what_is_missing_and_writes_nothing(tmp_path):
    assert sweep(STUDY, out=tmp_path / "new", dry_run=True)["runs_to_do"].tolist() == [12]
    assert not (tmp_path / "new").exists()
    sweep(STUDY, out=tmp_path)
    before = contents(tmp_path)
    plan = sweep(STUDY, out=tmp_path, grid={"size": [2, 3]}, seeds=7, dry_run=True)
    assert plan[["size", "runs", "runs_to_do"]].to_numpy().tolist() == [["2", 14, 2], ["3", 14, 14]]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failed_write_leaves_a_partial_folder_that_resumes(tmp_path, monkeypatch, failure):
    writes = iter(range(4))  # the manifest and three chunks

    def fsync(descriptor):
        if next(writes, None) is None:
            raise failure

    with monkeypatch.context() as patch, pytest.raises(type(failure)):
        patch.setattr(os, "fsync", fsync)
        sweep(STUDY, out=tmp_path, chunk=2, artifacts="none")
    with pytest.warns(UserWarning, match="partial: 6 of 12"):
        assert load(tmp_path).attrs["missing_runs"] == 6
    with pytest.warns(UserWarning, match="partial"):
        assert "partial: 6 of 12" in jaxtv.report(tmp_path)
    assert_frame_equal(sweep(STUDY, out=tmp_path), sweep(STUDY, chunk=2))
    assert runs_per_launch(tmp_path)[-1] == 6


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]]
)
def test_a_damaged_chunk_is_reported_and_run_again(tmp_path, damage):
    whole = sweep(STUDY, out=tmp_path, chunk=4)
    victim = next((tmp_path / "chunks").iterdir())
    victim.write_bytes(damage(victim.read_bytes()))
    with pytest.warns(UserWarning, match=f"{victim.name} is damaged"):
        assert_frame_equal(sweep(STUDY, out=tmp_path), whole)
    assert runs_per_launch(tmp_path) == [12, 4]
    assert_frame_equal(load(tmp_path), whole)


def edited(key, config):
    return run(key, config) | {"total": 0.0}


def renamed(key, config):
    return {name.upper() if name == "total" else name: v for name, v in run(key, config).items()}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "other"}, "experiment 'study'"),
        ({"revision": 2}, "revision 1"),
        ({"run": edited}, "the code was edited"),
        ({"run": renamed}, "the code was edited"),
        ({"run": edited, "grid": {"size": 5}}, "the code was edited"),
        ({"config": STUDY.config | {"extra": 1}}, "without 'extra'"),
    ],
)
def test_rows_from_other_code_are_mixed_only_on_request(tmp_path, change, cause):
    sweep(STUDY, out=tmp_path, seeds=1)
    before, changed = contents(tmp_path), dataclasses.replace(STUDY, **change)
    with pytest.raises(InputError, match=cause):
        sweep(changed, out=tmp_path)
    assert contents(tmp_path) == before
    sweep(changed, out=tmp_path, allow_mixed_code=True)
    sweep(changed, out=tmp_path)
    assert load(tmp_path)["code_version"].value_counts()[1] == 2


def test_the_fingerprint_sees_constants_settings_and_which_field_is_read(tmp_path):
    def reading(table, name="a"):
        return lambda key, config: {
            "y": jnp.asarray(table)[jax.random.bits(key) % 9999] * config[name]
        }

    table, config = np.zeros(9999, "f"), {"a": 1.0, "b": 1.0}
    sweep(reading(table), config, out=tmp_path)
    sweep(reading(table.copy()), config, out=tmp_path)
    for other in (reading(table + (np.arange(9999) == 5000).astype("f")), reading(table, "b")):
        with pytest.raises(InputError, match="edited"):
            sweep(other, config, out=tmp_path)
    with jax.enable_x64(True), pytest.raises(InputError, match="jax_enable_x64"):
        sweep(reading(table), config, out=tmp_path)


def test_edits_outside_the_traced_program_are_seen(tmp_path):
    def config(factor=2, arms="a b"):
        arm_type = enum.IntEnum("Arm", arms)

        @dataclasses.dataclass
        class Settings:
            rate: float = 0.0
            arm: arm_type = option(arm_type.a, traced=True)

            def __post_init__(self):
                self.step = factor * self.rate

        return Settings()

    def stepping(key, config):
        return {"y": config.step + config.arm}

    sweep(stepping, config(), grid={"rate": [0, 1]}, out=tmp_path)
    sweep(stepping, config(), out=tmp_path)
    for edited, cause in ((config(factor=3), "step was 2.0"), (config(arms="b a"), "arm was 1")):
        with pytest.raises(InputError, match=cause):
            sweep(stepping, edited, out=tmp_path)


def test_a_stored_function_must_be_at_hand_to_be_compared(tmp_path):
    def applying(key, config):
        return {"y": config["f"](1.0)}

    sweep(applying, {"f": jnp.tanh}, out=tmp_path)
    with pytest.raises(InputError, match="f='tanh': add this function to the grid"):
        sweep(applying, {"f": jnp.exp}, out=tmp_path)
    sweep(applying, {"f": jnp.exp}, grid={"f": [jnp.tanh, jnp.exp]}, out=tmp_path)
    assert runs_per_launch(tmp_path) == [8, 8]


def test_a_row_and_its_artifacts_come_from_the_same_code(tmp_path):
    def constant(value):
        return lambda key, config: {"y": value, "artifacts": value}

    sweep(constant(1.0), out=tmp_path, seeds=2, artifacts="first")
    sweep(constant(2.0), out=tmp_path, seeds=2, artifacts="all", allow_mixed_code=True)
    table = load(tmp_path)
    assert [load_artifacts(tmp_path, row) for _, row in table.iterrows()] == [1, 2]
    assert table["y"].tolist() == table["code_version"].tolist() == [1, 2]


def test_a_field_added_later_gives_old_rows_its_declared_value(tmp_path):
    @dataclasses.dataclass(frozen=True)
    class Later:
        scale: float = 1.0
        size: int = 2
        doubled: bool = option(True, in_old_rows=False)

    def later(key, config):
        return run(key, vars(config) | ({"scale": 2 * config.scale} if config.doubled else {}))

    old = sweep(STUDY, out=tmp_path)
    study = dataclasses.replace(STUDY, run=later, config=Later())
    sweep(study, out=tmp_path, grid={"doubled": [False, True]})
    table = load(tmp_path)
    assert runs_per_launch(tmp_path) == [12, 12]
    assert_frame_equal(table[~table["doubled"]].drop(columns="doubled"), old)
    assert load_artifacts(tmp_path, table.iloc[0])["a/b"] == old["x_curve"][0][0]


def test_artifacts_are_kept_for_first_seeds_or_on_request_for_all(tmp_path):
    table = sweep(STUDY, out=tmp_path, artifacts="first")
    assert len(list((tmp_path / "artifacts").iterdir())) == 2
    kept = load_artifacts(tmp_path, {"scale": 2})
    np.testing.assert_array_equal(kept["params"][0]["weights"], table["x_curve"][6])
    with pytest.raises(InputError, match="artifacts all"):
        load_artifacts(tmp_path, table.iloc[3])
    with pytest.raises(InputError, match="2 points"):
        load_artifacts(tmp_path, {"seed": 0})
    assert_frame_equal(sweep(STUDY, out=tmp_path, artifacts="all"), table)
    assert runs_per_launch(tmp_path) == [12, 10]
    kept = load_artifacts(tmp_path, table.iloc[3], like={"params": [Layer(0)]})
    np.testing.assert_array_equal(kept["params"][0].weights, table["x_curve"][3])


def test_a_second_sweep_on_a_busy_folder_is_refused(tmp_path):
    with Folder(tmp_path).locked(), pytest.raises(InputError, match="another sweep"):
        sweep(STUDY, out=tmp_path)
    assert len(sweep(STUDY, out=tmp_path)) == 12


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("runs.csv", "a,b", "no manifest"),
        ("manifest.json", '{"name": "an app"}', "not jaxtv's"),
        ("manifest.json", "{", "damaged"),
        ("manifest.json", '{"format_version": 2}', "upgrade jaxtv"),
    ],
)
def test_other_results_are_never_overwritten(tmp_path, name, text, problem):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=problem):
        sweep(STUDY, out=tmp_path)
    assert contents(tmp_path) == {tmp_path / name: text.encode()}


def test_the_stored_sample_of_format_1_opens_whole():
    """The sample is never written again: it stands for the folders that users have."""
    folder = Path(__file__).parent / "format_1"
    table = load(folder)
    assert table["seed"].tolist() == [0, 1, 2] * 3
    assert table["arm"].tolist() == ["off"] * 3 + ["on"] * 6
    np.testing.assert_array_equal(table["rate"], [np.nan] * 3 + [0.003] * 3 + [1e30] * 3)
    np.testing.assert_allclose(table["loss"][::3], [1, 9e-6, np.inf], rtol=1e-6)
    np.testing.assert_array_equal(table["solved_at"][::3], [np.nan, 2, np.inf])
    assert table["diverged"].tolist() == [False] * 6 + [True] * 3
    assert table["score_curve"][0].tolist() == [0, 0.5, 1]
    assert table["score_curve_x"][0].tolist() == [10, 20, 30]
    assert load_artifacts(folder, table.iloc[3])["params"][0]["weights"].tolist() == [1, 2]
