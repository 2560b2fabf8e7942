"""PQN, beside closed forms and independent implementations."""

from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv.agents import PQN
from jaxtv.agents.advantages import q_lambda_returns
from jaxtv.agents.policies.epsilon_greedy import EpsilonGreedy
from jaxtv.envs import room
from jaxtv.types import Discrete
from tests.curiosity.episodes import Echo

KEY = jax.random.key(0)


def test_the_returns_are_those_of_rlax():
    rlax, random = pytest.importorskip("rlax"), np.random.default_rng(0)
    rewards, values = random.normal(size=(2, 30)).astype("f")
    terminated, truncated = random.random((2, 30)) < 0.15
    discounts, lambdas = 0.9 * ~terminated, 0.7 * ~truncated
    ours = q_lambda_returns(*map(jnp.asarray, (rewards, values, terminated, truncated)), 0.9, 0.7)
    expected = rlax.lambda_returns(rewards, discounts, values, lambdas)
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_the_network_and_its_gradient_are_flaxs_from_codes_too():
    env, policy, random = room(3), EpsilonGreedy(hidden=5), np.random.default_rng(0)
    states = jax.vmap(lambda cell: env.moved_to(env.reset(KEY)[0], cell))(jnp.arange(9))
    shapes = jax.eval_shape(lambda: policy.init(KEY, jnp.zeros(9), Discrete(4)))
    params = jax.tree.map(lambda leaf: random.uniform(-1, 1, leaf.shape).astype("f"), shapes)

    def plain(params, x):
        for layer in params["layers"]:
            x = x @ layer["weights"].T + layer["bias"]
            if "gain" in layer:
                own = {"scale": layer["gain"], "bias": layer["shift"]}
                x = nn.relu(nn.LayerNorm().apply({"params": own}, x))
        return x

    def ours(params, obs):
        return policy.apply(params, Discrete(4), (), obs)[1].values

    def summary(network, obs):
        return jax.jit(jax.value_and_grad(lambda p: jnp.sin(network(p, obs)).sum()))(params)

    expected = jax.tree.leaves(summary(plain, jnp.eye(9)))
    for obs in jnp.eye(9), jax.vmap(env.observe_codes)(states):
        for pair in zip(jax.tree.leaves(summary(ours, obs)), expected, strict=True):
            np.testing.assert_allclose(*pair, atol=1e-4)


def test_the_best_actions_share_all_that_epsilon_leaves():
    policy, obs = EpsilonGreedy(hidden=2), jnp.zeros((1, 3))
    params = policy.init(KEY, obs[0], Discrete(4)) | {"epsilon": 0.2}
    params["layers"][-1]["bias"] = jnp.array([1.0, 3, 3, 2])
    logits = policy.apply(params, Discrete(4), (), obs)[1].distribution.logits
    np.testing.assert_allclose(jnp.exp(logits), [[0.05, 0.45, 0.45, 0.05]], rtol=1e-5)


@pytest.mark.optimized
def test_it_learns_the_true_values_of_both_rewards_across_time_limits():
    env = room(3, start=(0, 0), goal=(2, 2), episode_length=12)
    pqn = PQN(steps=100_000, discount=0.5, q_lambda=0, learning_rate=0.005, normalizer="none")

    @jax.jit
    def train(coefficient):
        training = replace(pqn, coefficient=coefficient).train(KEY, env, Echo())
        first = env.reset(KEY)[1][None]
        return training, pqn.make_policy().apply(training.params, env.action_spec, (), first)[1]

    training, outputs = train(0.0)
    # The goal is four steps away, or five after a step into a wall.
    of_the_goal = np.array([1 / 8, 1 / 16, 1 / 8, 1 / 16])
    np.testing.assert_allclose(outputs.values[0], of_the_goal, atol=0.01)
    assert training.final["episode_return"] > 0.9
    np.testing.assert_allclose(training.curves["epsilon"][np.array([0, -1])], [1, 0.05], rtol=1e-5)
    # The bonus is 1 for ever, and 2 from the goal on.
    assert train(3.0)[1].values.max() == pytest.approx(1 / 8 + 3 * (2 + 2 / 8), abs=0.02)
