"""The loop of every explorer: sense, remember, look ahead, choose."""

from typing import Any, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv.agents.explorers.senses import Lookahead, Sensation, look_ahead, sense
from jaxtv.agents.explorers.stopping import StoppingRule
from jaxtv.config.options import Option
from jaxtv.envs import World
from jaxtv.envs.abilities import NumbersStates
from jaxtv.errors import InputError


class Choice(NamedTuple):
    """What an explorer does next."""

    action: Array  # [] int32
    familiarity: ArrayLike = jnp.nan  # [], of where that leads, if the agent has a memory
    stops: ArrayLike = False  # [], the walk ends here and the action is not taken


class Explorer(Protocol):
    """An immutable pytree that holds what it has learned. It never sees the world itself."""

    def notice(self, here: Sensation, where: ArrayLike = True) -> Self:
        """The agent after arriving somewhere. Where `where` is false it stays as it is."""

    def choose(self, uniform: Array, here: Sensation, ahead: Lookahead) -> tuple[Self, Choice]:
        """`uniform` is a draw from [0, 1): drawing a walk's at once is far faster than keys."""


class Walk(NamedTuple):
    """After a stop the sensation repeats, the action is −1 and the familiarity NaN."""

    sensed: Sensation  # [steps + 1], from the start
    action: Array  # [steps] int32
    familiarity: Array  # [steps], that the agent expected of each step
    coverage: Array  # [steps + 1] int32, places seen so far
    visits: Array  # [state_count] int32
    stopped_at: Array  # [] float32, steps taken before the agent stopped; inf if it never did
    agent: Any  # as it ended


def explore(key: Array, env: World, agent: Explorer, steps: int) -> Walk:
    """One life of up to `steps` steps in a world that has `state_id`. Episodes are ignored."""
    if not isinstance(env, NumbersStates):
        raise InputError("an explorer needs a world with state_id and state_count")
    _check_fit(agent, env)
    steps = Option(int, minimum=1).read("steps", steps)
    tie_key, reset_key, world_key, own_key = jax.random.split(key, 4)

    def advance(carry: tuple[Any, ...], draws: tuple[Array, ...]) -> tuple[Any, Any]:
        state, agent, visits, walking = carry
        uniform, world_key, own_key = draws
        here = sense(env, state)
        agent = agent.notice(here, walking)
        agent, choice = agent.choose(uniform, here, look_ahead(own_key, env, state, visits))
        walking &= jnp.logical_not(choice.stops)
        moved, _ = env.step(world_key, state, choice.action)
        state = jax.tree.map(lambda new, old: jnp.where(walking, new, old), moved, state)
        there = sense(env, state)
        record = (
            there,
            jnp.where(walking, choice.action, -1),
            jnp.where(walking, choice.familiarity, jnp.nan).astype(jnp.float32),
        )
        return (state, agent, visits.at[there.place].add(walking), walking), record

    state, _ = env.reset(reset_key)
    start = sense(env, state)
    visits = jnp.zeros(env.state_count, jnp.int32).at[start.place].set(1)
    draws = (
        jax.random.uniform(tie_key, (steps,), jnp.float32),
        jax.random.split(world_key, steps),
        jax.random.split(own_key, steps),
    )
    (state, agent, visits, walking), (sensed, action, familiarity) = jax.lax.scan(
        advance, (state, agent, visits, jnp.ones((), bool)), draws
    )
    sensed = jax.tree.map(lambda first, rest: jnp.concatenate([first[None], rest]), start, sensed)
    stopped_at = jnp.where(walking, jnp.inf, (action >= 0).sum()).astype(jnp.float32)
    coverage = coverage_of(sensed.place, len(visits))
    agent = agent.notice(sense(env, state), walking)
    return Walk(sensed, action, familiarity, coverage, visits, stopped_at, agent)


def _check_fit(agent: Any, env: Any) -> None:
    """JAX would clamp an index past the end of a table, and give a plausible walk."""
    states = env.state_count
    shapes: dict[str, Any] = {}
    if hasattr(agent, "vectors"):
        shapes["place_vectors"] = agent.vectors.place_vectors.shape[:1], (states,)
    if isinstance(getattr(agent, "rule", None), StoppingRule) and jnp.ndim(agent.rule.recurrence):
        shapes["recurrence"] = jnp.shape(agent.rule.recurrence), (states,)
    if hasattr(agent, "successors"):
        shapes["states and actions"] = agent.successors.shape, (states, env.action_spec.count)
    for name, (has, needs) in shapes.items():
        if has != needs:
            raise InputError(f"the agent has {list(has)} {name}, and the world needs {list(needs)}")


def coverage_of(places: Array, state_count: int) -> Array:
    """How many distinct places there are up to each step."""
    times = jnp.arange(len(places), dtype=jnp.int32)
    first_seen = jnp.full(state_count, len(places), jnp.int32).at[places].min(times)
    return jnp.cumsum(first_seen[places] == times, dtype=jnp.int32)
