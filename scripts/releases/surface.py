"""The names, signatures and flags that a program can be written against, and what breaks them."""

import contextlib
import enum
import importlib
import inspect
import io
import re
from collections.abc import Iterator
from typing import Any

import jaxtv
from jaxtv.cli import main
from jaxtv.experiments import BUILT_IN

Surface = dict[str, Any]
_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_PLAIN = (bool, int, float, str, tuple, type(None))


def public_names() -> dict[str, Any]:
    """Every name in a package's `__all__`, and the public attributes of its classes."""
    packages = [
        "jaxtv",
        "jaxtv.cli",
        *(f"jaxtv.{name}" for name in dir(jaxtv) if name not in jaxtv.__all__),
        *(reference.partition(":")[0] for reference in BUILT_IN.values()),
    ]
    found = {}
    for package in map(importlib.import_module, packages):
        for name in package.__all__:
            path, value = f"{package.__name__}.{name}", getattr(package, name)
            found[path] = _describe(value)
            if inspect.isclass(value):
                found |= {f"{path}.{part}": shape for part, shape in _attributes(value)}
    return found


def flags() -> dict[str, list[str]]:
    """What each command's help offers: flags, and the words that they take."""
    found = {}
    for command in ["", "list", "report", *(f"run {name}" for name in BUILT_IN)]:
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            main([*command.split(), "--help"])
        lines = re.findall(r"^  (?:-h, )?(--[\w.-]+)(?: \[?\{(.*?)\})?", text.getvalue(), re.M)
        found[f"jaxtv {command}".strip()] = [
            f"{flag} {word}".strip() for flag, words in lines for word in words.split(",")
        ]
    return found


def surface() -> Surface:
    return {"names": public_names(), "flags": flags()}


def breaks(released: Surface, now: Surface) -> Iterator[str]:
    """Each way in which a program for `released` could fail, or mean something else, `now`."""
    for name, was in released["names"].items():
        if name not in now["names"]:
            yield f"{name} is gone"
        elif isinstance(was, list) and isinstance(now["names"][name], list):
            yield from (f"{name}: {how}" for how in _changes(was, now["names"][name]))
        elif was != now["names"][name]:
            yield f"{name} was {was} and is {now['names'][name]}"
    for command, offered in released["flags"].items():
        kept = now["flags"].get(command, [])
        # A choice may become free text, which takes the same words.
        lost = [flag for flag in offered if flag not in kept and flag.split()[0] not in kept]
        yield from (f"{command} {flag} is gone" for flag in lost)


def _changes(was: list[str], now: list[str]) -> Iterator[str]:
    old, new = ({p.split()[0]: p.split(maxsplit=2)[1:] for p in listed} for listed in (was, now))
    for place, (name, (kind, *default)) in enumerate(old.items()):
        if name not in new:
            yield f"{name} is gone"
        elif kind in _POSITIONAL and (list(new).index(name), new[name][0]) != (place, kind):
            yield f"{name} has moved"
        elif default and new[name][1:] != default:
            yield f"{name} has another default"
    for name, (kind, *default) in new.items():
        if name not in old and not default and not kind.startswith("VAR_"):
            yield f"{name} is new and required"


def _attributes(cls: type) -> Iterator[tuple[str, Any]]:
    if issubclass(cls, enum.Enum):
        yield from ((member.name, member.value) for member in cls)
        return
    own = [base for base in cls.__mro__ if base.__module__.startswith("jaxtv.")]
    fields = list(getattr(cls, "__dataclass_fields__", ()))
    for name in dict.fromkeys([*fields, *(name for base in own for name in vars(base))]):
        if not name.startswith("_") or name == "__call__":
            value = None if name in fields else getattr(cls, name)
            yield name, _describe(value) if inspect.isroutine(value) else "attribute"


def _describe(value: Any) -> Any:
    """A callable's parameters, each as "name KIND default"."""
    is_signed = inspect.isroutine(value) or (
        inspect.isclass(value)
        and value.__module__.startswith("jaxtv.")
        and not issubclass(value, enum.Enum)
    )
    try:
        parameters = inspect.signature(value).parameters.values() if is_signed else None
    except ValueError:  # an exception that takes what its base does
        parameters = None
    if parameters is None:
        return "attribute"
    return [f"{p.name} {p.kind.name} {_default(p.default)}".strip() for p in parameters]


def _default(value: Any) -> str:
    if value is inspect.Parameter.empty:
        return ""
    return repr(value) if isinstance(value, _PLAIN) else "..."
