"""Frames as a GIF."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jaxtv._util.files import write_atomically
from jaxtv.config.options import Option
from jaxtv.errors import InputError
from jaxtv.observations import as_float


def save_gif(path: str | os.PathLike[str], frames: Any, zoom: int = 16, fps: float = 8) -> None:
    """Writes `[time, height, width, channels]`, from 0 to 1, such as the `obs` of a rollout.

    One channel is grey and three are colour. Any other number is shown as shades of grey, with the
    last channel brightest. Each pixel becomes `zoom` by `zoom`.
    """
    frames = np.asarray(frames)
    if frames.ndim != 4 or not frames.size:
        wanted = "[time, height, width, channels], as from a world in Pixels"
        raise InputError(f"frames must be {wanted}, not {list(frames.shape)}")
    zoom, fps = (
        Option(int, minimum=1).read("zoom", zoom),
        Option(float, minimum=0.01, maximum=50).read("fps", fps),
    )
    levels = colour_or_grey(np.asarray(as_float(frames)).clip(0, 1))
    size = levels.shape[2] * zoom, levels.shape[1] * zoom
    first, *rest = (
        Image.fromarray(frame).resize(size, Image.Resampling.NEAREST)
        for frame in (255 * levels).round().astype(np.uint8)
    )
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0)
    write_atomically(Path(path), file.getvalue())


def colour_or_grey(frames: np.ndarray) -> np.ndarray:
    """Three channels stay. Any other number becomes grey, with the last channel brightest."""
    if (channels := frames.shape[3]) == 3:
        return frames
    return (frames * np.arange(1, channels + 1) / channels).max(axis=3)
