"""Worlds as a command makes them: their options, their TV, and the defaults that follow them."""

import dataclasses
import json
import sys
import types

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxtv
from jaxtv import InputError
from jaxtv.agents import PPO
from jaxtv.curiosity import NGU, Episodic, Nearest, Reachability, Sum
from jaxtv.envs import WithTV, collect, rollout, room
from jaxtv.envs.abilities import Achieves
from jaxtv.experiments.closed_loop import ClosedLoopConfig, experiment, world_of
from jaxtv.experiments.closed_loop.assembly import build
from jaxtv.experiments.parts.worlds import find_world
from jaxtv.sweeps.request.reading import read_request
from jaxtv.types import Discrete
from tests.experiments.own_parts import Ring

KEY = jax.random.key(0)
MINIGRID = {"world": "minigrid:DoorKey-5x5", "world.levels": 2, "world.unseen_levels": 0}
TINY = {"steps": 64, "environments": 2, "rollout_length": 32, "batch_size": 32, "hidden": 4}


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Snowy(Ring):
    snow: float = 0.0

    def step(self, key, state, action):
        state, step = super().step(key, state, action)
        return state, step._replace(obs=step.obs + self.snow * jax.random.normal(key, (6,)))


@pytest.fixture(autouse=True)
def mine(monkeypatch):
    module = types.ModuleType("mine")
    module.Ring, module.Snowy = Ring, Snowy
    module.short = lambda key, size: room(size, goal=(0, 1), episode_length=7)
    module.bare = lambda key, size: room(size)
    monkeypatch.setitem(sys.modules, "mine", module)


def request(grid):
    return read_request(experiment, grid=grid).points


def rows(grid):
    return [json.loads(point.identity) for point in request(grid)]


def made(grid):
    (point,) = request(grid)
    return world_of(KEY, point.config)


@pytest.mark.parametrize(
    "grid", [MINIGRID, {"world": "gymnax:CartPole-v1"}, {"world": "mine:Ring"}], ids=str
)
def test_only_a_built_in_grid_gets_a_tv_unasked(grid):
    assert not isinstance(made(grid), WithTV)
    assert not isinstance(world_of(KEY, ClosedLoopConfig(world="mine:Ring")), WithTV)
    assert isinstance(made(grid | {"tv": "slot"}), WithTV)
    assert [row["tv"] for row in rows({"world": "maze"})] == ["frozen", "flicker", "slot"]


def test_settings_follow_the_world_and_the_bonus_unless_they_are_given():
    def settings(grid):
        return [
            (row["coefficient"], row["discount"], row.get("bonus.episodic")) for row in rows(grid)
        ]

    assert settings({"bonus": "count", "tv": None}) == [(1, 0.95, False)]
    assert settings(MINIGRID | {"bonus": ["count", "icm"]}) == [
        (0.01, 0.99, True),
        (0.003, 0.99, None),
    ]
    assert settings({"world": "gymnax:CartPole-v1"}) == [(0.01, 0.99, None)]
    assert settings({"world": "gymnax:DeepSea-bsuite"}) == [(1, 0.99, None)]
    given = {"bonus": "count", "coefficient": 1, "discount": 0.95, "episodic_counts": False}
    assert settings(MINIGRID | given) == [(1, 0.95, False)]


def test_a_config_built_by_hand_does_not_drop_the_options_of_a_tv_that_it_lacks():
    with pytest.raises(InputError, match="only if tv names one"):
        ClosedLoopConfig(world="mine:Ring", tv_mixing=True)
    assert ClosedLoopConfig(world="mine:Ring", tv="slot", tv_mixing=True).tv_mixing


def test_a_default_that_is_typed_out_is_the_same_run():
    assert rows(MINIGRID | {"discount": 0.99, "tv": "none"}) == rows(MINIGRID)


@pytest.mark.parametrize(
    ("grid", "has_goal", "length"),
    [
        ({"world": "mine:short"}, True, 7),
        ({"world": "mine:short", "goal": False, "episode_length": 9}, False, 9),
        ({"world": "mine:bare"}, False, 64),
    ],
)
def test_a_users_grid_keeps_its_goal_and_its_limit_and_the_row_says_so(grid, has_goal, length):
    world, (row,) = made(grid), rows(grid)
    assert (world.goal is not None, world.episode_length) == (has_goal, length)
    assert (row["world.goal"], row["world.episode_length"]) == (has_goal, length)


@pytest.mark.parametrize("size", [4, 12])
def test_deep_sea_lasts_as_long_as_it_is_deep_and_pays_perfect_play(size):
    world = made({"world": "gymnax:DeepSea-bsuite", "size": size})
    state, advance, ends, total = world.reset(KEY)[0], jax.jit(world.step), [], 0
    for _ in range(size):
        right = state.inner.action_mapping[state.inner.row, state.inner.column]
        state, step = advance(KEY, state, right.astype("int32"))
        ends, total = [*ends, step.terminated | step.truncated], total + step.reward
    assert ends == [False] * (size - 1) + [True] and total == pytest.approx(0.99, abs=1e-5)
    assert world.episode_length == size


def test_values_that_depend_on_an_option_follow_it():
    pole = made({"world": "gymnax:CartPole-v1", "world.masspole": 0.5, "world.length": 2.0}).params
    assert (pole.total_mass, pole.polemass_length) == (1.5, 1)
    chain = made({"world": "gymnax:MemoryChain-bsuite", "world.memory_length": 2000})
    assert chain.episode_length > 2000
    wide = {"world": "xminigrid:Empty-5x5", "world.height": 9, "world.width": 9}
    assert made(wide).episode_length == 4 * 9 * 9


def program_of(world):
    def one_step(key):
        return world.step(key, world.reset(key)[0], world.action_spec.sample(key))

    return jax.jit(one_step).lower(KEY).as_text()


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name in gymnax.registered_envs if "MNIST" not in name])
def test_every_option_of_a_gymnax_world_changes_it(name):
    source = find_world(f"gymnax:{name}")
    values = {option: field.value for option, field in source.fields.items()}
    if not isinstance(source.choose({})[1].action_spec, Discrete):
        pytest.skip("the closed loop takes discrete actions only")
    usual = program_of(made({"world": source.name}))
    for option, value in values.items():
        other = not value if isinstance(value, bool) else 2 * abs(value) + 1
        assert program_of(made({"world": source.name, f"world.{option}": other})) != usual, option


def test_a_world_whose_step_shows_what_observe_does_not_is_refused():
    collect(KEY, Snowy(), 2)
    with pytest.raises(InputError, match="differs from observe"):
        collect(KEY, WithTV(Snowy(snow=1.0), during_press=0), 2)
    with pytest.raises(InputError, match="differs from observe"):
        jax.jit(lambda snow: collect(KEY, Snowy(snow=snow), 2))(1.0)
    grid = TINY | {"world": "mine:Snowy", "world.snow": [0, 1], "bonus": "none"}
    with pytest.raises(InputError, match="differs from observe"):
        jaxtv.sweep(experiment, grid=grid, seeds=1, progress=False)


def test_a_world_that_passed_does_not_vouch_for_one_with_other_arrays():
    collect(KEY, Snowy(snow=np.zeros(6, np.float32)), 2)
    with pytest.raises(InputError, match="differs from observe"):
        collect(KEY, Snowy(snow=np.ones(6, np.float32)), 2)


def test_reachability_learns_from_episodes_shorter_than_its_far():
    bonus, world = Reachability(), room(5, episode_length=8)
    steps = jax.vmap(lambda key: rollout(key, world, 32), out_axes=1)(jax.random.split(KEY, 2))
    state = bonus.init(KEY, steps.obs[0, 0], world.action_spec)
    assert bonus.far > 8 and jax.jit(bonus.update)(KEY, state, steps)[1]["loss"] > 0.1


def test_a_memory_holds_a_whole_episode_unless_it_is_given_a_capacity():
    def kept(bonus, length):
        state = jax.eval_shape(lambda: PPO().init(KEY, room(3, episode_length=length), bonus))
        return {size for leaf in jax.tree.leaves(state) for size in leaf.shape}

    nested = Sum(NGU(), Episodic("raw", Nearest()))
    assert 702 in kept(nested, 700) and 79 in kept(nested, 77)  # with the start, and a spare
    assert 702 not in kept(Episodic("raw", Nearest(capacity=5)), 700)
    (point,) = request({"world": "gymnax:CartPole-v1", "bonus": "jaxtv.curiosity:NGU"})
    assert build(KEY, point.config).bonus.episodic.memory.capacity == 501


@pytest.mark.long
def test_craftax_reports_its_own_score_and_each_achievement():
    classic = made({"world": "craftax:classic"})
    assert (
        isinstance(WithTV(classic, during_press=0), Achieves)
        and len(classic.achievement_names) == 22
    )
    rates = np.linspace(0, 1, 22)
    assert classic.score(rates) == pytest.approx(np.prod(1 + 100 * rates) ** (1 / 22) - 1, 1e-5)
    state = jax.eval_shape(classic.reset, KEY)[0]
    state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype) if leaf.shape else 0, state)
    state.inner.achievements[0] = True
    assert np.array(classic.achievement_names)[classic.achievements(state)] == ["collect_wood"]

    full = made({"world": "craftax:Craftax-Symbolic-v1"})
    only_wood = jnp.array([name == "collect_wood" for name in full.achievement_names])
    assert full.score(only_wood) == pytest.approx(100 / 226)  # the most that the game pays
    assert full.score(jnp.ones(len(only_wood))) == pytest.approx(100)


@jax.tree_util.register_static
class Collector(Ring):
    """Its episodes all last four steps, so it ends on an even cell."""

    achievement_names = ("even", "odd")

    def achievements(self, state):
        return state[0] % 2 == jnp.arange(2)

    def score(self, rates):
        return 10 * rates[0] + rates[1]


def test_achievements_are_those_at_the_end_of_each_episode():
    sys.modules["mine"].Collector = Collector
    grid = TINY | {"world": "mine:Collector", "bonus": "none"}
    row = jaxtv.sweep(experiment, grid=grid, seeds=1, progress=False).iloc[0]
    assert (row["achievement_even"], row["achievement_odd"]) == (1, 0)
    assert row["score"] == row["score_random"] == row["score_curve"][-1] == 10
