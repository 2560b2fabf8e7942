"""Settings drawn from ranges by a Sobol sequence, in place of a grid of values."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxtv.config.options import Option
from jaxtv.errors import OptionError

_NUMBER = r"\s*([+-]?[\d.][\d_.]*(?:e[+-]?\d+)?)\s*"
_TYPED = re.compile(rf"{_NUMBER}:{_NUMBER}(?::\s*(\w*)\s*)?", re.IGNORECASE)
_STEPS_ACROSS = 1000  # a drawn value is rounded, but keeps this resolution


class Range:
    """The values of an option from `low` to `high`, for a sweep with `search`.

    With `log`, each factor of ten gets as many draws as any other. As text, for a flag or a sweep
    file, a range is `0.9:0.99` or `1e-4:1e-2:log`. An option of whole numbers gets whole numbers.
    """

    def __init__(self, low: float, high: float, log: bool = False) -> None:
        self.low, self.high, self.log = low, high, log

    def __repr__(self) -> str:
        return f"{self.low}:{self.high}" + (":log" if self.log else "")

    def value_at(self, share: float) -> float:
        """For a `share` from 0 to 1."""
        is_whole = isinstance(self.low, int)
        low, high = self.low, self.high + is_whole
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        if is_whole:
            return min(math.floor(value), int(self.high))
        width = min(value, high - low) if self.log else high - low
        rounded = round(value, -math.floor(math.log10(width / _STEPS_ACROSS)))
        return min(max(rounded, low), high)


def ranges_of(
    axes: Mapping[str, Sequence[Any]], options: Mapping[str, Option], search: int | None
) -> dict[str, Range]:
    """The axes that are ranges, with ends of their option's own type."""
    ranges = {}
    for name, values in axes.items():
        declared = options[name]
        for value in values:
            if found := _as_range(name, value, declared, search):
                if not search:
                    raise OptionError(name, found, "is a range: add search, the number of draws")
                if len(values) > 1:
                    raise OptionError(name, found, "a range cannot stand beside other values")
                ranges[name] = _checked(name, found, declared)
            elif search and declared.holds_number and isinstance(value, str):
                _refuse_if_mistyped(name, value, declared)
    return ranges


def draw(ranges: Mapping[str, Range], count: int) -> list[dict[str, float]]:
    """The first settings of a fixed sequence, so that a larger `count` extends a smaller one."""
    if not ranges:
        return [{}]
    from scipy.stats import qmc  # which takes half a second to load

    names, sequence = sorted(ranges), qmc.Sobol(len(ranges), rng=np.random.default_rng(0))
    shares = sequence.random_base2((count - 1).bit_length())[:count].tolist()
    return [{n: ranges[n].value_at(x) for n, x in zip(names, row, strict=True)} for row in shares]


def _as_range(name: str, value: Any, declared: Option, search: int | None) -> Range | None:
    if not isinstance(value, str):
        return value if isinstance(value, Range) else None
    may_be_range = declared.holds_number or (search and declared.kind is Any)
    if not (may_be_range and (typed := _TYPED.fullmatch(value))):
        return None
    low, high, scale = typed.groups("linear")
    if scale.lower() not in ("linear", "log"):
        raise OptionError(name, value, "a range is LOW:HIGH or LOW:HIGH:log")
    return Range(low, high, scale.lower() == "log")  # type: ignore[arg-type]


def _refuse_if_mistyped(name: str, text: str, declared: Option) -> None:
    try:
        declared.read(name, text)
    except OptionError as error:
        raise OptionError(name, text, f"{error.problem}, or a range such as 1e-4:1:log") from None


def _checked(name: str, given: Range, declared: Option) -> Range:
    if not (declared.holds_number or declared.kind is Any):
        raise OptionError(name, given, "only a number can have a range")
    reader = declared if declared.holds_number else Option(float)
    low, high = (reader.read(name, end) for end in (given.low, given.high))
    if not reader.holds_only_whole_numbers:
        low, high = float(low), float(high)
    if not -math.inf < low < high < math.inf:
        raise OptionError(name, given, "a range needs a finite low end under a finite high one")
    if given.log and low <= 0:
        raise OptionError(name, given, "a logarithmic range must start above 0")
    return Range(low, high, given.log)
