"""A rectangle of cells with thin walls between them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.pytrees import register_dataclass
from jaxtv.config.options import Option, unstated
from jaxtv.envs.abilities import require_observe_of
from jaxtv.envs.charts import GOAL, OPEN, Chart
from jaxtv.envs.world import Step
from jaxtv.errors import InputError, OptionError
from jaxtv.observations import Coded
from jaxtv.types import Discrete

DEFAULT_LENGTH = unstated(200)  # which the closed loop replaces with its own


class GridState(NamedTuple):
    position: Array  # [] int32, row * columns + column
    time: Array  # [] int32
    paid: Array  # [] bool, the goal has been reached in this episode


@register_dataclass
@dataclass(frozen=True)
class Grid:
    """Make one with `room`, `four_rooms`, `maze` or `Grid.from_walls`.

    - Observation: the position, one-hot, `[rows * columns]`. An episode starts at `start`.
      With a goal, one more entry says whether it has paid.
    - Actions: 0 down, 1 up, 2 right, 3 left. Walking into a wall leaves the position as it is.
    - Reward: 1 for the first step of an episode that ends on the `goal`, if there is one.
    - End: truncated after `episode_length` steps.
    """

    successors: Array  # [rows * columns, 4] int32, where each action leads
    start: Array  # [] int32
    shape: tuple[int, int] = field(metadata={"static": True})
    episode_length: int = field(metadata={"static": True})
    goal: Array | None = None  # [] int32
    resets_cheaply = True
    action_names = "down", "up", "right", "left"

    @classmethod
    def from_walls(
        cls,
        below: ArrayLike,
        beside: ArrayLike,
        *,
        start: tuple[int, int] | None = None,
        goal: tuple[int, int] | None = None,
        episode_length: int = DEFAULT_LENGTH,
    ) -> Self:
        """A grid with an outer wall and these inner ones, which may be traced.

        Args:
            below: `[rows - 1, columns]`, true where a wall parts a cell from the one below it.
            beside: `[rows, columns - 1]`, true where a wall parts it from the one to its right.
            start: Row and column. By default the centre.
            goal: Row and column. By default nothing pays.
            episode_length: Static.
        """
        below, beside = jnp.asarray(below, bool), jnp.asarray(beside, bool)
        rows, columns = (len(below) + 1, below.shape[1]) if below.ndim == 2 else (0, 0)
        if beside.shape != (rows, columns - 1):
            raise InputError(
                "walls must have the shapes [rows - 1, columns] and [rows, columns - 1], not "
                f"{list(below.shape)} and {list(beside.shape)}"
            )

        def cell(name: str, place: tuple[int, int]) -> Array:
            if place[0] not in range(rows) or place[1] not in range(columns):
                raise OptionError(name, place, f"must be a cell of the {rows} by {columns} grid")
            return jnp.asarray(place[0] * columns + place[1], jnp.int32)

        moves = [
            jnp.pad(~below, ((0, 1), (0, 0))) * columns,
            jnp.pad(~below, ((1, 0), (0, 0))) * -columns,
            jnp.pad(~beside, ((0, 0), (0, 1))) * 1,
            jnp.pad(~beside, ((0, 0), (1, 0))) * -1,
        ]
        successors = jnp.arange(rows * columns)[:, None] + jnp.stack(moves, -1).reshape(-1, 4)
        length = Option(int, minimum=1).read("episode_length", episode_length)
        origin = cell("start", (rows // 2, columns // 2) if start is None else start)
        target = None if goal is None else cell("goal", goal)
        return cls(successors.astype(jnp.int32), origin, (rows, columns), length, target)

    @property
    def action_spec(self) -> Discrete:
        return Discrete(4)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.state_count + (self.goal is not None),)

    @property
    def state_count(self) -> int:
        return self.shape[0] * self.shape[1]

    def reset(self, key: Array) -> tuple[GridState, Array]:
        state = GridState(jnp.asarray(self.start, jnp.int32), jnp.int32(0), jnp.zeros((), bool))
        return state, self.observe(state)

    def step(self, key: Array, state: GridState, action: Array) -> tuple[GridState, Step]:
        return self.wait(key, state._replace(position=self.successors[state.position, action]))

    def wait(self, key: Array, state: GridState) -> tuple[GridState, Step]:
        """Time passes and the agent stays where it is."""
        pays = self.goal is not None and (state.position == self.goal) & ~state.paid
        state = state._replace(time=state.time + 1, paid=state.paid | pays)
        step = Step.unrewarded(self.observe(state), state.time >= self.episode_length)
        return state, step._replace(reward=step.reward + pays)

    def observe(self, state: GridState) -> Array:
        entries = jnp.arange(self.observation_shape[0])
        lit = (entries == state.position) | ((entries == self.state_count) & state.paid)
        return lit.astype(jnp.float32)

    @property
    def observe_codes(self) -> Callable[[GridState], Coded]:
        require_observe_of(Grid, self)
        flags = int(self.goal is not None)
        return lambda state: Coded(
            state.position[None], jnp.full(flags, state.paid, jnp.float32), self.state_count
        )

    def render(self, state: GridState, scale: int = 1) -> Array:
        """`[rows * scale, columns * scale, 1]`: the agent is 1, and the goal ½ until it has paid.

        From a `scale` of 2 there is room for walls: ¼, along a lower or right edge.
        """
        down, across = np.indices((self.shape[0] * scale, self.shape[1] * scale))
        cell = down // scale * self.shape[1] + across // scale
        image = jnp.zeros(cell.shape, jnp.float32)
        if scale > 1:
            blocked = self.successors[cell] == cell[..., None]
            below, beside = (pixel % scale == scale - 1 for pixel in (down, across))
            image = jnp.where(blocked[..., 0] & below | blocked[..., 2] & beside, 0.25, image)
        if self.goal is not None:
            image = jnp.where((self.goal == cell) & ~state.paid, 0.5, image)
        return jnp.where(state.position == cell, 1, image)[..., None]

    def state_id(self, state: GridState) -> Array:
        return state.position

    def moved_to(self, state: GridState, cell: Array) -> GridState:
        return state._replace(position=jnp.asarray(cell, jnp.int32))

    def chart(self, state: GridState) -> Chart:
        cells = np.arange(self.state_count).reshape(self.shape)
        is_goal = cells == (-1 if self.goal is None else self.goal)
        below, beside = (self.successors[:, way].reshape(self.shape) == cells for way in (0, 2))
        chart = Chart.of(
            jnp.where(is_goal, GOAL, OPEN), self.place(self.moved_to(state, self.start))
        )
        return chart._replace(wall_below=below, wall_beside=beside)

    def place(self, state: GridState) -> Array:
        return jnp.stack(jnp.divmod(state.position, self.shape[1])).astype(jnp.float32) + 0.5

    def placed(self, state: GridState, key: Array, cell: Array) -> GridState:
        return self.moved_to(state, cell[0] * self.shape[1] + cell[1])

    def distances(self) -> Array:
        """The fewest steps from the start to each cell, float32; `inf` if walls shut it off."""

        def spread(pair: tuple[Array, Array]) -> tuple[Array, Array]:
            return pair[1], jnp.minimum(pair[1], pair[1][self.successors].min(axis=1) + 1)

        unknown = jnp.full(self.state_count, jnp.inf, jnp.float32)
        first = unknown, unknown.at[self.start].set(0)
        return jax.lax.while_loop(lambda pair: (pair[0] != pair[1]).any(), spread, first)[1]
