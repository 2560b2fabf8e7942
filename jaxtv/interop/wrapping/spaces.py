"""Observations of Gymnasium's spaces, as the arrays that jaxtv reads."""

from typing import Any

import numpy as np
from gymnasium import spaces

from jaxtv.errors import InputError
from jaxtv.types import PyTree


def read(space: spaces.Space[Any], batch: Any) -> PyTree:
    """A copy of a batch of observations. A discrete one is one-hot, and bytes stay bytes."""
    if isinstance(space, (spaces.Box, spaces.MultiBinary)):
        return np.array(batch, np.uint8 if space.dtype == np.uint8 else np.float32)
    if isinstance(space, spaces.Dict):
        return {name: read(part, batch[name]) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(read(*pair) for pair in zip(space, batch, strict=True))
    if isinstance(space, spaces.Discrete):
        return (np.ravel(batch)[:, None] - space.start == np.arange(space.n)).astype(np.float32)
    if isinstance(space, spaces.MultiDiscrete):
        columns = (np.asarray(batch) - space.start).reshape(len(batch), -1).T
        pairs = zip(space.nvec.ravel(), columns, strict=True)
        return np.hstack([read(spaces.Discrete(count), column) for count, column in pairs])
    raise InputError(
        f"it observes a {type(space).__name__}: jaxtv reads Box, Discrete, MultiDiscrete and "
        "MultiBinary, and a Dict or Tuple of those. FilterObservation drops a part of a Dict"
    )


def zeros(space: spaces.Space[Any], count: int) -> PyTree:
    """Like what `read` gives."""

    def blank(space: Any) -> Any:
        if isinstance(space, spaces.Dict):
            return {name: blank(part) for name, part in space.items()}
        if isinstance(space, spaces.Tuple):
            return tuple(map(blank, space))
        return np.zeros((count, *(space.shape or ())), np.uint8)

    return read(space, blank(space))


def as_batch(obs: PyTree, space: spaces.Space[Any]) -> PyTree:
    """A batch of one, as a vector environment would give it."""
    if isinstance(space, spaces.Dict):
        return {name: as_batch(obs[name], part) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(as_batch(*pair) for pair in zip(obs, space, strict=True))
    return np.asarray(obs)[None]


def with_rows(batch: PyTree, rows: dict[int, PyTree], space: spaces.Space[Any]) -> PyTree:
    """`batch`, or a copy of it in which some observations are replaced."""
    if not rows:
        return batch
    if isinstance(space, spaces.Dict):
        return {n: with_rows(batch[n], _parts(rows, n), part) for n, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(with_rows(batch[n], _parts(rows, n), part) for n, part in enumerate(space))
    copy = np.array(batch)
    copy[list(rows)] = list(rows.values())
    return copy


def _parts(rows: dict[int, PyTree], name: int | str) -> dict[int, PyTree]:
    return {index: row[name] for index, row in rows.items()}
