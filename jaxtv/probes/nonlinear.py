"""ReLU networks as read-outs, of one representation or of a pair."""

import functools

import chex
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from jaxtv.learning.blocks import map_in_blocks
from jaxtv.learning.classes import cross_entropy, predicted_class
from jaxtv.learning.encoders import interleave
from jaxtv.learning.networks import MLP
from jaxtv.learning.training import fit
from jaxtv.probes.scoring import Problem, Score, make_problem, read_features
from jaxtv.probes.whitening import centre, whitener
from jaxtv.types import PyTree

_BATCH_SIZE = 200
_LEARNING_RATE = 0.01
_RIDGE = 1e-4  # of a feature's spread: fainter directions are mostly rounding
_EXAMPLES_PER_FEATURE = 20  # from which whitening is safe


def mlp_probe(
    key: Array,
    features: ArrayLike,
    targets: ArrayLike,
    *,
    classes: int = 2,
    train_size: int | None = None,
    hidden: tuple[int, ...] = (64, 64),
    steps: int = 200,
) -> Score:
    """How well a ReLU network predicts each target, a separate network for each.

    The features are whitened. Under 20 training examples a feature they are only standardised,
    unless whitening does better in a trial. Adam starts at 0.01 and decays to 0, on minibatches
    of 200.

    Args:
        key: Decides the initial weights and the minibatches.
        features: `[examples, features]`.
        targets: `[examples]` or `[examples, targets]`, from 0 to `classes - 1`.
        classes: Static, as are those below.
        train_size: The first examples train and the rest test. Two thirds by default.
        hidden: The width of each hidden layer.
        steps: Minibatches to train on, rounded up to whole epochs. A score is a lower bound on
            what the features hold: raise this until it stops moving.
    """
    return _solve(
        key,
        make_problem(read_features(features)[0][0], targets, classes, train_size),
        hidden,
        steps,
    )


def pair_probe(
    key: Array,
    features: ArrayLike,
    next_features: ArrayLike,
    targets: ArrayLike,
    *,
    classes: int = 2,
    train_size: int | None = None,
    hidden: tuple[int, ...] = (64,),
    steps: int = 1500,
) -> Score:
    """`mlp_probe` on a pair, given as (φ, φ′ − φ) so that a small change is easy to find."""
    (before, after), _ = read_features(features, next_features)
    chex.assert_equal_shape([before, after])
    problem = make_problem(interleave(before, after - before), targets, classes, train_size)
    return _solve(key, problem, hidden, steps)


def _solve(key: Array, problem: Problem, hidden: tuple[int, ...], steps: int) -> Score:
    labels = problem.labels[:, : problem.train_size]
    predicted = _predict(key, problem.features, labels, problem.logit_count, tuple(hidden), steps)
    return problem.score(predicted)


@functools.partial(jax.jit, static_argnames=("logit_count", "hidden", "steps"))
def _predict(
    key: Array,
    features: Array,
    labels: Array,
    logit_count: int,
    hidden: tuple[int, ...],
    steps: int,
) -> Array:
    size = labels.shape[1]
    centred = centre(features, size)
    spread = centred[:size].std(axis=0)
    transform = whitener(centred[:size], jnp.where(spread > 0, _RIDGE * spread, 1))
    whitened = jnp.matmul(centred, transform.T, precision="highest")
    varying = jnp.maximum((spread > 0).sum(), 1)
    network = MLP(hidden, logit_count, jax.nn.relu, fan_in=varying)

    def for_target(job: tuple[Array, Array]) -> Array:
        keys, y = job
        if features.shape[1] * _EXAMPLES_PER_FEATURE <= size or size < 4:
            return _train_and_predict(keys, network, steps, whitened, y)
        # Few examples give a covariance that is mostly chance, and whitening by it can bury the
        # classes. The last quarter of the training examples decides whether to do without.
        standardised, trial = centred / jnp.where(spread > 0, spread, 1)[None], 3 * size // 4
        guesses = jax.lax.map(
            lambda x: _train_and_predict(keys, network, steps, x[:size], y[:trial]),
            jnp.stack([standardised, whitened]),
        )
        hits = (guesses == y[None, trial:]).sum(axis=1)
        does_without = (hits[0] >= hits[1]) & (varying * _EXAMPLES_PER_FEATURE > size)
        inputs = jnp.where(does_without, standardised, whitened)
        return _train_and_predict(keys, network, steps, inputs, y)

    # One network at a time stays in a CPU's cache; an accelerator is filled by the callers' vmap.
    return jax.lax.map(for_target, (jax.random.split(key, (len(labels), 2)), labels))


def _train_and_predict(
    keys: Array, network: MLP, steps: int, inputs: Array, labels: Array
) -> Array:
    """Trains on the first inputs, which have `labels`, and predicts the rest."""
    (weight_key, order_key), size = keys, len(labels)
    steps_per_epoch = -(-size // _BATCH_SIZE)
    epochs = -(-steps // steps_per_epoch)
    schedule = optax.linear_schedule(_LEARNING_RATE, 0.0, epochs * steps_per_epoch)

    def logits(params: PyTree, x: Array) -> Array:
        return jnp.asarray(network.apply(params, x))

    params, _ = fit(
        order_key,
        network.init(weight_key, inputs[:1]),
        lambda params, batch: cross_entropy(logits(params, batch[0]), batch[1]),
        (inputs[:size], labels),
        optax.adam(schedule),
        epochs=epochs,
        batch_size=_BATCH_SIZE,
        flatten=True,
    )
    return map_in_blocks(lambda x: predicted_class(logits(params, x)), inputs[size:])
