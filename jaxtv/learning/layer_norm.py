"""Layer normalisation (Ba et al. 2016), for activity that has the batch last."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.learning.kernels import by_device

_EPSILON = 1e-6


@jax.custom_vjp
def layer_norm(x: Array) -> Array:
    """Each column of `[units, batch]` gets a mean of 0 and a variance of 1."""
    return _forward(x)[0]


def _mean(x: Array) -> Array:
    """`[1, batch]`. On a CPU a product beats a sum down the columns."""
    share = jnp.full(len(x), 1 / len(x), x.dtype)
    return by_device(x, cpu=lambda x: share @ x, accelerator=lambda x: x.mean(axis=0))[None]


def _forward(x: Array) -> tuple[Array, tuple[Array, Array]]:
    centred = x - _mean(x)
    scale = jax.lax.rsqrt(_mean(centred**2) + _EPSILON)
    return centred * scale, (centred * scale, scale)


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array]:
    normalized, scale = saved
    return (scale * (gradient - _mean(gradient) - normalized * _mean(gradient * normalized)),)


layer_norm.defvjp(_forward, _backward)
