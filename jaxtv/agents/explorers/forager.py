"""Curiosity and hunger in one value, from "Build a curious agent"."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv.agents.explorers.ties import break_tie, lowest
from jaxtv.config.choices import ForagingPolicy
from jaxtv.config.options import Option
from jaxtv.envs import ForagingLine
from jaxtv.errors import InputError

PREFERRED_ENERGY = 12


class Foraging(NamedTuple):
    """One episode. Each field leads with `[episode_length]` and holds what a step led to."""

    position: Array
    energy: Array
    starved: Array  # bool
    explored: Array  # bool, novelty outweighed hunger in the choice
    coverage: Array  # cells seen so far, the start included


def forage(
    key: Array, env: ForagingLine, curiosity: ArrayLike = 0.3, policy: ForagingPolicy = "curious"
) -> Foraging:
    """Steps to the neighbour x with the most need · proximity(x) + curiosity / (1 + visits(x)).

    Need is max(0, 12 − energy) / 12. Proximity is 1 / (1 + distance) to the nearest food that the
    agent has stood on, and 0 until it has. The `random` policy takes either neighbour.
    """
    if not isinstance(env, ForagingLine):
        raise InputError(f"a forager needs a ForagingLine, not {type(env).__name__}")
    policy = Option(ForagingPolicy).read("policy", policy)
    reset_key, tie_key, step_key = jax.random.split(key, 3)
    cells = jnp.arange(env.cells, dtype=jnp.int32)

    def advance(carry: tuple[Any, ...], uniform: Array) -> tuple[Any, Foraging]:
        state, visits, proximity = carry
        on_food = state.food[state.position]  # all of the food that the agent may know of
        nearness = on_food / (1 + jnp.abs(cells - state.position).astype(jnp.float32))
        proximity = jnp.maximum(proximity, nearness)
        neighbours = state.position + jnp.array([-1, 1], jnp.int32)
        need = jnp.maximum(PREFERRED_ENERGY - state.energy, 0) / PREFERRED_ENERGY
        hunger, novelty = need * proximity[neighbours], curiosity / (1 + visits[neighbours])
        best = (neighbours >= 0) & (neighbours < env.cells)
        if policy == "curious":
            value = jnp.where(best, hunger + novelty, 0)
            # Relative to the best, since novelty fades far below any fixed tolerance.
            best = lowest(-value / jnp.where(value.max() > 0, value.max(), 1), best)
        action = break_tie(best, uniform)
        state, step = env.step(step_key, state, action)
        visits = visits.at[state.position].add(1)
        explored = (novelty > hunger)[action] & (policy == "curious")
        seen = (visits > 0).sum(dtype=jnp.int32)
        record = Foraging(state.position, state.energy, step.reward < 0, explored, seen)
        return (state, visits, proximity), record

    state, _ = env.reset(reset_key)
    first = state, (cells == state.position).astype(jnp.int32), jnp.zeros(env.cells, jnp.float32)
    uniforms = jax.random.uniform(tie_key, (env.episode_length,), jnp.float32)
    return jax.lax.scan(advance, first, uniforms)[1]
