"""A user's world: an instance, a class, or a function that makes one."""

import contextlib
import functools
import inspect
from collections.abc import Mapping
from dataclasses import MISSING
from typing import Any

import jax
from jax import Array

from jaxtv.config.blueprints import Blueprint
from jaxtv.config.references import SameObject, look_up
from jaxtv.envs import Grid
from jaxtv.errors import OptionError
from jaxtv.experiments.parts.worlds.grids import grid_fields, grid_source
from jaxtv.experiments.parts.worlds.source import METHODS, Source, outline

_KEY_NAMES = ("key", "rng")


def own_source(name: str) -> Source:
    return _source(name, SameObject(look_up("world", name, {}, _may_be_world)))


def _may_be_world(value: Any) -> bool:
    return callable(value) or all(hasattr(value, name) for name in METHODS)


@functools.lru_cache(maxsize=64)
def _source(name: str, same: SameObject) -> Source:
    if not _may_be_world(found := same.value):
        raise OptionError("world", name, "must be a World, a class of one, or a function for one")
    if isinstance(found, type) or all(hasattr(found, each) for each in METHODS):
        is_instance = not isinstance(found, type)
        blueprint = Blueprint(found, is_instance=is_instance)
        return Source(name, blueprint.fields, lambda key, values: blueprint.build(values))

    if _may_take_size(found) and _makes_grid(found):
        return grid_source(name, found)
    first, second, *_ = [*inspect.signature(found).parameters, "", ""]
    leading = 2 if second == "size" and _may_take_size(found) else int(first in _KEY_NAMES)
    blueprint = Blueprint(found, positional=leading)

    def build(key: Array, values: Mapping[str, Any]) -> Any:
        own = {name: values[name] for name in blueprint.fields}
        return blueprint.build(own, *(key, values.get("size"))[:leading])

    return Source(name, (grid_fields("size") if leading == 2 else {}) | blueprint.fields, build)


def _may_take_size(function: Any) -> bool:
    """Whether it can be called as `(key, size)`, whatever it names the two."""
    signature = inspect.signature(function)
    try:
        key, size, *_ = [*signature.bind_partial("key", "size").arguments] * 2
    except TypeError:
        return False
    first, second = signature.parameters[key], signature.parameters[size]
    is_key = first.default is first.empty and first.annotation not in (int, "int")
    is_size = size == "size" or second.default is second.empty or type(second.default) is int
    return is_size and (is_key or key in _KEY_NAMES)


def _makes_grid(function: Any) -> bool:
    """By trying a few sizes, since a layout may allow only some."""
    if any(field.value is MISSING for field in Blueprint(function, positional=2).fields.values()):
        return False
    for size in (9, 8, 16, 5):
        with contextlib.suppress(Exception):
            return isinstance(outline(lambda size=size: function(jax.random.key(0), size)), Grid)  # type: ignore[misc]
    return True  # making it at its real size will say what is wrong
