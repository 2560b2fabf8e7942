"""The layers in which training spends its time, arranged for small networks on each device.

A CPU wants library products, in the layouts that they are fastest in. An accelerator is bound by
memory traffic, so it wants plain operations that fuse and never store a hidden layer twice. All
of these have reverse-mode derivatives only.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier

_THIN = 4  # a product this thin is faster written out, where it fuses with its neighbours
_FEW = 64  # examples, as in a step of a rollout, where calling a product costs more than its work

UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}

Gradients = tuple[Array, Array, Array]  # of the weights, the bias and the input


def by_device(*arguments: Any, cpu: Callable[..., Any], accelerator: Callable[..., Any]) -> Any:
    """One of two ways to the same result. It is chosen at lowering, so a trace suits any device."""
    return jax.lax.platform_dependent(*arguments, cpu=cpu, default=accelerator)


@jax.custom_vjp
def keep_layout(x: Array) -> Array:
    """`x`. On a CPU, XLA cannot fold a transpose across this into a product, which would slow."""
    return by_device(x, cpu=optimization_barrier, accelerator=jnp.asarray)


keep_layout.defvjp(lambda x: (keep_layout(x), None), lambda _, g: (keep_layout(g),))


@jax.custom_vjp
def affine(weights: Array, bias: Array, x: Array) -> Array:
    """`[outputs, inputs] @ [inputs, batch] + [outputs]`."""
    return by_device(weights, x, cpu=_cpu_product, accelerator=_fusing_product) + bias[:, None]


@jax.custom_vjp
def affine_of_rows(weights: Array, bias: Array, rows: Array) -> Array:
    """`affine` of an input that is laid out `[batch, inputs]`."""
    product = by_device(weights, rows, cpu=_cpu_row_product, accelerator=_fusing_row_product)
    return product + bias[:, None]


@jax.custom_vjp
def dense(weights: Array, bias: Array, rows: Array) -> Array:
    """`affine`, from `[batch, inputs]` to `[batch, outputs]`."""
    product = by_device(weights, rows, cpu=_cpu_dense, accelerator=lambda w, x: x @ w.T)
    return product + bias[None]


def _cpu_dense(weights: Array, rows: Array) -> Array:
    # With few rows, repacking the weights would cost more than the product. Very few are vmapped.
    if _THIN < len(rows) <= _FEW:
        return optimization_barrier(weights @ optimization_barrier(rows.T)).T
    return optimization_barrier(rows @ weights.T)


def _cpu_dense_gradients(weights: Array, rows: Array, g: Array) -> Gradients:
    # A product whose left operand is transposed takes a path that is five times slower.
    if rows.shape[1] < g.shape[1]:
        weight_gradient = optimization_barrier(optimization_barrier(rows.T) @ g).T
    else:
        weight_gradient = optimization_barrier(g.T) @ rows
    return weight_gradient, g.sum(axis=0), g @ weights


def _fusing_dense_gradients(weights: Array, rows: Array, g: Array) -> Gradients:
    return g.T @ rows, g.sum(axis=0), g @ weights


def _cpu_product(weights: Array, x: Array) -> Array:
    return _written_out(weights, x) if 0 < len(x) <= _THIN and x.shape[1] <= _FEW else weights @ x


def _cpu_gradients(weights: Array, x: Array, g: Array) -> Gradients:
    # A CPU repacks the right operand of each product, so the smaller one goes there. The barriers
    # stop XLA from folding the transposes back in, and a product with ones beats its sum.
    weight_gradient = g @ x.T if len(g) >= len(x) else optimization_barrier(x @ g.T).T
    transposed = optimization_barrier(weights.T)
    input_gradient = transposed @ g if len(g) > _THIN else _written_out(transposed, g)
    return weight_gradient, g @ jnp.ones(g.shape[1], g.dtype), input_gradient


def _cpu_row_product(weights: Array, rows: Array) -> Array:
    if len(weights) <= _THIN:
        return jnp.stack([rows @ unit for unit in weights])
    return _cpu_dense(weights, rows).T


def _cpu_row_gradients(weights: Array, rows: Array, g: Array) -> Gradients:
    thin = len(g) <= _THIN
    input_gradient = _written_out(g.T, weights) if thin else optimization_barrier(g.T) @ weights
    return g @ rows, g @ jnp.ones(g.shape[1], g.dtype), input_gradient


def _fusing_product(weights: Array, x: Array) -> Array:
    return _written_out(weights, x) if 0 < len(x) <= _THIN else weights @ x


def _fusing_gradients(weights: Array, x: Array, g: Array) -> Gradients:
    weight_gradient = _weighted_sums(x, g, axis=1) if len(g) <= _THIN else g @ x.T
    return weight_gradient, g.sum(axis=1), _fusing_product(weights.T, g)


def _fusing_row_product(weights: Array, rows: Array) -> Array:
    return _weighted_sums(rows, weights, axis=1) if len(weights) <= _THIN else weights @ rows.T


def _fusing_row_gradients(weights: Array, rows: Array, g: Array) -> Gradients:
    if len(g) <= _THIN:
        return _weighted_sums(rows, g, axis=0), g.sum(axis=1), _written_out(g.T, weights)
    return g @ rows, g.sum(axis=1), g.T @ weights


def _weighted_sums(matrix: Array, weightings: Array, axis: int) -> Array:
    """A sum of `matrix` along `axis` for each row of `weightings`, all in one pass over it."""
    terms = [matrix * jnp.expand_dims(weighting, 1 - axis) for weighting in weightings]
    zeros = [np.zeros((), matrix.dtype)] * len(terms)
    return jnp.stack(jax.lax.reduce(terms, zeros, lambda a, b: list(map(jnp.add, a, b)), [axis]))


def _written_out(left: Array, right: Array) -> Array:
    """`left @ right`, as a sum of outer products."""
    first, *rest = (left[:, row, None] * right[None, row] for row in range(len(right)))
    return sum(rest, first)


affine.defvjp(
    lambda weights, bias, x: (affine(weights, bias, x), (weights, x)),
    lambda saved, g: by_device(*saved, g, cpu=_cpu_gradients, accelerator=_fusing_gradients),
)
affine_of_rows.defvjp(
    lambda weights, bias, rows: (affine_of_rows(weights, bias, rows), (weights, rows)),
    lambda saved, g: by_device(
        *saved, g, cpu=_cpu_row_gradients, accelerator=_fusing_row_gradients
    ),
)
dense.defvjp(
    lambda weights, bias, rows: (dense(weights, bias, rows), (weights, rows)),
    lambda saved, g: by_device(
        *saved, g, cpu=_cpu_dense_gradients, accelerator=_fusing_dense_gradients
    ),
)
