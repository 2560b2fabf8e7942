"""Farama's MiniGrid: its own generators make the levels, and `jaxtv.envs.minigrid` plays them."""

import copy
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxtv.config.options import Option
from jaxtv.envs.minigrid import tiles as t
from jaxtv.envs.minigrid.world import GONE, Levels, MiniGrid
from jaxtv.errors import InputError
from jaxtv.interop.minigrid_in.cache import cached_levels
from jaxtv.interop.minigrid_in.names import make_environment
from jaxtv.interop.minigrid_in.rules import bare_environment, task_of

MAX_LEVELS = 200_000


def from_minigrid(
    env: Any,
    seeds: Iterable[int] = range(10_000),
    *,
    unseen_seeds: Iterable[int] = (),
    flat: bool = True,
) -> MiniGrid:
    """A world whose `reset` draws one of the levels that `env.reset(seed=...)` makes.

    Args:
        env: One of Farama's environments, or a name such as `"MultiRoom-N7-S4"`. It is not changed.
        seeds: One for each level. The levels of Farama's own classes are cached on disk.
        unseen_seeds: Those of `world.unseen()`, which a policy can be tested on. A level that is
            also among those of `seeds` is dropped, and a world with none left has no `unseen`.
        flat: Observe one vector, and not an image with 20 channels.
    """
    env = copy.deepcopy(bare_environment(make_environment(env) if isinstance(env, str) else env))
    task = task_of(env)
    seeds, unseen_seeds = _read_seeds("seeds", seeds), _read_seeds("unseen_seeds", unseen_seeds)
    if not seeds:
        raise InputError("seeds is empty: a world needs at least one level")
    if shared := set(seeds) & set(unseen_seeds):
        raise InputError(f"seed {min(shared)} is among both seeds and unseen_seeds")
    both = [cached_levels(env, each) if each else None for each in (seeds, unseen_seeds)]
    with jax.ensure_compile_time_eval():  # under `jit` too, they stay one array each
        levels, unseen = jax.tree.map(jnp.asarray, (both[0], _without_repeats(*both)))
    return MiniGrid(
        levels,
        unseen,
        (env.width, env.height),
        env.max_steps,
        task,
        env.agent_view_size,
        env.see_through_walls,
        _vocabulary(filter(None, both)),
        flat,
    )


def _read_seeds(name: str, seeds: Iterable[int]) -> tuple[int, ...]:
    if not isinstance(seeds, Iterable):
        raise InputError(f"{name} must list the levels' seeds, as range({seeds}) does")
    listed = list(itertools.islice(seeds, MAX_LEVELS + 1))
    if len(listed) > MAX_LEVELS:
        raise InputError(f"{name} lists too many levels: the limit is {MAX_LEVELS:,}")
    seed = Option(int, minimum=0)
    return tuple(n if type(n) is int and n >= 0 else seed.read(name, n) for n in listed)


def _without_repeats(seen: Any, unseen: Levels | None) -> Levels | None:
    if unseen is None:
        return None
    known = set(_signatures(seen))
    is_new = np.array([signature not in known for signature in _signatures(unseen)])
    return Levels(*(field[is_new] for field in unseen)) if is_new.any() else None


def _signatures(levels: Levels) -> Iterator[tuple[Any, ...]]:
    """Equal for equal levels, however far their objects are padded."""
    for layout, start, facing, places, tiles in zip(*levels, strict=True):
        exists = places != GONE
        yield layout.tobytes(), start, facing, places[exists].tobytes(), tiles[exists].tobytes()


def _vocabulary(level_sets: Iterable[Levels]) -> tuple[int, ...]:
    found = {t.UNSEEN, t.tile(t.EMPTY), t.tile(t.WALL, t.GREY)}
    for levels in level_sets:
        for tiles in (levels.layout, levels.tiles):
            found |= set(np.flatnonzero(np.bincount(tiles.ravel())).tolist())
    doors = {t.colour_of(tile) for tile in found if t.kind_of(tile) == t.DOOR}
    found |= {t.tile(t.DOOR, colour, state) for colour in doors for state in (t.OPEN, t.CLOSED)}
    return tuple(sorted(found))
