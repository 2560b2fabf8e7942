"""What a policy does while it trains."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents import Tally
from jaxtv.envs import WithTV
from jaxtv.envs.abilities import Achieves, HasCells, NumbersStates
from jaxtv.learning.recurrences import light_scan
from jaxtv.types import PyTree, Transition

TRAPPED = 0.5  # the share of steps, pressing or watching, above which an agent is
ACHIEVED = "achievement_"


def is_trapped(rates: dict[str, Array]) -> Array:
    return (rates["press_rate"] > TRAPPED) | (rates.get("watch_rate", 0) > TRAPPED)


def numbered_cells(world: Any) -> tuple[Any, int]:
    """The function from a state to its cell, or `None`, and how many cells there are."""
    if isinstance(world, HasCells):
        return world.cell, world.cell_count
    return (world.state_id, world.state_count) if isinstance(world, NumbersStates) else (None, 0)


class Seen(NamedTuple):
    in_episode: Array  # [word, environment] uint32, a bit for each cell
    ever: Array  # [cells] bool


class Behaviour:
    """Measures any policy."""

    def __init__(self, env: Any, environments: int) -> None:
        self.env, self.environments = env, environments
        self._cell, self._cell_count = numbered_cells(env)

    def start(self) -> Seen | tuple[()]:
        if self._cell is None:
            return ()
        bits = jnp.zeros((-(-self._cell_count // 32), self.environments), jnp.uint32)
        return Seen(bits, jnp.zeros(self._cell_count, bool))

    def record(self, seen: PyTree, steps: Transition) -> tuple[PyTree, dict[str, Tally]]:
        tallies = {}
        if seen:
            places = [
                _each(self._cell, steps.extras[n]).astype(jnp.int32)
                for n in ("state", "next_state")
            ]
            seen, tallies["coverage"] = _cover(seen, places, steps)
        if isinstance(self.env, Achieves):
            ended = steps.terminated | steps.truncated
            reached = _each(self.env.achievements, steps.extras["next_state"]) & ended[..., None]
            counts = zip(self.env.achievement_names, reached.sum(axis=(0, 1)), strict=True)
            tallies |= {ACHIEVED + name: Tally(count, ended.sum()) for name, count in counts}
        if isinstance(self.env, WithTV):
            at_tv = self.env.button.is_pressed(steps.action)
            tallies["press_rate"] = Tally(at_tv.sum(), at_tv.size)
            if self.env.has_place:
                at_tv = _each(self.env.is_visible, steps.extras["next_state"])
                tallies["watch_rate"] = Tally(at_tv.sum(), at_tv.size)
            paid = jnp.maximum(steps.extras["bonus"], 0)
            tallies["tv_share"] = Tally(paid.sum(where=at_tv), paid.sum())
        return seen, tallies

    def evaluate(self, seen: PyTree, bonus_state: PyTree) -> dict[str, Array]:
        return {"cumulative_coverage": seen.ever.sum()} if seen else {}


def _each(function: Callable[[PyTree], Array], states: PyTree) -> Array:
    return jax.vmap(jax.vmap(function))(states)


def _cover(seen: Seen, places: list[Array], steps: Transition) -> tuple[Seen, Tally]:
    """`places` are where each step began and where it ended."""
    ended, words = steps.terminated | steps.truncated, jnp.arange(len(seen.in_episode))[:, None]

    def visit(visited: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        *cells, ends = (x[None] for x in step)
        for cell in cells:
            bit = jnp.uint32(1) << (cell & 31).astype(jnp.uint32)
            visited |= jnp.where(cell >> 5 == words, bit, 0)
        return jnp.where(ends, 0, visited), jnp.where(ends, visited, 0)

    in_episode, whole = light_scan(visit, seen.in_episode, (*places, ended))
    tally = Tally(jnp.bitwise_count(whole).sum(dtype=jnp.float32), ended.sum())
    return Seen(in_episode, seen.ever.at[jnp.stack(places)].set(True)), tally
