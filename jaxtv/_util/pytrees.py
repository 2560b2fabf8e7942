"""Dataclasses as pytrees, and batches of pytrees."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

T = TypeVar("T")


def register_dataclass(cls: type[T]) -> type[T]:
    """As `jax.tree_util.register_dataclass`, whose structures compare equal across classes.

    With that one, `jit` now and then runs one class's program for another with as many fields.
    """
    fields = dataclasses.fields(cls)  # type: ignore[arg-type]
    static = [field.name for field in fields if field.metadata.get("static")]
    children = [field.name for field in fields if field.name not in static]

    def flatten(instance: T) -> tuple[list[Any], tuple[Any, ...]]:
        keyed = [(jax.tree_util.GetAttrKey(name), getattr(instance, name)) for name in children]
        return keyed, tuple(getattr(instance, name) for name in static)

    def unflatten(fixed: tuple[Any, ...], values: Any) -> T:
        return cls(**dict(zip([*static, *children], [*fixed, *values], strict=True)))

    jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)
    return cls


def select(where: Array, chosen: T, otherwise: T) -> T:
    """`chosen` where `where` is true, along the leading axes of every leaf."""

    def pick(new: Array, old: Array) -> Array:
        return jnp.where(where.reshape(where.shape + (1,) * (old.ndim - where.ndim)), new, old)

    return jax.tree.map(pick, chosen, otherwise)


def map_where(where: Array, function: Callable[[Any], T], inputs: Any, into: T, block: int) -> T:
    """`select(where, function(inputs), into)`, paying only for the rows that are wanted.

    `function` takes a batch, and gets `block` rows at a time.
    """
    size, ranks = len(where), jnp.cumsum(where, dtype=jnp.int32)

    def fill(carry: tuple[Array, T]) -> tuple[Array, T]:
        done, results = carry
        wanted = done + jnp.arange(block, dtype=jnp.int32)
        rows = (ranks[None, :] <= wanted[:, None]).sum(axis=1)  # `size` once none is left
        fresh = function(jax.tree.map(lambda leaf: leaf[jnp.minimum(rows, size - 1)], inputs))
        return done + block, jax.tree.map(
            lambda old, new: old.at[rows].set(new, mode="drop"), results, fresh
        )

    return jax.lax.while_loop(lambda carry: carry[0] < ranks[-1], fill, (jnp.int32(0), into))[1]
