"""A user's world: an instance, a class, or a function that makes one."""

import functools
import inspect
from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from typing import Any

import jax
from jax import Array

from jaxtv.envs import Grid
from jaxtv.errors import OptionError
from jaxtv.experiments.worlds.grids import grid_source, twinned
from jaxtv.experiments.worlds.source import METHODS, Source
from jaxtv.parts import Blueprint
from jaxtv.references import resolve


def own_source(name: str) -> Source:
    return _source(name, _Same(resolve("world", name, {}, _may_be_world)))


@dataclass(frozen=True)
class _Same:
    """A key for a cache, which a reloaded module does not match."""

    value: Any

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: Any) -> bool:
        return self.value is other.value


def _may_be_world(value: Any) -> bool:
    return callable(value) or all(hasattr(value, name) for name in METHODS)


@functools.lru_cache(maxsize=64)
def _source(name: str, same: _Same) -> Source:
    if not _may_be_world(found := same.value):
        raise OptionError("world", name, "must be a World, a class of one, or a function for one")
    if isinstance(found, type) or all(hasattr(found, each) for each in METHODS):
        is_instance = not isinstance(found, type)
        blueprint = Blueprint(found, is_instance=is_instance)
        return Source(name, blueprint.fields, lambda key, values: blueprint.build(values))

    leading = _leading_arguments(found)
    if leading == 2 and _makes_grid(found):
        return grid_source(name, found)
    second = list(inspect.signature(found).parameters.values())[1:2]
    if leading == 2 and second and second[0].name != "size":
        leading = 1
    blueprint = Blueprint(found, positional=leading)

    def build(key: Array, values: Mapping[str, Any]) -> Any:
        own = {name: values[name] for name in blueprint.fields}
        return blueprint.build(own, *(key, values.get("size"))[:leading])

    return Source(name, (twinned("size") if leading == 2 else {}) | blueprint.fields, build)


def _leading_arguments(function: Any) -> int:
    """How many of `(key, size)` it could take."""
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters or (parameters[0].name != "key" and not _is_bare(parameters[0])):
        return 0
    try:
        inspect.signature(function).bind_partial("key", "size")
    except TypeError:
        return 1
    return 2


def _is_bare(parameter: inspect.Parameter) -> bool:
    """Without a default, and without a type that would make it an option."""
    is_typed = parameter.annotation in (int, float, str, bool, "int", "float", "str", "bool")
    is_positional = parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
    return is_positional and parameter.default is parameter.empty and not is_typed


def _makes_grid(function: Any) -> bool:
    """By trying a few sizes, since a layout may allow only some."""
    if any(field.value is MISSING for field in Blueprint(function, positional=2).fields.values()):
        return False
    made: list[Any] = []
    for size in (9, 8, 16, 5):
        try:
            jax.eval_shape(lambda size=size: made.append(function(jax.random.key(0), size)))
        except Exception:
            continue
        return isinstance(made[0], Grid)
    return True  # making it at its real size will say what is wrong
