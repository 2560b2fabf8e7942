"""Continuous actions: the distribution, the button, and the policy's running statistics."""

from dataclasses import dataclass

import flax.linen as nn
import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxtv import InputError
from jaxtv.agents import PPO, PQN, Gaussian
from jaxtv.agents.collecting import collect_rollout
from jaxtv.config.hyperparameters import Hyperparameters
from jaxtv.curiosity.names import BONUSES, fitted_bonus
from jaxtv.envs import Step, WithTV, point_maze, room
from jaxtv.interop import from_gymnax, from_minigrid
from jaxtv.types import Continuous

KEY = jax.random.key(0)
MIXED = Continuous((2, 2), (-np.inf, 0.0, -np.inf, 10.0), (np.inf, np.inf, 1.0, 20.0))


@dataclass(frozen=True)
class Target(Hyperparameters):
    """One step, which pays for being near `best`. It shows a number far from 0, and the action."""

    scale: float = 1.0
    action_spec, observation_shape, best = MIXED, (5,), np.array([[-1.5, 0.5], [0.0, 17.0]])

    def reset(self, key):
        state = jnp.zeros(5).at[0].set(1000 + 50 * jax.random.normal(key))
        return state, state

    def step(self, key, state, action):
        state, error = state.at[1:].set(action.ravel()), (action - self.best) / np.array([1, 2])
        return state, Step(state, -self.scale * (error**2).sum(), jnp.bool_(1), jnp.bool_(0))

    def observe(self, state):
        return state


def test_a_gaussian_is_scipys():
    mean, log_scale, drawn = np.random.default_rng(0).normal(size=(3, 4, 2)).astype("f")
    ours, theirs = Gaussian(mean, log_scale), stats.norm(mean, np.exp(log_scale))
    np.testing.assert_allclose(ours.log_prob(drawn), theirs.logpdf(drawn).sum(axis=1), rtol=1e-5)
    np.testing.assert_allclose(ours.entropy(), theirs.entropy().sum(axis=1), rtol=1e-5)
    np.testing.assert_allclose(ours.draw(1), theirs.ppf(stats.norm.cdf(1)), rtol=1e-5)


def test_only_a_pair_of_bounds_rescales_an_entry_and_any_bound_clips_it():
    actions = MIXED.from_unit(jnp.array([[-7, -7, -7, 0.5], [7, 7, 7, 7]]))
    assert actions.reshape(2, 4).tolist() == [[-7, 0, -7, 17.5], [7, 7, 1, 20]]


def test_the_world_gets_the_clipped_action_and_the_policy_learns_from_its_own_sample():
    ppo, env = PPO(environments=64, rollout_length=4), Target()

    def roll():
        state = ppo.init(KEY, env)
        return collect_rollout((KEY, KEY), env, ppo.make_policy(), state.params, state.episodes, 4)

    rollout = jax.jit(roll)()[1]
    np.testing.assert_allclose(rollout.steps.action, MIXED.from_unit(rollout.drawn), rtol=1e-6)
    np.testing.assert_array_equal(rollout.steps.next_obs[..., 4], rollout.steps.action[..., 1, 1])
    assert stats.kstest(rollout.drawn.ravel(), "norm").pvalue > 0.01


@pytest.mark.optimized
def test_ppo_finds_the_best_action_whatever_the_bounds_and_the_units_of_the_reward():
    ppo = PPO(steps=60_000, learning_rate=0.01, entropy_weight=0, anneal=True, hidden=8)
    train = jax.jit(ppo.train)
    for env in Target(1.0), Target(1e4):
        params = train(KEY, env).params
        assert ppo.evaluate(KEY, env, params, 8, greedy=True).returns.mean() > -0.1 * env.scale
    moments = params["observation_moments"]["part_0"]
    assert moments["seen"] == ppo.updates * ppo.steps_per_update
    np.testing.assert_allclose(
        [moments["mean"][0], moments["variance"][0]], [1000, 2500], rtol=0.03
    )
    assert abs(ppo.policy(env, params)(KEY, env.reset(KEY)[1]) - env.best).max() < 2


def test_the_spread_does_not_grow_where_nothing_pays_and_a_narrow_one_does():
    params = jax.jit(PPO(steps=8192, hidden=4).train)(KEY, Target(0.0)).params
    assert not params["policy"]["params"]["spread"]["log_scale"].any()
    pull = jax.grad(lambda log_scale: Gaussian(log_scale, log_scale).entropy().sum())
    assert pull(jnp.array([[-1.0, 1.0]])).tolist() == [[1, 0]]


def test_standardising_is_for_continuous_actions_unless_it_is_asked_for():
    def keeps_moments(agent, env):
        return "observation_moments" in jax.eval_shape(agent.init, KEY, env).params

    assert keeps_moments(PPO(), Target()) and not keeps_moments(PPO(), room(2))
    assert not keeps_moments(PPO(normalize_observations=False), Target())
    for agent in (PPO, PQN):
        asking = agent(steps=1, normalize_observations=True)
        assert "observation_moments" in jax.eval_shape(asking.train, KEY, room(2)).params


def test_a_module_with_its_own_heads_gives_the_means():
    class Own(nn.Module):
        @nn.compact
        def __call__(self, obs):
            return nn.Dense(4)(obs), nn.Dense(2)(obs)

    params = jax.eval_shape(PPO(steps=1, network=Own()).train, KEY, Target()).params
    assert params["policy"]["params"]["spread"]["log_scale"].shape == (4,)


def test_the_button_is_one_more_entry_and_a_press_takes_the_place_of_the_action():
    env = WithTV(Target(), bits=32, during_press=0)
    assert env.action_spec == Continuous((5,), (*MIXED.low, -1), (*MIXED.high, 1))
    state, obs = env.reset(KEY)
    for button, taken in [(0.5, [1, 2, -3, 14]), (0.51, [0, 0, 0, 10])]:
        after = env.step(jax.random.key(1), state, jnp.array([1, 2, -3, 14, button]))[1].obs
        assert after[1:5].tolist() == taken
        assert (after[5:] != obs[5:]).any() == (button > 0.5)
    assert env.button.is_pressed(env.press)


def test_a_learner_for_discrete_actions_says_what_can():
    with pytest.raises(InputError, match="PQN takes discrete ones: use PPO"):
        PQN().init(KEY, Target())


QUICK = "icm", "steady"


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.long) for name in BONUSES],
)
def test_every_bonus_trains_with_either_learner_and_reuses_no_key(name):
    cases = [
        (PPO, WithTV(point_maze("u", action_repeat=1))),
        (PQN, WithTV(room(2), redraw_share=0.5)),
    ]
    with jax.debug_key_reuse(True):
        for agent, env in cases:
            bonus = fitted_bonus(name, env.episode_length, env.state_count)
            jax.jit(agent(steps=1).train).trace(KEY, env, bonus)


@pytest.mark.long
def test_foreign_worlds_reuse_no_key():
    worlds = from_gymnax(*gymnax.make("Pendulum-v1")), from_minigrid("DoorKey-5x5", range(2))
    with jax.debug_key_reuse(True):
        for env in worlds:
            jax.jit(PPO(steps=1, network="recurrent").train).trace(KEY, WithTV(env, during_press=0))
