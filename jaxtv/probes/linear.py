"""Logistic regression, solved to its optimum by Newton's method."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv.learning.classes import cross_entropy, predicted_class
from jaxtv.probes.scoring import Score, make_problem, read_features
from jaxtv.probes.whitening import centre, whitener
from jaxtv.types import PyTree

_MAX_NEWTON_STEPS = 60
_MAX_GRADIENT_STEPS = 15
_MAX_OCTAVES = 12
# Beyond these, building the Hessian's blocks costs more time and memory than it saves.
_MAX_BLOCK_FEATURES, _MAX_BLOCK_NUMBERS = 40, 2**22
_TOLERANCE = 1e-5  # the fall in mean loss at which to stop

Linear = Callable[[Array], Array]


def logistic_probe(
    features: ArrayLike,
    targets: ArrayLike,
    *,
    classes: int = 2,
    train_size: int | None = None,
    l2: ArrayLike = 1.0,
    standardize: bool = True,
) -> Score:
    """How well a linear read-out predicts each target.

    Minimises Σ cross-entropy + (l2 / 2)·‖w‖² with a free intercept. This is scikit-learn's
    `LogisticRegression(C=1 / l2)`, multinomial above two classes.

    >>> x = jnp.tile(jnp.array([[-1.0], [1.0]]), (30, 1))
    >>> [float(part) for part in logistic_probe(x, x[:, 0] > 0)]
    [1.0, 0.5]

    Args:
        features: `[examples, features]`.
        targets: `[examples]` or `[examples, targets]`, from 0 to `classes - 1`.
        classes: Static.
        train_size: The first examples train and the rest test. Static; two thirds by default.
        l2: The strength of the penalty.
        standardize: Scale each feature to a spread of 1 in the training examples. Without that,
            the penalty hides what small features hold.
    """
    (x,), exponent = read_features(features)
    problem = make_problem(x, targets, classes, train_size)
    if standardize:
        x = centre(x, problem.train_size)
        spread = x[: problem.train_size].std(axis=0, keepdims=True)
        x = x / jnp.where(spread > 0, spread, 1)
    else:
        x = x * jnp.ldexp(jnp.ones_like(x[:1]), exponent)
    logits = fitted_logits(x, problem.labels[:, : problem.train_size], l2, problem.logit_count)
    return problem.score(jax.vmap(predicted_class)(logits))


@functools.partial(jax.jit, static_argnames="logit_count")
def fitted_logits(features: Array, labels: Array, l2: Array, logit_count: int) -> Array:
    """`[targets, test examples, logits]`. The first features have `[targets, examples]` labels."""
    size, width = labels.shape[1], features.shape[1]
    strength = jnp.asarray(l2, features.dtype) / size
    with jax.default_matmul_precision("highest"):
        # In these coordinates the Hessian starts as I/4, so few conjugate gradients are needed.
        centred = centre(features, size)
        ridge = jnp.full(width, jnp.maximum(2 * jnp.sqrt(strength), 1e-6))
        transform = whitener(centred[:size], ridge)
        inputs = jnp.concatenate([jnp.ones_like(centred[:, :1]).T, transform @ centred.T])
        penalty = jnp.pad(strength * transform @ transform.T, ((1, 0), (1, 0)))
        numbers = labels.size * logit_count * width
        by_blocks = (
            logit_count > 1 and width <= _MAX_BLOCK_FEATURES and numbers <= _MAX_BLOCK_NUMBERS
        )
        weights = jax.vmap(lambda y: _newton(inputs[:, :size], y, penalty, logit_count, by_blocks))(
            labels
        )
        return jax.vmap(lambda w: (w @ inputs[:, size:]).T)(weights)


def _newton(
    inputs: Array, labels: Array, penalty: Array, logit_count: int, by_blocks: bool
) -> Array:
    """The `[logits, features]` weights for one target, given `[features, examples]` inputs."""
    binary = logit_count == 1
    wanted = labels[None, :] if binary else jax.nn.one_hot(labels, logit_count, dtype=int, axis=0)
    averaging = jax.lax.optimization_barrier(inputs.T / len(labels))  # or each use redoes it

    def preconditioner(p: Array) -> Linear:
        """Each class's own block of the Hessian, inverted. Few examples shape it near the end."""
        if not by_blocks:
            return lambda residual: residual
        weighted = jax.lax.optimization_barrier((p * (1 - p))[:, None] * inputs[None])
        inverses = jax.vmap(_damped_inverse)(weighted @ averaging + penalty[None])

        def apply(residual: Array) -> Array:
            solved = (inverses * residual[:, None]).sum(axis=2)
            return solved - solved.mean(axis=0, keepdims=True)  # a shift of all logits does nothing

        return apply

    def step(carry: PyTree) -> PyTree:
        weights, loss, _, count = carry
        logits = weights @ inputs
        p = jax.nn.sigmoid(logits) if binary else jax.nn.softmax(logits, axis=0)

        def curvature(direction: Array) -> Array:
            moved = p * (direction @ inputs)
            shift = moved if binary else moved.sum(axis=0, keepdims=True)
            return (moved - p * shift) @ averaging + direction @ penalty + 1e-7 * direction

        gradient = (p - wanted.astype(p.dtype)) @ averaging + weights @ penalty
        direction = _conjugate_gradients(curvature, gradient, preconditioner(p))
        slope = direction @ inputs

        def objective(length: Array) -> Array:
            moved = weights - length * direction
            fit = cross_entropy((logits - length * slope).T, labels).mean()
            return fit + jnp.vdot(moved @ penalty, moved) / 2

        length, new_loss = _line_search(objective, loss)
        weights = jnp.where(length > 0, weights - length * direction, weights)
        return weights, new_loss, loss - new_loss, count + 1

    start = jnp.zeros((logit_count, len(inputs)), inputs.dtype)
    loss = jnp.log(jnp.asarray(max(logit_count, 2), inputs.dtype))
    return jax.lax.while_loop(
        lambda carry: (carry[2] > _TOLERANCE) & (carry[3] < _MAX_NEWTON_STEPS),
        step,
        (start, loss, loss, jnp.array(0)),
    )[0]


def _damped_inverse(matrix: Array) -> Array:
    """By Gauss–Jordan elimination, which needs no pivoting on a positive definite matrix."""
    size, identity = len(matrix), jnp.eye(len(matrix), dtype=matrix.dtype)

    def eliminate(index: Array, rows: Array) -> Array:
        pivot = rows[index] / rows[index, index]
        return rows - jnp.outer(rows[:, index] - (jnp.arange(size) == index), pivot)

    start = jnp.concatenate([matrix + identity * (1e-4 * matrix + 1e-7), identity], axis=1)
    return jax.lax.fori_loop(0, size, eliminate, start)[:, size:]


def _conjugate_gradients(multiply: Linear, target: Array, precondition: Linear) -> Array:
    """Solves roughly. JAX's own compiles `multiply` and `precondition` twice."""

    def iterate(carry: PyTree) -> PyTree:
        solution, residual, direction, last_fit, count = carry
        eased = precondition(residual)
        fit = jnp.vdot(residual, eased)
        direction = eased + fit / last_fit * direction
        product = multiply(direction)
        length = fit / jnp.vdot(direction, product)
        return solution + length * direction, residual - length * product, direction, fit, count + 1

    enough, zeros = 0.01 * jnp.vdot(target, target), jnp.zeros_like(target)
    return jax.lax.while_loop(
        lambda carry: (jnp.vdot(carry[1], carry[1]) > enough) & (carry[4] < _MAX_GRADIENT_STEPS),
        iterate,
        (zeros, target, zeros, jnp.ones_like(enough), jnp.array(0)),
    )[0]


def _line_search(objective: Callable[[Array], Array], loss: Array) -> tuple[Array, Array]:
    """A length of step, and the loss there. From 1 it doubles while that pays, or else halves.

    Where classes can be separated, Newton's own step gains only about one unit of margin.
    """

    def attempt(search: PyTree) -> PyTree:
        length, best, best_loss, _ = search
        found = objective(length)
        doubles = (length >= 1) & (found < 0.95 * best_loss)
        halves = (best == 0) & ~(found <= loss + _TOLERANCE)
        return (
            jnp.where(doubles, 2 * length, length / 2),
            jnp.where(found < best_loss, length, best),
            jnp.fmin(found, best_loss),
            (doubles | halves) & (abs(jnp.log2(length)) < _MAX_OCTAVES),
        )

    start = jnp.ones_like(loss), jnp.zeros_like(loss), loss, jnp.array(True)
    return jax.lax.while_loop(lambda search: search[3], attempt, start)[1:3]
