"""The "persistive noise" of "Curiosity in Hindsight" (Jarrett et al. 2023)."""

from dataclasses import dataclass, replace
from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.envs.tvs.pictures import pick, picture
from jaxtv.envs.tvs.tv import ScreenlessTV

_LEVELS, _ODD_STRIDE, _EVEN_STRIDE = 50, 1, 11


@dataclass(frozen=True, kw_only=True)
class Haunt(ScreenlessTV):
    """Noise that lasts is added to the view: each entry's is a random walk round 50 levels.

    After an odd action each walk goes up or down by 1, and after an even one by 11. A continuous
    action is as odd as the number of its entries that are above 0.
    """

    height: float = option(50 / 255, "of all the levels, as 50 shades of a byte's 255", minimum=0)
    walks: int = option(2**20, "at most; a larger view repeats them", minimum=1, maximum=2**20)

    def fitted(self, entries: int) -> Self:
        return replace(self, walks=min(self.walks, entries))

    def reset(self, key: Array) -> Array:
        return (_LEVELS * picture(pick(key), (self.walks,))).astype(jnp.uint8)

    def step(self, key: Array, state: Array, action: Array, pressed: Array) -> Array:
        number = (action > 0).sum() if jnp.ndim(action) else action
        stride = jnp.where(number % 2 == 1, _ODD_STRIDE, _EVEN_STRIDE).astype(jnp.uint8)
        moved = state + jnp.where(picture(pick(key), state.shape) < 0.5, stride, _LEVELS - stride)
        return jnp.where(moved < _LEVELS, moved, moved - _LEVELS)

    def distort(self, state: Array, view: Array) -> Array:
        return view + self.height / _LEVELS * jnp.resize(state, view.shape).astype(jnp.float32)
