"""A named way to make a world, and what can be known of that world before it is made."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
from jax import Array

from jaxtv.config.blueprints import unused_fields
from jaxtv.config.parts import Fields, in_effect, values_of
from jaxtv.envs import abilities
from jaxtv.envs.tvs.wrapper import least_tv_range
from jaxtv.errors import OptionError
from jaxtv.experiments.parts.worlds.suggestions import has_many_levels, suggestions_for
from jaxtv.types import ActionSpec, Continuous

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
    unused: frozenset[str]  # options
    facts: Mapping[str, Any]  # that the defaults of other parts may follow
    suggestions: Mapping[str, Any]  # for an agent's options


@dataclass(frozen=True, eq=False)
class Source:
    name: str  # in its one spelling
    fields: Fields
    build: Build
    build_sample: Build | None = None  # a world of the same traits, where `build` is slow
    # From the options' values, the defaults of those that depend on others.
    derive: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None

    def choose(self, given: Mapping[str, Any]) -> tuple[Fields, Traits]:
        """Its options with their values in effect. Traits are taken not to depend on floats."""
        fields = in_effect(self.fields, given, {})
        with self._blamed():
            derived = self.derive(values_of(fields)) if self.derive else {}
        for name in derived.keys() - given.keys():
            fields[name] = fields[name]._replace(value=derived[name], follows=f"world.{name}")
        traits = _traits(self, _StaticValues(values_of(fields), self.fields))
        return {n: x._replace(applies=n not in traits.unused) for n, x in fields.items()}, traits

    def make(self, key: Array, values: Mapping[str, Any], sample: bool = False) -> Any:
        with self._blamed():
            return ((sample and self.build_sample) or self.build)(key, values)

    @contextlib.contextmanager
    def _blamed(self) -> Iterator[None]:
        """Turns a world's own checks of its values into errors of the option."""
        try:
            yield
        except OptionError as error:
            if error.name not in self.fields:
                raise
            raise OptionError(f"world.{error.name}", error.value, error.problem) from None
        except (ValueError, AssertionError) as error:
            raise OptionError("world", self.name, str(error) or "it fails an assertion") from None


def outline(function: Callable[[], Any]) -> Any:
    """What it gives, without computing any array. Only its plain values may be used."""
    found = []
    jax.eval_shape(lambda: found.append(function()))
    return found[0]


class _StaticValues(dict[str, Any]):
    """Equal to those that differ only in what is traced."""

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
def _traits(source: Source, values: _StaticValues) -> Traits:
    def look() -> Traits:
        world = source.make(jax.random.key(0), values, sample=True)
        wanted = (*METHODS, "action_spec", "observation_shape")
        if lacking := [name for name in wanted if not hasattr(world, name)]:
            problem = f"must be a World, or make one: {type(world).__name__} has no {lacking[0]}"
            raise OptionError("world", source.name, problem)
        has = frozenset(each for each in _ABILITIES if isinstance(world, each))
        facts = {
            "episode_length": abilities.episode_length_of(world),
            "state_count": world.state_count if abilities.NumbersStates in has else None,
            "least_tv_range": least_tv_range(world),
            "has_many_levels": has_many_levels(world),
            "has_continuous_actions": isinstance(world.action_spec, Continuous),
        }
        shapes, unused = (world.observation_shape, world.action_spec), unused_fields(world)
        return Traits(*shapes, has, frozenset(unused), facts, suggestions_for(world))

    return outline(look)
