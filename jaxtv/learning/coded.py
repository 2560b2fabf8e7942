"""Perceptrons on `Coded` inputs. A CPU looks up a row for each code, and multiplies no zeros."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.learning.activations import elu
from jaxtv.learning.kernels import UNCHECKED, affine_of_rows, by_device, dense, keep_layout
from jaxtv.observations import Coded

Layers = Sequence[dict[str, Array]]  # the parameters of an `MLP`
Activation = Callable[[Array], Array]

_SLOTS_AT_ONCE = 7


def code_table(layers: Layers, x: Coded) -> Array:
    """What each code adds to the first layer in each slot, `[slots * codes, units]`."""
    return _table(_by_kind(layers[0]["weights"], x)[0], x)


def apply_to_codes(
    layers: Layers, x: Coded, table: Array | None = None, activation: Activation = elu
) -> Array:
    """What an `MLP` gives for `x.spelled()`, a batch. A loop should make `table` beforehand."""
    return _later_layers(layers, _first_layer(layers[0], x, table), activation)


def apply_together(networks: Sequence[Layers], x: Coded) -> list[Array]:
    """`apply_to_codes` for each, with one lookup a slot. That pays if there are several slots."""
    joined = jax.tree.map(lambda *each: jnp.concatenate(each), *(layers[0] for layers in networks))
    widths = [len(layers[0]["bias"]) for layers in networks]
    parts = jax.lax.split(_first_layer(joined, x, None), widths, axis=1)
    return [_later_layers(*pair, elu) for pair in zip(networks, parts, strict=True)]


def _later_layers(layers: Layers, rows: Array, activation: Activation) -> Array:
    for layer in layers[1:-1]:
        rows = dense(layer["weights"], layer["bias"], activation(rows))
    if len(layers) == 1:
        return rows
    # The last layer is narrow, so there the batch goes last.
    return keep_layout(
        affine_of_rows(layers[-1]["weights"], layers[-1]["bias"], activation(rows))
    ).T


@jax.jit  # traced once for each shape
def _first_layer(first: dict[str, Array], x: Coded, table: Array | None) -> Array:
    def look_up() -> Array:
        for_codes, for_rest = _by_kind(first["weights"], x)
        rows = _table(for_codes, x) if table is None else table
        first_rows = x.vocabulary_shape[0] * np.arange(x.codes.shape[1])
        picks = x.codes.astype(np.int32) + first_rows[None]
        total = _sum_of_rows(rows, picks.T.astype(np.int32), len(rows))
        bias = first["bias"]
        return total + (dense(for_rest, bias, x.rest) if x.rest.size else bias[None])

    return by_device(
        cpu=look_up, accelerator=lambda: x.spelled() @ first["weights"].T + first["bias"][None]
    )


def _by_kind(weights: Array, x: Coded) -> Sequence[Array]:
    """Those that read the codes, and those that read the rest."""
    rest = x.rest.shape[-1]
    return jax.lax.split(weights, [weights.shape[1] - rest, rest], axis=1)


def _table(weights: Array, x: Coded) -> Array:
    slots, shape = x.codes.shape[-1], x.vocabulary_shape
    by_input = keep_layout(weights.T)
    if isinstance(x.vocabulary, int):
        return by_input
    rows = jnp.broadcast_to(np.array(x.vocabulary, np.float32), (slots, *shape))
    return (rows @ by_input.reshape(slots, shape[1], -1)).reshape(slots * shape[0], -1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _sum_of_rows(table: Array, picks: Array, rows: int) -> Array:
    """For `picks` that are `[slots, batch]`. Its own gradient would fill a table for each slot."""

    def add(total: Array, pick: Array) -> tuple[Array, None]:
        return total + table.at[pick].get(**UNCHECKED), None

    # As one sum it is slow, and written out in full it fuses into each of its readers.
    zeros = jnp.zeros((picks.shape[1], table.shape[1]), table.dtype)
    return jax.lax.scan(add, zeros, picks, unroll=_SLOTS_AT_ONCE)[0]


def _scattered(rows: int, picks: Array, gradient: Array) -> tuple[Array, None]:
    def add(table: Array, pick: Array) -> tuple[Array, None]:
        return table.at[pick].add(gradient, **UNCHECKED), None

    return jax.lax.scan(add, jnp.zeros((rows, gradient.shape[1]), gradient.dtype), picks)


_sum_of_rows.defvjp(
    lambda table, picks, rows: (_sum_of_rows(table, picks, rows), picks), _scattered
)
