"""Keeping rounding out of a probe, which would otherwise scale it up and read it."""

from typing import Any

import jax.numpy as jnp
import numpy as np

_ULPS = 8


def without_rounding(x: Any) -> Any:
    """`[examples, features]`, NumPy's or JAX's. A feature that only rounding moves is constant."""
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return x
    xp = np if isinstance(x, np.ndarray) else jnp
    # In half precision, a few units in the last place are all that a real signal may have.
    unit = _ULPS * np.finfo(np.float64 if x.dtype.itemsize == 8 else np.float32).eps
    low, high = (end.astype(xp.promote_types(x.dtype, "float32")) for end in (x.min(0), x.max(0)))
    is_constant = xp.isfinite(low) & xp.isfinite(high) & (high <= low + unit * abs(low))
    return xp.where(is_constant[None], x[:1], x)


def near_one(x: Any, axis: int | None = 0) -> tuple[Any, Any]:
    """`x` over a power of two, and its exponent. That is exact, and no square then underflows."""
    xp = np if isinstance(x, np.ndarray) else jnp
    exponent = xp.frexp(abs(x).max(axis=axis, keepdims=True))[1]
    half = exponent // 2  # since 2¹²⁸ is no float32
    ones = xp.ones(exponent.shape, x.dtype)
    return x * xp.ldexp(ones, -half) * xp.ldexp(ones, half - exponent), exponent
