"""Finding a part by its built-in name, or by a user's `module:attribute`."""

import functools
import importlib
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxtv.errors import InputError, unknown_name


@dataclass(frozen=True)
class SameObject:
    """A key for a cache. An equal object does not match, nor the same name in a reloaded module."""

    value: Any

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: Any) -> bool:
        return self.value is other.value


def canonical(kind: str, name: str, built_in: Iterable[str]) -> str:
    """A built-in name in its one spelling, or a user's reference as it is."""
    if ":" in name:
        return name.strip()
    if (spelled := name.strip().lower().replace("_", "-")) not in built_in:
        raise InputError(f"{unknown_name(kind, name, built_in)} (or module:attribute)")
    return spelled


def look_first_in(folder: Path) -> None:
    sys.path.insert(0, str(folder.resolve()))


def look_up(
    kind: str,
    name: str,
    built_in: Mapping[str, str],
    fits: Callable[[Any], bool],
    near: Path = Path(),
) -> Any:
    """What a name, `module:attribute` or `file.py:attribute` refers to.

    A user's module is looked for in the folder `near` first. `fits` picks the attributes that an
    error may suggest.
    """
    name = canonical(kind, name, built_in)
    module, _, attribute = built_in.get(name, name).rpartition(":")
    file = near / Path(module).expanduser() if module.endswith(".py") else None
    if file:
        near, module = file.parent, file.stem
    if not module or module.startswith("."):
        raise InputError(f"{name}: name a module in full, or a file that ends in .py")
    if not module.startswith("jaxtv.") and str(near.resolve()) not in sys.path:
        look_first_in(near)
    try:
        home = importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"{name}: there is no module {error.name!r}") from None
    found = getattr(home, "__file__", None) or "Python itself"
    if file and Path(found).resolve() != file.resolve():
        problem = "rename one of them" if file.exists() else f"there is no {file}"
        raise InputError(f"{name}: the module {module} comes from {found}: {problem}")
    try:
        return functools.reduce(getattr, attribute.split("."), home)
    except AttributeError:
        known = [name for name, value in vars(home).items() if fits(value)]
        raise unknown_name(f"{kind} in {module}:", attribute, known) from None
