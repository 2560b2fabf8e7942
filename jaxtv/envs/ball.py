"""A ball in a maze, with the free motion and the maps of Farama's PointMaze."""

import functools
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv._util import draws
from jaxtv._util.pytrees import register_dataclass
from jaxtv.config.options import Option
from jaxtv.envs.charts import GOAL, OPEN, WALL, Chart
from jaxtv.envs.world import Step
from jaxtv.types import Continuous

Layout = Literal["u", "medium", "large"]

_MAPS = {  # the maps of D4RL (Fu et al. 2020), without their outer wall
    "u": ("...", "##.", "..."),
    "medium": ("..##..", "..#...", "#...##", "..#...", ".#..#.", "...#.."),
    "large": (
        "....#.....",
        ".##.#.#.#.",
        "......#...",
        ".####.###.",
        "..#.#.....",
        "#.#.#.#.##",
        "..#...#...",
    ),
}
_TICKS_PER_CELL = 20  # at the top speed. A tick is one of Farama's steps
_SECONDS, _KEPT_SPEED, _ACCELERATION = 0.01, 0.99761836, 0.23816384  # of a tick
_TOP_SPEED, _RADIUS, _GOAL_RADIUS, _START_SPREAD = 5.0, 0.1, 0.45, 0.25
_GAP = 1e-3  # that a stopped ball keeps from a wall, so that rounding never puts it inside
_START = (1, 1)


class BallState(NamedTuple):
    position: Array  # [2], x to the right and y upwards, from the centre. A cell's side is 1
    velocity: Array  # [2]
    time: Array  # [] int32
    paid: Array  # [] bool, the goal has been reached in this episode


@register_dataclass
@dataclass(frozen=True)
class PointMaze:
    """Make one with `point_maze`.

    - Observation: x, y and their velocities. With a goal, one more entry says whether it has paid.
    - Actions: a force along x and one along y, from −1 to 1, held for `action_repeat` ticks.
    - Reward: 1 when the ball first comes within 0.45 of the centre of the `goal`.
    - End: truncated after `episode_length` steps.

    A wall takes away the speed towards it. Farama's walls are soft, and the ball bounces off them.
    """

    layout: Layout = field(metadata={"static": True})
    action_repeat: int = field(metadata={"static": True})
    episode_length: int = field(metadata={"static": True})
    goal: tuple[int, int] | None = field(metadata={"static": True})  # row and column
    resets_cheaply = pays_once = True
    action_names = "right", "left", "up", "down"

    @property
    def walls(self) -> np.ndarray:
        """`[rows, columns]` bool."""
        return np.isinf(_distances(self.layout))

    @property
    def action_spec(self) -> Continuous:
        return Continuous((2,))

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (4 + (self.goal is not None),)

    def reset(self, key: Array) -> tuple[BallState, Array]:
        offset = _START_SPREAD * ((draws.bits(key, 2) >> 8).astype(jnp.float32) / 2**23 - 1)
        position = self._centre(_START) + offset
        state = BallState(position, jnp.zeros_like(position), jnp.int32(0), jnp.zeros((), bool))
        return state, self.observe(state)

    def step(self, key: Array, state: BallState, action: Array) -> tuple[BallState, Step]:
        force = jnp.clip(jnp.asarray(action, jnp.float32), -1, 1)
        moved = jax.lax.fori_loop(0, self.action_repeat, lambda _, s: self._tick(s, force), state)
        moved = moved._replace(time=state.time + 1)
        step = Step.unrewarded(self.observe(moved), moved.time >= self.episode_length)
        return moved, step._replace(reward=step.reward + (moved.paid & ~state.paid))

    def wait(self, key: Array, state: BallState) -> tuple[BallState, Step]:
        """The ball rolls on, with no force."""
        return self.step(key, state, jnp.zeros(2, jnp.float32))

    def observe(self, state: BallState) -> Array:
        paid = jnp.full(int(self.goal is not None), state.paid, jnp.float32)
        return jnp.concatenate([state.position, state.velocity, paid])

    @property
    def cell_count(self) -> int:
        return int((~self.walls).sum())

    def cell(self, state: BallState) -> Array:
        """The open cells are numbered row by row."""
        numbers = (~self.walls).cumsum(dtype=np.int32).reshape(self.walls.shape) - 1
        return self._read(numbers, state.position)

    @property
    def state_count(self) -> int:
        return 4 * self.cell_count

    def state_id(self, state: BallState) -> Array:
        """The quarter of a cell that the ball is in, whatever its speed."""
        lower, right = (jnp.int32(x % 1 >= 0.5) for x in self._on_map(state.position))
        return 4 * self.cell(state) + 2 * lower + right

    def is_beside_tv(self, state: BallState) -> Array:
        """In one cell, a quarter of the way to the farthest, and in those next to it."""
        return self._read(self._beside_tv, state.position)

    def chart(self, state: BallState) -> Chart:
        """Its cells are the quarters of the maze's."""
        tiles = np.where(self.walls, WALL, OPEN)
        if self.goal is not None:
            tiles[self.goal] = GOAL
        tiles, beside_tv = (x.repeat(2, axis=0).repeat(2, axis=1) for x in (tiles, self._beside_tv))
        return Chart.of(tiles, 2 * np.array(_START, np.float32) + 1)._replace(beside_tv=beside_tv)

    def place(self, state: BallState) -> Array:
        return 2 * jnp.stack(self._on_map(state.position))

    def placed(self, state: BallState, key: Array, cell: Array) -> BallState:
        """At up to half the top speed."""
        velocity = _TOP_SPEED * (jax.random.uniform(key, (2,), jnp.float32) - 0.5)
        return state._replace(position=self._centre(tuple(cell / 2 - 0.25)), velocity=velocity)

    @property
    def _beside_tv(self) -> np.ndarray:
        distances = _distances(self.layout)
        is_there = distances == np.ceil(distances[~self.walls].max() / 4)
        tv = np.unravel_index(is_there.argmax(), distances.shape)
        steps = sum(
            abs(index - at) for index, at in zip(np.indices(distances.shape), tv, strict=True)
        )
        return np.asarray(steps <= 1) & ~self.walls

    def render(self, state: BallState, scale: int = 1) -> Array:
        """`[rows * scale, columns * scale, 1]`: walls are ¼, the goal ½ until it has paid.

        The ball is a blur that peaks at 1, so even a small picture shows its place within a cell.
        """
        rows, columns = self.walls.shape
        down, across = (np.indices((rows * scale, columns * scale), np.float32) + 0.5) / scale
        image = jnp.asarray(0.25 * self.walls[down.astype(int), across.astype(int)], jnp.float32)
        if self.goal is not None:
            from_goal = np.hypot(down - self.goal[0] - 0.5, across - self.goal[1] - 0.5)
            image = jnp.where((from_goal <= _GOAL_RADIUS) & ~state.paid, 0.5, image)
        row, column = self._on_map(state.position)
        nearness = 1 - jnp.hypot(down - row, across - column) / max(3 * _RADIUS, 1.5 / scale)
        return (image + jnp.maximum(nearness, 0) * (1 - image))[..., None]

    def _tick(self, state: BallState, force: Array) -> BallState:
        velocity = jnp.clip(state.velocity, -_TOP_SPEED, _TOP_SPEED)
        velocity, position = _KEPT_SPEED * velocity + _ACCELERATION * force, state.position
        for along in np.eye(2, dtype=np.float32):  # one axis at a time, so it slides along a wall
            moved, ahead = position + along * _SECONDS * velocity, along * jnp.sign(velocity)
            corners = (moved + _RADIUS * (ahead + side * (1 - along)) for side in (-1, 1))
            is_hit = jnp.logical_or(*(self._read(self.walls, corner) for corner in corners))
            centre = self._centre(tuple(map(jnp.floor, self._on_map(position))))
            stopped = centre + ahead * (0.5 - _RADIUS - _GAP)
            is_stopped = is_hit & (ahead != 0)
            position = jnp.where(is_stopped, stopped, moved)
            velocity = jnp.where(is_stopped, 0, velocity)
        paid = state.paid
        if self.goal is not None:
            paid |= jnp.square(position - self._centre(self.goal)).sum() <= _GOAL_RADIUS**2
        return BallState(position, velocity, state.time, paid)

    def _on_map(self, position: Array) -> tuple[Array, Array]:
        """The row and the column, with their fractions."""
        rows, columns = self.walls.shape
        return rows / 2 - position[1], columns / 2 + position[0]

    def _centre(self, cell: tuple[Array | int, ...]) -> Array:
        rows, columns = self.walls.shape
        return jnp.array([cell[1] + 0.5 - columns / 2, rows / 2 - cell[0] - 0.5], jnp.float32)

    def _read(self, table: np.ndarray, position: Array) -> Array:
        row, column = map(jnp.int32, self._on_map(position))
        return jnp.asarray(table.ravel())[row * table.shape[1] + column]


def point_maze(
    layout: Layout = "medium",
    *,
    action_repeat: int = 5,
    goal: bool = True,
    episode_length: int | None = None,
) -> PointMaze:
    """The ball starts near the centre of the top left cell, and the goal is the farthest cell.

    By default an episode has 20 ticks for each cell on the way, which is 140, 240 or 320. In
    Farama's 300, 600 or 800, a random policy finds the goal too often for a bonus to matter.

    >>> point_maze("u").episode_length, point_maze("u").cell_count
    (28, 7)
    """
    layout = Option(Layout).read("layout", layout)
    action_repeat = Option(int, minimum=1).read("action_repeat", action_repeat)
    distances = np.nan_to_num(_distances(layout), posinf=-1)
    if episode_length is None:
        episode_length = -(-_TICKS_PER_CELL * int(distances.max() + 1) // action_repeat)
    length = Option(int, minimum=1).read("episode_length", episode_length)
    farthest = divmod(int(distances.argmax()), distances.shape[1])
    return PointMaze(layout, action_repeat, length, farthest if goal else None)


@functools.cache
def _distances(layout: str) -> np.ndarray:
    """From the start to each cell, in cells. It is infinite in a wall."""
    is_open = np.pad([[mark == "." for mark in row] for row in _MAPS[layout]], 1)
    distances = np.full(is_open.shape, np.inf)
    distances[_START] = 0
    for _ in range(is_open.sum()):
        beside = [np.roll(distances, shift, axis) for shift in (-1, 1) for axis in (0, 1)]
        distances = np.where(is_open, np.minimum(distances, np.min(beside, axis=0) + 1), np.inf)
    return distances
