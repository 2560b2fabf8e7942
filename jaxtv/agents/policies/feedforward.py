"""A policy that acts on the present observation alone."""

from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents.policies.distributions import DistributionLayer, distribution_for
from jaxtv.agents.policies.policy import Outputs, Policy, checked_outputs, only_params
from jaxtv.learning import MLP
from jaxtv.learning.coded import Layers, apply_to_codes, apply_together, code_table
from jaxtv.learning.convolutions import Convnet, Trunk
from jaxtv.observations import Coded, as_float, with_batch_axis
from jaxtv.types import ActionSpec, PyTree

_HEADS = ("actor", "critic")


@dataclass(frozen=True)
class Feedforward(Policy):
    """An actor and a critic, each a perceptron, on the features of one shared module.

    Attributes:
        module: Any Flax module from a batch of observations to `[batch, features]`. One that
            gives logits or means, and `[batch, 2]` values, gets no heads. By default an image
            goes through `convnet`, and anything else is flattened.
        hidden: The hidden layers of each head.
    """

    module: nn.Module | None = None
    hidden: tuple[int, ...] = (64, 64)
    convnet: Convnet = "small"

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> PyTree:
        variables = self._network(action_spec).init(key, with_batch_axis(obs))
        return with_silent_heads(only_params(variables))

    def apply(
        self, params: PyTree, action_spec: ActionSpec, memory: PyTree, obs: PyTree
    ) -> tuple[PyTree, Outputs]:
        if isinstance(obs, Coded):
            if "tables" not in params and obs.codes.shape[-1] > 1:
                actor, critic = apply_together(_heads(params), obs)
            else:  # apart, so that a loop that only acts can drop the critic
                pairs = zip(_heads(params), params.get("tables", (None, None)), strict=True)
                actor, critic = (apply_to_codes(layers, obs, table) for layers, table in pairs)
            spread = {"params": params["params"].get("spread", {})}
            distribution: Any = DistributionLayer(action_spec).apply(spread, actor)
            return memory, Outputs(distribution, critic)
        return memory, Outputs(*self._network(action_spec).apply(params, obs))

    @property
    def reads_codes(self) -> bool:
        return self.module is None

    def prepared(self, params: PyTree, obs: PyTree) -> PyTree:
        if isinstance(obs, Coded):
            return params | {"tables": [code_table(layers, obs) for layers in _heads(params)]}
        return params

    def _network(self, action_spec: ActionSpec) -> "ActorCritic":
        trunk = Trunk(self.convnet) if self.module is None else self.module
        return ActorCritic(trunk, action_spec, tuple(self.hidden))


class ActorCritic(nn.Module):
    trunk: nn.Module
    action_spec: ActionSpec
    hidden: tuple[int, ...]

    @nn.compact
    def __call__(self, obs: PyTree) -> Outputs:
        batch = len(jax.tree.leaves(obs)[0])
        features = self.trunk(obs if isinstance(self.trunk, Trunk) else as_float(obs))
        if isinstance(features, tuple):
            return checked_outputs(features, self.action_spec, batch)
        return heads(features.reshape(batch, -1), self.action_spec, self.hidden)


def heads(features: Array, action_spec: ActionSpec, hidden: tuple[int, ...]) -> Outputs:
    """Call it inside a compact module."""
    actor = MLP(hidden, distribution_for(action_spec).width(action_spec), name="actor")(features)
    distribution = DistributionLayer(action_spec, name="spread")(actor)
    return Outputs(distribution, MLP(hidden, 2, name="critic")(features))


def with_silent_heads(params: PyTree) -> PyTree:
    """The last layers start at zero, so the policy stays uniform until something pays."""
    for layers in _heads(params):
        layers[-1].update(jax.tree.map(jnp.zeros_like, layers[-1]))
    return params


def _heads(params: PyTree) -> list[Layers]:
    return [params["params"][name]["layers"] for name in _HEADS if name in params["params"]]
