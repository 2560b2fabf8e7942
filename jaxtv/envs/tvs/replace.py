"""The TV of "How to Stay Curious while avoiding Noisy TVs" (Mavor-Parker et al. 2022)."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.envs.tvs.pictures import MOST_PICTURES, pick, picture
from jaxtv.envs.tvs.tv import ScreenlessTV


class Showing(NamedTuple):
    is_on: Array  # [] bool
    number: Array  # [] uint32, of the picture


@dataclass(frozen=True, kw_only=True)
class Replace(ScreenlessTV):
    """After a press the agent sees only a random picture. Any other action brings the world back.

    There are as many pictures as CIFAR-10 has for training, but their entries are uniform noise.
    """

    pictures: int | None = option(
        50_000, "how many there are; with none each is new", minimum=1, maximum=MOST_PICTURES
    )

    def reset(self, key: Array) -> Showing:
        return Showing(jnp.zeros((), bool), jnp.uint32(0))

    def step(self, key: Array, state: Showing, action: Array, pressed: Array) -> Showing:
        return Showing(pressed, pick(key, self.pictures))

    def distort(self, state: Showing, view: Array) -> Array:
        return jnp.where(state.is_on, picture(state.number, view.shape), view)
