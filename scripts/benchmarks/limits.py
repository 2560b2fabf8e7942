"""The machine's limit, and how much of it a workload uses."""

import functools
import itertools

import numpy as np

from scripts.benchmarks.timing import timed


@functools.cache
def matrix_product_rate() -> float:
    """FLOP/s of a large float32 product on every core, in the better of NumPy and JAX."""
    import jax.numpy as jnp

    drawn = np.random.default_rng(0).random((3072, 3072), np.float32)
    matrices = drawn, jnp.asarray(drawn)
    tries = [timed(lambda x=x: float((x @ x)[0, 0]))[0] for x in matrices for _ in range(4)]
    return 2 * 3072**3 / min(tries)


def network_flop(*widths: int, passes: int, epochs: int = 0, is_first: bool = True) -> int:
    """For each step, of a perceptron that reads it `passes` times and trains on it in `epochs`.

    The first width counts only inputs that can differ from zero. One that `is_first` reads the
    observation, which needs no gradient.
    """
    layers = [2 * inputs * outputs for inputs, outputs in itertools.pairwise(widths)]
    return (passes + 3 * epochs) * sum(layers) - is_first * epochs * layers[0]


def ppo_flop(inputs: int, actions: int) -> int:
    """With the default networks and epochs."""
    return sum(network_flop(inputs, 64, 64, last, passes=1, epochs=2) for last in (actions, 2))
