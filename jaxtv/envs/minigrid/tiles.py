"""What a cell holds, as one byte. From MiniGrid's codes, it is 18·kind + 3·colour + state."""

from typing import Any

import numpy as np

UNSEEN, EMPTY, WALL, FLOOR, DOOR, KEY, BALL, BOX, GOAL, LAVA, AGENT = range(11)
OPEN, CLOSED, LOCKED = range(3)
GREY = 5
KINDS, COLOURS, STATES = 11, 6, 3
PLANES = KINDS + COLOURS + STATES


def tile(kind: Any, colour: Any = 0, state: Any = 0) -> Any:
    return (kind * COLOURS + colour) * STATES + state


def kind_of(tiles: Any) -> Any:
    return tiles // (COLOURS * STATES)


def colour_of(tiles: Any) -> Any:
    return tiles // STATES % COLOURS


def state_of(tiles: Any) -> Any:
    return tiles % STATES


def _planes() -> np.ndarray:
    tiles = np.arange(tile(KINDS))
    parts = (KINDS, kind_of), (COLOURS, colour_of), (STATES, state_of)
    return np.concatenate([np.eye(count, dtype=int)[part(tiles)] for count, part in parts], axis=1)


ONE_HOTS = _planes()  # [tile, PLANES], as MiniGrid's OneHotPartialObsWrapper has them
