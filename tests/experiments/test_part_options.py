import dataclasses
import json
import re
import shutil
import sys
from pathlib import Path

import jax
import pandas as pd
import pytest

import jaxtv
from jaxtv import InputError
from jaxtv.cli import main
from jaxtv.curiosity import E3B, Features, rewards_along
from jaxtv.envs import Grid, room
from jaxtv.experiments.closed_loop import ClosedLoopConfig, experiment, world_of
from jaxtv.experiments.closed_loop.bonuses import BONUSES, default_bonus, make_bonus
from jaxtv.sweeps.requests import read_request
from jaxtv.sweeps.statistics import axes_of

KEY = jax.random.key(0)


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    shutil.copy(Path(__file__).with_name("own_parts.py"), "mine.py")
    yield
    sys.modules.pop("mine", None)


def edit(old, new):
    path = Path("mine.py")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    del sys.modules["mine"]


def points(grid=None, **more):
    request = read_request(experiment, grid={"tv": None, **(grid or {})}, **more)
    return pd.DataFrame(json.loads(point.identity) for point in request.points)


def describe(key, config):
    """Stands in for a training, which would take far longer to compile."""
    env = world_of(key, config)
    bonus, (state, obs) = make_bonus(config, env), env.reset(key)
    _, step = env.step(key, state, 1)
    transition = jaxtv.types.Transition(obs, 1, step.obs, False, False, True, {})
    return {"paid": bonus.reward((), (), transition)[1], "reward": step.reward}


def sweep(grid, **more):
    grid = {"tv": None, "bonus": "mine:Far", "world": "mine:Ring"} | grid
    return jaxtv.sweep(describe, ClosedLoopConfig(), grid=grid, seeds=1, progress=False, **more)


def test_an_option_multiplies_only_the_runs_of_the_part_that_has_it():
    table = points({"bonus": ["mine:Far", "E3B"], "bonus.power": [1, 2], "bonus.ridge": [0.1, 1]})
    assert table[["bonus", "bonus.power", "bonus.ridge"]].fillna(0).to_numpy().tolist() == [
        ["mine:Far", 1, 0],
        ["mine:Far", 2, 0],
        ["e3b", 0, 0.1],
        ["e3b", 0, 1],
    ]


def test_values_reach_the_parts_and_floats_share_a_program():
    grid = {"bonus.power": [1, 3], "world.prize": [0.5, 4], "world.cells": [3, 4]}
    table = sweep(grid)
    assert (table["paid"] == 2 ** table["bonus.power"]).all()
    assert (table["reward"] == table["world.prize"]).all() and len(table) == 8
    assert sweep(grid, dry_run=True)["world.cells"].tolist() == ["3", "4"]
    assert len(sweep(grid, dry_run=True, static=["bonus.power"])) == 4


def test_a_float_that_a_part_branches_on_is_compiled_in(tmp_path):
    grid = {"bonus": "mine:Branching", "bonus.scale": [-1, 1], "bonus.power": [1, 2]}
    assert sweep(grid, out="out")["paid"].tolist() == [0, 0, 1, 1]
    plan = sweep(grid | {"bonus.scale": [1, 5]}, out="out", dry_run=True)
    assert plan[["runs", "runs_to_do"]].to_numpy().tolist() == [[2, 0], [2, 2]]


def test_a_default_is_the_same_point_whether_or_not_it_is_given():
    sweep({}, out="out")
    assert sweep({"bonus.power": [2, 3]}, out="out", dry_run=True)["runs_to_do"].sum() == 1
    given = points({"bonus.features.d": 8, "world.size": 9, "bonus.beta": 0.2})
    pd.testing.assert_frame_equal(given, points())


def test_an_edited_default_makes_a_new_point_and_keeps_the_old_rows_true():
    sweep({}, out="out")
    edit("power: float = 2", "power: float = 3")
    sweep({}, out="out")
    assert jaxtv.load("out")[["bonus.power", "paid"]].to_numpy().tolist() == [[2, 4], [3, 8]]


def test_a_field_added_to_a_part_says_what_old_rows_ran_with():
    sweep({}, out="out")
    edit("    power: float = 2\n", "    power: float = 2\n    spare: int = 5\n")
    with pytest.raises(InputError, match=r"'bonus.spare' is new: option\(in_old_rows"):
        sweep({}, out="out")
    edit("int = 5", "int = __import__('jaxtv').option(5, in_old_rows=4)")
    sweep({}, out="out")
    assert jaxtv.load("out")["bonus.spare"].tolist() == [4, 5]


def test_none_is_a_value_of_an_option_and_an_axis():
    table = sweep({"bonus.floor": [None, 1]})
    assert axes_of(table) == ["bonus.floor"]
    assert table.groupby("bonus.floor", sort=False).size().index.tolist() == ["none", 1]


def test_a_released_flag_and_its_dotted_twin_set_one_thing():
    by_flag, dotted = points({"d": [4, 16]}), points({"bonus.features.d": [4, 16]})
    for table in (by_flag, dotted):
        assert table["bonus.features.d"].tolist() == [4, 16]
    assert by_flag["d"].tolist() == [4, 16] and dotted["d"].isna().all()
    config = ClosedLoopConfig("e3b", hidden=5, bonus_options={"ridge": "2", "features.d": 3})
    assert make_bonus(config, None) == E3B(Features(d=3, hidden=5, layer_norm=True), ridge=2)
    assert hash(config)
    with pytest.raises(InputError, match="d sets the same thing"):
        dataclasses.replace(config, d=4)


def test_defaults_that_follow_from_the_choice_of_a_part_are_no_axes():
    def run(key, config):
        return {"width": config.d}

    grid = {"bonus": ["icm", "disagreement"], "d": [2, 5], "size": [3, 4]}
    table = jaxtv.sweep(run, ClosedLoopConfig(), grid=grid, seeds=2, progress=False)
    assert axes_of(table) == ["bonus", "size", "d"]
    assert (jaxtv.paired_difference(table, "d", 5, 2, "width")["estimate"] == 3).all()


def test_an_option_that_was_set_stays_an_axis_and_one_that_followed_it_does_not():
    def table(**request):
        return jaxtv.sweep(lambda key, config: {"x": 1}, ClosedLoopConfig(), seeds=1, **request)

    confounded = table(points=[{"bonus": "rnd", "world.size": 3}, {"bonus": "none", "size": 9}])
    with pytest.raises(InputError, match=r"share no value of world\.size"):
        jaxtv.paired_difference(confounded, "bonus", "rnd", "none")
    lengths = table(grid={"bonus": "ride", "world.episode_length": [32, 64]})
    assert lengths["bonus.capacity"].tolist() == [33, 65]
    assert axes_of(lengths) == ["world.episode_length"]


def test_an_instance_that_cannot_be_made_again_is_used_as_it_is():
    assert sweep({"bonus": "mine:CUBE"})[["bonus.power", "paid"]].iloc[0].tolist() == [3, 8]
    with pytest.raises(InputError, match="would change its power"):
        sweep({"bonus": "mine:CUBE", "bonus.power": 2})


def test_a_worlds_own_check_refuses_any_of_the_values():
    with pytest.raises(InputError, match="the prize must be positive"):
        sweep({"world": "mine:bare_ring", "world.cells": 3, "world.prize": [1, -1]})


def test_a_wrapper_that_changes_the_reward_of_a_grid_gets_a_return():
    config = ClosedLoopConfig("none", world="mine:Costly", tv=None, steps=1)
    columns = jax.eval_shape(lambda: experiment.run(KEY, config))
    assert {"episode_return", "coverage"} <= columns.keys() and "goal_rate" not in columns


def test_a_config_can_be_logged_as_json():
    config = ClosedLoopConfig(bonus_options={"beta": 0.5}, tv=None)
    assert ClosedLoopConfig(**json.loads(json.dumps(dataclasses.asdict(config)))) == config


def test_a_run_may_choose_another_part_than_the_sweep_did():
    def run(key, config):
        return describe(key, dataclasses.replace(config, bonus="none"))

    table = jaxtv.sweep(run, ClosedLoopConfig(), grid={"bonus.beta": 0.5}, seeds=1, progress=False)
    assert table["paid"].tolist() == [0]


@pytest.mark.parametrize(
    ("world", "options", "cells"),
    [
        ("Ring", {"cells": 6, "prize": 1}, 6),
        ("WIDE", {"cells": 9, "prize": 1}, 9),
        ("ring", {"cells": 5, "prize": 2}, 5),
        ("keyed_ring", {"prize": 2}, 5),
        ("sized_ring", {"size": 9, "prize": 2}, 9),
        ("shifted_room", {"size": 9, "goal": False, "episode_length": 64, "row": 0}, 81),
        ("slippery_room", {"slip": 0.3}, 25),
    ],
)
def test_a_world_is_an_instance_a_class_or_a_function(world, options, cells):
    found = points({"world": f"mine:{world}"}).filter(like="world.").iloc[0]
    assert found.to_dict() == {f"world.{name}": value for name, value in options.items()}
    env = world_of(KEY, ClosedLoopConfig(world=f"mine:{world}", tv=None))
    assert env.observation_shape == (cells,) and isinstance(env, Grid) == ("room" in world)


def test_each_bonus_has_its_own_defaults_until_a_flag_is_given():
    names = ["icm", "e3b", "ngu", "re3"]
    own, given = points({"bonus": names}), points({"bonus": names, "d": 8})
    assert own["d"].tolist() == [8, 64, 32, 16] and (given["d"] == 8).all()
    assert own["bonus_learning_rate"].fillna(0).tolist() == [3e-3, 1e-4, 5e-4, 0]
    assert given["bonus.lifelong.bonus.d"][2] == given["bonus.episodic.features.d"][2] == 8
    assert len(points(points=[{}, {"d": 8, "bonus_learning_rate": 3e-3}])) == 1
    config = ClosedLoopConfig()
    assert (config.d, dataclasses.replace(config, bonus="e3b").d) == (8, 64)
    assert dataclasses.replace(ClosedLoopConfig(d=8), bonus="e3b").d == 8
    assert jax.jit(lambda config: 2 * config.bonus_learning_rate)(config) == pytest.approx(6e-3)


@pytest.mark.parametrize("name", BONUSES)
def test_a_run_gets_the_bonus_that_its_class_describes(name):
    built, default = make_bonus(ClosedLoopConfig(name), room(3)), default_bonus(name, 9)
    assert re.sub(r"capacity=\d+", "", repr(built)) == re.sub(r"capacity=\d+", "", repr(default))


def test_a_default_that_follows_the_bonus_is_no_axis():
    def width(key, config):
        return {"width": make_bonus(config, None).features.d}

    grid = {"bonus": ["icm", "e3b"], "tv": None}
    table = jaxtv.sweep(width, ClosedLoopConfig(), grid=grid, seeds=2, progress=False)
    assert axes_of(table) == ["bonus"]
    assert jaxtv.paired_difference(table, "bonus", "e3b", "icm")["estimate"].item() == 56


def test_the_fields_of_a_compositions_parts_are_axes():
    grid = {"bonus": "mine:COMPOSED", "bonus.first.power": [1, 3], "bonus.weight": [0, 2]}

    def paid(key, config):
        return {"paid": rewards_along(make_bonus(config, None), [[0], [2]])[0]}

    table = jaxtv.sweep(paid, ClosedLoopConfig(), grid=grid, seeds=1, progress=False)
    expected = 2 ** table["bonus.first.power"] + 2 * table["bonus.weight"]
    assert len(table) == 4 and (table["paid"] == expected).all()
    reached = points({"bonus": "mine:COMPOSED", "features": "random"})
    assert reached["bonus.second.features.kind"].item() == "random"


def test_a_count_among_the_parts_is_told_the_worlds_states():
    assert (
        make_bonus(ClosedLoopConfig("mine:CLIPPED_COUNTS"), room(3)).second.bonus.state_count == 9
    )


def rate(key, config):
    bonus = make_bonus(config, None)
    return {"rate": (bonus.lifelong.bonus if config.bonus == "ngu" else bonus).learning_rate}


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ({"bonus": "rnd"}, 3e-3),
        ({"bonus": "e3b", "bonus_learning_rate": 0.5}, 0.5),
        ({"bonus": "ngu", "bonus.episodic.learning_rate": 0.5}, 5e-4),
    ],
)
def test_a_folder_of_a_built_in_bonus_is_extended(grid, expected):
    for seeds in (1, 2):
        table = jaxtv.sweep(rate, ClosedLoopConfig(), grid=grid, seeds=seeds, out="rates")
    assert table["rate"].tolist() == pytest.approx([expected] * 2)


def test_a_value_that_repeats_its_twin_is_not_compiled_into_a_shared_program():
    asked = [{"bonus.learning_rate": 3e-3}, {"bonus_learning_rate": 0.5}]
    table = jaxtv.sweep(rate, ClosedLoopConfig(), points=asked, seeds=1)
    assert table["rate"].tolist() == pytest.approx([3e-3, 0.5])


def test_a_list_in_a_point_is_an_axis_of_that_point():
    table = points(points=[{"bonus": ["icm", "rnd"], "coefficient": [1, 2]}, {"bonus": "e3b"}])
    assert table["bonus"].tolist() == ["icm", "icm", "rnd", "rnd", "e3b"]
    assert table["coefficient"].tolist() == [1, 2, 1, 2, 1]


def test_help_lists_the_chosen_parts_options_and_the_released_flags(capsys):
    with pytest.raises(SystemExit):
        main(["run", "closed-loop", "--help", "--bonus", "mine:Far", "--world", "mine:Ring"])
    text = capsys.readouterr().out
    assert all(f"  --{name} " in text for name in ("bonus.power", "world.cells", "d", "size"))
    assert "--bonus.beta" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--bonus e3b --bonus.rigde 1", "did you mean --bonus.ridge?"),
        ("--bonus mine:Far --bonus.ridge.x.y.z 1", "chosen bonus: '--bonus.ridge.x.y.z'"),
        ("--bonus e3b --bonus.ridge 0", "--bonus.ridge 0: must be a number of at least"),
        ("--bonus mine:Far --bonus.power high", "--bonus.power high: must be a number"),
        ("--d 8 --bonus.features.d 8", "d sets the same thing"),
        ("--world.size 5 --size 4", "size sets the same thing"),
        ("--bonus mine:CLIPPED_COUNTS --bonus.second.maximum 0", "--bonus.second.minimum 1.0: "),
        ("--bonus mine:CLIPPED_COUNTS --world mine:Ring", "needs true states"),
        ("--bonus etd --d 1", "--d 1: must be a whole number of at least 2"),
        ("--bonus reachability --rollout-length 16", "more steps than its far"),
        ("--bonus mine:Needy", "its weight has no default: set bonus.weight"),
        ("--world mine:bare_ring", "its cells has no default: set world.cells"),
        ("--world minigrid:BabyAI-GoTo", "BabyAI tasks are not implemented"),
        ("--world mine:Far", "must be a World, or make one: Far has no reset"),
        ("--world mine:Ring --bonus count", "needs true states"),
        ("--world minigrid:Fetch-8x8-N3", "the rules of FetchEnv are not implemented"),
        ("--world minigrid:Unlock --world.levels 0", "--world.levels 0: must be a whole number"),
        ("--network lstm", "choose from feedforward, recurrent"),
        ("--network recurrent --sequence-length 24", "must divide the rollout_length"),
    ],
)
def test_bad_input_is_refused_in_one_line(arguments, message, capsys):
    assert main(["run", "closed-loop", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_dotted_key_in_a_file_must_be_quoted(capsys):
    Path("plan.toml").write_text(
        'experiment = "closed-loop"\n[options]\nbonus = "e3b"\nbonus.ridge = [1, 2]\n'
    )
    assert main(["run", "plan.toml"]) == 2
    assert 'must be quoted: write "bonus.ridge"' in capsys.readouterr().err


@pytest.mark.long
def test_a_users_bonus_and_world_are_swept_resumed_and_reported(capsys):
    Path("plan.toml").write_text(
        'experiment = "closed-loop"\nseeds = 1\n[options]\nsteps = 2048\ntv = "slot"\n'
        'world = "mine:NumberedRing"\n"world.prize" = [1, 3]\n'
        '[[points]]\nbonus = "mine:Needy"\n"bonus.weight" = 1\n'
    )
    assert main(["run", "plan.toml"]) == 0
    assert main(["run", "plan.toml", "--bonus.weight", "1", "2"]) == 0
    assert "bonus.weight" in capsys.readouterr().out and main(["report", "results/plan"]) == 0
    table = jaxtv.load("results/plan")
    assert len(table) == 4 and (table["episode_return"] == 4 * table["world.prize"]).all()
    assert table["coverage"].between(2, 5).all() and "sensitivity" not in table
    launches = json.loads(Path("results/plan/manifest.json").read_text())["launches"]
    assert [launch["runs"] for launch in launches] == [2, 2]
    assert jaxtv.load_artifacts("results/plan", table.iloc[3])["params"]
