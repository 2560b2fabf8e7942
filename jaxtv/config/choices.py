"""Choices and defaults that a part and a config share. They are here so that it needs no JAX."""

import enum
import math
from typing import Literal


class Arm(enum.IntEnum):
    """When the bits are redrawn, beside at every reset."""

    frozen = 0  # never
    slot = 1  # on a press
    flicker = 2  # on every step
    blank = 3  # there is nothing to draw: all bits are zero


Convnet = Literal["small", "icm"]
Encoding = Literal["sum", "product"]
ForagingPolicy = Literal["curious", "random"]
KernelShape = Literal["sinc", "gaussian"]
Screen = Literal["bits", "channels", "gaussian"]
Ties = Literal["random", "first", "recurrence"]

MIN_NOVELTY = 0.01  # the planner's default
STORAGE_BITS = math.log2(240) + math.log2(32)  # an address among 240, and one of 32 values
