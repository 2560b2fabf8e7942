"""Reading options off a user's dataclass, class or function, and making it with other values."""

import dataclasses
import enum
import functools
import inspect
import re
import typing
from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING
from pathlib import Path
from typing import Any

import jax

from jaxtv.config.options import (
    Option,
    Unstated,
    is_dataclass_instance,
    is_flax_module,
    is_tracer,
    options_of,
    plain,
)
from jaxtv.config.parts import Field, Fields
from jaxtv.errors import InputError, OptionError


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
        self.example = example if self._is_called else found
        declared = _parameters(found) if self._is_called else _settable(found)
        declared = dict(list(declared.items())[positional:])
        self._defaults = {name: default for name, (_, default) in declared.items()}
        for name in declared:
            if _is_nested(nested := getattr(example, name, None)):
                self._defaults[name] = nested
        self.fields: Fields = {}
        for name, (option, _) in declared.items():
            if name not in skip:
                self.fields |= _fields(name, option, self._defaults[name], self._is_called)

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
    is_named_tuple = isinstance(value, tuple) and hasattr(value, "_fields")
    return is_named_tuple or is_dataclass_instance(value)


def _attributes(instance: Any) -> dict[str, tuple[Option, Any]]:
    if not _is_nested(instance):
        return {}
    if isinstance(instance, tuple):
        return {n: (o, getattr(instance, n)) for n, (o, _) in _parameters(type(instance)).items()}
    places = ("parent", "name") if is_flax_module(instance) else ()  # in a network
    declared = options_of(instance).items()
    return {name: (each, getattr(instance, name)) for name, each in declared if name not in places}


def _settable(instance: Any) -> dict[str, tuple[Option, Any]]:
    """With nothing traced in a module, which is hashed, or in what cannot be made again."""
    found = _attributes(instance)
    if found and (is_flax_module(instance) or _change_on_remaking(instance)):
        return {n: (dataclasses.replace(o, traced=False), x) for n, (o, x) in found.items()}
    return found


def _change_on_remaking(instance: Any) -> str | None:
    """What would differ if it were made again from its own fields."""
    if isinstance(instance, tuple) or is_flax_module(instance):
        return None
    try:
        with jax.ensure_compile_time_eval():
            again = dataclasses.replace(instance)
    except (TypeError, ValueError, AssertionError) as error:
        return f"making it again fails ({error})"
    for name in (*getattr(instance, "__dict__", ()), *options_of(instance)):
        old, new = (getattr(each, name, MISSING) for each in (instance, again))
        if old is not new and _without_addresses(old) != _without_addresses(new):
            return f"making it again would change its {name}"
    return None


def _without_addresses(value: Any) -> str:
    return re.sub(r"0x[0-9a-f]+", "", repr(value))


def _parameters(function: Any) -> dict[str, tuple[Option, Any]]:
    fields = getattr(function, "__dataclass_fields__", {}) if isinstance(function, type) else {}
    try:
        inner: Any = function.func if isinstance(function, functools.partial) else function
        has_init = inspect.isclass(inner) and not issubclass(inner, tuple)
        kinds = typing.get_type_hints(inner.__init__ if has_init else inner)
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


def _fields(name: str, option: Option, value: Any, is_default: bool = False) -> Fields:
    follows = option.follows if is_default or isinstance(value, Unstated) else None
    if _is_nested(value):
        inner = (_fields(f"{name}.{each}", *pair) for each, pair in _settable(value).items())
        return {dotted: field for fields in inner for dotted, field in fields.items()}
    if value is MISSING or value is None:
        is_plain = option.reads_text or option.is_tuple or (value is MISSING and option.kind is Any)
        return {name: Field(option, value, follows)} if is_plain else {}
    if is_tracer(value) or not _can_be_stored(value := plain(value)):
        return {}
    try:
        if option.reads_text or option.is_tuple:
            return {name: Field(option, option.read(name, value), follows)}
    except OptionError:  # an annotation that its own default does not fit
        pass
    return {name: Field(dataclasses.replace(option, kind=type(value)), value, follows)}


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
    for head in sorted(inside):
        try:
            whole[head] = _replaced(present[head], inside[head])
        except OptionError as error:
            raise OptionError(f"{head}.{error.name}", error.value, error.problem) from None
    return whole


def _replaced(instance: Any, changes: Mapping[str, Any]) -> Any:
    if not changes:
        return instance
    if problem := _change_on_remaking(instance):
        name = type(instance).__name__
        raise InputError(f"{min(changes)} cannot be set in this {name}: {problem}. Name its class")
    values = _nested(changes, {name: value for name, (_, value) in _attributes(instance).items()})
    if isinstance(instance, tuple):
        return instance._replace(**values)  # type: ignore[attr-defined]
    return dataclasses.replace(instance, **values)
