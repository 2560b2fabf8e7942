"""MiniGrid's seven actions, its view and its reward, on a fixed set of levels."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv._util import draws
from jaxtv._util.pytrees import register_dataclass
from jaxtv.config.options import Option, is_tracer
from jaxtv.envs.abilities import require_observe_of
from jaxtv.envs.charts import Chart
from jaxtv.envs.minigrid import sight
from jaxtv.envs.minigrid import tiles as t
from jaxtv.envs.minigrid.drawing import chart_of, draw
from jaxtv.envs.world import Step
from jaxtv.observations import Coded
from jaxtv.types import Discrete

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = range(7)
GONE, CARRIED, IN_BOX = -1, -2, -3  # places that are no cell; object n holds those at IN_BOX − n
Task = Literal["goal", "pickup", "unlock"]  # what pays beside a goal: object 0, lifted or opened

_HASHED_STATES = 4096
_STATIC = {"static": True}


class Levels(NamedTuple):
    """Each field leads with `[levels]`. A cell's number is x * height + y."""

    layout: Any  # [cells] uint8, the tiles that never change
    start: Any  # [] int32, a cell
    facing: Any  # [] int32
    places: Any  # [objects] int32, of doors and of what can be carried
    tiles: Any  # [objects] int32


class MiniGridState(NamedTuple):
    level: Array  # [] int32
    position: Array  # [] int32, a cell
    facing: Array  # [] int32
    time: Array  # [] int32
    places: Array  # [objects] int32
    tiles: Array  # [objects] int32
    seen: Array  # [view_size, view_size] uint8, tiles


@register_dataclass
@dataclass(frozen=True)
class MiniGrid:
    """Made by `jaxtv.interop.from_minigrid`.

    - Observation: the view, with a one-hot of the kind, the colour and the state of each cell:
      `[view_size, view_size, 20]`, flattened if `flat`. An episode starts in a uniform level.
    - Actions: 0 left, 1 right, 2 forward, 3 pick up, 4 drop, 5 toggle, 6 done.
    - Reward: 1 − 0.9 · steps / `episode_length`, on success.
    - End: terminated by success or lava, and truncated after `episode_length` steps.
    """

    levels: Levels
    unseen_levels: Levels | None
    shape: tuple[int, int] = field(metadata=_STATIC)  # width and height
    episode_length: int = field(metadata=_STATIC)
    task: Task = field(metadata=_STATIC)
    view_size: int = field(metadata=_STATIC)
    see_through_walls: bool = field(metadata=_STATIC)
    vocabulary: tuple[int, ...] = field(metadata=_STATIC)  # every tile that a view can hold
    flat: bool = field(metadata=_STATIC)
    action_spec = Discrete(7)
    resets_cheaply = has_levels = True
    action_names = "left", "right", "forward", "pick up", "drop", "toggle", "done"

    @property
    def observation_shape(self) -> tuple[int, ...]:
        side = self.view_size
        return (side * side * t.PLANES,) if self.flat else (side, side, t.PLANES)

    @property
    def cell_count(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def state_count(self) -> int:
        return max(_HASHED_STATES, self.cell_count)

    def reset(self, key: Array) -> tuple[MiniGridState, Array]:
        key = key if key.ndim == 0 else jax.random.wrap_key_data(key)
        return self.start_level(draws.bits(key, 1)[0] % len(self.levels.start))

    def start_level(self, level: Array | int) -> tuple[MiniGridState, Array]:
        """`reset`, in the level of this place among the seeds."""
        if not is_tracer(level):
            Option(int, minimum=0, maximum=len(self.levels.start) - 1).read("level", level)
        level = jnp.asarray(level).astype(jnp.int32)
        start, facing, places, tiles = (jnp.asarray(each)[level] for each in self.levels[1:])
        blind = jnp.zeros((self.view_size,) * 2, jnp.uint8)
        state = self._looking(MiniGridState(level, start, facing, 0 * level, places, tiles, blind))
        return state, self.observe(state)

    def step(self, key: Array, state: MiniGridState, action: Array) -> tuple[MiniGridState, Step]:
        action = jnp.asarray(action, jnp.int32)
        dx, dy = sight.ahead(state.facing)
        front = state.position + dx * self.shape[1] + dy
        there = state.seen[self.view_size // 2, -2].astype(jnp.int32)
        kind = t.kind_of(there)
        is_open = (kind == t.DOOR) & (t.state_of(there) == t.OPEN)
        moves = (action == FORWARD) & (_among(kind, t.EMPTY, t.FLOOR, t.GOAL, t.LAVA) | is_open)
        state = _handled(state, action, front, there)._replace(
            position=jnp.where(moves, front, state.position),
            facing=(state.facing + (action == RIGHT) - (action == LEFT).astype(jnp.int32)) % 4,
        )

        wins = moves & (kind == t.GOAL)
        if self.task == "pickup":
            wins |= (action == PICKUP) & (state.places[0] == CARRIED)
        elif self.task == "unlock":
            wins |= (action == TOGGLE) & (t.state_of(state.tiles[0]) == t.OPEN)
        state, step = self.wait(key, self._looking(state))
        reward = wins * (1 - 0.9 * state.time.astype(jnp.float32) / self.episode_length)
        return state, step._replace(reward=reward, terminated=wins | moves & (kind == t.LAVA))

    def wait(self, key: Array, state: MiniGridState) -> tuple[MiniGridState, Step]:
        """Only the clock moves."""
        state = state._replace(time=state.time + 1)
        return state, Step.unrewarded(self.observe(state), state.time >= self.episode_length)

    def view(self, state: MiniGridState) -> Array:
        """Farama's `obs["image"]`: `[view_size, view_size, 3]` bytes of kind, colour and state."""
        return jnp.stack([part(state.seen) for part in (t.kind_of, t.colour_of, t.state_of)], -1)

    def observe(self, state: MiniGridState) -> Array:
        return jnp.asarray(t.ONE_HOTS, jnp.float32)[state.seen].reshape(self.observation_shape)

    @property
    def observe_codes(self) -> Any:
        if not self.flat:
            raise AttributeError("an image has no codes")
        require_observe_of(MiniGrid, self)
        codes = np.searchsorted(self.vocabulary, np.arange(len(t.ONE_HOTS))).astype(np.uint8)
        rows = tuple(map(tuple, t.ONE_HOTS[list(self.vocabulary)].tolist()))
        return lambda state: Coded(
            jnp.asarray(codes)[state.seen.ravel()], jnp.zeros(0, jnp.float32), rows
        )

    def render(self, state: MiniGridState, scale: int = 1) -> Array:
        """The whole map in colour, `[height * scale, width * scale, 3]`, brighter where in view."""
        x, y = np.indices(self.shape, np.int32)
        covered = self._cells(*self._covered(state))
        cells = x * self.shape[1] + y
        in_view = (cells[..., None] == jnp.where(state.seen, covered, GONE).reshape(1, 1, -1)).any(
            2
        )
        tiles, is_agent = self._tiles_at(state, x, y), cells == state.position
        return draw(tiles, in_view, is_agent, state.facing, _carried(state), scale)

    def chart(self, state: MiniGridState) -> Chart:
        y, x = np.indices(self.shape[::-1], np.int32)
        start = self.place(state._replace(position=jnp.asarray(self.levels.start)[state.level]))
        return chart_of(self._tiles_at(state, x, y), start)

    def place(self, state: MiniGridState) -> Array:
        return jnp.stack(jnp.divmod(state.position, self.shape[1])[::-1]).astype(jnp.float32) + 0.5

    def placed(self, state: MiniGridState, key: Array, cell: Array) -> MiniGridState:
        position = (cell[1] * self.shape[1] + cell[0]).astype(jnp.int32)
        facing = jax.random.randint(key, (), 0, 4, jnp.int32)
        return self._looking(state._replace(position=position, facing=facing))

    def cell(self, state: MiniGridState) -> Array:
        return state.position

    def state_id(self, state: MiniGridState) -> Array:
        """The position, shifted by a hash of what is carried and of the doors' states."""
        doors = jnp.where(t.kind_of(state.tiles) == t.DOOR, t.state_of(state.tiles), 0)
        parts = jnp.append(doors, _carried(state)).astype(jnp.uint32)
        salts = np.random.RandomState(0).randint(2**32, size=len(parts), dtype=np.uint32) | 1
        mixed = (parts * salts).sum(dtype=jnp.uint32)
        mixed = (mixed ^ mixed >> 15) * jnp.uint32(0x85EBCA6B)
        return (state.position + (mixed >> 12).astype(jnp.int32)) % self.state_count

    def is_beside_tv(self, state: MiniGridState) -> Array:
        """Within a step of where the level starts."""
        start = jnp.asarray(self.levels.start)[state.level]
        (x, y), (start_x, start_y) = (
            jnp.divmod(at, self.shape[1]) for at in (state.position, start)
        )
        return abs(x - start_x) + abs(y - start_y) <= 1

    @property
    def unseen(self) -> Any:
        if self.unseen_levels is None:
            raise AttributeError(
                "this world has no unseen seeds, or their levels all repeat its own"
            )
        return self._on_unseen_levels

    def _on_unseen_levels(self) -> Self:
        assert self.unseen_levels is not None
        return replace(self, levels=self.unseen_levels, unseen_levels=None)

    def _looking(self, state: MiniGridState) -> MiniGridState:
        seen = self._tiles_at(state, *self._covered(state))
        if not self.see_through_walls:
            seen = jnp.where(sight.visible(seen), seen, t.UNSEEN)
        is_own = np.zeros(seen.shape, bool)
        is_own[self.view_size // 2, -1] = True
        seen = jnp.where(is_own, jnp.maximum(_carried(state), t.tile(t.EMPTY)), seen)
        return state._replace(seen=seen.astype(jnp.uint8))

    def _covered(self, state: MiniGridState) -> tuple[Array, Array]:
        x, y = jnp.divmod(state.position, self.shape[1])
        return sight.covered(x, y, state.facing, self.view_size)

    def _cells(self, x: Any, y: Any) -> Array:
        """`cell_count` for what is off the map."""
        is_inside = (x >= 0) & (x < self.shape[0]) & (y >= 0) & (y < self.shape[1])
        return jnp.where(is_inside, x * self.shape[1] + y, self.cell_count)

    def _tiles_at(self, state: MiniGridState, x: Any, y: Any) -> Array:
        cells = self._cells(x, y)
        fixed = jnp.asarray(self.levels.layout).at[state.level, cells]
        tiles = fixed.get(mode="fill", fill_value=t.tile(t.WALL, t.GREY)).astype(jnp.int32)
        for place, tile in zip(jnp.unstack(state.places), jnp.unstack(state.tiles), strict=True):
            tiles = jnp.where(cells == place, tile, tiles)
        return tiles


def _handled(state: MiniGridState, action: Array, front: Array, there: Array) -> MiniGridState:
    """After picking up, dropping or toggling, with the tile `there` in the cell in `front`."""
    kind, colour, held = t.kind_of(there), t.colour_of(there), _carried(state)
    is_there = state.places == front
    lifts = (action == PICKUP) & _among(kind, t.KEY, t.BALL, t.BOX) & (held == 0)
    drops = (action == DROP) & (kind == t.EMPTY)
    unpacks = (action == TOGGLE) & (kind == t.BOX)
    is_inside = state.places == IN_BOX - is_there.argmax()
    places = jnp.where(drops & (state.places == CARRIED) | unpacks & is_inside, front, state.places)
    places = jnp.where(is_there & lifts, CARRIED, jnp.where(is_there & unpacks, GONE, places))

    gives_way = (t.state_of(there) != t.LOCKED) | (held == t.tile(t.KEY, colour))
    swings = is_there & (action == TOGGLE) & (kind == t.DOOR) & gives_way
    swung = t.tile(t.DOOR, colour, t.state_of(there) == t.OPEN)  # CLOSED is 1, and OPEN 0
    return state._replace(places=places, tiles=jnp.where(swings, swung, state.tiles))


def _carried(state: MiniGridState) -> Array:
    """Its tile, or 0."""
    return jnp.where(state.places == CARRIED, state.tiles, 0).sum(dtype=jnp.int32)


def _among(kind: Array, *kinds: int) -> Array:
    return (sum(1 << each for each in kinds) >> kind) & 1 == 1
