"""The noisy observations of "DEIR" (Wan et al. 2023)."""

from dataclasses import dataclass

import jax
from jax import Array

from jaxtv.config.options import option
from jaxtv.envs.tvs.pictures import pick, picture
from jaxtv.envs.tvs.tv import ScreenlessTV


@dataclass(frozen=True, kw_only=True)
class Grain(ScreenlessTV):
    """On each step, new normal noise is added to every entry of the view."""

    spread: float = option(0.1, "the noise's standard deviation", minimum=0)

    def reset(self, key: Array) -> Array:
        return pick(key)

    def step(self, key: Array, state: Array, action: Array, pressed: Array) -> Array:
        return pick(key)

    def distort(self, state: Array, view: Array) -> Array:
        return view + self.spread * 2**0.5 * jax.lax.erf_inv(2 * picture(state, view.shape) - 1)
