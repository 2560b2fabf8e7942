"""Hou, An and Du 2025, "Beyond Noisy-TVs: Noise-Robust Exploration Via Learning Progress
Monitoring"."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.features.forward import squared_distance
from jaxtv.curiosity.features.inverse import example_action
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.learned import ForwardBonus, LearnedState, epochs_option
from jaxtv.curiosity.transitions import as_batch, with_extras
from jaxtv.types import ActionSpec, PyTree, Transition

_LEAST_ERROR = 1e-6


@dataclass(frozen=True)
class Progress(ForwardBonus, BatchedBonus):
    """exp(g(s, a)) − the mean squared error of a forward model, which may be negative.

    The monitor g learns the log of the errors that the forward model made before its last update.
    So a transition pays while it is being learned, and a surprise costs. As exp(g) is the
    errors' geometric mean, an uncertain step costs for ever, unless g `expects` the `error` itself.

    >>> from jaxtv.curiosity import rewards_along
    >>> (rewards_along(Progress(), [[0, 0], [0, 0], [5, 5]]) > 0).tolist()
    [True, False]

    Ours differs from the authors' MiniWorld code in these ways:

    - Both networks have one hidden layer, and learn together at 3e-3 from each whole rollout.
      Theirs are convnets, at 1e-3 and at 1e-2, and g learns from the last 100 errors.
    - The reward is not capped at 0.5, nor g at ±10.
    - Their code for Montezuma's Revenge has the other sign, which is not offered here.
    """

    features: Features = Features("raw")
    _: KW_ONLY
    expects: Literal["log", "error"] = option(
        "log", "what the monitor gets right on average", in_old_rows="log"
    )
    epochs: int = epochs_option(1)
    search_variants = {"expects": "error"}, {"learning_rate": 1e-3}, {"learning_rate": 1e-2}

    def initial_params(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> dict[str, PyTree]:
        key, monitor_key = jax.random.split(key)
        example = jnp.zeros((1, self.features.width(obs)), jnp.float32), example_action(action_spec)
        monitor = self.forward_model(action_spec, 1).init(monitor_key, *example)
        return super().initial_params(key, obs, action_spec) | {"monitor": monitor}

    def forward_losses(
        self, state: LearnedState, before: Array, after: Array, batch: Transition
    ) -> Array:
        expected = self._expected_log_error(state, jax.lax.stop_gradient(before), batch)
        excess = jnp.log(batch.extras["past_error"] + _LEAST_ERROR) - expected
        miss = jnp.square(excess) if self.expects == "log" else _gamma_deviance(excess)
        return self._errors(state, before, after, batch) + miss

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        before, after, _ = self.pairs(state, batch)
        expected = jnp.exp(self._expected_log_error(state, before, batch))
        return expected - self._errors(state, before, after, batch)

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        batch = as_batch(transitions)
        errors = self._errors(state, *self.pairs(state, batch)[:2], batch)
        return super().update(key, state, with_extras(transitions, past_error=errors))

    def _errors(self, state: LearnedState, before: Array, after: Array, batch: Transition) -> Array:
        return squared_distance(self.predict(state, before, batch.action), after) / after.shape[1]

    def _expected_log_error(self, state: LearnedState, before: Array, batch: Transition) -> Array:
        monitor = self.forward_model(state.action_spec, 1)
        return jnp.asarray(monitor.apply(state.params["monitor"], before, batch.action))[:, 0]


def _gamma_deviance(excess: Array) -> Array:
    """Least where exp(g) is the mean error. It turns linear, lest one shock stall Adam."""
    curved = jnp.minimum(excess, 5)
    return jnp.exp(curved) * (1 + excess - curved) - 1 - excess
