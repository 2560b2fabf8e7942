"""Proximal policy optimisation (Schulman et al. 2017), with a bonus."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv.agents.advantages import advantages
from jaxtv.agents.agent import AgentState, suggested
from jaxtv.agents.collecting import Episodes, Rollout, flat_steps, policy_inputs
from jaxtv.agents.gradient_agent import GradientAgent, Losses, continuous_option
from jaxtv.agents.policies.networks import make_policy
from jaxtv.agents.policies.policy import Outputs, Policy
from jaxtv.agents.policies.standardizing import Standardizing, is_on_for
from jaxtv.config.options import option
from jaxtv.envs import World
from jaxtv.errors import InputError, OptionError
from jaxtv.learning.layout import squared_error
from jaxtv.tallies import Tally
from jaxtv.types import ActionSpec, PyTree


class Examples(NamedTuple):
    """Each field leads with `[example]`, or with `[sequence, time]`."""

    obs: PyTree
    drawn: Array
    log_prob: Array  # of that sample, when it was drawn
    advantage: Array
    returns: Array  # [2]
    ended: Array


@dataclass(frozen=True, kw_only=True)
class PPO(GradientAgent):
    """For any world, with discrete or continuous actions, and any bonus.

    Each reward has its own value head. The policy follows the world's advantage plus `coefficient`
    times the bonus's, standardised over each rollout. It tallies `loss`, `entropy`, `approx_kl`,
    `clip_fraction` and `explained_variance`.
    """

    episodic_return: bool = option(True, "whether the bonus's return ends with an episode")
    gae_lambda: float = suggested("gae_lambda", 0.9, "λ of the advantages", minimum=0, maximum=1)
    clip_range: float = option(0.2, "how far from 1 a probability ratio still counts", minimum=0)
    entropy_weight: float = suggested("entropy_weight", 0.02, "in the loss", minimum=0)
    value_weight: float = option(0.5, "of half the squared error of the values", minimum=0)
    normalize_values: Literal["auto"] | bool = continuous_option(
        "measure that error in units of the returns' spread"
    )
    network: Literal["feedforward", "recurrent"] | str | Policy | nn.Module = option(
        "feedforward", "the policy, or your own module:attribute"
    )
    sequence_length: int = option(
        16,
        "steps that a recurrent policy's gradient goes back",
        minimum=1,
        applies=lambda ppo: ppo.remembers,
    )

    takes_continuous_actions = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.remembers and self.rollout_length % self._sequence_length:
            problem = f"must divide the rollout_length, {self.rollout_length:,}"
            raise OptionError("sequence_length", self.sequence_length, problem)

    def make_policy(self) -> Policy:
        """What `network` names."""
        policy = make_policy(self.network, self.hidden, self.convnet)
        return Standardizing(policy, self.normalize_observations)

    def learn(
        self, key: Array, state: AgentState, env: World, rollout: Rollout
    ) -> tuple[AgentState, dict[str, Any]]:
        examples, explained = self._examples(env, rollout, state.episodes)
        spec, policy = env.action_spec, self.make_policy()
        weight = self._value_weight(examples.returns, spec)

        def of_steps(params: PyTree, batch: Examples) -> Losses:
            return self._losses(policy.apply(params, spec, (), batch.obs)[1], batch, weight)

        def of_sequences(params: PyTree, given: tuple[Examples, PyTree]) -> Losses:
            batch, memory = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), given[0]), given[1]
            outputs = policy.unroll(params, spec, memory, batch.obs, batch.ended)
            each = self._losses(flat_steps(outputs), flat_steps(batch._replace(obs=())), weight)
            return jax.tree.map(lambda steps: steps.reshape(batch.ended.shape).mean(0), each)

        if jax.tree.leaves(rollout.memory):
            sequences = _as_sequences(examples, rollout.memory, self._sequence_length)
            count = max(self.batch_size // self._sequence_length, 1)
            state, measured = self._fit(key, state, of_sequences, sequences, count)
        else:
            state, measured = self._fit(key, state, of_steps, examples, self.batch_size)
        return state, measured | {"explained_variance": explained}

    def _value_weight(self, returns: Array, action_spec: ActionSpec) -> ArrayLike:
        """With large returns the critic's gradient would fill the clip, and starve the actor."""
        if not is_on_for(self.normalize_values, action_spec):
            return self.value_weight
        return self.value_weight / jnp.maximum(returns.var(axis=0).sum(), 1)

    def _examples(self, env: Any, rollout: Rollout, following: Episodes) -> tuple[Examples, Tally]:
        """A flat batch in the order of `[time, environment]`, and the explained variance."""
        steps, (distribution, values), policy = rollout.steps, rollout.outputs, self.make_policy()
        if jnp.shape(values) != (*steps.valid.shape, 2):
            raise InputError("PPO needs a policy whose values are [batch, 2]: reward, then bonus")

        states = flat_steps(steps.extras["state"])
        if jax.tree.leaves(rollout.memory):
            last = self._values(env, rollout.params, following.memory, following.worlds)
        else:  # the critic drops out of the rollout's loop: one large product beats many small
            both = jax.tree.map(lambda *pair: jnp.concatenate(pair), states, following.worlds)
            every = self._values(env, rollout.params, (), both).reshape(-1, *values.shape[1:])
            values, last = every[:-1], every[-1]
        onward = jnp.concatenate([values[1:], last[None]])
        next_values = self._successor_values(env, rollout, onward)
        ends = jnp.stack([steps.terminated, steps.truncated])[..., None].repeat(2, axis=-1)
        if not self.episodic_return:  # the bonus's return runs on into the next episode
            next_values = next_values.at[..., 1].set(onward[..., 1])
            ends = ends.at[..., 1].set(False)
        rewards = jnp.stack([steps.extras["reward"], steps.extras["bonus"]], axis=-1)
        rewards, decay = rewards.astype(values.dtype), (self.discount, self.gae_lambda)
        each = advantages(rewards, values, next_values, ends[0], ends[1], *decay)

        advantage, returns = (
            flat_steps(both[..., 0] + self.coefficient * both[..., 1])
            for both in (each, values + each)
        )
        drawn = flat_steps(rollout.drawn)
        examples = Examples(
            policy_inputs(env, policy, states),
            drawn,
            flat_steps(distribution).log_prob(drawn),
            (advantage - advantage.mean()) / (advantage.std() + 1e-8),
            flat_steps(values + each),
            flat_steps(steps.terminated | steps.truncated),
        )
        return examples, Tally(returns.var() - advantage.var(), returns.var())

    def _losses(self, outputs: Outputs, batch: Examples, value_weight: ArrayLike) -> Losses:
        log_ratio = outputs.distribution.log_prob(batch.drawn) - batch.log_prob
        ratio, entropy = jnp.exp(log_ratio), outputs.distribution.entropy()
        clipped = jnp.clip(ratio, 1 - self.clip_range, 1 + self.clip_range)
        is_capped = clipped * batch.advantage < ratio * batch.advantage
        gain = jnp.where(is_capped, jax.lax.stop_gradient(clipped), ratio) * batch.advantage
        error = squared_error(outputs.values, batch.returns) / 2
        return value_weight * error - gain - self.entropy_weight * entropy, {
            "entropy": entropy,
            "approx_kl": ratio - 1 - log_ratio,  # Schulman's estimator, which is never negative
            "clip_fraction": abs(ratio - 1) > self.clip_range,
        }

    @property
    def _sequence_length(self) -> int:
        return min(self.sequence_length, self.rollout_length)


def _as_sequences(examples: Examples, memory: PyTree, length: int) -> tuple[Examples, PyTree]:
    """Cut to `[sequence, length]`, each with its first of `memory`, `[time, environment]`."""
    environments = jax.tree.leaves(memory)[0].shape[1]

    def cut(leaf: Array) -> Array:
        count, rest = len(leaf) // length, leaf.shape[1:]
        pieces = leaf.reshape(count // environments, length, environments, *rest)
        return pieces.swapaxes(1, 2).reshape(count, length, *rest)

    first = jax.tree.map(lambda leaf: leaf[::length].reshape(-1, *leaf.shape[2:]), memory)
    return jax.tree.map(cut, examples), first
