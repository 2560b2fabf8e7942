"""Features that tell the first of several actions, from the states at both ends.

From Lamb et al. 2022, "Guaranteed Discovery of Control-Endogenous Latent States with Multi-Step
Inverse Models". As in the ACRO of Islam et al. 2023, they have no bottleneck.
"""

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.curiosity.features.futures import steps_ahead, with_future
from jaxtv.curiosity.features.inverse import InverseModel, action_losses, action_size
from jaxtv.curiosity.transitions import as_rollout
from jaxtv.learning import MLP
from jaxtv.learning.layout import join_features
from jaxtv.types import PyTree, Transition


class MultistepModel(InverseModel):
    """g(φ(s), φ(x), k) names the action in s, where x came k steps later."""

    horizon: int = 1

    def setup(self) -> None:
        self.head = MLP((self.hidden,), action_size(self.action_spec))

    def __call__(self, obs: PyTree, next_obs: PyTree) -> Array:
        before = self.encode(obs)
        return self._guess(before, self.encode(next_obs), jnp.ones(len(before), jnp.int32))

    def multistep_losses(self, before: Array, later_obs: PyTree, batch: Transition) -> Array:
        """`[batch]`, given φ(s). Without the extras of `with_later_states`, k is 1."""
        later = self.encode(later_obs)
        offsets = batch.extras.get("later_by", jnp.ones(len(before), jnp.int32))
        return action_losses(self.action_spec, self._guess(before, later, offsets), batch.action)

    def _guess(self, before: Array, later: Array, offsets: Array) -> Array:
        told = jax.nn.one_hot(offsets - 1, self.horizon, dtype=before.dtype)
        return self.head(join_features([before, later, told]))


def with_later_states(key: Array, transitions: Transition, horizon: int) -> Transition:
    """With a state of the same episode for each step, from 1 to `horizon` steps on, all alike."""
    steps = as_rollout(transitions, "a bonus with multistep features")
    most = jnp.clip(steps_ahead(steps), 1, horizon)
    offsets = jax.random.randint(key, most.shape, 1, most + 1, jnp.int32)
    later = {"later_obs": with_future(steps, offsets).next_obs, "later_by": offsets}
    return steps._replace(extras=steps.extras | later)
