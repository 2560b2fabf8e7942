"""What a table holds is what was run."""

import importlib.metadata
import json
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxtv
from jaxtv import InputError, load_artifacts, option, paired_difference, summarize, sweep
from jaxtv.sweeps.store.folder import Folder


@dataclass(frozen=True)
class Noise:
    spread: float = 1.0


def test_a_group_that_does_not_apply_is_missing_also_in_older_rows(tmp_path):
    def config(applies):
        @dataclass(frozen=True)
        class Config:
            noisy: bool = False
            noise: Noise = option(Noise(), applies=applies)

        return Config()

    def run(key, config):
        return {"y": config.noise.spread}

    sweep(run, config(None), seeds=1, out=tmp_path)  # stores the defaults, as the first release did
    grid = {"noisy": [True, False], "noise.spread": [2.0, 3.0]}
    for _ in range(2):
        table = sweep(run, config(lambda c: c.noisy), grid=grid, seeds=1, out=tmp_path)
        np.testing.assert_array_equal(table[["noise.spread", "y"]], [[2, 2], [3, 3], [np.nan, 1]])
        assert len(jaxtv.load(tmp_path)) == 3


def test_values_that_look_alike_stay_apart(tmp_path):
    @dataclass(frozen=True)
    class Config:
        x: Any = None

    values = [1, "1", True, "true", "word"]

    def run(key, config):
        place = list(map(repr, values)).index(repr(config.x))
        return {"y": place, "artifacts": place}

    table = sweep(run, Config(), grid={"x": values}, seeds=2, out=tmp_path)
    assert summarize(table, "y")["estimate"].tolist() == [0, 1, 2, 3, 4]
    assert paired_difference(table, "x", "1", 1)["estimate"].tolist() == [1]
    assert paired_difference(table, "x", "word", True)["estimate"].tolist() == [2]
    for place, value in enumerate(values):
        assert load_artifacts(tmp_path, table.iloc[2 * place]) == place
        assert load_artifacts(tmp_path, {"x": value}) == place


def test_a_difference_says_why_twins_are_lacking():
    table = sweep(lambda key, c: {"y": c["x"]}, {"x": 1.0, "z": 1.0}, grid={"x": [1, 2]}, seeds=2)
    with pytest.raises(InputError, match="share no value of seed"):
        paired_difference(table.iloc[[0, 3]], "x", 2, 1)
    with pytest.raises(InputError, match="share no value of z: leave it out"):
        paired_difference(table.assign(z=table["x"]), "x", 2, 1)
    with pytest.warns(UserWarning, match="1 runs have no twin"):
        assert paired_difference(table[:3], "x", 2, 1)["runs"].tolist() == [1]


def test_none_is_shown_by_name_and_a_dry_run_lists_traced_values(tmp_path):
    @dataclass(frozen=True)
    class Config:
        clip: float | None = None
        order: int = option(1, applies=lambda config: config.clip is not None)

    request = {"grid": {"clip": [None, 0.5, 2], "order": [1, 2]}, "seeds": 1, "out": tmp_path}
    plan = sweep(lambda key, config: {"y": 1}, Config(), **request, dry_run=True)
    assert plan["clip"].tolist() == ["none", "0.5 2.0", "0.5 2.0"]
    assert plan["order"].tolist() == ["–", "1", "2"]
    sweep(lambda key, config: {"y": 1}, Config(), **request)
    assert ["none", "–", "1", "1.000"] in map(str.split, jaxtv.report(tmp_path).splitlines())


@pytest.mark.parametrize(
    "result",
    [
        {"n": np.int64(5 * 10**9)},
        {"n": 2**31},
        {"n": 10**30},
        {"n": np.array([1, -(2**40)])},
        {"n": np.float64(1e300)},
        {"n": jaxtv.Curve(np.ones(1), np.array([2**32]))},
        {"artifacts": {"n": np.uint64(2**32)}},
    ],
    ids=str,
)
def test_a_number_that_would_wrap_is_refused(result):
    with pytest.raises(InputError, match=r"too large|not real numbers"):
        sweep(lambda key, config: result, seeds=1)


def test_with_x64_a_large_number_reaches_the_table():
    with jax.enable_x64(True):
        assert sweep(lambda key, config: {"n": np.int64(2**60 + 1)}, seeds=1)["n"][0] == 2**60 + 1


@pytest.mark.parametrize("chunk", [1, 4])
def test_many_metrics_of_all_types_come_back_in_their_order(chunk):
    def run(key, config):
        seed = jax.random.key_data(key)[1].astype(jnp.int32)
        kinds = seed, seed / 2, seed > 0, seed + jnp.arange(2)
        return {f"m{i}": kinds[i % 4] + i if i % 4 != 2 else kinds[2] for i in range(140)}

    table = sweep(run, seeds=3, chunk=chunk)
    assert list(table)[1:6] == ["m0", "m1", "m2", "m3_curve", "m3_curve_x"]
    last = table.iloc[2]
    assert (last["m136"], last["m137"], last["m139_curve"].tolist()) == (138, 138, [141, 142])
    assert table["m138"].tolist() == [False, True, True] and table["m136"].dtype == np.int32


def test_loading_artifacts_reads_the_manifest_once_at_most(tmp_path, monkeypatch):
    def run(key, config):
        return {"artifacts": config["x"]}

    table = sweep(run, {"x": 1.0, "n": 2}, grid={"x": range(20)}, seeds=1, out=tmp_path)
    reads, read = [], Folder.read_manifest
    monkeypatch.setattr(Folder, "read_manifest", lambda *a: reads.append(1) or read(*a))
    assert [load_artifacts(tmp_path, table.iloc[x]) for x in range(20)] == [*range(20)]
    assert [load_artifacts(tmp_path, {"x": x}) for x in range(20)] == [*range(20)]
    assert len(reads) == 1
    monkeypatch.undo()
    sweep(run, {"x": 20.0, "n": 2}, seeds=1, out=tmp_path)
    assert load_artifacts(tmp_path, {"x": 20}) == 20


def test_the_version_of_a_worlds_package_is_recorded(tmp_path):
    def run(key, config):
        import gymnax

        return {"actions": gymnax.make("CartPole-v1")[0].num_actions}

    sweep(run, seeds=1, out=tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert manifest["launches"][0]["versions"]["gymnax"] == importlib.metadata.version("gymnax")


@pytest.mark.parametrize("other", ["slot", 0.5, 3, True])
def test_an_arm_that_is_none_is_read_back_as_it_is_typed(tmp_path, other):
    def measure(key, config):
        score = jax.random.uniform(key) + (config["arm"] is not None)
        return {"score": score, "artifacts": score}

    table = jaxtv.sweep(measure, {"arm": None}, grid={"arm": [None, other]}, seeds=2, out=tmp_path)
    assert table.groupby("arm", sort=False).size().to_dict() == {"none": 2, other: 2}
    for name in ("none", None):
        assert jaxtv.paired_difference(table, "arm", other, name)["estimate"][0] == pytest.approx(1)
    for _, row in table.iterrows():
        assert jaxtv.load_artifacts(tmp_path, row) == pytest.approx(row["score"])
    if other == 0.5:
        assert "none" in jaxtv.report(tmp_path) and len(jaxtv.plot(table, "score").axes) == 1
