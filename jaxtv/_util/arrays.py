"""Taking numbers of any type. With x64 off, JAX would narrow NumPy's 64 bits without a word."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.errors import InputError


def as_array(value: Any, name: str) -> Array:
    """In its own type as far as JAX has it. A number that would wrap or overflow is refused."""
    if _is_on_host(value):
        given = np.asarray(value)
        dtype = jax.dtypes.canonicalize_dtype(given.dtype) if given.dtype.kind in "iuf" else None
        if dtype is not None and dtype != given.dtype:
            _refuse_beyond(given, dtype, name)
    return jnp.asarray(value)


def as_real(value: Any, name: str) -> Array:
    """In float32 at least, so that neither bytes wrap nor half precision overflows."""
    if _is_on_host(value) and np.asarray(value).dtype.kind in "iu":
        return jnp.asarray(np.asarray(value, np.float32))
    array = as_array(value, name)
    return array.astype(at_least_float32(array.dtype))


def at_least_float32(dtype: Any) -> np.dtype:
    is_wide = jnp.dtype(dtype).name in ("float64", "complex64", "complex128")
    return jax.dtypes.canonicalize_dtype(dtype if is_wide else np.float32)


def _is_on_host(value: Any) -> bool:
    return not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value))


def _refuse_beyond(given: np.ndarray, dtype: np.dtype, name: str) -> None:
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    beyond = given[np.isfinite(given) & ((given < limits.min) | (given > limits.max))]
    if beyond.size:
        remedy = "rescale it" if dtype.kind == "f" else "make it a float"
        raise InputError(
            f"{name} holds {beyond[0]:,}, too large for {dtype}: {remedy}, or set JAX_ENABLE_X64=1"
        )


def key_as_data(leaf: Any) -> Any:
    is_key = hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    return jax.random.key_data(leaf) if is_key else leaf
