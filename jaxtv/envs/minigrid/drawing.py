"""A MiniGrid map as a picture, and as a floor plan."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.envs import charts
from jaxtv.envs.minigrid import tiles as t

_RGB = np.array(  # red, green, blue, purple, yellow and grey
    [
        (1, 0.2, 0.2),
        (0.2, 0.8, 0.2),
        (0.3, 0.4, 1),
        (0.6, 0.3, 0.9),
        (1, 0.9, 0.1),
        (0.4, 0.4, 0.4),
    ],
    np.float32,
)
_ORANGE = 1, 0.5, 0
_SEEN = 0.15  # how much brighter a cell in view is


def draw(
    tiles: Array, in_view: Array, is_agent: Array, facing: Array, carried: Array, scale: int
) -> Array:
    """`[height * scale, width * scale, 3]`, from maps that are `[width, height]`.

    The agent is an arrow: white, or of the colour of the tile that it has `carried`.
    """
    down, across = (np.indices((scale, scale)) + 0.5) / scale - 0.5
    east = abs(down) <= 0.5 * (0.45 - across)
    arrows = np.stack([np.rot90(east & (across > -0.4), -turns) for turns in range(4)])
    colour = jnp.where(carried > 0, (1 + jnp.asarray(_RGB)[t.colour_of(carried)]) / 2, 1)

    pictures = jnp.asarray(_pictures(down, across))[tiles]  # [width, height, down, across, 3]
    pictures = jnp.minimum(pictures + _SEEN * in_view[..., None, None, None], 1)
    arrow = is_agent[..., None, None] & jnp.asarray(arrows)[facing][None, None]
    pictures = jnp.where(arrow[..., None], colour.reshape(1, 1, 1, 1, 3), pictures)
    return pictures.transpose(1, 2, 0, 3, 4).reshape(-1, len(tiles) * scale, 3).astype(jnp.float32)


def chart_of(tiles: Array, start: Array) -> charts.Chart:
    """From `[height, width]` tiles. What no way leads to or past is outside."""
    marks = np.full(t.KINDS, charts.OPEN, np.int32)
    marks[[t.WALL, t.DOOR, t.GOAL, t.LAVA]] = charts.WALL, charts.DOOR, charts.GOAL, charts.HAZARD
    marks[[t.KEY, t.BALL, t.BOX]] = charts.THING
    marked = jnp.asarray(marks)[t.kind_of(tiles)]

    def grown(area: Array, window: tuple[int, int]) -> Array:
        return jax.lax.reduce_window(area, False, jax.lax.bitwise_or, window, (1, 1), "SAME")

    def spread(areas: tuple[Array, Array]) -> tuple[Array, Array]:
        return areas[1], (grown(areas[1], (3, 1)) | grown(areas[1], (1, 3))) & (
            marked != charts.WALL
        )

    rows, columns = np.indices(tiles.shape, np.float32) + 0.5
    steps = abs(rows - start[0]) + abs(columns - start[1])
    first = jnp.zeros(tiles.shape, bool), steps == 0
    inside = jax.lax.while_loop(lambda areas: (areas[0] != areas[1]).any(), spread, first)[1]
    chart = charts.Chart.of(jnp.where(grown(inside, (3, 3)), marked, charts.OUTSIDE), start)
    return chart._replace(beside_tv=(steps <= 1) & inside)


def _pictures(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """One for every tile. With a single pixel, its brightness is all that tells the kind."""
    square, radius = np.maximum(abs(down), abs(across)), np.hypot(down, across)
    bow = np.hypot(down + 0.2, across) < 0.24
    shapes = {
        (t.WALL, 0): square < 1,
        (t.FLOOR, 0): 0.3 * (square < 1),
        (t.DOOR, t.OPEN): np.where(square > 0.4, 1, 0.1),
        (t.DOOR, t.CLOSED): np.where(square > 0.3, 1, 0.4),
        (t.DOOR, t.LOCKED): np.where(radius < 0.15, 0.55, 0.9),
        (t.KEY, 0): 0.9 * (bow | (abs(across) < 0.1) & (abs(down) < 0.4)),
        (t.BALL, 0): 0.8 * (radius < 0.35),
        (t.BOX, 0): 0.7 * (square < 0.35),
        (t.GOAL, 0): square < 1,
    }
    pictures = np.zeros((t.tile(t.KINDS), *down.shape, 3), np.float32)
    for (kind, state), shape in shapes.items():
        coloured = shape[None, ..., None] * _RGB[:, None, None]
        pictures[t.tile(kind, np.arange(t.COLOURS), state)] = coloured
    pictures[t.tile(t.LAVA)] = _ORANGE
    return pictures
