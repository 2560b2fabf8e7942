"""What `--world` names: a function `(key, size) -> Grid`, or a gymnax environment."""

import functools
from typing import Any

import jax
from jax import Array

from jaxtv import envs
from jaxtv.errors import OptionError, unknown_name
from jaxtv.experiments.world_names import GRIDS, GYMNAX, NO_GRID
from jaxtv.interop import from_gymnax
from jaxtv.interop.extras import require
from jaxtv.interop.gymnax_mends import mend
from jaxtv.references import resolve
from jaxtv.types import ActionSpec


def room(key: Array, size: int) -> envs.Grid:
    return envs.room(size)


def four_rooms(key: Array, size: int) -> envs.Grid:
    return envs.four_rooms(size)


def make_grid(key: Array, name: str, size: int) -> envs.Grid:
    if not isinstance(grid := resolve("world", name, GRIDS, callable)(key, size), envs.Grid):
        raise OptionError("world", name, NO_GRID)
    return grid


def gymnax_name(name: str) -> str:
    """`gymnax:NAME` in gymnax's own spelling."""
    known = {each.lower(): each for each in require("gymnax").registered_envs}
    given = name.strip()[len(GYMNAX) :].strip()
    if given.lower() not in known:
        raise unknown_name("gymnax world", given, known.values())
    return GYMNAX + known[given.lower()]


def make_gymnax(name: str, size: int) -> Any:
    settings = {"size": size} if "DeepSea" in name else {}
    try:
        with jax.ensure_compile_time_eval():  # some constructors branch on their arrays
            env, params = require("gymnax").make(name.removeprefix(GYMNAX), **settings)
            mend(env, params)
    except OSError as error:
        raise OptionError("world", name, f"gymnax could not fetch its data ({error})") from None
    return from_gymnax(env, params)


@functools.cache
def gymnax_spaces(name: str, size: int) -> tuple[tuple[int, ...], ActionSpec]:
    """The shape of an observation, and the actions."""
    world = make_gymnax(name, size)
    return world.observation_shape, world.action_spec
