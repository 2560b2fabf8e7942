"""A named way to make a world, and what can be known of that world before it is made."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
from jax import Array

from jaxtv.blueprints import unused_fields
from jaxtv.envs import abilities
from jaxtv.errors import OptionError
from jaxtv.experiments.worlds.settings import settings_for
from jaxtv.parts import Fields
from jaxtv.types import ActionSpec

Build = Callable[[Array, Mapping[str, Any]], Any]  # (key, a value for each option) -> a world

METHODS = ("reset", "step", "observe")
_ABILITIES = (
    abilities.HasMap,
    abilities.NumbersStates,
    abilities.PlacesTV,
    abilities.Renders,
    abilities.Waits,
)


class Traits(NamedTuple):
    observation_shape: Any
    action_spec: ActionSpec
    abilities: frozenset[type]
    state_count: int | None
    episode_length: int | None
    unused: frozenset[str]  # options
    settings: Mapping[str, Any]  # of the closed loop, that learn in it


@dataclass(frozen=True, eq=False)
class Source:
    name: str  # in its one spelling
    fields: Fields
    build: Build
    build_sample: Build | None = None  # a world of the same traits, where `build` is slow
    # From the options' values, the defaults of those that depend on others.
    derive: Callable[[Mapping[str, Any]], Mapping[str, Any]] = lambda values: {}
    # The options of a grid that the made world has its own values for.
    read_stated: Callable[[Array, Mapping[str, Any]], Mapping[str, Any]] | None = None

    def make(self, key: Array, values: Mapping[str, Any], sample: bool = False) -> Any:
        """`build`, with a world's own checks of its values as errors of the option."""
        try:
            return ((sample and self.build_sample) or self.build)(key, values)
        except OptionError as error:
            if error.name not in self.fields or self.fields[error.name].twin:
                raise
            raise OptionError(f"world.{error.name}", error.value, error.problem) from None
        except (ValueError, AssertionError) as error:
            raise OptionError("world", self.name, str(error) or "it fails an assertion") from None

    def traits(self, values: Mapping[str, Any]) -> Traits:
        """They are taken not to depend on the floats."""
        return _traits(self, _Values(values, self.fields))

    def stated(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        return _stated(self, _Values(values, self.fields)) if self.read_stated else {}


class _Values(dict[str, Any]):
    """Equal to those with the same static values."""

    def __init__(self, values: Mapping[str, Any], fields: Fields) -> None:
        super().__init__(values)
        self._static = repr(
            [
                None if isinstance(x, jax.core.Tracer) or fields[name].option.traces(x) else x
                for name, x in values.items()
            ]
        )

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._static)

    def __eq__(self, other: Any) -> bool:
        return self._static == other._static


@functools.lru_cache(maxsize=1024)
def _stated(source: Source, values: _Values) -> Mapping[str, Any]:
    found: dict[str, Any] = {}
    reader = dataclasses.replace(source, build=source.read_stated, build_sample=None)  # type: ignore[arg-type]
    jax.eval_shape(lambda: found.update(reader.make(jax.random.key(0), values)))
    return found


@functools.lru_cache(maxsize=1024)
def _traits(source: Source, values: _Values) -> Traits:
    found = []

    def look() -> None:
        world = source.make(jax.random.key(0), values, sample=True)
        wanted = (*METHODS, "action_spec", "observation_shape")
        if lacking := [name for name in wanted if not hasattr(world, name)]:
            problem = f"must be a World, or make one: {type(world).__name__} has no {lacking[0]}"
            raise OptionError("world", source.name, problem)
        has = frozenset(each for each in _ABILITIES if isinstance(world, each))
        found.append(
            Traits(
                world.observation_shape,
                world.action_spec,
                has,
                world.state_count if abilities.NumbersStates in has else None,
                abilities.episode_length_of(world),
                frozenset(unused_fields(world)),
                settings_for(world),
            )
        )

    jax.eval_shape(look)
    return found[0]
