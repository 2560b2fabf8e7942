"""The worlds of other packages, by name."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import jax
from jax import Array

from jaxtv.config.blueprints import Blueprint
from jaxtv.config.options import option
from jaxtv.errors import InputError, OptionError, unknown_name
from jaxtv.experiments.parts.worlds.grids import grid_fields
from jaxtv.experiments.parts.worlds.source import Source
from jaxtv.interop import from_gymnax, from_minigrid, from_xminigrid
from jaxtv.interop.extras import require
from jaxtv.interop.gymnax_mends import UNREAD, derived_params, mend
from jaxtv.interop.minigrid_in import MAX_LEVELS
from jaxtv.interop.minigrid_in.names import make_environment, spelled_name

_CRAFTAX = [
    f"Craftax{game}-{seen}-v1" for game in ("-Classic", "") for seen in ("Symbolic", "Pixels")
]
_FIRST_UNSEEN_SEED = 1_000_000_000


@dataclass(frozen=True)
class MiniGridOptions:
    episode_length: int = option(0, "the time limit", minimum=1, maximum=100_000)
    levels: int = option(10_000, "to train on, from seed 0 up", minimum=1, maximum=MAX_LEVELS)
    unseen_levels: int = option(
        1000, "to test the trained policy on", minimum=0, maximum=MAX_LEVELS
    )
    flat: bool = option(True, "observe the view as one vector, not as an image")


def minigrid_source(name: str) -> Source:
    name = spelled_name(name)
    env = make_environment(name)

    def build(key: Array, values: Mapping[str, Any]) -> Any:
        unseen = range(_FIRST_UNSEEN_SEED, _FIRST_UNSEEN_SEED + values["unseen_levels"])
        world = from_minigrid(
            env, range(values["levels"]), unseen_seeds=unseen, flat=values["flat"]
        )
        return replace(world, episode_length=values["episode_length"])

    def sample(key: Array, values: Mapping[str, Any]) -> Any:
        return build(key, {**values, "levels": 1, "unseen_levels": 0})

    fields = Blueprint(MiniGridOptions(env.unwrapped.max_steps)).fields
    return Source(f"minigrid:{name}", fields, build, sample)


def gymnax_source(name: str) -> Source:
    name = _spelled("gymnax", name, require("gymnax").registered_envs)
    source = _with_params(f"gymnax:{name}", lambda values: _gymnax(name, values.get("size", 9)))
    fields = {n: field for n, field in source.fields.items() if n not in UNREAD.get(name, ())}
    fields = grid_fields("size") | fields if "DeepSea" in name else fields
    return replace(source, fields=fields, derive=functools.partial(derived_params, name))


def _gymnax(name: str, size: int) -> tuple[Any, Any]:
    try:
        with jax.ensure_compile_time_eval():  # some constructors branch on their arrays
            env, params = require("gymnax").make(
                name, **{"size": size} if "DeepSea" in name else {}
            )
            mend(env, params)
    except OSError as error:
        problem = f"gymnax could not fetch its data ({error})"
        raise OptionError("world", f"gymnax:{name}", problem) from None
    return env, params


def craftax_source(name: str) -> Source:
    require("craftax")
    bare = name.lower().removeprefix("craftax").removeprefix("-").removesuffix("-v1")
    is_short = bare in ("", "classic")  # Symbolic is what papers mean
    full = "-".join(filter(None, ["craftax", bare, "symbolic" if is_short else "", "v1"]))
    name = _spelled("craftax", full if full in map(str.lower, _CRAFTAX) else name, _CRAFTAX)
    with contextlib.redirect_stdout(sys.stderr), jax.ensure_compile_time_eval():
        make = importlib.import_module("craftax.craftax_env").make_craftax_env_from_name
        env = make(name, auto_reset=False)
    return _with_params(f"craftax:{name}", lambda values: (env, env.default_params))


def xminigrid_source(name: str) -> Source:
    with jax.ensure_compile_time_eval():
        known = require("xminigrid").registered_environments()
        if name.lower().startswith("xland"):
            raise InputError("it pays nothing without a ruleset: give one to from_xminigrid")
        has_prefix = name.lower().startswith("minigrid-")
        name = _spelled("xminigrid", name if has_prefix else f"MiniGrid-{name}", known)
        made = require("xminigrid").make(name)
    source = _with_params(f"xminigrid:{name}", lambda values: made, from_xminigrid)
    fields = {name: field for name, field in source.fields.items() if name != "render_mode"}

    env, params = made

    def derive(values: Mapping[str, Any]) -> dict[str, Any]:
        size = {side: values[side] for side in ("height", "width")}
        is_registered = size == {"height": params.height, "width": params.width}
        return {"max_steps": (params if is_registered else env.default_params(**size)).max_steps}

    return replace(source, fields=fields, derive=derive)


def _spelled(package: str, name: str, known: Iterable[str]) -> str:
    spellings = {each.lower(): each for each in known}
    if name.lower() not in spellings:
        raise unknown_name(f"{package} world", name, spellings.values())
    return spellings[name.lower()]


def _with_params(
    name: str,
    make: Callable[[Mapping[str, Any]], tuple[Any, Any]],
    convert: Callable[[Any, Any], Any] = from_gymnax,
) -> Source:
    """The options are the fields of the `params` that `make` gives beside the environment."""
    fields = Blueprint(make({})[1]).fields

    def build(key: Array, values: Mapping[str, Any]) -> Any:
        env, params = make(values)
        return convert(env, Blueprint(params).build({n: values[n] for n in fields if n in values}))

    return Source(name, fields, build)
