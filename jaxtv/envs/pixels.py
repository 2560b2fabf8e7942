"""A world seen as an image."""

import inspect
from dataclasses import dataclass, field
from typing import Any

import jax
from jax import Array

from jaxtv._util.pytrees import register_dataclass
from jaxtv.envs.abilities import Renders
from jaxtv.envs.wrappers import Viewed, Wrapper
from jaxtv.errors import InputError
from jaxtv.types import PyTree


@register_dataclass
@dataclass(frozen=True)
class Pixels(Viewed):
    """The same world and states, observed through its `render(state, scale)`.

    Put the TV outside, as `WithTV(Pixels(world, scale), scale=scale)`, and it joins the image.
    """

    world: Any
    scale: int = field(default=1, metadata={"static": True})  # pixels along the side of a cell

    def observe(self, state: PyTree) -> Array:
        return _renderer(self.world).render(state, self.scale)


def render_frames(env: Any, states: PyTree, scale: int = 8) -> Array:
    """A picture of the world inside all wrappers for each of `states`, for `save_gif`."""
    if isinstance(env, Wrapper):
        env, states = env.unwrapped, env.unwrapped_state(states)
    return jax.vmap(lambda state: _renderer(env).render(state, scale))(states)


def _renderer(world: Any) -> Renders:
    name = type(world).__name__
    if not isinstance(world, Renders):
        raise InputError(f"{name} has no render method: wrap a world that has one, inside the TV")
    try:
        inspect.signature(world.render).bind("state", "scale")
    except TypeError:
        raise InputError(f"{name}.render must take a state and a scale") from None
    return world
