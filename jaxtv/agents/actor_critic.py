"""The networks of PPO."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.learning import MLP
from jaxtv.learning.convolutions import Convnet, Trunk
from jaxtv.observations import with_batch_axis
from jaxtv.types import PyTree


class ActorCritic(nn.Module):
    """Two perceptrons of two hidden layers each. On images they share a convnet."""

    actions: int
    hidden: int
    convnet: Convnet

    def setup(self) -> None:
        self.trunk = Trunk(self.convnet)
        self.actor = MLP((self.hidden, self.hidden), self.actions)
        self.critic = MLP((self.hidden, self.hidden), 2)

    def __call__(self, obs: PyTree) -> tuple[Array, Array]:
        """Logits, `[batch, actions]`, and the values of the world's reward and of the bonus."""
        features = self.trunk(obs)
        return self.actor(features), self.critic(features)

    @nn.nowrap
    def initial_params(self, key: Array, obs: PyTree) -> PyTree:
        """The last layers start at zero, so the policy stays uniform until something pays."""
        params = self.init(key, with_batch_axis(obs))
        for name in ("actor", "critic"):
            layers = params["params"][name]["layers"]
            layers[-1] = jax.tree.map(jnp.zeros_like, layers[-1])
        return params
