import dataclasses
import sys
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxtv
from jaxtv import InputError, Range
from jaxtv.cli import main
from jaxtv.experiments import closed_loop
from jaxtv.experiments.closed_loop import ClosedLoopConfig
from jaxtv.sweeps.request.reading import read_request
from jaxtv.sweeps.request.shortest import fewest_settings


@dataclass(frozen=True)
class Hill:
    method: str = "a"
    world: str = "near"
    rate: float = jaxtv.option(0.1, minimum=0, applies=lambda config: config.method != "none")
    decay: float = 0.5
    width: int = 1
    unit: float = 1.0


def run(key, config):
    """Its peak is at 0.01 for `a` and 0.1 for `b`, and ten times that in the world `far`."""
    peak = {"a": -2, "b": -1, "none": 0}[config.method] + (config.world == "far")
    height = config.unit * -((jnp.log10(config.rate) - peak) ** 2)
    return {"height": height + 1e-4 * jax.random.normal(key), "depth": -height}


experiment = jaxtv.Experiment("hill", run, Hill(), seeds=2)
RATES = Range(1e-4, 1, log=True)


def drawn(name, count, **grid):
    points = read_request(experiment, grid=grid, search=count).points
    return np.array([getattr(point.config, name) for point in points])


def test_draws_fill_each_range_evenly_and_more_of_them_extend_fewer():
    ranges = {"rate": "1e-4:1:log", "decay": Range(-1, 1)}
    rates, decays = (drawn(name, 16, **ranges) for name in ranges)
    shares = np.stack([np.log10(rates) / 4 + 1, decays / 2 + 0.5])
    assert np.histogram2d(*shares, bins=4, range=[[0, 1]] * 2)[0].tolist() == [[1] * 4] * 4
    assert drawn("rate", 5, **dict(reversed(ranges.items()))).tolist() == rates[:5].tolist()
    assert rates[:2].tolist() == [
        0.7186,
        0.0002692,
    ]  # a stored search goes on only while these stay
    assert sorted(drawn("width", 8, width="1:4")) == [1, 2, 3, 4]
    assert len(set(drawn("decay", 64, decay="0.99990:0.99999"))) == 64


def test_lists_stay_axes_and_a_point_may_have_its_own_range():
    points = [
        {"method": "a", "rate": "1:2"},
        {"method": "b", "rate": Range(3, 4)},
        {"method": "none"},
    ]
    found = read_request(experiment, grid={"world": ["near", "far"]}, points=points, search=4)
    assert len(found.points) == 2 * (4 + 4 + 1) and found.searched == ["rate"]
    assert {(p.config.method, int(p.config.rate)) for p in found.points} == {
        ("a", 1),
        ("b", 3),
        ("none", 0),
    }
    assert drawn("world", 2, world="1:2", decay="0:1").tolist() == ["1:2"] * 2


@pytest.mark.parametrize(
    "grid, search, message",
    [
        ({"rate": "1:2"}, None, "add search"),
        ({"rate": [1, 2]}, 4, "needs an option with a range"),
        ({"rate": [0, "1:2"]}, 4, "beside other values"),
        ({"rate": "1..2"}, 4, "or a range such as"),
        ({"rate": "2:1"}, 4, "low end under"),
        ({"rate": "0:1:log"}, 4, "above 0"),
        ({"rate": "-1:1"}, 4, "at least 0"),
        ({"rate": "1:2:ln"}, 4, "LOW:HIGH:log"),
        ({"width": "1.5:4"}, 4, "whole number"),
        ({"method": Range(1, 2)}, 4, "only a number"),
        ({"rate": "1:2"}, 0, "search=0"),
        ({"rate": "1:2", "world": ["near", "far"]}, 10**6, "the limit is"),
    ],
)
def test_a_bad_search_is_refused(grid, search, message):
    with pytest.raises(InputError, match=message):
        read_request(experiment, grid=grid, search=search)


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hill") / "search"
    worlds = [{"world": "near"}, {"world": "far", "unit": 1000}]
    grid = {"method": ["a", "b", "none"], "rate": RATES, "width": 3}
    jaxtv.sweep(experiment, grid=grid, points=worlds, search=64, first_seed=5, out=folder)
    return folder


def test_each_method_gets_its_best_setting_for_all_worlds_on_fresh_seeds(search):
    table = jaxtv.sweep(experiment, confirm=search, maximize="height", seeds=3)
    assert len(table) == 3 * 2 * 3 and set(table["seed"]) == {7, 8, 9}
    assert set(table["width"]) == {3} and set(table["unit"]) == {1, 1000}
    rates = table.groupby("method")["rate"].unique()
    # Each world's parabola is scaled to its range, so the peaks weigh 1 ÷ (farthest distance)².
    assert np.log10(rates["a"]) == pytest.approx([(-2 / 4 - 1 / 9) / (1 / 4 + 1 / 9)], abs=0.5)
    assert len(rates["a"]) == len(rates["b"]) == 1 and np.isnan(rates["none"])


def test_each_world_can_have_its_own_best_and_other_options_can_change(search):
    given = {"confirm": search, "minimize": "depth", "across": [], "grid": {"width": 5}}
    table = jaxtv.sweep(experiment, **given)
    peaks = np.log10(table.groupby(["method", "world"])["rate"].first().dropna())
    np.testing.assert_allclose(peaks, [-1, -2, 0, -1], atol=4 / 64)
    assert set(table["width"]) == {5}


@pytest.mark.parametrize(
    "change, message",
    [
        ({"seeds": [4, 5]}, "seed 5 chose these settings.*start from 7"),
        ({"first_seed": 6}, "seed 6 chose"),
        ({"maximize": None}, "needs a metric"),
        ({"minimize": "depth"}, "needs a metric"),
        ({"maximize": "hight"}, "did you mean height"),
        ({"grid": {"rate": 1}}, "the search decides rate"),
        ({"search": 4}, "give no search"),
        ({"confirm": None}, "go with confirm"),
    ],
)
def test_a_confirmation_that_would_mislead_is_refused(search, change, message):
    with pytest.raises(InputError, match=message):
        jaxtv.sweep(experiment, **{"confirm": search, "maximize": "height"} | change)


def test_some_winners_can_be_taken_and_a_baseline_added(tmp_path):
    jaxtv.sweep(experiment, grid={"method": ["a", "b"], "rate": RATES}, search=8, out=tmp_path)
    grid = {"method": ["b", "none"], "world": ["near", "far"]}
    table = jaxtv.sweep(experiment, confirm=tmp_path, maximize="height", grid=grid)
    assert len(table) == 8 and table.groupby("method")["rate"].nunique().to_dict() == {
        "b": 1,
        "none": 0,
    }
    assert 0.03 < table["rate"].max() < 0.3
    by_rate_first = table[["rate", *table.columns.drop("rate")]]
    by_rate_first.attrs["options"].sort(key=lambda name: name != "rate")
    assert jaxtv.aggregate(by_rate_first, "height")["method"].tolist() == ["b", "none"]


def test_fresh_seeds_stay_fresh_when_the_search_grows(tmp_path):
    search = {"grid": {"rate": RATES}, "search": 4, "out": tmp_path / "search"}
    final = {"confirm": tmp_path / "search", "maximize": "height", "out": tmp_path / "final"}
    jaxtv.sweep(experiment, **search)
    jaxtv.sweep(experiment, **final)
    with pytest.raises(InputError, match="seed 0 chose"):
        jaxtv.sweep(experiment, confirm=tmp_path / "final", maximize="height", seeds=[0])
    jaxtv.sweep(experiment, **search | {"search": 64})
    with pytest.warns(UserWarning, match="not among the best"):
        jaxtv.sweep(experiment, **final)
    jaxtv.sweep(experiment, **search, seeds=3)
    with pytest.raises(InputError, match="holds seed 2, which the search has used"):
        jaxtv.sweep(experiment, **final)


def test_the_options_of_a_world_carry_over_to_those_that_have_them(tmp_path):
    toy = dataclasses.replace(closed_loop.experiment, run=lambda key, c: {"y": c.coefficient})
    grid = {"tv": None, "world": "maze", "world.size": 15, "bonus": "rnd", "coefficient": "0:1"}
    jaxtv.sweep(toy, grid=grid, search=2, seeds=1, out=tmp_path)
    table = jaxtv.sweep(toy, confirm=tmp_path, maximize="y", grid={"world": ["room", "maze"]})
    assert set(table["world.size"]) == {15} and table["coefficient"].min() > 0.5


def test_a_setting_does_not_win_by_losing_its_bad_seeds(tmp_path):
    def risky(key, config):
        draw = jax.random.uniform(key)
        return {"score": config["risk"] + draw, "diverged": draw < config["risk"] - 0.3}

    jaxtv.sweep(risky, {"risk": 0.0}, grid={"risk": [0.1, 0.3, 0.9]}, seeds=16, out=tmp_path)
    assert set(jaxtv.sweep(risky, {"risk": 0.0}, confirm=tmp_path, maximize="score")["risk"]) == {
        0.3
    }
    with pytest.raises(InputError, match="another folder"):
        jaxtv.sweep(risky, {"risk": 0.0}, confirm=tmp_path, maximize="score", out=tmp_path)
    next((tmp_path / "chunks").iterdir()).unlink()
    with pytest.raises(InputError, match="is partial: run the search again"):
        jaxtv.sweep(risky, {"risk": 0.0}, confirm=tmp_path, maximize="score")


def test_two_commands_search_and_confirm(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(jaxtv, "report", lambda *_, **__: "")
    Path("slope.py").write_text(
        "import jaxtv\n"
        "hill = jaxtv.Experiment('hill', lambda k, c: {'y': -abs(c['x'] + 0.5)}, {'x': 0.0})\n"
    )
    Path("s.toml").write_text('experiment = "slope:hill"\nsearch = 32\n[options]\nx = "-1:1"\n')
    assert main(["run", "s.toml"]) == 0
    assert main(["run", "slope:hill", "--x", "-1:1", "--search", "64", "--out", "results/s"]) == 0
    assert (
        main(["run", "s.toml", "--confirm", "results/s/", "--maximize", "y", "--seeds", "2"]) == 0
    )
    assert len(jaxtv.load("results/s")) == 64 * 8
    table = jaxtv.load("results/s-confirmed")
    assert table["seed"].tolist() == [8, 9] and abs(table["x"] + 0.5).max() <= 1 / 32
    assert "the best settings of results/s" in capsys.readouterr().err


@pytest.mark.parametrize(
    "grid",
    [
        {"bonus": "e3b", "d": 8, "tv": None, "bonus.ridge": 0.5},
        {"bonus": "steady", "bonus.features.d": 4, "world": "maze", "world.size": 5},
        {"bonus": "none", "tv": "flicker", "redraw_share": 0.5, "steps": 5000},
    ],
)
def test_a_stored_point_is_asked_for_again_by_what_was_given(grid):
    plain = dataclasses.replace(closed_loop.experiment, grid={"tv": ["slot"]})
    request = read_request(plain, grid=grid)
    (point,) = request.points
    settings = fewest_settings(request.resolver, plain, point.identity)
    assert read_request(plain, points=[settings]).points[0].identity == point.identity
    assert len(settings.keys() - {"world", "tv", "agent", "bonus"}) == len(
        grid.keys() - {"bonus", "tv", "world"}
    )


def test_winners_keep_their_values_in_another_world_and_under_a_short_name(tmp_path):
    tiny = ClosedLoopConfig(tv=None, environments=2, batch_size=32)
    cheap = jaxtv.Experiment("cheap", lambda key, c: {"y": c.coefficient + 0.0}, tiny)
    grid = {"bonus": ["icm", "rnd"], "d": [3, 5], "coefficient": "0.5:1"}
    best = jaxtv.sweep(cheap, grid=grid, search=2, seeds=1, out=tmp_path)["y"].max()
    cheap = dataclasses.replace(cheap, config=ClosedLoopConfig())
    grid = {"world": "gymnax:CartPole-v1", "d": 5}
    table = jaxtv.sweep(cheap, confirm=tmp_path, maximize="y", grid=grid, seeds=1)
    assert table["bonus"].tolist() == ["icm", "rnd"] and table["y"].tolist() == [best] * 2
    assert table["bonus.d"][1] == table["bonus.features.d"][0] == 5
    assert table["batch_size"].tolist() == [32, 32] and table["discount"].tolist() == [0.99] * 2


@pytest.mark.parametrize("goal", ["minimize", "maximize"])
def test_a_setting_that_mostly_reaches_its_threshold_beats_one_that_never_does(tmp_path, goal):
    def race(key, config):
        steps = jax.numpy.where(jax.random.uniform(key) < config["x"], 100 * config["x"], np.inf)
        return {"steps": steps if goal == "minimize" else -steps}

    given = {"config": {"x": 0.0}, "progress": False}
    jaxtv.sweep(race, grid={"x": [0, 0.2, 0.8]}, seeds=16, out=tmp_path, **given)
    assert set(jaxtv.sweep(race, confirm=tmp_path, seeds=1, **{goal: "steps"}, **given)["x"]) == {
        0.8
    }


def test_a_winner_that_equals_its_default_does_not_follow_another_world(tmp_path):
    cheap = jaxtv.Experiment("cheap", lambda key, c: {"y": c.coefficient + 0.0}, ClosedLoopConfig())
    jaxtv.sweep(cheap, grid={"coefficient": [1, 0.1]}, seeds=1, out=tmp_path)
    grid = {"world": "gymnax:CartPole-v1", "tv": None}
    assert jaxtv.sweep(cheap, confirm=tmp_path, maximize="y", grid=grid, seeds=1)["y"].item() == 1
