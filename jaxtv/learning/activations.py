"""An ELU that costs less than XLA's."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import bitcast_convert_type

from jaxtv.learning.kernels import by_device

_EXP2 = (0.0018671313, 0.0090170278, 0.055799915, 0.24016445, 0.69315131, 1.0)  # minimax on [0, 1]


@jax.custom_jvp
def elu(x: Array) -> Array:
    """ELU, within 2e-7, with a derivative that reuses the output."""
    # An accelerator's own is one instruction, which it repeats rather than store the result.
    quick = _exp_of_negative if x.dtype == jnp.float32 else jnp.exp
    return jnp.where(x <= 0, by_device(x, cpu=quick, accelerator=jnp.exp) - 1, x)


@jax.jit  # traced and lowered once for each shape
def _exp_of_negative(x: Array) -> Array:
    """As 2^whole · 2^fraction. It skips the special cases that take half of XLA's time."""
    power = jnp.maximum(x, -30) * math.log2(math.e)
    whole = jnp.floor(power)
    fraction, series = power - whole, jnp.float32(_EXP2[0])
    for coefficient in _EXP2[1:]:
        series = series * fraction + coefficient
    # Adding 1.5 · 2²³ leaves a whole number in the low bits, to be shifted into the exponent.
    exponent = bitcast_convert_type(whole + 1.5 * 2**23, jnp.int32) << 23
    return bitcast_convert_type(bitcast_convert_type(series, jnp.int32) + exponent, jnp.float32)


@elu.defjvp
def _elu_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    y = elu(*primals)
    return y, tangents[0] * (jnp.minimum(y, 0) + 1)
