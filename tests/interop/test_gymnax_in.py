import collections
import sys
import types

import gymnax
import gymnax.wrappers
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv import InputError
from jaxtv.cli import main
from jaxtv.envs import WithTV, rollout
from jaxtv.experiments.parts.worlds import find_world
from jaxtv.interop import from_gymnax, to_gymnax
from jaxtv.testing import check_world
from jaxtv.types import Continuous

KEY = jax.random.key(0)


def make_gymnax(name, size):
    source = find_world(name)
    return source.make(
        jax.random.key(0), {n: x.value for n, x in source.choose({"size": size})[0].items()}
    )


@pytest.mark.long
def test_a_foreign_world_keeps_the_contract():
    check_world(from_gymnax(*gymnax.make("Pendulum-v1")), steps=2)


@pytest.mark.parametrize(
    "name",
    ["DeepSea-bsuite", "Breakout-MinAtar", "FourRooms-misc", "MemoryChain-bsuite", "Acrobot-v1"],
)
def test_foreign_worlds_carry_the_tv_through_a_scan(name):
    env = WithTV(from_gymnax(*gymnax.make(name)), during_press=0)
    walk = jax.eval_shape(lambda: rollout(KEY, env, 3))
    assert walk.next_obs.shape == (3, *env.observation_shape)


def test_a_discrete_observation_is_one_hot():
    if "FrozenLake-misc" not in gymnax.registered_envs:
        pytest.skip("this gymnax has no such world")
    assert from_gymnax(*gymnax.make("FrozenLake-misc")).reset(KEY)[1].tolist() == [1] + [0] * 15


def test_a_time_limit_truncates_and_a_fall_terminates_even_at_the_limit():
    env, params = gymnax.make("CartPole-v1")

    @jax.jit
    def ends(limit):
        world = from_gymnax(env, params.replace(max_steps_in_episode=limit))
        return rollout(KEY, world, 20, lambda key, obs: jnp.int32(1))

    free = ends(500)
    fall = int(free.terminated.argmax())
    assert fall > 3 and not free.truncated.any()
    assert abs(free.next_obs[fall, 2]) > params.theta_threshold_radians > abs(free.obs[fall + 1, 2])
    early, exact = ends(3), ends(fall + 1)
    assert early.truncated[2] and not early.terminated.any()
    np.testing.assert_array_equal(early.next_obs[2], free.next_obs[2])
    assert exact.terminated[fall] and exact.truncated[fall]


def test_what_cannot_work_names_its_cause_and_remedy(monkeypatch):
    pendulum = from_gymnax(*gymnax.make("Pendulum-v1"))
    assert pendulum.action_spec == Continuous((1,), (-2.0,), (2.0,))
    with pytest.raises(InputError, match="without wrappers"):
        from_gymnax(gymnax.wrappers.FlattenObservationWrapper(pendulum.env))
    monkeypatch.setitem(sys.modules, "gymnax", None)
    with pytest.raises(InputError, match="pip install gymnax"):
        to_gymnax(pendulum)


@pytest.mark.parametrize(
    "name",
    [
        name if "FourRooms" in name else pytest.param(name, marks=pytest.mark.long)
        for name in gymnax.registered_envs
        if "MNIST" not in name  # it downloads its data
    ],
)
def test_every_world_with_discrete_actions_traces_in_the_closed_loop(name, capsys):
    status = main(f"run closed-loop --world gymnax:{name} --tv none slot --dry-run".split())
    assert status == 0 or "for continuous ones" in capsys.readouterr().err


def test_the_simple_bandit_pays_each_of_its_rewards_on_one_arm():
    world = make_gymnax("gymnax:SimpleBandit-bsuite", 9)
    state, _ = world.reset(KEY)
    steps = jax.vmap(lambda arm: world.step(KEY, state, arm)[1])(jnp.arange(11))
    np.testing.assert_allclose(np.sort(steps.reward), np.linspace(0, 1, 11), atol=1e-6)
    assert steps.terminated.all() and not steps.truncated.any()


def test_a_world_whose_data_cannot_be_fetched_says_so(monkeypatch):
    def offline(*_):
        raise OSError("no route")

    monkeypatch.setattr(gymnax, "make", offline)
    with pytest.raises(InputError, match="could not fetch its data"):
        make_gymnax("gymnax:MNISTBandit-bsuite", 9)


def test_deep_sea_is_solved_by_its_own_sequence_and_not_by_one_action():
    world = make_gymnax("gymnax:DeepSea-bsuite", 12)
    rightward = jnp.diagonal(jax.random.bernoulli(KEY, 0.5, (12, 12))).astype(int)  # gymnax 1's

    @jax.jit
    def total(actions):
        return rollout(KEY, world, 12, lambda _, obs: actions[obs.argmax() // 12]).extras["reward"]

    assert total(rightward).sum() == pytest.approx(0.99)
    assert max(total(jnp.full(12, action)).sum() for action in (0, 1)) <= 0


@pytest.mark.parametrize(
    ("limit", "clock", "truncates"),
    [
        ("length", "time", False),
        ("max_timesteps", "timestep", True),
        ("max_steps_in_episode", "age", True),
    ],
)
def test_an_environment_may_name_its_limit_its_clock_and_its_spaces_otherwise(
    limit, clock, truncates
):
    State, Params = collections.namedtuple("State", clock), collections.namedtuple("Params", limit)

    class Countdown:
        default_params = Params(3)

        def reset_env(self, key, params):
            return {"cell": 1, "level": jnp.ones(1)}, State(0)

        def step_env(self, key, state, action, params):
            obs = self.reset_env(key, params)[0]
            return obs, State(state[0] + 1), 0.0, state[0] + 1 >= params[0], {}

        def action_space(self, params):
            return types.SimpleNamespace(n=2)

        def observation_space(self, params):
            return types.SimpleNamespace(spaces={"cell": types.SimpleNamespace(n=3)})

    walk = rollout(KEY, from_gymnax(Countdown()), 3)
    assert walk.obs[0].tolist() == [0, 1, 0, 1]
    assert walk.truncated.tolist() == [False, False, truncates]
    assert walk.terminated.tolist() == [False, False, not truncates]
