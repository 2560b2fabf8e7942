"""A memory whose capacity nobody gave holds a whole episode, wherever its length is known."""

import copy
from collections.abc import Iterator
from typing import Any, TypeVar

from jaxtv.hyperparameters import Hyperparameters
from jaxtv.options import Unset

T = TypeVar("T")


def open_capacities(part: Any, prefix: str = "") -> Iterator[str]:
    """The dotted names of those that nobody gave, in a bonus and its parts."""
    for name, value in vars(part).items() if isinstance(part, Hyperparameters) else ():
        if name == "capacity" and isinstance(value, Unset):
            yield prefix + name
        yield from open_capacities(value, f"{prefix}{name}.")


def for_episodes_of(part: T, length: int | None) -> T:
    """With room for that many steps and the start. With `None`, the defaults become final."""
    if not any(open_capacities(part)):
        return part
    fitted = copy.copy(part)
    for name, value in vars(part).items():
        if name == "capacity" and isinstance(value, Unset):
            vars(fitted)[name] = value.plain() if length is None else length + 1
        else:
            vars(fitted)[name] = for_episodes_of(value, length)
    return fitted
