"""The one minibatch loop."""

from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxtv._util import draws
from jaxtv._util.arrays import as_array
from jaxtv.learning.shuffle import permutation
from jaxtv.types import PyTree


class History(NamedTuple):
    """What each epoch measured."""

    loss: Array  # [epochs], the mean over examples, each at the time of its minibatch
    evaluation: PyTree  # [epochs, ...], or None
    diverged: Array  # [] bool, a loss or a final parameter is not finite


class Learner(NamedTuple):
    """Parameters, with the state of the optimizer that trains them."""

    params: PyTree
    optimizer_state: PyTree


def fit(
    key: Array,
    params: PyTree,
    losses: Callable[[PyTree, PyTree], Array],
    data: PyTree,
    optimizer: optax.GradientTransformation,
    *,
    epochs: int,
    batch_size: int,
    evaluate: Callable[[PyTree], PyTree] | None = None,
    flatten: bool = False,
) -> tuple[PyTree, History]:
    """Trains on each example once per epoch, in a fresh order. The last minibatch may be short.

    Args:
        key: Decides the orders.
        params: Where to start.
        losses: `(params, minibatch) -> [batch]`, one loss per example.
        data: A pytree whose leaves lead with the examples.
        optimizer: Any of Optax's.
        epochs, batch_size: Static.
        evaluate: Called on the parameters after each epoch.
        flatten: Keep the parameters in one vector, as `optax.flatten` does for the optimizer
            alone. It is faster, and suits an optimizer that treats all parameters alike.
    """
    start = Learner(params, optimizer.init(ravel_pytree(params)[0] if flatten else params))
    settings: dict[str, Any] = {"epochs": epochs, "batch_size": batch_size, "flatten": flatten}
    learner, history = fit_further(
        key, start, losses, data, optimizer, evaluate=evaluate, **settings
    )
    return learner.params, history


def fit_further(
    key: Array,
    learner: Learner,
    losses: Callable[[PyTree, PyTree], Any],
    data: PyTree,
    optimizer: optax.GradientTransformation,
    *,
    epochs: int,
    batch_size: int,
    evaluate: Callable[[PyTree], PyTree] | None = None,
    flatten: bool = False,
    has_aux: bool = False,
) -> tuple[Learner, History]:
    """`fit`, from where an optimizer left off.

    With `has_aux`, `losses` also returns a dict of `[batch]` arrays. Their means over each epoch
    are the history's `evaluation`, unless `evaluate` is given.
    """
    carried, restore = ravel_pytree(learner.params) if flatten else (learner.params, lambda x: x)
    data = jax.tree.map(lambda leaf: as_array(leaf, "data"), data)
    size = len(jax.tree.leaves(data)[0])
    chex.assert_tree_shape_prefix(data, (size,))
    batch_size = min(batch_size, size)
    steps = -(-size // batch_size)

    def mean_loss(params: PyTree, minibatch: PyTree, left: Array) -> tuple[Array, PyTree]:
        result = losses(restore(params), minibatch)
        each, others = result if has_aux else (result, {})
        chex.assert_shape(each, (batch_size,))
        if size % batch_size == 0:
            return each.mean(), (each, others)
        is_real = jnp.arange(batch_size) < left
        each, others = jax.tree.map(lambda x: jnp.where(is_real, x, 0), (each, others))
        return each.sum() / jnp.minimum(left, batch_size).astype(each.dtype), (each, others)

    def step(carry: PyTree, minibatch: tuple[PyTree, Array]) -> tuple[PyTree, PyTree]:
        (params, optimizer_state), totals = carry
        gradients, (each, others) = jax.grad(mean_loss, has_aux=True)(params, *minibatch)
        updates, optimizer_state = optimizer.update(gradients, optimizer_state, params)
        learner = Learner(optax.apply_updates(params, updates), optimizer_state)
        return (learner, totals + each.astype(totals.dtype)), others

    def epoch(carry: PyTree, key: Array) -> tuple[PyTree, PyTree]:
        order = jnp.pad(permutation(key, size), (0, steps * batch_size - size))
        indices = order.reshape(steps, batch_size)
        shuffled = jax.tree.map(lambda leaf: jnp.take(leaf, indices, axis=0, mode="clip"), data)
        left = size - batch_size * jnp.arange(steps)
        # The losses add up by their place in the batch, which needs no kernel of its own.
        dtype = jnp.result_type(*jax.tree.leaves(carry.params), jnp.float32)
        (carry, totals), others = jax.lax.scan(
            step, (carry, jnp.zeros(batch_size, dtype)), (shuffled, left)
        )
        means = {name: values.sum(dtype=dtype) / size for name, values in others.items()} or None
        return carry, (totals.sum() / size, evaluate(restore(carry.params)) if evaluate else means)

    start = learner._replace(params=carried)
    learner, (loss, evaluation) = jax.lax.scan(epoch, start, draws.split(key, epochs))
    history = History(loss, evaluation, ~all_finite((learner.params, loss)))
    return learner._replace(params=restore(learner.params)), history


def all_finite(tree: PyTree) -> Array:
    return jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)], bool).all()
