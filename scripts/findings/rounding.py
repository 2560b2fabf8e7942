"""Has the CPU multiply matrices as an accelerator does, for the rest of the process."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax._src.lax.lax import _dot_general_lower  # JAX has no public way to wrap a lowering
from jax.interpreters import mlir


def as_tf32(x: Array) -> Array:
    """Ten bits of mantissa, cut off: the cruder of the two ways that NVIDIA's kernels take."""
    bits = jax.lax.bitcast_convert_type(x, jnp.uint32) & jnp.uint32(0xFFFFE000)
    return jax.lax.bitcast_convert_type(bits, jnp.float32)


def as_bfloat16(x: Array) -> Array:
    return jax.lax.reduce_precision(x, exponent_bits=8, mantissa_bits=7)


ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "float32": lambda x: x,
    "tf32": as_tf32,
    "bfloat16": as_bfloat16,
}


def emulate(name: str) -> None:
    """Rounds the operands of every product that does not ask for the highest precision.

    Gradients' products are rounded too, and sums stay in float32, as on the devices. Code with a
    branch for accelerators takes it. Call this before anything is imported from jaxtv.
    """
    rounded = mlir.lower_fun(ROUNDINGS[name], multiple_results=False)

    def lower(context: Any, *operands: Any, precision: Any, **settings: Any) -> Any:
        def coarse(operand: Any, aval: Any) -> Any:
            if aval.dtype != jnp.float32 or jax.lax.Precision.HIGHEST in (precision or ()):
                return operand
            alone = context.replace(primitive=None, avals_in=[aval], avals_out=[aval])
            return rounded(alone, operand)[0]

        operands = tuple(map(coarse, operands, context.avals_in))
        return _dot_general_lower(
            context, *operands, precision=precision, platform="cpu", **settings
        )

    mlir.register_lowering(jax.lax.dot_general_p, lower, platform="cpu")
    jax.lax.platform_dependent = lambda *arguments, default, **_: default(*arguments)
    jax.clear_caches()
