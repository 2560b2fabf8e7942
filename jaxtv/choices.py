"""Choices that both a part and a config name. They live here so that a config needs no JAX."""

import enum
from typing import Literal


class Arm(enum.IntEnum):
    """When the bits are redrawn, beside at every reset."""

    frozen = 0  # never
    slot = 1  # on a press
    flicker = 2  # on every step
    blank = 3  # there is nothing to draw: all bits are zero


Convnet = Literal["small", "icm"]
