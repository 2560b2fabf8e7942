"""A part that a config names, such as a bonus, and the options that the part itself owns."""

import dataclasses
import enum
import functools
import inspect
import typing
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from jaxtv.errors import InputError, OptionError, unknown_name
from jaxtv.options import Option, is_flax_module, is_tracer, options_of, plain

T = TypeVar("T")


class Field(NamedTuple):
    """One option of a part."""

    option: Option
    value: Any  # MISSING if it has no default
    twin: str | None = None  # the config's own option that sets the same thing
    overrides_twin: bool = False
    applies: bool = True


Fields = dict[str, Field]  # by dotted names


class Settings(Mapping[str, Any]):
    """Values for a part's options, by dotted names. Unlike a dict, it can be hashed."""

    def __init__(self, values: Any = (), made_for: str | None = None) -> None:
        self._values = dict(values)
        self.made_for = made_for  # a sweep's are dropped if `run` then chooses another part

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return repr(self._values)


@dataclass(frozen=True)
class Part:
    choice: str  # the config's field that names it, and the prefix of its options
    offered: Callable[[str], Fields]  # by that name, with the part's own defaults
    chosen: Callable[[Any], Fields]  # by the config, with the values in effect


def part_options(part: Part) -> Any:
    """Declares the field of a config that holds the `Settings` of a part."""
    declared = Option(part=part)
    return dataclasses.field(default=Settings(), kw_only=True, metadata={"jaxtv": declared})


def part_of(name: str, options: Collection[str]) -> str | None:
    """The option that chooses the part which owns the option `name`, if one does."""
    heads = (name[:place] for place, letter in enumerate(name) if letter == ".")
    return next((head for head in heads if head in options), None)


def read_settings(part: Part, chosen: str, given: Any) -> Settings:
    """`given`, checked against the options of the part named `chosen`."""
    made_for = getattr(given, "made_for", None)
    if made_for not in (None, chosen):
        return Settings()
    if not isinstance(given, Mapping):
        raise InputError(f"the options of a {part.choice} must be a dict, not {given!r}")
    fields, read = part.offered(chosen), {}
    for name, value in given.items():
        if name not in fields:
            raise unknown_name(f"option of the {part.choice} {chosen}:", str(name), fields)
        declared = fields[name].option
        read[name] = value if is_tracer(value) else declared.read(f"{part.choice}.{name}", value)
    if lacking := [n for n, each in fields.items() if each.value is MISSING and n not in read]:
        problem = f"its {lacking[0]} has no default: set {part.choice}.{lacking[0]}"
        raise OptionError(part.choice, chosen, f"{problem}, or name an instance")
    return Settings(read, made_for)


def with_values(fields: Fields, config: Any, given: Mapping[str, Any]) -> Fields:
    """With the value of each field's twin, unless that is `auto`, and then with those `given`."""
    updated = {}
    for name, field in fields.items():
        if field.twin and not _is_auto(value := getattr(config, field.twin)):
            field = field._replace(value=value)
        if name in given:
            differs = is_tracer(given[name]) or is_tracer(field.value) or given[name] != field.value
            field = field._replace(value=given[name], overrides_twin=bool(field.twin and differs))
        updated[name] = field
    return updated


def remember_last(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """For a function of a config, which each of its options asks in turn."""
    last: tuple[weakref.ref[Any], T] | None = None

    @functools.wraps(function)
    def remembering(config: Any) -> T:
        nonlocal last
        if (known := last) is None or known[0]() is not config:
            last = known = weakref.ref(config), function(config)
        return known[1]

    return remembering


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


class Blueprint:
    """The options of a dataclass instance, a class or a function, and the way to set them.

    A field or parameter is an option if it holds a number, text, a choice or a tuple of them.
    """

    def __init__(
        self,
        found: Any,
        *,
        skip: Collection[str] = (),
        positional: int = 0,
        example: Any = None,
        is_instance: bool = False,
    ) -> None:
        """The caller supplies `skip`, and the first `positional` parameters.

        An `example` shows nested parts as they end up. An instance may be callable too.
        """
        self._found, self._is_called = found, callable(found) and not is_instance
        declared = _parameters(found) if self._is_called else _attributes(found)
        declared = dict(list(declared.items())[positional:])
        self._defaults = {name: default for name, (_, default) in declared.items()}
        for name in declared:
            if _is_nested(nested := getattr(example, name, None)):
                self._defaults[name] = nested
        self.fields: Fields = {}
        for name, (option, _) in declared.items():
            if name not in skip:
                self.fields |= _fields(name, option, self._defaults[name])

    def build(self, values: Mapping[str, Any], *arguments: Any, **supplied: Any) -> Any:
        """With `values` for some of the options."""
        changes = {
            name: value
            for name, value in values.items()
            if is_tracer(value) or repr(value) != repr(self.fields[name].value)
        }
        if self._is_called:
            return self._found(*arguments, **supplied, **_nested(changes, self._defaults))
        return _replaced(self._found, changes)


def unused_fields(built: Any, prefix: str = "") -> Iterator[str]:
    """The options that say, through `applies`, that they do not matter to this part."""
    for name, (option, value) in _attributes(built).items():
        if option.applies and not option.applies(built):
            yield from _fields(prefix + name, option, value) or [prefix + name]
        elif _is_nested(value):
            yield from unused_fields(value, f"{prefix}{name}.")


def _is_nested(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _attributes(instance: Any) -> dict[str, tuple[Option, Any]]:
    if not _is_nested(instance):
        return {}
    declared = options_of(instance)
    if is_flax_module(instance):  # it is hashed, and its place in a network is not ours to set
        declared = {
            name: dataclasses.replace(option, traced=False)
            for name, option in declared.items()
            if name not in ("parent", "name")
        }
    return {name: (option, getattr(instance, name)) for name, option in declared.items()}


def _parameters(function: Any) -> dict[str, tuple[Option, Any]]:
    fields = {f.name: f for f in dataclasses.fields(function)} if _has_fields(function) else {}
    try:
        inner: Any = function.func if isinstance(function, functools.partial) else function
        kinds = typing.get_type_hints(inner.__init__ if inspect.isclass(inner) else inner)
    except (NameError, TypeError):  # a postponed annotation names something local
        kinds = {}
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            continue
        default = MISSING if parameter.default is parameter.empty else parameter.default
        field = fields.get(name)
        if field and field.default_factory is not MISSING:
            default = field.default_factory()
        option = (field and field.metadata.get("jaxtv")) or Option()
        found[name] = dataclasses.replace(option, kind=kinds.get(name, Any)), default
    return found


def _has_fields(function: Any) -> bool:
    return isinstance(function, type) and dataclasses.is_dataclass(function)


def _fields(name: str, option: Option, value: Any) -> Fields:
    if _is_nested(value):
        inner = (_fields(f"{name}.{each}", *pair) for each, pair in _attributes(value).items())
        return {dotted: field for fields in inner for dotted, field in fields.items()}
    if value is MISSING or value is None:
        return {name: Field(option, value)} if option.reads_text or option.is_tuple else {}
    if is_tracer(value) or not _can_be_stored(value := plain(value)):
        return {}
    try:
        if option.reads_text or option.is_tuple:
            return {name: Field(option, option.read(name, value))}
    except OptionError:  # an annotation that its own default does not fit
        pass
    return {name: Field(dataclasses.replace(option, kind=type(value)), value)}


def _can_be_stored(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_can_be_stored, value))
    return isinstance(value, int | float | str | enum.Enum | Path) and value == value


def _nested(changes: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, Any]:
    """By the first piece of each dotted name, with nested parts made anew."""
    whole = {name: value for name, value in changes.items() if "." not in name}
    inside: dict[str, dict[str, Any]] = {}
    for name in changes.keys() - whole.keys():
        head, _, rest = name.partition(".")
        inside.setdefault(head, {})[rest] = changes[name]
    return whole | {head: _replaced(present[head], inside[head]) for head in sorted(inside)}


def _replaced(instance: Any, changes: Mapping[str, Any]) -> Any:
    present = {name: value for name, (_, value) in _attributes(instance).items()}
    return dataclasses.replace(instance, **_nested(changes, present)) if changes else instance
