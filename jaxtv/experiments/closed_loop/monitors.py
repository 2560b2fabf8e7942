"""What a policy does while it trains."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents import Tally
from jaxtv.agents.monitoring import episode_totals
from jaxtv.envs import WithTV
from jaxtv.envs.abilities import Achieves, HasCells, NumbersStates
from jaxtv.types import PyTree, Transition

TRAPPED = 0.5  # the share of steps, pressing or watching, above which an agent is
ACHIEVED = "achievement_"


def is_trapped(rates: dict[str, Array]) -> Array:
    return (rates["press_rate"] > TRAPPED) | (rates.get("watch_rate", 0) > TRAPPED)


class Seen(NamedTuple):
    in_episode: Array  # [environment, cells] bool
    cells: Array  # [environment], how many that is
    ever: Array  # [cells] bool


class Behaviour:
    """Measures any policy."""

    def __init__(self, env: Any, environments: int) -> None:
        self.env, self.environments = env, environments
        self._cell: Any = None
        if isinstance(env, HasCells):
            self._cell, self._cell_count = env.cell, env.cell_count
        elif isinstance(env, NumbersStates):
            self._cell, self._cell_count = env.state_id, env.state_count

    def start(self) -> Seen | tuple[()]:
        if self._cell is None:
            return ()
        seen = jnp.zeros((self.environments, self._cell_count), bool)
        return Seen(seen, jnp.zeros(self.environments, jnp.float32), seen[0])

    def record(self, seen: PyTree, steps: Transition) -> tuple[PyTree, dict[str, Tally]]:
        tallies = {}
        if seen:
            places = [_each(self._cell, steps.extras[name]) for name in ("state", "next_state")]
            seen, tallies["coverage"] = _cover(seen, places, steps)
        if isinstance(self.env, Achieves):
            ended = steps.terminated | steps.truncated
            reached = _each(self.env.achievements, steps.extras["next_state"]) & ended[..., None]
            counts = zip(self.env.achievement_names, reached.sum(axis=(0, 1)), strict=True)
            tallies |= {ACHIEVED + name: Tally(count, ended.sum()) for name, count in counts}
        if isinstance(self.env, WithTV):
            at_tv = steps.action == self.env.press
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
    cells = jnp.arange(len(seen.ever))[None, :]

    def visit(before: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        origin, arrival, ended = (x[:, None] for x in step)
        after = before | (cells == origin) | (cells == arrival)
        return after & ~ended, (after & ~before).sum(axis=1)

    in_episode, new = jax.lax.scan(
        visit, seen.in_episode, (*places, steps.terminated | steps.truncated)
    )
    count, tally = episode_totals(seen.cells, new, steps)
    return Seen(in_episode, count, seen.ever.at[jnp.stack(places)].set(True)), tally
