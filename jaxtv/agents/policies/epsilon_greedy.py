"""A policy that mostly takes the action with the highest value."""

import itertools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents.policies.distributions import Categorical
from jaxtv.agents.policies.policy import Outputs, Policy
from jaxtv.learning import MLP
from jaxtv.learning.coded import apply_to_codes, code_table
from jaxtv.learning.convolutions import Convnet, Trunk
from jaxtv.learning.kernels import affine, keep_layout
from jaxtv.learning.layer_norm import layer_norm
from jaxtv.observations import Coded, with_batch_axis
from jaxtv.types import PyTree

_DEPTH = 2


@dataclass(frozen=True)
class EpsilonGreedy(Policy):
    """Its `values` are Q, `[batch, actions]`, from two layers with a layer norm and a ReLU each.

    `params["epsilon"]` is the share of actions that are uniform. Ties are broken at random.
    """

    hidden: int = 64
    convnet: Convnet = "small"

    def init(self, key: Array, obs: PyTree, action_spec: Any) -> PyTree:
        trunk_key, layers_key = jax.random.split(key)
        features, trunk = Trunk(self.convnet).init_with_output(trunk_key, with_batch_axis(obs))
        network = MLP((self.hidden,) * _DEPTH, action_spec.count)
        *layers, last = network.init(layers_key, features)["params"]["layers"]
        layers = [
            layer | {"gain": jnp.ones_like(layer["bias"]), "shift": jnp.zeros_like(layer["bias"])}
            for layer in layers
        ]
        last = jax.tree.map(jnp.zeros_like, last)  # so it is uniform until something pays
        return {"trunk": trunk, "layers": [*layers, last], "epsilon": jnp.ones((), jnp.float32)}

    def apply(
        self, params: PyTree, action_spec: Any, memory: PyTree, obs: PyTree
    ) -> tuple[PyTree, Outputs]:
        values = self._values(params, obs)
        is_best = values == values.max(axis=0, keepdims=True)
        greedy = is_best / is_best.sum(axis=0, keepdims=True, dtype=values.dtype)
        epsilon = jax.lax.stop_gradient(params["epsilon"])
        logits = jnp.log((1 - epsilon) * greedy + epsilon / action_spec.count + 1e-30)
        return memory, Outputs(Categorical(logits.T), values.T)

    @property
    def reads_codes(self) -> bool:
        return True

    def prepared(self, params: PyTree, obs: PyTree) -> PyTree:
        is_coded = isinstance(obs, Coded)
        return params | {"table": code_table(params["layers"], obs)} if is_coded else params

    def _values(self, params: PyTree, obs: PyTree) -> Array:
        """`[actions, batch]`."""
        layers = params["layers"]
        if isinstance(obs, Coded):
            activity = keep_layout(apply_to_codes(layers[:1], obs, params.get("table")).T)
        else:
            features = jnp.asarray(Trunk(self.convnet).apply(params.get("trunk", {}), obs))
            activity = affine(layers[0]["weights"], layers[0]["bias"], keep_layout(features.T))
        for before, layer in itertools.pairwise(layers):
            normalized = before["gain"][:, None] * layer_norm(activity) + before["shift"][:, None]
            activity = affine(layer["weights"], layer["bias"], jax.nn.relu(normalized))
        return keep_layout(activity)
