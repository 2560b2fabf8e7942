"""The TVs of "Episodic Curiosity through Reachability" (Savinov et al. 2019)."""

from dataclasses import dataclass
from typing import Literal

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.envs.tvs.pictures import MOST_PICTURES, pick, picture
from jaxtv.envs.tvs.tv import ScreenlessTV


@dataclass(frozen=True, kw_only=True)
class Patch(ScreenlessTV):
    """A picture covers the lower right quarter of an image, or the last quarter of a vector."""

    pictures: int | None = option(
        30, "how many there are; with none each is new noise", minimum=1, maximum=MOST_PICTURES
    )
    changes: Literal["press", "step"] = option("press", "what shows another picture")

    def reset(self, key: Array) -> Array:
        return pick(key, self.pictures)

    def step(self, key: Array, state: Array, action: Array, pressed: Array) -> Array:
        return jnp.where(pressed | (self.changes == "step"), pick(key, self.pictures), state)

    def distort(self, state: Array, view: Array) -> Array:
        starts = (len(view) // 2, view.shape[1] // 2) if view.ndim == 3 else (3 * len(view) // 4,)
        covered = tuple(slice(start, None) for start in starts)
        return view.at[covered].set(picture(state, view[covered].shape))
