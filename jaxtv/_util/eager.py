"""Calling a function that has loops from Python, without compiling it again each time."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import numpy as np

from jaxtv._util.arrays import as_array

F = TypeVar("F", bound=Callable[..., Any])


def compiled_if_eager(function: F) -> F:
    """As `jax.jit`, with all but arrays static. Under a transformation it is the plain function.

    A `scan` that is called eagerly compiles anew whenever its body is a new closure.
    """

    @functools.partial(jax.jit, static_argnums=(0, 1))
    def compiled(structure: Any, statics: tuple[Any, ...], arrays: list[Any]) -> Any:
        leaves = [x if array is None else array for x, array in zip(statics, arrays, strict=True)]
        arguments, named = jax.tree.unflatten(structure, leaves)
        return function(*arguments, **named)

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        leaves, structure = jax.tree.flatten((arguments, named))
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return function(*arguments, **named)
        arrays = [as_array(x, "a transition") if _is_array(x) else None for x in leaves]
        return compiled(structure, tuple(None if _is_array(x) else x for x in leaves), arrays)

    return cast(F, call)


def _is_array(value: Any) -> bool:
    return isinstance(value, jax.Array | np.ndarray)
