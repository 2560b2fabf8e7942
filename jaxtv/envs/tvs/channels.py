"""The TV on a wall of "Large-Scale Study of Curiosity-Driven Learning" (Burda et al. 2018)."""

from dataclasses import dataclass
from typing import Literal

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.envs.tvs.pictures import MOST_PICTURES, pick, picture
from jaxtv.envs.tvs.tv import TV


@dataclass(frozen=True, kw_only=True)
class Channels(TV):
    """A screen in one place, on which each press shows one of a few fixed pictures.

    In a world that has no places it shows everywhere.
    """

    pictures: int = option(8, "how many channels there are", minimum=1, maximum=MOST_PICTURES)
    bits: int = option(32, "entries of the screen", minimum=1, maximum=65_535)
    range: Literal["everywhere", "nearby"] = option(
        "nearby", "where it shows and works", follows="world.least_tv_range"
    )

    def reset(self, key: Array) -> Array:
        return pick(key, self.pictures)

    def step(self, key: Array, state: Array, action: Array, pressed: Array) -> Array:
        return jnp.where(pressed, pick(key, self.pictures), state)

    def show(self, state: Array) -> Array:
        return jnp.round(picture(state, (self.bits,)))
