"""Running Farama's generators, and reading what they made."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jaxtv.envs.minigrid import tiles as t
from jaxtv.envs.minigrid.world import GONE, IN_BOX, Levels
from jaxtv.errors import InputError
from jaxtv.interop.minigrid_in.rules import is_faramas, task_of

MAX_OBJECTS = 64
# A generator retries for ever when its rooms cannot fit. This many draws take a second or two.
_DRAWS_PER_LEVEL = 500_000
_FIXED = ("width", "height", "max_steps", "agent_view_size", "see_through_walls")
_CHANGING = (t.DOOR, t.KEY, t.BALL, t.BOX)


def generate(env: Any, seeds: Sequence[int]) -> Levels:
    """As NumPy arrays."""
    read, name = [], type(env).__name__
    fixed = {setting: getattr(env, setting) for setting in _FIXED}
    with _giving_up(env):
        for seed in seeds:
            try:
                env.reset(seed=seed)
            except (AssertionError, RecursionError, ValueError) as error:
                problem = f"{name} cannot generate a level of this size"
                raise InputError(
                    f"{problem} (seed {seed}: {error or 'it fails a check'})"
                ) from None
            if changed := [each for each, value in fixed.items() if getattr(env, each) != value]:
                raise InputError(f"{name} sets {changed[0]} anew in a level: all must share one")
            read.append(_read(env))
    layouts, starts, facings, objects = zip(*read, strict=True)
    most = max(1, *map(len, objects))
    padded = np.array([each + [(GONE, 0)] * (most - len(each)) for each in objects], np.int32)
    starts, facings = np.array([starts, facings], np.int32)
    return Levels(np.stack(layouts), starts, facings, padded[..., 0], padded[..., 1])


@contextlib.contextmanager
def _giving_up(env: Any) -> Iterator[None]:
    """Each level adds to an allowance of draws, so that a rare slow one still gets made."""
    draw, generate_grid, left = env._rand_int, env._gen_grid, _DRAWS_PER_LEVEL

    def counted_draw(low: int, high: int) -> int:
        nonlocal left
        if (left := left - 1) < 0:
            raise RecursionError("its generator finds no layout that fits")
        return draw(low, high)

    def allowed_grid(width: int, height: int) -> None:
        nonlocal left
        generate_grid(width, height)
        left += _DRAWS_PER_LEVEL

    env._rand_int, env._gen_grid = counted_draw, allowed_grid
    try:
        yield
    finally:
        del env._rand_int, env._gen_grid


def _read(env: Any) -> tuple[np.ndarray, int, int, list[tuple[int, int]]]:
    """The layout, the start, its direction, and the place and tile of each object."""
    layout, objects = np.full(env.width * env.height, t.tile(t.EMPTY), np.uint8), []
    for index, thing in enumerate(env.grid.grid):
        if thing is not None:
            cell, tile = index % env.width * env.height + index // env.width, _tile(thing)
            if t.kind_of(tile) in _CHANGING:
                objects.append((cell, thing))
            else:
                layout[cell] = tile
    if (task := task_of(env)) != "goal":
        target = env.obj if task == "pickup" else env.door
        objects.sort(key=lambda entry: entry[1] is not target)
        if not objects or objects[0][1] is not target:
            raise InputError(f"what {type(env).__name__} pays for must lie in the open")
    for number, (_, thing) in enumerate(objects):  # which grows, for boxes in boxes
        if thing.contains is not None:
            objects.append((IN_BOX - number, thing.contains))
        if len(objects) > MAX_OBJECTS:
            raise InputError(f"a level has over {MAX_OBJECTS} doors, keys, balls and boxes")
    x, y = env.agent_pos
    return layout, x * env.height + y, env.agent_dir, [(at, _tile(each)) for at, each in objects]


def _tile(thing: Any) -> int:
    if not is_faramas(type(thing)):
        raise InputError(f"the rules of the object {type(thing).__name__} are not implemented")
    return t.tile(*thing.encode())
