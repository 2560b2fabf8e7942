"""A screen that gives the action away to an inverse model (de Haan et al. 2019)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.envs.tvs.pictures import picture
from jaxtv.envs.tvs.tv import TV


@dataclass(frozen=True, kw_only=True)
class Echo(TV):
    """The screen shows the last action, and is blank before the first. Nothing on it is random.

    A discrete action has a fixed picture of bits. A continuous one's entries fill it in turn.
    """

    bits: int = option(32, "entries of the screen", minimum=1, maximum=65_535)

    def reset(self, key: Array) -> Array:
        return jnp.zeros(self.bits, jnp.float32)

    def step(self, key: Array, state: Array, action: Array, pressed: Array) -> Array:
        if jnp.ndim(action):
            return jnp.resize(action, (self.bits,)).astype(jnp.float32)
        return jnp.round(picture(jnp.asarray(action), (self.bits,)))
