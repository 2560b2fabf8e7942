"""Where an agent spent the first, the middle and the last tenth of its training."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.agents import Monitor, Tally
from jaxtv.curiosity.scoring import ScoreCarry
from jaxtv.envs import Chart, WithTV
from jaxtv.envs.abilities import Charted
from jaxtv.envs.charts import OPEN, OUTSIDE
from jaxtv.experiments.closed_loop.monitors import numbered_cells
from jaxtv.types import PyTree, Transition

PERIODS = "early", "midway", "late"
_ROW = 16  # numbered cells in a row of their chart, at least


class Places:
    """A world's own chart, or failing that its numbered cells in rows."""

    def __init__(self, world: Any) -> None:
        self._world, self.is_chart = world, isinstance(world, Charted)
        self._number, self._count = numbered_cells(world)
        self._columns = min(self._count, max(_ROW, math.isqrt(self._count)))

    @property
    def exist(self) -> bool:
        return self.is_chart or self._number is not None

    def chart(self, state: PyTree) -> Chart:
        if self.is_chart:
            return self._world.chart(state)
        numbers = np.arange(self._count + -self._count % self._columns).reshape(-1, self._columns)
        return Chart.of(np.where(numbers < self._count, OPEN, OUTSIDE), np.full(2, np.nan, "f"))

    def place(self, state: PyTree) -> Array:
        if self._number is None or self.is_chart:
            return self._world.place(state)
        return jnp.stack(jnp.divmod(self._number(state), self._columns)).astype(jnp.float32) + 0.5


def has_levels(world: Any) -> bool:
    """Whether its chart may differ between episodes."""
    return isinstance(world, Charted) and getattr(world, "has_levels", False)


def last_updates(updates: int) -> np.ndarray:
    """The index of each period's last."""
    length = -(-updates // 10)
    return np.array([length, (updates + length) // 2, updates], np.int32) - 1


class Counted(NamedTuple):
    monitored: PyTree
    visits: Array  # [period, rows, columns] float32
    presses: Array  # [period]
    updates: Array


class CountingVisits:
    """Any monitor, and a count of the steps that end in each cell of the world's `Places`.

    Where levels differ, a cell is measured from its level's start, which is then the centre.
    """

    def __init__(self, monitor: Monitor, world: Any, updates: int) -> None:
        self._monitor, self._world, self._places = monitor, world, Places(world)
        self._last = last_updates(updates)

    def start(self) -> Counted:
        world = self._world
        chart = jax.eval_shape(lambda: _counted_on(world, world.reset(jax.random.key(0))[0]))
        visits = jnp.zeros((len(PERIODS), *chart.tiles.shape), jnp.float32)
        return Counted(self._monitor.start(), visits, visits[:, 0, 0], jnp.int32(0))

    def note_memories(self, kept: Counted, carry: ScoreCarry) -> Counted:
        note = getattr(self._monitor, "note_memories", lambda monitored, _: monitored)
        return kept._replace(monitored=note(kept.monitored, carry))

    def record(self, kept: Counted, steps: Transition) -> tuple[Counted, dict[str, Tally]]:
        monitored, tallies = self._monitor.record(kept.monitored, steps)
        is_due = (kept.updates <= self._last) & (kept.updates >= self._last - self._last[0])
        is_due, (periods, rows, columns) = is_due.astype(jnp.float32), kept.visits.shape
        cells = jax.vmap(jax.vmap(self._cell))(steps.extras["next_state"]).reshape(-1, 2)
        counts = (
            jnp.zeros(rows * columns, jnp.float32).at[cells[:, 0] * columns + cells[:, 1]].add(1)
        )
        visits = kept.visits + is_due.reshape(periods, 1, 1) * counts.reshape(1, rows, columns)
        presses = kept.presses
        if isinstance(self._world, WithTV):
            presses += is_due * self._world.button.is_pressed(steps.action).sum(dtype=jnp.float32)
        return Counted(monitored, visits, presses, kept.updates + 1), tallies

    def evaluate(self, kept: Counted, bonus_state: PyTree) -> dict[str, Array]:
        return self._monitor.evaluate(kept.monitored, bonus_state)

    def _cell(self, state: PyTree) -> Array:
        place = self._places.place(state)
        if has_levels(self._world):
            place += _counted_on(self._world, state).start - self._places.chart(state).start
        return place.astype(jnp.int32)


def as_artifact(world: Any, kept: Counted, state: PyTree) -> dict[str, Any]:
    """What `maps.Visits` reads. `state` is any of the world's."""
    presses = {"presses": kept.presses} if isinstance(world, WithTV) else {}
    chart = jax.tree.map(jnp.asarray, _counted_on(world, state)._asdict())
    is_from_start = jnp.bool_(has_levels(world))
    return {"counts": kept.visits, "chart": chart, "is_from_start": is_from_start, **presses}


def _counted_on(world: Any, state: PyTree) -> Chart:
    chart = Places(world).chart(state)
    if not has_levels(world):
        return chart
    sides = np.array(chart.tiles.shape)
    return Chart.of(np.full(2 * sides - 1, OPEN), (sides - 0.5).astype(np.float32))
