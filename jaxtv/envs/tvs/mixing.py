"""A fixed random rotation of an observation of any size."""

import jax.numpy as jnp
import numpy as np
from jax import Array


def rotated(obs: Array) -> Array:
    """Each entry of the result is a weighted sum of all of `obs`, and distances stay the same.

    It turns each frequency by its own random angle. That takes n log n operations and no matrix,
    where a dense rotation of a picture would not fit in memory.
    """
    frequencies = np.arange(obs.size // 2 + 1)
    angles = np.random.RandomState(0).uniform(0, 2 * np.pi, len(frequencies))
    angles[2 * frequencies % obs.size == 0] = 0  # these are real, and cannot turn
    spectrum = jnp.fft.rfft(obs.ravel()) * np.exp(1j * angles).astype(np.complex64)
    return jnp.fft.irfft(spectrum, obs.size).reshape(obs.shape)
