"""Convnets for small images, as products of patches: on a CPU that beats XLA's convolution."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.config.choices import Convnet
from jaxtv.learning.activations import elu
from jaxtv.learning.networks import MLP
from jaxtv.observations import as_float
from jaxtv.types import PyTree

_FILTERS = {"small": (8, 16), "icm": (32, 32, 32, 32)}
_ICM_SIDE = 42


class Trunk(nn.Module):
    """A batch of observations of any shape as flat float vectors, `[batch, features]`.

    An image goes through 3×3 convolutions of stride 2, each with an ELU. Anything else is
    flattened. The parts of a dict are read one by one, and joined.

    Attributes:
        convnet: `small` has 8 and 16 filters. `icm` is the network of Pathak et al. 2017: the
            image at 42×42, four layers of 32 filters, and 288 features.
    """

    convnet: Convnet = "small"

    @nn.compact
    def __call__(self, obs: PyTree) -> Array:
        parts = enumerate(jax.tree.leaves(as_float(obs)))
        return jnp.concatenate([self._read(x, f"_{n}" if n else "") for n, x in parts], axis=1)

    def _read(self, obs: Array, suffix: str) -> Array:
        if obs.ndim != 4:
            return obs.reshape(len(obs), -1)
        if self.convnet == "icm":
            obs = jax.image.resize(obs, (len(obs), _ICM_SIDE, _ICM_SIDE, obs.shape[3]), "linear")
        maps = obs.T  # [channels, width, height, batch]
        for depth, filters in enumerate(_FILTERS[self.convnet]):
            patches = _patches(maps)
            layer = MLP((), filters, name=f"convolution_{depth}{suffix}")
            responses = layer(patches.reshape(len(patches), -1).T).T
            maps = elu(responses).reshape(filters, *patches.shape[1:])
        return maps.reshape(-1, len(obs)).T


def _patches(maps: Array) -> Array:
    """`[9 * channels, ⌈width/2⌉, ⌈height/2⌉, batch]`, with a border of zeros."""
    channels, width, height, batch = maps.shape
    across, down = -(-width // 2), -(-height // 2)
    # Splitting each axis by parity leaves slices without a stride, whose gradients are cheap.
    padded = jnp.pad(
        maps, ((0, 0), (1, 2 * across + 1 - width), (1, 2 * down + 1 - height), (0, 0))
    ).reshape(channels, across + 1, 2, down + 1, 2, batch)
    return jnp.concatenate(
        [
            padded[:, x // 2 : x // 2 + across, x % 2, y // 2 : y // 2 + down, y % 2]
            for x in range(3)
            for y in range(3)
        ]
    )
