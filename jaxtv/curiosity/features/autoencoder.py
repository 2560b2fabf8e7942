"""Features that are trained to keep the observation: the control for what a width can hold."""

import flax.linen as nn
from jax import Array

from jaxtv.learning import MLP, Encoder
from jaxtv.observations import as_float, as_one_array
from jaxtv.types import PyTree


class Autoencoder(nn.Module):
    """The observation again from its features: h(φ(s)).

    >>> import jax, jax.numpy as jnp
    >>> model, obs = Autoencoder(Encoder(width=2)), jnp.zeros((5, 40))
    >>> model.apply(model.init(jax.random.key(0), obs), obs).shape
    (5, 40)
    """

    encoder: Encoder
    hidden: int = 64

    @nn.compact
    def __call__(self, obs: PyTree) -> Array:
        """A batch of observations, to another of the same shape. A dict becomes one vector."""
        like = as_one_array(obs)
        decoder = MLP((self.hidden,), like[0].size, fan_in=self.encoder.real_width, name="decoder")
        return decoder(self.encode(as_float(obs))).reshape(like.shape)

    def encode(self, obs: PyTree) -> Array:
        """φ(s)."""
        return self.encoder(obs)

    def losses(self, obs: PyTree, action: Array, next_obs: PyTree) -> Array:
        """The mean of (h(φ(s)) − s)² over inputs, `[batch]`. Only `obs` counts."""
        errors = (self(obs) - as_one_array(obs)) ** 2
        return errors.reshape(len(errors), -1).mean(axis=1)
