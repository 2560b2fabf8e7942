"""What to print for a column or a value."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.mathtext import MathTextParser

from jaxtv.config.schema import spelled
from jaxtv.errors import OptionError
from jaxtv.reports.tables import MATHS, MISSING, value_text
from jaxtv.stats.columns import CURVE, CURVE_X

_MAX_LABELLED_VALUES = 1000
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")


class Labels:
    """A key names a column, a value of any column, or as a pair or `COLUMN=VALUE` of just one."""

    def __init__(self, table: pd.DataFrame, given: Mapping[Any, str] | None, math: bool) -> None:
        self._texts: dict[Any, str] = {}
        known = set(_keys_in(table)) if given else set()
        for name, text in (given or {}).items():
            key: Any = tuple(map(_key, name)) if isinstance(name, tuple) else _key(name)
            if key not in known and isinstance(name, str):
                key = tuple(map(_key, name.split("=", 1)))
            if key not in known:
                problem = f"no column or value is named {name}: its label is unused"
                warnings.warn(problem, stacklevel=5)
            self._texts[key] = _marked(str(text)) if math else str(text).replace(MATHS, "")

    def given_to(self, *names: str) -> str | None:
        return next((self._texts[_key(name)] for name in names if _key(name) in self._texts), None)

    def __call__(self, name: Any, column: str = "") -> str:
        """For a column, or for a value of `column`."""
        usual = self._texts.get(_key(name), _text(name))
        return self._texts.get((_key(column), _key(name)), usual)

    def of_point(self, point: Mapping[str, Any]) -> str:
        """A word stands for itself, and a number needs its option's name."""
        texts = {name: (value, self(value, name)) for name, value in point.items()}
        return ", ".join(
            text if text != _text(value) or _is_word(value) else f"{self(name)}={text}"
            for name, (value, text) in texts.items()
            if text != MISSING
        )


def typed_labels(table: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> dict[Any, str]:
    """From `NAME=TEXT`, split already. It is `COLUMN=VALUE=TEXT` if the table has such a value."""
    known, labels = set(_keys_in(table)) if pairs else set(), dict[Any, str]()
    for name, rest in pairs:
        value, equals, text = rest.partition("=")
        labels |= (
            {(name, value): text} if equals and (_key(name), _key(value)) in known else {name: rest}
        )
    return labels


def with_maths(text: str, plain: Callable[[str], str]) -> str:
    """With any maths between dollar signs, and all else as `plain` escapes it."""
    return "$".join(x if place % 2 else plain(x) for place, x in enumerate(text.split(MATHS)))


def for_figure(text: str) -> tuple[str, bool]:
    """The text for Matplotlib, and whether that is to parse it."""
    if MATHS not in text:
        return text, False
    escaped = with_maths(text, lambda part: part.replace("$", r"\$"))
    try:
        MathTextParser("path").parse(escaped)
    except ValueError as error:
        problem = f"Matplotlib cannot draw this maths ({str(error).splitlines()[-1]})"
        raise OptionError("label", escaped, problem) from None
    return escaped, True


def _marked(label: str) -> str:
    parts = re.split(r"(?<!\\)\$", label.replace(MATHS, ""))
    if len(parts) % 2 == 0 or not all(parts[1::2]):
        raise OptionError("label", label, r"maths goes between two dollar signs, and \$ prints one")
    return MATHS.join(x if place % 2 else x.replace(r"\$", "$") for place, x in enumerate(parts))


def _keys_in(table: pd.DataFrame) -> Iterator[Any]:
    yield from map(_key, (None, "step", *table.attrs.get("curve_labels", {}).values()))
    yield from map(_key, table.attrs.get("short_names", ()))
    for name in table:
        yield from (_key(name), _key(str(name).removesuffix(CURVE)))
        if not str(name).endswith((CURVE, CURVE_X)):
            for value in table[name].drop_duplicates().head(_MAX_LABELLED_VALUES):
                yield from (_key(value), (_key(name), _key(value)))


def _key(name: Any) -> str:
    """A number is the same however it is written."""
    text = _text(name)
    return _text(float(text)) if _NUMBER.fullmatch(text) else spelled(text)


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and value[:1].isalpha()


def _text(value: Any) -> str:
    return "none" if value is None else value_text(value)
