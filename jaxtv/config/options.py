"""Declaring the fields of a config, and reading a value for one."""

import dataclasses
import enum
import functools
import math
import numbers
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any, Literal

from jaxtv.errors import InputError, OptionError

_FLOAT32_TINY, _FLOAT32_MAX = 1.1754944e-38, 3.4028234e38
_PLAIN_KINDS = (int, float, str, tuple, list, Path, enum.Enum)


class Unstated:
    """Marks a default that nobody gave, so that it can be told from the same value when given."""


class _UnstatedInt(Unstated, int):
    pass


class _UnstatedFloat(Unstated, float):
    pass


class _UnstatedText(Unstated, str):
    pass


def unstated(value: Any) -> Any:
    """A boolean cannot be marked."""
    marked: Any = {int: _UnstatedInt, float: _UnstatedFloat, str: _UnstatedText}.get(type(value))
    return marked(value) if marked else value


@dataclass(frozen=True)
class Option:
    """All that is known of one field: its annotation and what `option` declared."""

    kind: Any = Any
    help: str = ""
    traced: bool | None = None
    minimum: float | None = None
    maximum: float | None = None
    applies: Callable[[Any], bool] | None = None
    in_old_rows: tuple[Any, ...] = ()  # empty, or the one value
    follows: str | None = None
    # From the values given for an option that applies to no run, any reason to refuse them.
    if_idle: Callable[[Any], str | None] = lambda values: None
    part: Any = None  # a `PartKind`, if the field holds the settings of such a part

    @functools.cached_property
    def _kinds(self) -> tuple[Any, ...]:
        is_union = typing.get_origin(self.kind) in (typing.Union, types.UnionType)
        return typing.get_args(self.kind) if is_union else (self.kind,)

    @functools.cached_property
    def _object_kinds(self) -> tuple[type, ...]:
        """The classes that a choice allows beside its words."""
        classes = (kind for kind in self._kinds if self.choices and isinstance(kind, type))
        return tuple(k for k in classes if k is not Any and not issubclass(k, _PLAIN_KINDS))

    @functools.cached_property
    def choices(self) -> dict[str, Any]:
        """Each allowed value by its lower-case name; empty unless the field is a choice."""
        choices: dict[str, Any] = {}
        for kind in self._kinds:
            if kind is bool:
                choices |= {"true": True, "false": False}
            elif typing.get_origin(kind) is Literal:
                choices |= {str(value).lower(): value for value in typing.get_args(kind)}
            elif isinstance(kind, type) and issubclass(kind, enum.Enum):
                choices |= {name.lower(): member for name, member in kind.__members__.items()}
        return choices

    @property
    def words(self) -> list[str]:
        """What can be typed, beside a number or free text."""
        return ["none", *self.choices] if types.NoneType in self._kinds else list(self.choices)

    @property
    def offers_words(self) -> bool:
        """Whether help lists its choices in place of a value."""
        return bool(self.choices) and not {int, float, Path} & set(self._kinds)

    @property
    def is_tuple(self) -> bool:
        origins = {typing.get_origin(kind) or kind for kind in self._kinds} - {types.NoneType}
        return bool(origins) and origins <= {tuple, list, Sequence}

    @property
    def reads_text(self) -> bool:
        """Whether the type says what text means. If not, a command line gives a Python literal."""
        return bool(self.choices or {int, float, str, Path} & set(self._kinds))

    @property
    def holds_one_value(self) -> bool:
        """Whether its type rules out a list."""
        origins = {typing.get_origin(kind) or kind for kind in self._kinds}
        return self.reads_text and not origins & {tuple, list, Sequence, Any}

    @property
    def holds_number(self) -> bool:
        """And no free text."""
        return bool({int, float} & set(self._kinds)) and not {str, Path} & set(self._kinds)

    @property
    def holds_only_whole_numbers(self) -> bool:
        return int in self._kinds and float not in self._kinds

    @property
    def holds_only_floats(self) -> bool:
        """And perhaps `None`, and it was not declared static."""
        return set(self._kinds) - {types.NoneType} == {float} and self.traced is not False

    def as_field(self, default: Any) -> Any:
        return dataclasses.field(default=default, metadata={"jaxtv": self})

    def traces(self, value: Any) -> bool:
        """The one rule, of sweeps and of pytrees: floats are traced, unless it was declared."""
        wanted = isinstance(value, float) if self.traced is None else self.traced
        is_reference = isinstance(value, str) and enum.EnumType in map(type, self._kinds)
        return wanted and value is not None and not is_reference

    def read(self, name: str, value: Any) -> Any:
        """`value`, which may be text as typed, as the field's own type."""
        if isinstance(value, Unstated) and self.reads_text:
            return value
        value = plain(value)
        if isinstance(value, self._object_kinds):
            return value
        if self.choices or types.NoneType in self._kinds:
            word = str(value.name if isinstance(value, enum.Enum) else value).strip().lower()
            word = {"0": "false", "1": "true"}.get(word, word) if self.kind is bool else word
            if word in self.choices:
                return self.choices[word]
            if word == "none" and types.NoneType in self._kinds:
                return None
        if str in self._kinds and isinstance(value, str) and _as_number(value) is math.nan:
            return value
        if float in self._kinds or int in self._kinds:
            keep_whole = int in self._kinds and (float not in self._kinds or type(value) is int)
            return self._read_number(name, value, whole=keep_whole)
        if Path in self._kinds and isinstance(value, str):
            return Path(value)
        if self.choices:
            raise OptionError(name, value, f"choose from {', '.join(self.words)}")
        if self.kind is str and not isinstance(value, str):
            raise OptionError(name, value, "must be text")
        if self.is_tuple and not isinstance(value, list | tuple):
            raise OptionError(name, value, "must be a list of values, such as [64, 64]")
        return tuple(value) if self.is_tuple else value

    def _read_number(self, name: str, value: Any, whole: bool) -> float:
        number = _as_number(value)
        low = -math.inf if self.minimum is None else self.minimum
        high = math.inf if self.maximum is None else self.maximum
        if low <= number <= high:  # never true of NaN
            if whole and number % 1 == 0:
                return int(number)
            # A field without bounds may be infinite on purpose, as a limit that is switched off.
            unbounded = self.minimum is None and self.maximum is None and isinstance(number, float)
            if not whole and (abs(number) <= _FLOAT32_MAX or unbounded):
                if not unbounded:
                    require_float32(name, number)
                return float(number) + 0.0  # −0.0 and 0.0 are one setting
        allowed = "a whole number" if whole else "a number"
        if self.minimum is not None and self.maximum is not None:
            allowed += f" from {low:,} to {high:,}"
        elif self.minimum is not None:
            allowed += f" of at least {low:,}" + ("" if whole else " that fits a float32")
        elif self.maximum is not None:
            allowed += f" of at most {high:,}"
        raise OptionError(name, value, f"must be {', or '.join([allowed, *self.words])}")


def require_float32(name: str, number: float) -> None:
    if 0 < abs(number) < _FLOAT32_TINY or _FLOAT32_MAX < abs(number) < math.inf:
        becomes = "0" if abs(number) < 1 else "infinite"
        raise OptionError(name, number, f"would be {becomes} as a float32, in which it is computed")


def is_dataclass_instance(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def is_tracer(value: Any) -> bool:
    jax = sys.modules.get("jax")  # there are none before JAX is loaded
    return jax is not None and isinstance(value, jax.core.Tracer)


def is_flax_module(value: Any) -> bool:
    linen = sys.modules.get("flax.linen")
    return linen is not None and isinstance(value, linen.Module)


def plain(value: Any) -> Any:
    """An array scalar as the Python value that was meant: float32's 0.003 is 0.003."""
    if isinstance(value, Unstated):
        return str(value) if isinstance(value, str) else value + 0  # type: ignore[operator]
    if isinstance(value, type) or getattr(value, "shape", None) != ():
        return value
    return float(str(value)) if value.dtype.kind == "f" else value.item()


def _as_number(value: Any) -> Any:
    if isinstance(value, str):
        for parse in (int, float):
            try:
                return parse(value)
            except ValueError:
                continue
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return value if is_number else math.nan


def option(
    default: Any,
    help: str = "",
    *,
    traced: bool | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    applies: Callable[[Any], bool] | None = None,
    follows: str | None = None,
    in_old_rows: Any = MISSING,
) -> Any:
    """Declares a field of a config dataclass, or of a part such as a bonus.

    Args:
        default: The value unless a sweep gives others.
        help: One line for `--help`.
        traced: Whether all values share one compiled program. By default only floats do. A traced
            choice must be an `IntEnum`: `run` sees its code, and results store its name.
        minimum, maximum: Inclusive bounds of a number.
        applies: Given the config, whether the field matters. Where it does not, it is missing
            from the row and does not multiply runs.
        follows: In a part of the closed loop, "world.NAME" or "agent.NAME". Where that is known,
            it takes the place of the default.
        in_old_rows: The value that rows stored before this field existed were run with.
    """
    if follows is not None and follows.partition(".")[0] not in ("world", "agent"):
        raise OptionError("follows", follows, "must be world.NAME or agent.NAME")
    old = () if in_old_rows is MISSING else (in_old_rows,)
    declared = Option(Any, help, traced, minimum, maximum, applies, old, follows)
    return declared.as_field(unstated(default) if follows else default)


def options_of(config: Any) -> dict[str, Option]:
    """The fields that can be set at the top level of a dataclass or a dict."""
    if isinstance(config, Mapping):
        return {name: Option(_kind_of(value)) for name, value in config.items()}
    return _declared_options(type(config))  # type: ignore[arg-type]


def _kind_of(value: Any) -> Any:
    return Any if value is None else type(plain(value))


@functools.cache
def _declared_options(config_class: type) -> dict[str, Option]:
    for field in dataclasses.fields(config_class):
        stated = getattr(config_class, field.name, None)
        if isinstance(stated, int | float | str) and stated is not field.default:
            problem = f"{config_class.__name__}.{field.name} = {stated!r} would be ignored"
            raise InputError(f"{problem}: annotate it, in a @dataclass(frozen=True)")
    return {
        field.name: dataclasses.replace(
            field.metadata.get("jaxtv", Option()), kind=_annotation(config_class, field)
        )
        for field in dataclasses.fields(config_class)
        if field.init
    }


def _annotation(config_class: type, field: dataclasses.Field[Any]) -> Any:
    try:
        return typing.get_type_hints(config_class)[field.name]
    except NameError:  # a postponed annotation names something local
        return Any if field.default is MISSING else _kind_of(field.default)


@dataclass(frozen=True)
class Config:
    """A base for frozen config dataclasses that checks and converts each field at construction.

    Sweeps do the same for any dataclass. Inherit from this when a config is also built by hand.
    """

    def __post_init__(self) -> None:
        for name, declared in options_of(self).items():
            if not is_tracer(value := getattr(self, name)):
                object.__setattr__(self, name, declared.read(name, value))
