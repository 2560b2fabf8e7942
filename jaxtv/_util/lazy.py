"""Functions that load their module when called, so that bad input is refused before JAX loads."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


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
