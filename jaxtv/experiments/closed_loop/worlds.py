"""The world that a config describes, with its pixels and its TV."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxtv.envs import Pixels, WithTV
from jaxtv.envs.abilities import HasMap, PlacesTV, Renders, Waits
from jaxtv.experiments.worlds import find_world
from jaxtv.experiments.worlds.source import Traits
from jaxtv.parts import Fields, Part, remember_last, with_values


def _with_values(config: Any) -> Fields:
    source = find_world(config.world)
    fields = with_values(source.fields, config, config.world_options)
    for name, value in source.derive({name: each.value for name, each in fields.items()}).items():
        if name not in config.world_options:
            fields[name] = fields[name]._replace(value=value, follows="world")
    return fields


def _values(config: Any) -> dict[str, Any]:
    return {name: field.value for name, field in _with_values(config).items()}


def stated_by_world(config: Any) -> Mapping[str, Any]:
    """The defaults of `goal` and `episode_length`, where a user's grid has its own."""
    return find_world(config.world).stated(_values(config))


def episode_length_of(config: Any) -> int | None:
    """The longest episode of a run, if the world states a limit."""
    return config.longest_episode(traits_of(config).episode_length)


@remember_last
def traits_of(config: Any) -> Traits:
    """Of the world itself, before pixels and the TV."""
    return find_world(config.world).traits(_values(config))


def _chosen(config: Any) -> Fields:
    unused = traits_of(config).unused
    return {n: each._replace(applies=n not in unused) for n, each in _with_values(config).items()}


def _offered(name: str) -> Fields:
    source = find_world(name)
    derived = source.derive({option: each.value for option, each in source.fields.items()})
    return source.fields | {each: source.fields[each]._replace(follows="world") for each in derived}


WORLD = Part("world", _offered, _chosen)


def make_world(key: Array, config: Any) -> Any:
    world = find_world(config.world).make(key, _values(config))
    is_drawn = config.observation == "pixels" and isinstance(world, Renders)
    seen = Pixels(world, config.scale) if is_drawn else world
    if config.tv is None:
        return seen
    place: dict[str, Any] = {}
    if config.tv_range == "nearby":
        place = {"nearby": True} if isinstance(world, PlacesTV) else {"visible_from": _spot(world)}
    during_press = None if isinstance(world, Waits) else config.during_press
    return WithTV(
        seen,
        config.tv,
        config.bits,
        config.redraw,
        during_press,
        scale=config.scale,
        redraw_share=config.redraw_share,
        screen=config.screen,
        mixing=config.tv_mixing,
        **place,
    )


def _spot(world: HasMap) -> Array:
    """The cells within a step of one that is a quarter of the way to the farthest."""
    distances = jnp.nan_to_num(world.distances(), posinf=-1)
    cell = (distances == jnp.ceil(distances.max() / 4)).argmax()
    return jnp.zeros(len(distances), bool).at[world.successors[cell]].set(True).at[cell].set(True)
