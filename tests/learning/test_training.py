import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxtv.learning import MLP, Encoder, fit
from jaxtv.learning.activations import elu
from jaxtv.learning.blocks import map_in_blocks

KEY = jax.random.key(0)
X = jax.random.normal(KEY, (10, 5))


def test_elu_is_as_exact_as_float32_allows():
    x = np.append(np.linspace(-30, 3, 1_000_001), [0, -1e-30, -1e30, -np.inf, np.inf, np.nan])
    x = x.astype(np.float32)
    exact = np.where(x < 0, np.expm1(np.minimum(x, 0).astype(float)), x)
    np.testing.assert_allclose(jax.jit(elu)(x), exact, rtol=0, atol=2e-7)


def test_weights_start_uniform_within_the_true_fan_in():
    first, second = MLP((400,), 300, fan_in=4).init(KEY, X)["params"]["layers"]
    for layer, fan_in in ((first, 4), (second, 400)):
        for values in layer.values():
            scaled = np.asarray(values) * fan_in**0.5
            assert 0.95 < abs(scaled).max() <= 1
            assert scaled.var() == pytest.approx(1 / 3, abs=0.07)


def test_padding_adds_zeros_and_changes_nothing_else():
    exact, padded = (net.apply(net.init(KEY, X), X) for net in (Encoder(3), Encoder(8, d=3)))
    np.testing.assert_allclose(padded, jnp.pad(exact, ((0, 0), (0, 5))), atol=1e-6)


def test_each_example_counts_once_per_epoch_and_a_short_batch_is_a_mean():
    def losses(params, indices):
        return params[indices]

    params, history = fit(
        KEY, jnp.zeros(10), losses, jnp.arange(10), optax.sgd(1.0), epochs=2, batch_size=4,
        evaluate=lambda params: params,
    )  # fmt: skip
    first, second = history.evaluation[0], params - history.evaluation[0]
    for moved in (first, second):
        assert sorted(moved.tolist()) == [-0.5] * 2 + [-0.25] * 8
    assert (first != second).any()
    np.testing.assert_allclose(history.loss, [0, -0.3], atol=1e-6)


@pytest.mark.parametrize(("rate", "diverged"), [(0.1, False), (1e30, True)])
def test_least_squares_is_solved_or_marked_as_diverged(rate, diverged):
    truth = jnp.arange(5.0)
    params, history = fit(
        KEY, jnp.zeros(5), lambda w, x: (x @ (w - truth)) ** 2, X, optax.sgd(rate),
        epochs=1000, batch_size=10,
    )  # fmt: skip
    assert history.diverged == diverged
    assert np.allclose(params, truth, atol=1e-3) != diverged


def test_flattening_the_parameters_changes_no_number():
    def trained(flatten):
        start = {"weights": jnp.ones(5), "bias": jnp.zeros(())}
        return fit(
            KEY, start, lambda p, x: (x @ p["weights"] + p["bias"]) ** 2, X, optax.adamw(0.1),
            epochs=3, batch_size=4, evaluate=lambda p: p["bias"], flatten=flatten,
        )  # fmt: skip

    chex.assert_trees_all_close(trained(True), trained(False), rtol=1e-5)


@pytest.mark.parametrize("block", [3, 5, 64])
def test_blocks_cover_every_example(block):
    np.testing.assert_array_equal(map_in_blocks(lambda x: 2 * x, X, block), 2 * X)
