"""The space in which a bonus measures novelty."""

from dataclasses import dataclass
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.curiosity.inverse import InverseModel
from jaxtv.hyperparameters import Hyperparameters
from jaxtv.learning import Encoder
from jaxtv.learning.convolutions import Convnet
from jaxtv.observations import as_float, as_vector, with_batch_axis
from jaxtv.options import option
from jaxtv.types import ActionSpec, PyTree, Transition

FeatureKind = Literal["raw", "random", "inverse"]


@dataclass(frozen=True)
class Features(Hyperparameters):
    """φ: the observation itself, a fixed random network, or one trained by inverse dynamics."""

    kind: FeatureKind = "inverse"
    d: int = option(8, "features of a network", minimum=1)
    hidden: int = option(64, "width of its hidden layer", minimum=1)
    convnet: Convnet = option("small", "what reads an image")

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> PyTree:
        """The parameters, for observations like the one `obs`."""
        if self.kind == "raw":
            return {}
        batch = with_batch_axis(obs)
        return self._model(action_spec).init(key, batch, batch)

    def width(self, obs: PyTree) -> int:
        return as_vector(obs, 0).size if self.kind == "raw" else self.d

    def encode(self, params: PyTree, action_spec: ActionSpec, obs: PyTree) -> Array:
        """A batch of observations to `[batch, width]`."""
        if self.kind == "raw":
            return as_vector(obs)
        return jnp.asarray(self._model(action_spec).apply(params, as_float(obs), method="encode"))

    def pairs(
        self, params: PyTree, action_spec: ActionSpec, batch: Transition
    ) -> tuple[Array, Array, Array]:
        """φ(s), φ(s′) and the inverse loss. Only `inverse` features pass a gradient back."""
        if self.kind == "raw":
            before, after = (
                self.encode(params, action_spec, x) for x in (batch.obs, batch.next_obs)
            )
        else:
            model = self._model(action_spec).bind(params)
            before, after = model.encode_pair(batch.obs, batch.next_obs)
            if self.kind == "inverse":
                return before, after, model.feature_losses(before, batch.action, after)
        return jax.lax.stop_gradient((before, after, jnp.zeros(len(before), before.dtype)))

    def _model(self, action_spec: ActionSpec) -> InverseModel:
        encoder = Encoder(self.d, hidden=self.hidden, convnet=self.convnet)
        return InverseModel(encoder, action_spec, self.hidden)
