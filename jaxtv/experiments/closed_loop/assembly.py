"""From the choices of a config to the four parts of a run.

`resolve` finds the value of each part's options, before anything compiles. The world comes first,
then the agent, whose defaults may follow it, and then the TV and the bonus, whose defaults may
follow both. `build` makes the parts from those values, inside the run.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from jax import Array

from jaxtv.agents import Agent
from jaxtv.config.parts import Fields, values_of
from jaxtv.curiosity import Bonus
from jaxtv.envs import Arm, Pixels, Window, WithTV
from jaxtv.envs.abilities import HasMap, Renders, Waits
from jaxtv.envs.tvs.wrapper import NO_PLACES, screen_size
from jaxtv.errors import InputError, OptionError
from jaxtv.experiments.parts.agents import AGENT_KIND
from jaxtv.experiments.parts.bonuses import BONUS_KIND
from jaxtv.experiments.parts.tvs import TV_KIND
from jaxtv.experiments.parts.world_names import GRIDS
from jaxtv.experiments.parts.worlds import WORLD_KIND, find_world
from jaxtv.experiments.parts.worlds.source import Traits
from jaxtv.learning.networks import MAX_UNITS
from jaxtv.observations import has_image, one_array_shape

_ONLY_WITH_A_BONUS = "coefficient", "normalizer", "episodic_return"


class Resolved(NamedTuple):
    fields: dict[str, Fields]  # by the kind of part
    tv: Any  # the choice, with `auto` decided
    traits: Traits  # of the world itself, before pixels and the TV
    facts: Mapping[str, Any]
    is_drawn: bool  # the agent sees a picture of the world in place of its observation
    sees_pixels: bool


class Parts(NamedTuple):
    world: Any  # with its pixels and its TV
    agent: Agent
    bonus: Bonus


def resolve(config: Any) -> Resolved:
    world, traits = find_world(config.world).choose(config.given(WORLD_KIND))
    if config.observation == "window":
        traits = _through_a_window(traits)
    is_drawn = config.observation == "pixels" and Renders in traits.abilities
    sees_pixels = is_drawn or has_image(traits.observation_shape)
    suggested = {**traits.suggestions, **traits.suggestions.get(config.bonus, {})}
    facts = _named("world", values_of(world)) | _named("world", traits.facts)
    facts |= _named("world.suggested", suggested)

    idle = [] if sees_pixels else ["convnet"]
    idle += _ONLY_WITH_A_BONUS if config.bonus == "none" else ()
    agent = AGENT_KIND.choose(config.agent, config.given(AGENT_KIND), facts, idle)
    learner = AGENT_KIND.build(config.agent, values_of(agent), facts)
    facts |= _named("agent", values_of(agent))
    states = learner.episode_states(traits.facts["episode_length"])
    facts |= _named("world", {"episode_states": states})

    choice = _tv_of(config)
    tv = _choose_tv(choice, config.given(TV_KIND), facts, waits=Waits in traits.abilities)
    bonus = BONUS_KIND.choose(config.bonus, config.given(BONUS_KIND), facts)
    fields = {"world": world, "agent": agent, "tv": tv, "bonus": bonus}
    resolved = Resolved(fields, choice, traits, facts, is_drawn, sees_pixels)
    _check_world(config.world, resolved, learner)
    return resolved


def build(key: Array, config: Any) -> Parts:
    """`key` is the world's, on which a maze depends."""
    resolved = config.resolved
    values = {kind: values_of(fields) for kind, fields in resolved.fields.items()}
    world = find_world(config.world).make(key, values["world"])
    if resolved.is_drawn:
        world = Pixels(world, config.scale)
    elif config.observation == "window":
        world = Window.of(world)
    if resolved.tv is not None:
        world = WithTV(
            world, TV_KIND.build(resolved.tv, values["tv"], resolved.facts), scale=config.scale
        )
    bonus = BONUS_KIND.build(config.bonus, values["bonus"], resolved.facts)
    return Parts(world, build_agent(config), bonus)


def build_agent(config: Any) -> Agent:
    resolved = config.resolved
    return AGENT_KIND.build(config.agent, values_of(resolved.fields["agent"]), resolved.facts)


def _through_a_window(traits: Traits) -> Traits:
    if HasMap not in traits.abilities:
        raise OptionError("observation", "window", "needs a grid")
    return traits._replace(observation_shape=(Window.MOST_ENTRIES,))


def _named(source: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{source}.{name}": value for name, value in values.items() if value is not None}


def _tv_of(config: Any) -> Any:
    """Any world but a built-in grid has none unasked, so that its return is the benchmark's."""
    if not (isinstance(config.tv, str) and config.tv == "auto"):
        return config.tv
    if config.world in GRIDS:
        return Arm.slot
    for name, value in config.given(TV_KIND).items():
        if value != TV_KIND.offered(Arm.slot)[name].value:
            problem = "this world has a TV only if tv names one, such as slot"
            raise OptionError(f"tv.{name}", value, problem)
    return None


def _choose_tv(
    name: Any, given: Mapping[str, Any], facts: Mapping[str, Any], waits: bool
) -> Fields:
    """During a press the world waits if it can, and otherwise takes action 0."""
    if name is None or TV_KIND.offered(name)["during_press"].value is not None:
        return TV_KIND.choose(name, given, facts)
    if waits:
        return TV_KIND.choose(name, given, facts, idle=["during_press"])
    return TV_KIND.choose(name, {"during_press": 0, **given}, facts)


def _check_world(name: str, resolved: Resolved, agent: Agent) -> None:
    """Refuses what would otherwise fail only once the run is traced, and less clearly."""
    traits, tv = resolved.traits, values_of(resolved.fields["tv"])
    try:
        agent.check_actions(traits.action_spec)
    except InputError as error:
        raise OptionError("world", name, str(error)) from None
    if tv.get("range") == "nearby" and traits.facts["least_tv_range"] != "nearby":
        raise OptionError("tv.range", "nearby", NO_PLACES)
    inputs = math.prod(one_array_shape(traits.observation_shape))
    inputs += (
        0 if resolved.tv is None else screen_size(TV_KIND.build(resolved.tv, tv, resolved.facts))
    )
    if inputs > MAX_UNITS and not resolved.sees_pixels:
        problem = f"a network reads at most {MAX_UNITS:,} inputs, and this has {inputs:,}"
        remedy = ": use pixels, with the icm convnet" if Renders in traits.abilities else ""
        if size := resolved.fields["world"].get("size"):
            raise OptionError("world.size", size.value, problem + remedy)
        raise OptionError("world", name, problem + remedy)
