"""Levels are generated once, and then read from the user's cache folder."""

import contextlib
import hashlib
import importlib.metadata
import io
import sys
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxtv._util.files import cache_folder, write_atomically
from jaxtv.envs.minigrid.world import Levels
from jaxtv.interop.minigrid_in.levels import generate
from jaxtv.interop.minigrid_in.rules import is_faramas

_FORMAT = 1
_WORTH_CACHING, _WORTH_A_WORD = 50, 2000  # levels
_NOT_OF_A_LEVEL = ("max_steps", "agent_view_size", "see_through_walls", "render_mode")


def cached_levels(env: Any, seeds: Sequence[int]) -> Levels:
    """A user's own generator is never cached, since an edit to it would go unnoticed."""
    if len(seeds) < _WORTH_CACHING or not is_faramas(type(env)):
        return generate(env, seeds)
    path = cache_folder() / "levels" / f"{_digest(env, seeds)}.npz"
    unusable = OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile
    with contextlib.suppress(*unusable), path.open("rb") as file, np.load(file) as stored:
        return Levels(*(stored[name] for name in Levels._fields))
    if len(seeds) >= _WORTH_A_WORD:
        print(f"generating {len(seeds):,} levels of {type(env).__name__}, once", file=sys.stderr)
    levels, buffer = generate(env, seeds), io.BytesIO()
    np.savez(buffer, **levels._asdict())
    with contextlib.suppress(OSError):  # a read-only home only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, buffer.getbuffer())
    return levels


def _digest(env: Any, seeds: Sequence[int]) -> str:
    # After a reset, the attributes are the settings and what they made of the first seed.
    first = generate(env, seeds[:1])
    settings = {
        name: repr(value)
        for name, value in sorted(vars(env).items())
        if name not in _NOT_OF_A_LEVEL and _is_plain(value)
    }
    versions = [importlib.metadata.version(name) for name in ("minigrid", "numpy")]
    parts = _FORMAT, versions, type(env), settings, seeds, [array.tolist() for array in first]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | type | np.generic | np.ndarray | None)
