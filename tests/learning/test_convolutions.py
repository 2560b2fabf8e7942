import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv.learning.convolutions import Trunk

KEY = jax.random.key(0)


@pytest.mark.parametrize("shape", [(5, 8, 2), (1, 3, 1)])
def test_the_trunk_is_xlas_convolution(shape):
    images, trunk = jax.random.uniform(KEY, (3, *shape)), Trunk()
    features, params = jax.jit(trunk.init_with_output)(KEY, images)
    maps = images
    for layer in params["params"].values():
        weights, bias = layer["layers"][0]["weights"], layer["layers"][0]["bias"]
        kernel = weights.reshape(len(weights), 3, 3, -1)
        layout = "NHWC", "OWHI", "NHWC"
        maps = jax.lax.conv_general_dilated(
            maps, kernel, (2, 2), [(1, 1)] * 2, dimension_numbers=layout
        )
        maps = jax.nn.elu(maps + bias)
    np.testing.assert_allclose(features, maps.T.reshape(-1, 3).T, atol=1e-6)


def test_icms_network_has_288_features_and_bytes_are_scaled():
    shapes = jax.eval_shape(Trunk("icm").init_with_output, KEY, jnp.zeros((2, 9, 15, 1)))
    assert shapes[0].shape == (2, 288)
    white = Trunk().apply({}, jnp.full((1, 2, 2), 255, jnp.uint8))
    np.testing.assert_allclose(white, [[1] * 4], rtol=1e-6)
