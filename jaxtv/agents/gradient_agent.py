"""What PPO and PQN share: a network that Adam trains on minibatches of each rollout."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
import optax
from jax import Array

from jaxtv._util.pytrees import map_where
from jaxtv.agents.agent import Agent, AgentState, suggested
from jaxtv.agents.collecting import Rollout, flat_steps, policy_inputs
from jaxtv.config.options import option
from jaxtv.errors import OptionError
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.training import Learner, fit_further
from jaxtv.types import PyTree

Losses = tuple[Array, dict[str, Array]]  # of each example, with its diagnostics


def continuous_option(help: str) -> Any:
    """A switch that by default is on for continuous actions, as is usual in such worlds."""
    help += "; auto does so for continuous actions"
    return option("auto", help, follows="world.has_continuous_actions", in_old_rows=False)


@dataclass(frozen=True, kw_only=True)
class GradientAgent(Agent):
    epochs: int = option(2, "passes over a rollout", minimum=1, maximum=1000)
    batch_size: int = option(256, "transitions per minibatch", minimum=1)
    hidden: int = suggested("hidden", 64, "width of the hidden layers", minimum=1, maximum=8192)
    convnet: Convnet = option("small", "what reads an image")
    normalize_observations: Literal["auto"] | bool = continuous_option("standardise its inputs")
    learning_rate: float = suggested("learning_rate", 1e-3, "Adam's step size", minimum=0)
    anneal: bool = suggested("anneal", False, "lower the learning rate evenly to 0")
    max_gradient_norm: float = option(0.5, "gradients are scaled down to this", minimum=1e-9)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size > self.steps_per_update:
            problem = f"must be at most environments × rollout_length, {self.steps_per_update:,}"
            raise OptionError("batch_size", self.batch_size, problem)

    def init_optimizer(self, params: PyTree) -> PyTree:
        return self._optimizer(0).init(params)

    def _fit(
        self,
        key: Array,
        state: AgentState,
        losses: Callable[[PyTree, PyTree], Losses],
        data: PyTree,
        batch_size: int,
    ) -> tuple[AgentState, dict[str, Any]]:
        """The state after all epochs, and the means of `loss` and of the diagnostics."""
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
        by_epoch = {"loss": history.loss, **(history.evaluation or {})}
        measured = {name: values.mean() for name, values in by_epoch.items()}
        return state._replace(**learner._asdict()), measured

    def _values(self, env: Any, params: PyTree, memory: PyTree, states: PyTree) -> Array:
        """For a batch of the world's states."""
        policy = self.make_policy()
        obs = policy_inputs(env, policy, states)
        return policy.apply(params, env.action_spec, memory, obs)[1].values

    def _successor_values(self, env: Any, rollout: Rollout, onward: Array) -> Array:
        """From `onward`, the values of what each step was followed by, which may be a reset."""
        steps = rollout.steps
        # Only where time ran out is the true successor's value both needed and not known.
        return map_where(
            flat_steps(steps.truncated & ~steps.terminated),
            lambda given: self._values(env, rollout.params, *given),
            flat_steps((rollout.next_memory, steps.extras["next_state"])),
            flat_steps(onward),
            self.environments,
        ).reshape(onward.shape)

    def _optimizer(self, done: Array | int) -> optax.GradientTransformation:
        rate: float | Array = self.learning_rate
        if self.anneal:
            rate *= jnp.maximum(1 - jnp.float32(done) / self.updates, 0)
        clip = optax.clip_by_global_norm(self.max_gradient_norm)
        return optax.flatten(optax.chain(clip, optax.adam(rate, eps=1e-5)))
