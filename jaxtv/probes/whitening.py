"""Decorrelating features, so that a probe finds faint directions as fast as strong ones."""

import jax
import jax.numpy as jnp
from jax import Array


def centre(features: Array, train_size: int) -> Array:
    """Subtracts the training mean. A constant feature becomes exactly zero."""
    shifted = features - features[:1]
    return shifted - shifted[:train_size].mean(axis=0, keepdims=True)


def whitener(centred: Array, ridge: Array) -> Array:
    """The lower-triangular T for which T (XᵀX / n + diag(ridge²)) Tᵀ = I.

    Gram–Schmidt on the data avoids squaring its condition number, which float32 cannot afford. It
    also treats each feature by those before it alone, so zero padding at the end changes nothing.

    Args:
        centred: X, `[n, features]`.
        ridge: `[features]`, positive.
    """
    count, width = centred.shape

    def sweep_out(index: Array, rows: Array) -> Array:
        unit = rows[index] / jnp.linalg.norm(rows[index])
        order = jnp.arange(width)
        overlap = jnp.where(order > index, jnp.matmul(rows, unit, precision="highest"), 0)
        unit, overlap = jax.lax.optimization_barrier((unit, overlap))  # so `rows` changes in place
        return jnp.where((order == index)[:, None], unit[None], rows - jnp.outer(overlap, unit))

    rows = jnp.concatenate([centred.T / count**0.5, jnp.diag(ridge)], axis=1)
    return jax.lax.fori_loop(0, width, sweep_out, rows)[:, count:] / ridge[None, :]
