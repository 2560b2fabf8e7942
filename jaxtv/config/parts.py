"""The parts that a config names, such as a bonus, and the options that each part owns."""

import abc
import dataclasses
import difflib
import functools
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass
from typing import Any, NamedTuple, Self, TypeVar

from jaxtv.config.options import Config, Option, is_tracer, options_of
from jaxtv.config.references import SameObject
from jaxtv.errors import InputError, OptionError, unknown_name

T = TypeVar("T")

AUTO = "auto"  # as the value of a short name, it leaves the part's own default


class Field(NamedTuple):
    """One option of a part."""

    option: Option
    value: Any  # MISSING if it has no default
    follows: str | None = None  # "world.NAME" or "agent.NAME", while nobody has given a value
    applies: bool = True


Fields = dict[str, Field]  # by their names within the part, such as "features.d"


class ShortName(NamedTuple):
    """A way to type each option of a part whose name has this `ending`. It is never stored."""

    ending: str
    option: Option

    @property
    def pattern(self) -> str:
        return f"*.{self.ending}"


class Settings(dict[str, Any]):
    """The values that were given for a part's options. It can be hashed, so never change it.

    In a config built by hand, `d=8` is kept as `*.d`, so that it reaches any part chosen later.
    """

    def __init__(self, values: Any = (), made_for: Any = None) -> None:
        super().__init__(values)
        self.made_for = made_for  # a sweep's are dropped if `run` then chooses another part

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@dataclass(frozen=True, eq=False)
class PartKind(abc.ABC):
    """All the parts that one field of a config can name, such as the bonuses."""

    choice: str  # that field
    prefix: str  # of a part's options
    short_names: Mapping[str, ShortName]

    @abc.abstractmethod
    def spelled(self, chosen: Any) -> Any:
        """From any name of a part, the one that is stored."""

    @abc.abstractmethod
    def offered(self, chosen: Any) -> Fields:
        """The options of a part, with its own defaults."""

    def settings_field(self) -> Any:
        """Declares the field of a config that holds the part's `Settings`."""
        return Option(part=self).as_field(Settings())

    def targets(self, typed: str, fields: Collection[str]) -> list[str]:
        """Those of a part's `fields` that the option `typed` sets."""
        if short := self.short_names.get(typed):
            return [name for name in fields if ends_with(name, short.ending)]
        return [name for name in fields if self.prefix + name == typed]

    def settings(self, chosen: Any, typed: Mapping[str, Any]) -> dict[str, Any]:
        """What options, in full or short, set in the part `chosen`. Others are passed over."""
        fields, found = self.offered(chosen), {}
        for name, value in typed.items():
            if name in self.short_names and isinstance(value, str) and value.lower() == AUTO:
                continue
            for target in self.targets(name, fields):
                if target in found:
                    raise OptionError(name, value, f"{self.prefix}{target} is set twice: keep one")
                found[target] = _read(fields[target], name, value)
        return found

    def expanded(self, chosen: Any, given: Mapping[str, Any]) -> dict[str, Any]:
        """What some `Settings` set in the part `chosen`."""
        short = {n: given[x.pattern] for n, x in self.short_names.items() if x.pattern in given}
        fields = self.offered(chosen)
        return self.settings(chosen, short) | {n: given[n] for n in fields if n in given}

    def updated(
        self, chosen: Any, earlier: Mapping[str, Any], typed: Mapping[str, Any], may_replace: bool
    ) -> dict[str, Any]:
        """`Settings`, with what the keywords `typed` add to them."""
        changes, fields = self.settings(chosen, typed), self.offered(chosen)
        if not may_replace and (twice := changes.keys() & set(earlier)):
            raise InputError(f"{self.prefix}{min(twice)} is set twice: keep one")
        updated = {name: value for name, value in earlier.items() if name not in changes}
        for name, value in typed.items():
            short = self.short_names.get(name)
            if short and not self.targets(name, fields) and (why := short.option.if_idle([value])):
                raise OptionError(name, value, why)
            updated[short.pattern if short else name.removeprefix(self.prefix)] = value
        return updated

    def checked(self, chosen: Any, given: Any) -> Settings:
        """`given` in the options' own types, unless it names an unknown one or lacks one."""
        if not isinstance(given, Mapping):
            raise InputError(f"the options of a {self.choice} must be a dict, not {given!r}")
        fields = self.offered(chosen)
        made_for = getattr(given, "made_for", None)
        if made_for not in (None, self.identity(chosen)):
            return Settings()
        patterns = [short.pattern for short in self.short_names.values()]
        if unknown := [str(name) for name in given if name not in (*fields, *patterns)]:
            raise unknown_name(f"option of the chosen {self.choice}:", unknown[0], fields)
        known = self.expanded(chosen, given)
        if lacking := [n for n, each in fields.items() if each.value is MISSING and n not in known]:
            problem = f"its {lacking[0]} has no default: set {self.prefix}{lacking[0]}"
            raise OptionError(self.choice, chosen, f"{problem}, or name an instance")
        read = {n: _read(fields[n], self.prefix + n, given[n]) for n in given if n in fields}
        return Settings({**given, **read}, made_for)

    @staticmethod
    def identity(chosen: Any) -> str:
        """The codes of a traced choice all name one part."""
        return str(chosen) if isinstance(chosen, str | None) else "traced"


def _read(field: Field, name: str, value: Any) -> Any:
    return value if is_tracer(value) else field.option.read(name, value)


def ends_with(name: str, ending: str) -> bool:
    return f".{name}".endswith(f".{ending}")


def named_by(short: Sequence[str], names: Iterable[str]) -> list[str]:
    """Those of the full `names` that a short name stands for, given its part and its ending."""
    choice, ending = short
    return [name for name in names if name.startswith(f"{choice}.") and ends_with(name, ending)]


def part_of(name: str, options: Collection[str]) -> str | None:
    """The option that chooses the part which owns the dotted option `name`, if one does."""
    heads = (name[:place] for place, letter in enumerate(name) if letter == ".")
    return next((head for head in heads if head in options), None)


def in_effect(fields: Fields, given: Mapping[str, Any], facts: Mapping[str, Any]) -> Fields:
    """With the value that was given, or else that of the fact which it follows."""
    found = dict(fields)
    for name, field in fields.items():
        if name in given:
            found[name] = Field(field.option, given[name])
        elif (fact := facts.get(field.follows or "")) is not None:
            found[name] = field._replace(value=_read(field, name, fact))
        elif field.follows and (near := difflib.get_close_matches(field.follows, facts, 1, 0.9)):
            warnings.warn(f"{name} follows {field.follows}: did you mean {near[0]}?", stacklevel=1)
    return found


def values_of(fields: Fields) -> dict[str, Any]:
    return {name: field.value for name, field in fields.items()}


def remembered(method: Callable[[Any], T]) -> Callable[[Any], T]:
    """For the latest configs. As an attribute of one, the result would pass for an option."""
    cached = functools.lru_cache(maxsize=16)(lambda same: method(same.value))
    return functools.wraps(method)(lambda config: cached(SameObject(config)))


def kinds_of(config: Any) -> dict[str, PartKind]:
    """By the field that holds the part's settings."""
    declared = options_of(config) if isinstance(config, ConfigOfParts) else {}
    return {name: each.part for name, each in declared.items() if each.part}


@dataclass(frozen=True, init=False)
class ConfigOfParts(Config):
    """A config that names parts. It takes their options as keywords, and has them as attributes."""

    def __init__(self, first: Any = None, /, **given: Any) -> None:
        fields = {field.name: field.default for field in dataclasses.fields(self) if field.init}
        given = given if first is None else dict(**{next(iter(fields)): first}, **given)
        is_copy = fields.keys() <= given.keys()  # as `dataclasses.replace` makes
        vars(self).update({name: given.pop(name, default) for name, default in fields.items()})
        self._spell_choices()
        known = list(fields)
        for field, kind in kinds_of(self).items():
            chosen, earlier = getattr(self, kind.choice), getattr(self, field)
            known += [*kind.short_names, *(kind.prefix + name for name in kind.offered(chosen))]
            if typed := {name: given.pop(name) for name in known if name in given}:
                vars(self)[field] = kind.updated(chosen, earlier, typed, may_replace=is_copy)
        if given:
            raise unknown_name("option", min(given), known)
        if len(set(known)) < len(known):
            problem = f"a part's field {max(known, key=known.count)} has the name of another option"
            raise InputError(f"{problem}: rename it")
        self.__post_init__()

    def __post_init__(self) -> None:
        self._spell_choices()
        for field, kind in kinds_of(self).items():
            vars(self)[field] = kind.checked(getattr(self, kind.choice), getattr(self, field))
        self.part_fields()  # which refuses parts that do not go together

    def __getattr__(self, name: str) -> Any:
        may_be_option = not name.startswith("_") and name not in options_of(self)
        for kind in kinds_of(self).values() if may_be_option else ():
            fields = self.part_fields()[kind.choice]
            if targets := kind.targets(name, fields):
                return fields[targets[0]].value
        raise AttributeError(f"this {type(self).__name__} has no option {name!r}")

    def part_fields(self) -> dict[str, Fields]:
        """The options of each chosen part with their values in effect, by the choice."""
        raise NotImplementedError

    def given(self, kind: PartKind) -> dict[str, Any]:
        """The values that were given for the options of the chosen part of this kind."""
        (field,) = (name for name, each in kinds_of(self).items() if each.choice == kind.choice)
        return kind.expanded(getattr(self, kind.choice), getattr(self, field))

    def decided(self) -> Self:
        """As a row stores it, with a part's name in place of any choice that is `auto`."""
        return self

    def _spell_choices(self) -> None:
        Config.__post_init__(self)
        for kind in kinds_of(self).values():
            vars(self)[kind.choice] = kind.spelled(getattr(self, kind.choice))
