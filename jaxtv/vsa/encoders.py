"""Continuous coordinates as hypervectors, by fractional powers."""

import functools
import operator
from dataclasses import dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxtv._util.arrays import at_least_float32
from jaxtv._util.pytrees import register_dataclass
from jaxtv.config.choices import Encoding, KernelShape
from jaxtv.config.options import Option
from jaxtv.errors import InputError, OptionError
from jaxtv.vsa.algebra import PRECISION, bundle, free_bins, from_phasors, phasors


@register_dataclass
@dataclass(frozen=True)
class CoordinateEncoder:
    """Maps points to unit vectors whose cosine depends on how far apart the points are.

    With k(u) = sinc(u) or exp(−u²/2), and u the offset along an axis over the length scale:

    - `product` binds the axes. The cosine is the product of k over them.
    - `sum`, from "Build a curious agent", binds each axis to a role and bundles them. The cosine
      is the mean of k, so two points that share one of two coordinates score ½ at any distance.

    Both hold up to crosstalk of about 1/√dim.

    >>> encode = CoordinateEncoder.draw(jax.random.key(0), axes=2, dim=1024, length_scale=2.0)
    >>> here, near = encode(jnp.array([[0.0, 0.0], [1.0, 0.0]]))
    >>> print(f"{here @ near:.1f} {encode.expected_similarity(jnp.array([1.0, 0.0])):.3f}")
    0.6 0.637
    """

    # Phases are kept, since reading them back from a vector would wrap them at ±π.
    slopes: Array  # [axes, bins], phase per length scale
    roles: Array  # [axes, bins], phase at the origin
    length_scale: Array  # [axes]
    dim: int = field(metadata={"static": True})
    encoding: Encoding = field(metadata={"static": True})
    kernel: KernelShape = field(metadata={"static": True})

    @classmethod
    def draw(
        cls,
        key: Array,
        axes: int,
        dim: int,
        *,
        encoding: Encoding = "product",
        kernel: KernelShape = "sinc",
        length_scale: ArrayLike = 1.0,
        dtype: DTypeLike = jnp.float32,
    ) -> Self:
        """`length_scale` is one positive number or one per axis, and may be traced."""
        axes, dtype = Option(int, minimum=1).read("axes", axes), at_least_float32(dtype)
        encoding = Option(Encoding).read("encoding", encoding)
        kernel = Option(KernelShape).read("kernel", kernel)
        if not isinstance(length_scale, jax.core.Tracer) and not np.all(np.array(length_scale) > 0):
            raise OptionError("length_scale", length_scale, "must be above 0")
        scales = jnp.broadcast_to(jnp.asarray(length_scale, dtype), axes)

        # The sum walks every axis with one base vector, and its roles tell them apart.
        bases, roles = (1, axes) if encoding == "sum" else (axes, 0)
        edge = np.nextafter(np.array(-1, dtype), 0)  # −1 would be an infinite Gaussian phase
        drawn = jax.random.uniform(key, (bases + roles, free_bins(dim)), dtype, edge, 1)
        base = drawn[:bases]
        slopes = np.pi * base if kernel == "sinc" else 2**0.5 * jax.lax.erf_inv(base)
        slopes = jnp.broadcast_to(slopes, (axes, free_bins(dim)))
        origin = np.pi * drawn[bases:] if roles else jnp.zeros_like(slopes)
        return cls(slopes, origin, scales, dim, encoding, kernel)

    def __call__(self, points: ArrayLike) -> Array:
        """From `[..., axes]` to `[..., dim]`."""
        points = self._as_points(points)
        if self.encoding == "sum":
            return self._combine(*jnp.unstack(points, axis=-1))
        slopes = self.slopes / self.length_scale[:, None]
        return from_phasors(phasors(jnp.matmul(points, slopes, precision=PRECISION)), self.dim)

    def lattice(self, *ticks: ArrayLike) -> Array:
        """Every combination of the `ticks` of each axis, at far less cost than point by point."""
        if len(ticks) != len(self.slopes):
            raise InputError(f"this encoder has {len(self.slopes)} axes, not {len(ticks)}")
        along = [jnp.asarray(values, self.slopes.dtype) for values in ticks]
        return self._combine(*jnp.meshgrid(*along, indexing="ij", sparse=True))

    def expected_similarity(self, offsets: ArrayLike) -> Array:
        """The cosine of points `[..., axes]` apart, in the limit of a large `dim`."""
        scaled = jnp.divide(*jnp.broadcast_arrays(self._as_points(offsets), self.length_scale))
        return expected_similarity(scaled, self.encoding, self.kernel)

    def _as_points(self, points: ArrayLike) -> Array:
        points = jnp.asarray(points, self.slopes.dtype)
        if points.shape[-1:] != (len(self.slopes),):
            shape = list(points.shape)
            raise InputError(f"points must have shape [..., {len(self.slopes)}], not {shape}")
        return points

    def _combine(self, *coordinates: Array) -> Array:
        spectra = []
        for axis, values in enumerate(coordinates):
            slope, role = (
                jax.lax.broadcast_to_rank(phases[axis], values.ndim + 1)
                for phases in (self.slopes, self.roles)
            )
            spectra.append(phasors(role + slope * (values / self.length_scale[axis])[..., None]))
        if self.encoding == "sum":
            return bundle(*(from_phasors(spectrum, self.dim) for spectrum in spectra))
        return from_phasors(functools.reduce(operator.mul, spectra), self.dim)


def expected_similarity(scaled: Any, encoding: Encoding, kernel: KernelShape) -> Any:
    """For offsets `[..., axes]` in length scales, in JAX or NumPy as they are given."""
    xp = scaled.__array_namespace__()
    along = xp.sinc(scaled) if kernel == "sinc" else xp.exp(-(scaled**2) / 2)
    return along.mean(axis=-1) if encoding == "sum" else along.prod(axis=-1)
