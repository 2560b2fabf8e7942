"""Proximal policy optimisation (Schulman et al. 2017), with a bonus."""

import functools
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxtv._util.pytrees import map_where
from jaxtv.agents.advantages import advantages
from jaxtv.agents.agent import Agent, AgentState, suggested
from jaxtv.agents.collecting import Episodes, Rollout, policy_inputs
from jaxtv.agents.policies.networks import make_policy
from jaxtv.agents.policies.policy import Outputs, Policy
from jaxtv.config.options import option
from jaxtv.envs import World
from jaxtv.errors import InputError, OptionError
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.layout import squared_error
from jaxtv.learning.training import Learner, fit_further
from jaxtv.tallies import Tally
from jaxtv.types import PyTree

Losses = tuple[Array, dict[str, Array]]  # of each example, with its diagnostics


class Examples(NamedTuple):
    """Each field leads with `[example]`, or with `[sequence, time]`."""

    obs: PyTree
    action: Array
    log_prob: Array  # of the action, when it was taken
    advantage: Array
    returns: Array  # [2]
    ended: Array


@dataclass(frozen=True, kw_only=True)
class PPO(Agent):
    """For any world with discrete actions, and any bonus.

    Each reward has its own value head. The policy follows the world's advantage plus `coefficient`
    times the bonus's, standardised over each rollout. It tallies `loss`, `entropy`, `approx_kl`,
    `clip_fraction` and `explained_variance`.
    """

    episodic_return: bool = option(True, "whether the bonus's return ends with an episode")
    epochs: int = option(2, "passes over a rollout", minimum=1, maximum=1000)
    batch_size: int = option(256, "transitions per minibatch", minimum=1)
    hidden: int = suggested("hidden", 64, "width of the hidden layers", minimum=1, maximum=8192)
    convnet: Convnet = option("small", "what reads an image")
    learning_rate: float = suggested("learning_rate", 1e-3, "Adam's step size", minimum=0)
    anneal: bool = suggested("anneal", False, "lower the learning rate evenly to 0")
    gae_lambda: float = suggested("gae_lambda", 0.9, "λ of the advantages", minimum=0, maximum=1)
    clip_range: float = option(0.2, "how far from 1 a probability ratio still counts", minimum=0)
    entropy_weight: float = suggested("entropy_weight", 0.02, "in the loss", minimum=0)
    value_weight: float = option(0.5, "of half the squared error of the values", minimum=0)
    max_gradient_norm: float = option(0.5, "gradients are scaled down to this", minimum=1e-9)
    network: Literal["feedforward", "recurrent"] | str | Policy | nn.Module = option(
        "feedforward", "the policy, or your own module:attribute"
    )
    sequence_length: int = option(
        16,
        "steps that a recurrent policy's gradient goes back",
        minimum=1,
        applies=lambda ppo: ppo.remembers,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size > self.steps_per_update:
            problem = f"must be at most environments × rollout_length, {self.steps_per_update:,}"
            raise OptionError("batch_size", self.batch_size, problem)
        if self.remembers and self.rollout_length % self._sequence_length:
            problem = f"must divide the rollout_length, {self.rollout_length:,}"
            raise OptionError("sequence_length", self.sequence_length, problem)

    def make_policy(self) -> Policy:
        """The object that `network` names."""
        return make_policy(self.network, self.hidden, self.convnet)

    def init_optimizer(self, params: PyTree) -> PyTree:
        return self._optimizer(0).init(params)

    def learn(
        self, key: Array, state: AgentState, env: World, rollout: Rollout
    ) -> tuple[AgentState, dict[str, Any]]:
        data: PyTree
        data, explained = self._examples(env, rollout, state.episodes)
        losses, batch_size = functools.partial(self._step_losses, env.action_spec), self.batch_size
        if jax.tree.leaves(rollout.memory):
            data = _as_sequences(data, rollout.memory, self._sequence_length)
            losses = functools.partial(self._sequence_losses, env.action_spec)
            batch_size = max(batch_size // self._sequence_length, 1)
        learner, history = fit_further(
            key,
            Learner(state.params, state.optimizer_state),
            losses,
            data,
            self._optimizer(state.updates),
            epochs=self.epochs,
            batch_size=batch_size,
            has_aux=True,
        )
        by_epoch = {"loss": history.loss, **history.evaluation}
        measured = {name: values.mean() for name, values in by_epoch.items()}
        return state._replace(**learner._asdict()), measured | {"explained_variance": explained}

    def _examples(self, env: Any, rollout: Rollout, following: Episodes) -> tuple[Examples, Tally]:
        """A flat batch in the order of `[time, environment]`, and the explained variance."""
        steps, (distribution, values), policy = rollout.steps, rollout.outputs, self.make_policy()
        if jnp.shape(values) != (*steps.valid.shape, 2):
            raise InputError("PPO needs a policy whose values are [batch, 2]: reward, then bonus")

        def flat(tree: PyTree) -> PyTree:
            return jax.tree.map(lambda leaf: leaf.reshape(steps.valid.size, *leaf.shape[2:]), tree)

        def values_of(given: tuple[PyTree, PyTree]) -> Array:
            return policy.apply(rollout.params, env.action_spec, *given)[1].values

        obs = policy_inputs(env, policy, flat(steps.extras["state"]))
        last_obs = policy_inputs(env, policy, following.worlds)
        if jax.tree.leaves(rollout.memory):
            last = values_of((following.memory, last_obs))
        else:  # the critic drops out of the rollout's loop: one large product beats many small
            both = jax.tree.map(lambda *pair: jnp.concatenate(pair), obs, last_obs)
            every = values_of(((), both)).reshape(-1, *values.shape[1:])
            values, last = every[:-1], every[-1]
        onward = jnp.concatenate([values[1:], last[None]])
        # Only where time ran out is the true successor's value both needed and not known.
        next_obs = policy_inputs(env, policy, flat(steps.extras["next_state"]))
        successors = flat(rollout.next_memory), next_obs
        is_cut = flat(steps.truncated & ~steps.terminated)
        next_values = map_where(is_cut, values_of, successors, flat(onward), len(last))
        next_values = next_values.reshape(onward.shape)
        ends = jnp.stack([steps.terminated, steps.truncated])[..., None].repeat(2, axis=-1)
        if not self.episodic_return:  # the bonus's return runs on into the next episode
            next_values = next_values.at[..., 1].set(onward[..., 1])
            ends = ends.at[..., 1].set(False)
        rewards = jnp.stack([steps.extras["reward"], steps.extras["bonus"]], axis=-1)
        rewards, decay = rewards.astype(values.dtype), (self.discount, self.gae_lambda)
        each = advantages(rewards, values, next_values, ends[0], ends[1], *decay)

        advantage, returns = (
            flat(both[..., 0] + self.coefficient * both[..., 1]) for both in (each, values + each)
        )
        action = flat(steps.action)
        examples = Examples(
            obs,
            action,
            flat(distribution).log_prob(action),
            (advantage - advantage.mean()) / (advantage.std() + 1e-8),
            flat(values + each),
            flat(steps.terminated | steps.truncated),
        )
        return examples, Tally(returns.var() - advantage.var(), returns.var())

    def _step_losses(self, action_spec: Any, params: PyTree, batch: Examples) -> Losses:
        return self._losses(self.make_policy().apply(params, action_spec, (), batch.obs)[1], batch)

    def _sequence_losses(self, action_spec: Any, params: PyTree, batch: PyTree) -> Losses:
        examples, memory = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), batch[0]), batch[1]
        ended = examples.ended
        outputs = self.make_policy().unroll(params, action_spec, memory, examples.obs, ended)
        flat = jax.tree.map(
            lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), (outputs, examples._replace(obs=()))
        )
        return jax.tree.map(lambda each: each.reshape(ended.shape).mean(0), self._losses(*flat))

    def _losses(self, outputs: Outputs, batch: Examples) -> Losses:
        log_ratio = outputs.distribution.log_prob(batch.action) - batch.log_prob
        ratio, entropy = jnp.exp(log_ratio), outputs.distribution.entropy()
        clipped = jnp.clip(ratio, 1 - self.clip_range, 1 + self.clip_range)
        is_capped = clipped * batch.advantage < ratio * batch.advantage
        gain = jnp.where(is_capped, jax.lax.stop_gradient(clipped), ratio) * batch.advantage
        error = squared_error(outputs.values, batch.returns) / 2
        return self.value_weight * error - gain - self.entropy_weight * entropy, {
            "entropy": entropy,
            "approx_kl": ratio - 1 - log_ratio,  # Schulman's estimator, which is never negative
            "clip_fraction": abs(ratio - 1) > self.clip_range,
        }

    @property
    def _sequence_length(self) -> int:
        return min(self.sequence_length, self.rollout_length)

    def _optimizer(self, done: Array | int) -> optax.GradientTransformation:
        rate: float | Array = self.learning_rate
        if self.anneal:
            rate *= jnp.maximum(1 - jnp.float32(done) / self.updates, 0)
        clip = optax.clip_by_global_norm(self.max_gradient_norm)
        return optax.flatten(optax.chain(clip, optax.adam(rate, eps=1e-5)))


def _as_sequences(examples: Examples, memory: PyTree, length: int) -> tuple[Examples, PyTree]:
    """Cut to `[sequence, length]`, each with its first of `memory`, `[time, environment]`."""
    environments = jax.tree.leaves(memory)[0].shape[1]

    def cut(leaf: Array) -> Array:
        count, rest = len(leaf) // length, leaf.shape[1:]
        pieces = leaf.reshape(count // environments, length, environments, *rest)
        return pieces.swapaxes(1, 2).reshape(count, length, *rest)

    first = jax.tree.map(lambda leaf: leaf[::length].reshape(-1, *leaf.shape[2:]), memory)
    return jax.tree.map(cut, examples), first
