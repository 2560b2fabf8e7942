"""From logits to losses and to classes."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxtv.learning.kernels import by_device
from jaxtv.types import PyTree

_FEW_CLASSES = 4


def cross_entropy(logits: Array, labels: Array) -> Array:
    """`[batch, classes]` and `[batch]` integers to `[batch]`. One logit means two classes."""
    if logits.shape[1] == 1:
        return optax.sigmoid_binary_cross_entropy(logits[:, 0], labels.astype(logits.dtype))
    if logits.shape[1] <= _FEW_CLASSES:
        return by_device(logits.T, labels, cpu=_by_mask, accelerator=_written_out)
    return _by_mask(logits.T, labels)


def _by_mask(logits: Array, labels: Array) -> Array:
    """For `[classes, batch]`. The gradient of a gather would be a scatter."""
    chosen = jax.nn.one_hot(labels, len(logits), dtype=logits.dtype, axis=0)
    return -(jax.nn.log_softmax(logits, axis=0) * chosen).sum(axis=0)


@jax.custom_jvp
def _written_out(logits: Array, labels: Array) -> Array:
    """For `[classes, batch]`, class by class: without a reduction, it all fuses."""
    top = functools.reduce(jnp.maximum, logits)
    chosen = sum(jnp.where(labels == index, row, 0) for index, row in enumerate(logits))
    return top - chosen + jnp.log(sum(jnp.exp(row - top) for row in logits))


@_written_out.defjvp
def _written_out_jvp(primals: PyTree, tangents: PyTree) -> tuple[Array, Array]:
    logits, labels = primals
    top = functools.reduce(jnp.maximum, logits)
    total = functools.reduce(jnp.add, [jnp.exp(row - top) for row in logits])
    chosen = labels[None] == np.arange(len(logits), dtype=np.int32)[:, None]
    slope = jnp.exp(logits - top[None]) / total[None] - chosen
    return _written_out(logits, labels), (slope * tangents[0]).sum(axis=0)


def log_probabilities(logits: Array) -> Array:
    """Of `[..., classes]`."""
    return jax.nn.log_softmax(logits.T, axis=0).T


def entropy(logits: Array) -> Array:
    """`[batch, classes]` to `[batch]`, in nats."""
    logs = jax.nn.log_softmax(logits.T, axis=0)
    return -(jnp.exp(logs) * logs).sum(axis=0)


def predicted_class(logits: Array) -> Array:
    """`[batch, classes]` to `[batch]` integers. One logit means two classes."""
    return (logits[:, 0] > 0).astype(int) if logits.shape[1] == 1 else logits.argmax(axis=1)
