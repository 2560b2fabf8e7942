"""Reading and rewriting nested configs, dataclasses and dicts alike, by dotted names."""

import copy
import dataclasses
import enum
import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from jaxtv.config.options import Option, is_dataclass_instance, options_of, plain
from jaxtv.config.parts import Fields, PartKind, Settings, ShortName, kinds_of, named_by, part_of
from jaxtv.errors import InputError, OptionError, unknown_name

RESERVED_COLUMNS = ("seed", "diverged", "code_version")


def is_group(value: Any) -> bool:
    return is_dataclass_instance(value) or isinstance(value, Mapping)


def _items(config: Any) -> Mapping[str, Any]:
    if isinstance(config, Mapping):
        return config
    fields = {field.name: getattr(config, field.name) for field in dataclasses.fields(config)}
    fields |= getattr(config, "__dict__", {})  # `__post_init__` may set more than fields
    for name in kinds_of(config):
        del fields[name]
    return fields


def part_fields(config: Any, prefix: str = "") -> Fields:
    """The options of the parts that a config has chosen, by their full names."""
    fields = {
        prefix + kind.prefix + name: field
        for kind in kinds_of(config).values()
        for name, field in config.part_fields()[kind.choice].items()
    }
    for name, value in _items(config).items():
        if is_group(value):
            fields |= part_fields(value, f"{prefix}{name}.")
    return fields


def _like(mapping: Mapping[str, Any], items: dict[str, Any]) -> Mapping[str, Any]:
    """`items` in a dict of the same class, which may offer them as attributes."""
    if type(mapping) is dict or not isinstance(mapping, dict):
        return items
    rebuilt = copy.copy(mapping)
    rebuilt.update(items)
    return rebuilt


def leaves(config: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value by its dotted name, with those that `__post_init__` derives."""
    for name, value in _items(config).items():
        if is_group(value):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def settings_of(config: Any, prefix: str = "") -> dict[str, Any]:
    """What `Schema.resolve` makes this config from, with the options given to its parts."""
    settings: dict[str, Any] = {}
    for name, declared in options_of(config).items():
        if declared.part:
            settings |= dict(leaves(getattr(config, name), prefix + declared.part.prefix))
        elif is_group(value := _items(config)[name]):
            settings |= settings_of(value, f"{prefix}{name}.")
        else:
            settings[prefix + name] = value
    return settings


def spelled(name: str) -> str:
    """One spelling for an option, however it was typed."""
    return name.strip().lower().replace("-", "_")


class Schema:
    """The options of a config, and the configs that setting them leads to."""

    def __init__(self, config: Any, prefix: str = "") -> None:
        if not is_group(config):
            raise InputError(f"a config must be a dataclass instance or a dict, not {config!r}")
        self.config, self._prefix = config, prefix
        self._own = {name: each for name, each in options_of(config).items() if not each.part}
        self.parts: dict[str, PartKind] = {prefix + k.choice: k for k in kinds_of(config).values()}
        self.part_options: dict[str, Option] = {}  # of the parts that were met so far
        self.follows: dict[str, list[str]] = {}  # the options that decide another's default
        self._groups: dict[str, Schema] = {}
        self.options: dict[str, Option] = {}  # here `applies` only tells that one may not
        for name, declared in self._own.items():
            if not isinstance(name, str) or "." in name:
                raise InputError(f"config field {name!r}: must be text without dots; nest instead")
            if is_group(value := _items(config)[name]):
                self._groups[name] = Schema(value, f"{prefix}{name}.")
                self.options |= {
                    inner: dataclasses.replace(option, applies=option.applies or declared.applies)
                    for inner, option in self._groups[name].options.items()
                }
                self.parts |= self._groups[name].parts
            else:
                self.options[prefix + name] = declared

    @property
    def may_be_none(self) -> list[str]:
        """The options that are missing from a row only where they are set to `None`."""
        always = [name for name, declared in self.options.items() if not declared.applies]
        return [*always, *self.part_options]  # a point leaves out those that do not apply

    @property
    def all_options(self) -> dict[str, Option]:
        """Those that rows store."""
        return self.options | self.part_options

    @functools.cached_property
    def short_names(self) -> dict[str, tuple[str, ShortName]]:
        """Each with the option that chooses its part."""
        return {
            choice.removesuffix(kind.choice) + name: (choice, short)
            for choice, kind in self.parts.items()
            for name, short in kind.short_names.items()
        }

    @property
    def typed_options(self) -> dict[str, Option]:
        """Those that a request can set."""
        return self.all_options | {n: short.option for n, (_, short) in self.short_names.items()}

    def stored_names(self, typed: str, among: Iterable[str]) -> list[str]:
        """Those that the option `typed` sets."""
        if typed not in self.short_names:
            return [name for name in among if name == typed]
        choice, short = self.short_names[typed]
        return named_by((choice, short.ending), among)

    def overlaps(self, name: str, others: Iterable[str]) -> bool:
        """Whether it and one of the `others` set the same thing, under any of its names."""
        return any(self.stored_names(n, [name]) or self.stored_names(name, [n]) for n in others)

    def offer_parts(
        self,
        default_grid: Mapping[str, Any],
        grid: Mapping[str, Any],
        points: Sequence[Mapping[str, Any]],
    ) -> dict[str, dict[Any, Fields]]:
        """Makes known the options of the parts that a sweep names, and gives them for each."""
        offered: dict[str, dict[Any, Fields]] = {}
        for choice, kind in self.parts.items():
            default = _values_of(choice, default_grid) or _values_of(choice, self.config)
            in_points = (name for point in points for name in _values_of(choice, point) or default)
            prefix, offered[choice] = choice.removesuffix(kind.choice) + kind.prefix, {}
            for typed in _values_of(choice, grid) or in_points:
                if (name := self.options[choice].read(choice, typed)) in offered[choice]:
                    continue
                fields = {prefix + n: field for n, field in kind.offered(name).items()}
                if taken := fields.keys() & {*self.options, *self.short_names, *RESERVED_COLUMNS}:
                    problem = f"its field {min(taken)} has the name of another option: rename it"
                    raise OptionError(choice, name, problem)
                offered[choice][name] = fields
                for option, field in fields.items():
                    self.part_options.setdefault(option, field.option)
        return offered

    def default_axes(self, default_grid: Mapping[str, Any]) -> dict[str, Any]:
        """That of a part is dropped when a sweep chooses other parts."""
        return {
            name: values
            for name, values in leaves(default_grid)
            if name in self.part_options or not part_of(name, self.parts)
        }

    def find(self, name: str) -> str:
        """The option that `name` means, in any letter case and with dashes or underscores."""
        if name in self.options or name in self.part_options:
            return name
        options = list(self.typed_options)
        matches = [known for known in options if spelled(known) == spelled(str(name))]
        if len(matches) != 1:
            inside = [known for known in options if known.startswith(f"{name}.")]
            if inside:
                raise InputError(f"{name!r} is a group: set its fields, such as {inside[0]!r}")
            if choice := part_of(spelled(str(name)), self.parts):
                owned = [known for known in options if known.startswith(f"{choice}.")]
                raise unknown_name(f"option of the chosen {choice}:", str(name), owned)
            raise unknown_name("option", str(name), options)
        return matches[0]

    def resolve(self, settings: Mapping[str, Any]) -> tuple[Any, set[str]]:
        """The config with `settings`, and the options that do not apply to it."""
        values: dict[str, Any] = {}
        unused: set[str] = set()
        current = _items(self.config)
        for name, declared in self._own.items():
            path = self._prefix + name
            if name in self._groups:
                values[name], unused_inside = self._groups[name].resolve(settings)
                unused |= unused_inside
            else:
                values[name] = declared.read(path, settings.get(path, current[name]))
                if callable(current[name]) and isinstance(values[name], str | int | float):
                    raise OptionError(path, values[name], "must be a function, given from Python")
        if isinstance(self.config, Mapping):
            return _like(self.config, values), unused
        kinds, start = kinds_of(self.config), len(self._prefix)
        typed = {n[start:]: x for n, x in settings.items() if kinds and n.startswith(self._prefix)}
        for name, kind in kinds.items():
            chosen, base = values[kind.choice], getattr(self.config, name)
            values[name] = kind.expanded(chosen, base) | kind.settings(chosen, typed)
        config = dataclasses.replace(self.config, **values)
        config = config.decided() if kinds else config
        defaults = {
            field.name: field.default
            for field in dataclasses.fields(config)
            if field.name in self._own
            and (applies := self._own[field.name].applies)
            and not applies(config)
        }
        for name in defaults:
            unused.update(
                self._groups[name].options if name in self._groups else [self._prefix + name]
            )
        return dataclasses.replace(config, **defaults) if defaults else config, unused


def _values_of(choice: str, settings: Any) -> list[Any]:
    for name, value in leaves(settings) if is_group(settings) else ():
        if spelled(name) == spelled(choice):
            is_several = isinstance(value, Iterable) and not isinstance(value, str)
            return list(value) if is_several else [value]
    return []


def by_option(schema: Schema, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings, nested or dotted and in any spelling, by the names of their options."""
    if not isinstance(settings, Mapping):
        raise InputError("grid must be a dict of options; give a list of dicts as points")
    found: dict[str, Any] = {}
    for spelling, value in leaves(settings):
        if (name := schema.find(spelling)) in found:
            raise InputError(f"{name} is set twice")
        found[name] = value
    return found


def with_tracers(config: Any, values: Mapping[str, Any], prefix: str = "") -> Any:
    """A copy that holds `values`, made without `__post_init__`, whose checks need real numbers."""
    fields = {
        name: with_tracers(value, values, f"{prefix}{name}.")
        if is_group(value)
        else values.get(prefix + name, value)
        for name, value in _items(config).items()
    }
    if isinstance(config, Mapping):
        return _like(config, fields)
    for name, kind in kinds_of(config).items():
        path, given = prefix + kind.prefix, {}
        for option, field in config.part_fields()[kind.choice].items():
            # A float that is compiled in must not follow one that is traced.
            is_set = option in getattr(config, name) or isinstance(field.value, float)
            if is_set or path + option in values:
                given[option] = values.get(path + option, field.value)
        fields[name] = Settings(given, kind.identity(getattr(config, kind.choice)))
    config = copy.copy(config)
    for name, value in fields.items():
        object.__setattr__(config, name, value)
    return config


def stored_form(name: str, value: Any) -> Any:
    """A value as results hold it: JSON, with choices and functions by name."""
    value = plain(value)
    if isinstance(value, enum.Enum):
        return value.name
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [stored_form(name, item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if callable(value) and hasattr(value, "__name__"):
        return value.__name__
    problem = "a config holds numbers, text, choices, named functions and tuples of them"
    raise OptionError(name, type(value), f"{problem}; let run close over anything else")
