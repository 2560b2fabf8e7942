"""Each device has its own arrangement of a layer. All of them give the plain layer's numbers."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxtv.envs.recording import recorded_scan
from jaxtv.learning import MLP
from jaxtv.learning.classes import cross_entropy
from jaxtv.learning.packed import Packed
from jaxtv.learning.recurrences import discounted_sums
from jaxtv.observations import Coded

KEY = jax.random.key(0)
X = np.random.default_rng(0).normal(size=(10, 5)).astype(np.float32)


@pytest.fixture(autouse=True, params=["cpu", "default"])
def branch(request, monkeypatch):
    """`default` is what a GPU or a TPU runs."""
    monkeypatch.setattr(
        jax.lax, "platform_dependent", lambda *arguments, **ways: ways[request.param](*arguments)
    )
    jax.clear_caches()
    yield
    jax.clear_caches()


def plain(params, x):
    for depth, layer in enumerate(params["params"]["layers"]):
        x = (jax.nn.elu(x) if depth else x) @ layer["weights"].T + layer["bias"]
    return x


def value_and_gradients(function, *arguments):
    wrt = tuple(range(len(arguments)))
    return jax.jit(jax.value_and_grad(lambda *a: jnp.sin(function(*a)).sum(), wrt))(*arguments)


def random_params(network, x):
    rng = np.random.default_rng(1)
    shapes = jax.eval_shape(network.init, KEY, x)
    return jax.tree.map(lambda leaf: rng.uniform(-0.5, 0.5, leaf.shape).astype("f"), shapes)


@pytest.mark.parametrize("hidden", [(7, 4), (1, 5)])
def test_the_tuned_network_and_its_gradient_equal_the_plain_ones(hidden):
    network = MLP(hidden, 3)
    params = random_params(network, X)
    tuned, expected = (value_and_gradients(apply, params, X) for apply in (network.apply, plain))
    chex.assert_trees_all_close(tuned, expected, rtol=1e-4, atol=2e-6)
    np.testing.assert_allclose(jax.jit(network.apply)(params, X[0]), plain(params, X[0]), atol=1e-6)


@pytest.mark.parametrize(("places", "bits", "outputs"), [(8, 32, 2), (70, 7, 8), (2, 1, 1)])
def test_packed_inputs_are_read_as_their_one_hot_and_bits(places, bits, outputs):
    rng = np.random.default_rng(0)
    place, screen = rng.integers(places, size=50), rng.integers(2, size=(50, bits))
    word = (screen << np.arange(bits)).sum(axis=1).astype(np.uint32)
    packed = Packed(place.astype(np.int32), word, places, bits)
    spelled = np.hstack([np.eye(places)[place], screen]).astype(np.float32)
    network = MLP((9,), outputs)
    params = random_params(network, spelled)
    chex.assert_trees_all_close(
        value_and_gradients(lambda params: network.apply(params, packed), params),
        value_and_gradients(lambda params: plain(params, spelled), params),
        rtol=1e-4,
        atol=2e-5,
    )


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_cross_entropy_and_its_gradient_are_optax_s(classes):
    logits, labels = 40 * X[:, :classes], np.arange(10) % classes
    ours, theirs = (
        value_and_gradients(lambda logits, loss=loss: loss(logits, labels) / 100, logits)
        for loss in (cross_entropy, optax.softmax_cross_entropy_with_integer_labels)
    )
    chex.assert_trees_all_close(ours, theirs, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize(("batch", "rest"), [(10, 0), (70, 3), (3, 9)])
def test_codes_are_read_as_the_vector_that_they_spell(batch, rest):
    rng, network = np.random.default_rng(0), MLP((7, 6), 5)
    x = Coded(rng.integers(4, size=(batch, 2)), rng.normal(size=(batch, rest)).astype("f"), 4)
    params = random_params(network, x)
    tuned = value_and_gradients(lambda params: network.apply(params, x), params)
    expected = value_and_gradients(lambda params: plain(params, x.spelled()), params)
    chex.assert_trees_all_close(tuned, expected, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("reverse", [False, True])
def test_discounted_sums_follow_their_closed_form(reverse):
    sums = discounted_sums(jnp.float32(3), jnp.ones(37), jnp.full(37, 0.9), reverse)
    powers = 0.9 ** np.arange(1, 38)
    expected = (1 - powers) / 0.1 + 3 * powers
    np.testing.assert_allclose(sums, expected[::-1] if reverse else expected, rtol=1e-5)


def test_a_recorded_loop_keeps_every_bit_of_every_kind_of_array():
    def step(count, x):
        record = {
            "flag": x[:, 0] > 0,
            "floats": jnp.where(x[:, :2] > 1, jnp.nan, -x[:, :2]),
            "whole": (count - 2**30) * jnp.ones((3, 2, 2), jnp.int32),
            "large": jnp.tile(x, 3),
            "bytes": x.astype(jnp.int8),
            "empty": x[:, :0],
        }
        return count + 1, (record, x.max())

    given = jnp.int32(0), jax.random.normal(KEY, (6, 3, 4))
    found, expected = recorded_scan(step, *given), jax.lax.scan(step, *given)
    chex.assert_trees_all_equal_shapes_and_dtypes(found, expected)
    jax.tree.map(np.testing.assert_array_equal, found, expected)

    def total(scale):
        scaling = lambda carry, x: (carry, ({"x": scale * x, "flag": x > 0}, ()))  # noqa: E731
        return recorded_scan(scaling, (), given[1])[1][0]["x"].sum()

    np.testing.assert_allclose(jax.grad(total)(2.0), given[1].sum(), rtol=1e-5)
