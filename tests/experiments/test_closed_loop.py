import sys
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxtv
from jaxtv.agents import PPO
from jaxtv.cli import main
from jaxtv.curiosity import RIDE, RND, Bonus
from jaxtv.envs import rollout
from jaxtv.envs.rollouts import rendered, run_together
from jaxtv.experiments.closed_loop import ClosedLoopConfig, experiment, world_of
from jaxtv.experiments.closed_loop.assembly import build
from jaxtv.experiments.closed_loop.incentives import Incentives
from jaxtv.experiments.closed_loop.monitors import Behaviour

KEY = jax.random.key(0)
SMALL = {"size": 5, "episode_length": 16, "bits": 8, "steps": 150_000, "hidden": 32}


@pytest.fixture(scope="module")
def raw_icm(tmp_path_factory):
    folder, grid = (
        tmp_path_factory.mktemp("loop"),
        SMALL | {"features": "raw", "tv_range": "nearby"},
    )
    table = jaxtv.sweep(experiment, grid=grid, seeds=1, out=folder, progress=False)
    return table.set_index("tv", drop=False), folder


@pytest.mark.optimized
def test_raw_prediction_error_watches_a_flicker_and_presses_a_slot(raw_icm):
    table = raw_icm[0]
    assert table.at["flicker", "watch_rate"] > 0.8 and table.at["slot", "press_rate"] > 0.5
    assert table.at["slot", "tv_share"] > 0.9 and table.loc[["flicker", "slot"], "trapped"].all()
    assert table["press_rate_random"].between(0.18, 0.22).all() and "goal_rate" not in table
    # A step flips two raw features, and a redraw half of the 8 bits.
    np.testing.assert_allclose(table["sensitivity"], 2, rtol=0.07)


@pytest.mark.parametrize(("tv", "on_press", "on_move"), [("slot", 16, 1), ("flicker", 16, 17)])
@pytest.mark.long
def test_the_press_ratio_of_a_bonus_that_counts_changed_features(tv, on_press, on_move):
    class Changes(Bonus):
        def reward(self, state, memory, step):
            return memory, abs(step.next_obs - step.obs).sum()

    # A redraw flips half of 32 bits. In a 2×2 room half of the moves flip two features.
    env = world_of(KEY, ClosedLoopConfig(size=2, tv=tv))
    ratio = press_ratios(env, Changes(), 256)[0]
    assert ratio == pytest.approx(on_press / on_move, rel=0.2 / on_move**0.5)


@pytest.mark.long
def test_the_press_ratio_of_an_episodic_bonus_comes_from_the_episodes_memory():
    class ByAge(Bonus):
        def begin_episode(self, state, obs):
            return jnp.float32(0)

        def reward(self, state, age, step):
            return age + 1, jnp.where(step.action == 4, age, 1)

    # Two rollouts of 4 steps see the ages 0 to 3, and then 4, 5, 0 and 1.
    env = world_of(KEY, ClosedLoopConfig(size=2, episode_length=6))
    np.testing.assert_allclose(press_ratios(env, ByAge(), 4, rollouts=2), [1.5, 2.5])


def press_ratios(env, bonus, length, rollouts=1):
    ppo = PPO(
        steps=rollouts * length, environments=1, rollout_length=length, batch_size=4, hidden=1
    )

    def train(key):
        return ppo.train(key, env, bonus, Incentives(key, env, bonus, (length, 1)))

    return jax.jit(train)(KEY).curves["press_ratio"]


@pytest.mark.optimized
def test_a_policy_is_taken_from_the_sweep_and_rolled_out(raw_icm):
    table, folder = raw_icm
    config = ClosedLoopConfig(**SMALL, tv_range="nearby")
    env, params = world_of(KEY, config), jaxtv.load_artifacts(folder, table.loc["slot"])["params"]
    walk = rollout(KEY, env, 1600, config.policy(env, params))
    assert (walk.action == env.press).mean() == pytest.approx(
        table.at["slot", "press_rate"], abs=0.1
    )


@pytest.mark.optimized
def test_the_report_draws_training_and_outcomes(raw_icm):
    jaxtv.report(raw_icm[1], experiment)
    assert {"training", "diagnostics", "outcomes"} <= {
        path.stem for path in raw_icm[1].glob("*.png")
    }


@pytest.mark.long
def test_a_report_does_without_outcomes_if_no_episode_ends(tmp_path):
    grid = {"tv": None, "bonus": "none", "size": 2, "episode_length": 500, "steps": 2048}
    jaxtv.sweep(experiment, grid=grid, seeds=1, out=tmp_path, progress=False)
    with pytest.warns(UserWarning, match="for its own figures"):
        jaxtv.report(tmp_path)
    jaxtv.report(tmp_path, experiment)
    assert (tmp_path / "training.png").exists() and not (tmp_path / "outcomes.png").exists()


def test_coverage_counts_the_cells_of_whole_episodes_across_rollouts():
    env = world_of(KEY, ClosedLoopConfig(size=4, episode_length=6, tv=None))
    states, _ = jax.vmap(env.reset)(jax.random.split(KEY, 3))
    actions = env.action_spec.sample(KEY, (20, 3))
    steps = rendered(env, run_together(KEY, env, states, lambda a, *_: ((), a, ()), actions)[1][0])
    monitor, tallies = Behaviour(env, 3), []
    seen = monitor.start()
    for times in jnp.arange(20).reshape(5, 4):
        seen, tally = jax.jit(monitor.record)(seen, jax.tree.map(lambda x, at=times: x[at], steps))
        tallies.append(tally["coverage"])
    cells = np.asarray(steps.extras["next_state_id"])
    episodes = cells[:18].T.reshape(9, 6)
    assert np.sum(tallies, axis=0).tolist() == [sum(len({0, *each}) for each in episodes), 9]
    assert monitor.evaluate(seen, ())["cumulative_coverage"] == len({0, *cells.ravel()})


def test_options_reach_the_bonuses_that_have_them():
    def bonus(**settings):
        config = ClosedLoopConfig(**settings, d=3, bonus_learning_rate=0.5)
        return build(KEY, config).bonus

    assert bonus(bonus="RND") == RND(d=3, learning_rate=0.5)
    ride = bonus(bonus="ride")
    assert type(ride) is RIDE and (ride.features.d, ride.stop_gradient, ride.capacity) == (
        3,
        False,
        65,
    )
    assert bonus(bonus="aleatoric").features.kind == "raw"
    assert bonus(bonus="count", episodic_counts=True).episodic
    assert bonus(bonus="jaxtv.curiosity:ICM", features="raw") == bonus(bonus="icm", features="raw")
    assert build(KEY, replace(ClosedLoopConfig(d=5), bonus="rnd")).bonus.d == 5


def test_the_goal_is_in_reach_of_an_episode():
    grid = world_of(KEY, ClosedLoopConfig(goal=True, episode_length=5, tv=None))
    assert grid.distances()[grid.goal] == 5


@pytest.mark.long
@pytest.mark.optimized
def test_counts_reach_a_sparse_goal_in_pixels_and_no_bonus_does_not():
    grid = {"bonus": ["count", "none"], "observation": "pixels", "tv": None, "coefficient": 0.1}
    grid |= {"size": 9, "episode_length": 18, "goal": True, "steps": 200_000, "world": "four-rooms"}
    table = jaxtv.sweep(experiment, grid=grid, seeds=1, progress=False).set_index("bonus")
    assert table.at["count", "goal_rate"] > 0.5 > table.at["none", "goal_rate"]


@pytest.mark.long
def test_a_users_bonus_runs_in_a_foreign_world_with_the_tv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_bonus.py").write_text(
        "from jaxtv.curiosity import Bonus\n"
        "class Change(Bonus):\n"
        "    def reward(self, state, memory, step):\n"
        "        return memory, abs(step.next_obs - step.obs).sum()\n"
    )
    command = "run closed-loop --bonus own_bonus:Change --world gymnax:cartpole-v1 --tv slot"
    assert main([*command.split(), "--steps", "20000", "--seeds", "1", "--coefficient", "99"]) == 0
    row = jaxtv.load("results/closed-loop").iloc[0]
    assert row["press_rate"] > 0.5 and row["episode_return_random"] > 8 and "coverage" not in row


@pytest.mark.long
@pytest.mark.optimized
def test_counts_solve_unseen_levels_of_multiroom_with_its_default_settings():
    grid = {"world": "minigrid:MultiRoom-N4-S4", "world.levels": 500, "world.unseen_levels": 100}
    grid |= {"bonus": "count", "steps": 300_000}
    row = jaxtv.sweep(experiment, grid=grid, seeds=1, progress=False).iloc[0]
    assert row["unseen_return"] > 0.6 and row["episode_return_random"] < 0.05
    assert row["coverage_random"] < row["coverage"] <= 4 * 4 + 3  # the rooms' cells, and the doors
