"""Gallici et al. 2025, "Simplifying Deep Temporal Difference Learning", with a bonus."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxtv.agents.advantages import q_lambda_returns
from jaxtv.agents.agent import AgentState
from jaxtv.agents.collecting import Rollout, flat_steps, policy_inputs
from jaxtv.agents.gradient_agent import GradientAgent, Losses
from jaxtv.agents.policies.epsilon_greedy import EpsilonGreedy
from jaxtv.agents.policies.policy import Policy
from jaxtv.agents.policies.standardizing import Standardizing, with_entry
from jaxtv.config.options import option
from jaxtv.envs import World
from jaxtv.types import PyTree


@dataclass(frozen=True, kw_only=True)
class PQN(GradientAgent):
    """Q-learning on parallel environments, with no replay and no target network.

    It takes discrete actions and any bonus. One Q, with layer norms, is fitted to the λ-returns of
    the world's reward plus `coefficient` times the bonus. It tallies `loss` and `epsilon`.

    >>> import jax
    >>> from jaxtv.curiosity import RND
    >>> from jaxtv.envs import room
    >>> training = jax.eval_shape(PQN(steps=4096).train, jax.random.key(0), room(3), RND())
    >>> training.curves["loss"].shape
    (4,)

    Ours differs from the authors' in these ways:

    - The optimizer is Adam, where theirs is RAdam, and the last layer starts at zero.
    - A step that runs out of time keeps the value of its true successor.
    """

    anneal: bool = option(True, "lower the learning rate evenly to 0")
    max_gradient_norm: float = option(10.0, "gradients are scaled down to this", minimum=1e-9)
    q_lambda: float = option(0.65, "λ of the returns", minimum=0, maximum=1)
    final_epsilon: float = option(0.05, "the share of random actions", minimum=0, maximum=1)
    epsilon_decay: float = option(
        0.2, "the share of training over which ε falls there from 1", minimum=1e-9, maximum=1
    )

    def make_policy(self) -> Policy:
        return Standardizing(EpsilonGreedy(self.hidden, self.convnet), self.normalize_observations)

    def learn(
        self, key: Array, state: AgentState, env: World, rollout: Rollout
    ) -> tuple[AgentState, dict[str, Any]]:
        steps, policy = rollout.steps, self.make_policy()
        last = self._values(env, rollout.params, (), state.episodes.worlds)
        onward = jnp.concatenate([rollout.outputs.values[1:], last[None]])
        returns = q_lambda_returns(
            steps.extras["reward"] + self.coefficient * steps.extras["bonus"],
            self._successor_values(env, rollout, onward).max(axis=-1),
            steps.terminated,
            steps.truncated,
            self.discount,
            self.q_lambda,
        )

        def losses(params: PyTree, batch: PyTree) -> Losses:
            obs, action, target = batch
            values = policy.apply(params, env.action_spec, (), obs)[1].values.T
            is_taken = jnp.arange(len(values))[:, None] == action[None]
            return jnp.square(jnp.where(is_taken, values, 0).sum(axis=0) - target) / 2, {}

        obs = policy_inputs(env, policy, flat_steps(steps.extras["state"]))
        data = obs, *flat_steps((steps.action, returns))
        learned, measured = self._fit(key, state, losses, data, self.batch_size)
        params = with_entry(learned.params, "epsilon", self._epsilon(state.updates + 1))
        return learned._replace(params=params), measured | {"epsilon": self._epsilon(state.updates)}

    def _epsilon(self, done: Array) -> Array:
        progress = jnp.minimum(jnp.float32(done) / (self.epsilon_decay * self.updates), 1)
        return jnp.float32(1 + progress * (self.final_epsilon - 1))
