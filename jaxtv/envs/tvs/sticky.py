"""The sticky actions of "Revisiting the Arcade Learning Environment" (Machado et al. 2018)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from jaxtv._util import draws
from jaxtv.config.options import option
from jaxtv.envs.tvs.screens import uniform
from jaxtv.envs.tvs.tv import ScreenlessTV


@dataclass(frozen=True, kw_only=True)
class Sticky(ScreenlessTV):
    """By chance the world repeats the action that it last took, and the agent is not told.

    The state is whether the next step will stick. The first of an episode never does.
    """

    chance: float = option(0.25, "that a step repeats the last", minimum=0, maximum=1)

    def reset(self, key: Array) -> Array:
        return jnp.zeros((), bool)

    def step(self, key: Array, state: Array, action: Array, pressed: Array) -> Array:
        return uniform(draws.bits(key, 1)[0]) < self.chance

    def obey(self, state: Array, action: Array, last: Array) -> Array:
        return jnp.where(state, last, action)
