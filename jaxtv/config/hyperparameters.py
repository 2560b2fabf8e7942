"""Configs that are pytrees too, so that an algorithm's numbers can be traced and vmapped."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import jax

from jaxtv.config.options import (
    Config,
    Option,
    Unstated,
    is_dataclass_instance,
    is_flax_module,
    options_of,
    plain,
)
from jaxtv.config.parts import Settings

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Hyperparameters(Config):
    """A base for frozen dataclasses. What a sweep would trace is a leaf, and the rest static."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node(
            cls, _flatten, lambda outline, children: _filled(outline, iter(children))
        )


def followed(part: T, facts: Mapping[str, Any]) -> T:
    """A copy in which each unstated default is final: the fact that it follows, or else itself."""
    if not isinstance(part, Hyperparameters):
        return part
    fitted, declared = copy.copy(part), options_of(part)
    for name, value in vars(part).items():
        if isinstance(value, Unstated):
            fact = facts.get(declared.get(name, Option()).follows or "")
            value = plain(value) if fact is None else fact
        vars(fitted)[name] = followed(value, facts)
    return fitted


class _Outline(NamedTuple):
    """A dataclass or a dict, without its children."""

    kind: type
    entries: tuple[tuple[Any, Any, bool], ...]  # a name with a static value, an outline or `_Child`


class _Child:
    pass


def _flatten(group: Any) -> tuple[list[Any], _Outline]:
    declared = options_of(group) if dataclasses.is_dataclass(group) else {}
    items = group if type(group) in (dict, Settings) else vars(group)
    children, entries = [], []
    for name in sorted(items, key=str):
        if _is_child(declared.get(name, Option()), value := items[name]):
            children.append(plain(value) if isinstance(value, Unstated) else value)
            value = _Child
        elif _is_group(value):
            inner, value = _flatten(value)
            children += inner
        # A default that nobody gave equals that number, and must not share its compiled program.
        entries.append((name, value, isinstance(value, Unstated)))
    return children, _Outline(type(group), tuple(entries))


def _is_child(declared: Option, value: Any) -> bool:
    if isinstance(value, Hyperparameters) or declared.traces(value):
        return True
    # A transformation puts arrays and placeholders of any kind where the numbers were.
    stands_in = type(value) is object or (hasattr(value, "shape") and hasattr(value, "dtype"))
    return declared.holds_only_floats or (stands_in and not isinstance(value, type))


def _is_group(value: Any) -> bool:
    if is_dataclass_instance(value):
        return hasattr(value, "__dict__") and not is_flax_module(value)
    return type(value) in (dict, Settings)


def _filled(outline: _Outline, children: Iterator[Any]) -> Any:
    def fill(value: Any) -> Any:
        if isinstance(value, _Outline):
            return _filled(value, children)
        return next(children) if value is _Child else value

    items = {name: fill(value) for name, value, _ in outline.entries}
    if outline.kind in (dict, Settings):
        return outline.kind(items)
    instance: Any = object.__new__(outline.kind)  # the checks would refuse JAX's placeholders
    vars(instance).update(items)
    return instance
