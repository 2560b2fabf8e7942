from dataclasses import dataclass

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv.agents import PPO, Tally
from jaxtv.agents.advantages import advantages
from jaxtv.agents.monitoring import with_readings
from jaxtv.curiosity import Bonus, Reachability
from jaxtv.envs import Step, rollout, room
from jaxtv.interop import from_gymnax
from jaxtv.tallies import repeat_and_record
from jaxtv.types import Discrete

KEY = jax.random.key(0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class OneStep:
    """One state. Every step pays `reward`, and ends the episode in one of the two ways."""

    reward: float
    terminates: bool
    action_spec = Discrete(2)
    observation_shape = (1,)

    def reset(self, key):
        return jnp.ones(1), jnp.ones(1)

    def step(self, key, state, action):
        return state, Step(state, jnp.float32(self.reward), self.terminates, ~self.terminates)

    def observe(self, state):
        return state


@dataclass(frozen=True)
class ByAction(Bonus):
    first: float
    second: float

    def reward(self, state, memory, transition):
        return memory, jnp.where(transition.action == 0, self.first, self.second)


@jax.jit
def learned(ppo, env, bonus):
    params = ppo.train(KEY, env, bonus).params
    (logits,), values = ppo.make_policy().apply(params, env.action_spec, (), jnp.ones((1, 1)))[1]
    return jax.nn.softmax(logits[0]), values[0]


def small(**settings):
    sizes = {
        "environments": 4,
        "rollout_length": 16,
        "batch_size": 32,
        "hidden": 8,
        "steps": 20_000,
    }
    return PPO(**sizes, normalizer="none", discount=0.5, learning_rate=0.01, **settings)


def test_advantages_stop_at_both_ends_and_bootstrap_only_a_truncation():
    ones, (terminated, truncated) = jnp.ones(5), jnp.eye(5, dtype=bool)[jnp.array([1, 3])]
    estimated = advantages(ones, 0 * ones, 4 * ones, terminated, truncated, 0.5, 0.5)
    assert estimated.tolist() == [3 + 1 / 4, 1, 3 + 3 / 4, 3, 3]


@pytest.mark.parametrize(
    ("terminates", "episodic", "expected"),
    [(True, True, [1, 3]), (False, True, [2, 6]), (True, False, [1, 6])],
)
def test_each_value_head_learns_its_own_return(terminates, episodic, expected):
    _, values = learned(small(episodic_return=episodic), OneStep(1.0, terminates), ByAction(3, 3))
    np.testing.assert_allclose(values, expected, atol=0.1)


def test_the_bonus_steers_the_policy_unless_its_coefficient_is_zero():
    env, bonus = OneStep(0.0, True), ByAction(0, 1)
    assert learned(small(), env, bonus)[0][1] > 0.95
    assert learned(small(coefficient=0), env, bonus)[0][1] == pytest.approx(0.5, abs=0.2)


@pytest.mark.long
@pytest.mark.optimized
def test_the_trained_policy_takes_a_shortest_path():
    env, ppo = room(4, start=(0, 0), goal=(3, 3), episode_length=6), PPO(steps=100_000)
    training = jax.jit(ppo.train)(KEY, env)
    assert training.curves["episode_return"][0] < 0.1 and training.final["episode_return"] > 0.9
    assert rollout(KEY, env, 600, ppo.policy(env, training.params)).extras["reward"].sum() > 90


@pytest.mark.long
@pytest.mark.optimized
def test_cartpole_is_balanced():
    ppo = PPO(steps=300_000, discount=0.99, gae_lambda=0.95, entropy_weight=0.01, epochs=4)
    training = jax.jit(ppo.train)(KEY, from_gymnax(*gymnax.make("CartPole-v1")))
    assert training.final["episode_return"] > 450


@pytest.mark.parametrize("updates", [3, 250])
def test_curves_pool_their_updates_and_keep_their_length(updates):
    def update(state, index):
        return state + 1, {"index": Tally(index), "never": Tally(0, 0)}

    kernel = with_readings(update, lambda n: {"n": n}, updates)
    state, (curves, _, final) = repeat_and_record(kernel, jnp.int32(0), updates)
    ends = np.asarray(curves["n"], int)
    assert state == ends[-1] == updates and len(ends) == min(updates, 100)
    np.testing.assert_allclose(curves["index"], (np.r_[0, ends[:-1]] + ends - 1) / 2)
    assert final["index"] == {3: 2, 250: 237}[updates] and np.isnan(final["never"])


def test_reachability_learns_from_episodes_that_are_shorter_than_its_far():
    ppo = PPO(steps=256, environments=4, hidden=4)
    training = jax.jit(ppo.train)(KEY, room(4, episode_length=12), Reachability(hidden=4))
    assert training.final["bonus_loss"] > 0.1
