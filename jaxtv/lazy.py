"""Names that load their module when first used, so that bad input is refused before JAX loads."""

import importlib.util
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


def lazy_attributes(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package`. `homes` gives the submodule that defines each name."""

    def attribute(name: str) -> Any:
        if name not in homes:
            if name.isidentifier() and importlib.util.find_spec(f"{package}.{name}"):
                return importlib.import_module(f"{package}.{name}")
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(f"{package}.{homes[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return attribute


@dataclass(frozen=True)
class LazyFunction:
    module: str
    name: str

    @property
    def __name__(self) -> str:
        return self.name

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """Where `inspect`, and so `jit`, finds the signature."""
        return getattr(importlib.import_module(self.module), self.name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)
