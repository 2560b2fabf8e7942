"""What a `run` may return, and the columns that it becomes."""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.arrays import as_array, key_as_data
from jaxtv._util.pytrees import register_dataclass
from jaxtv.errors import InputError
from jaxtv.stats.columns import CURVE, CURVE_X, LOSS
from jaxtv.types import PyTree


@register_dataclass
@dataclass(frozen=True)
class Curve:
    """A metric over time. A plain vector counts as a curve over steps 1, 2, 3 and so on."""

    values: ArrayLike  # [length]
    x: ArrayLike  # [length]
    label: str = field(default="step", metadata={"static": True})  # what x counts


def thinned_curve(values: Array, points: int = 1000) -> Curve:
    """A curve over steps 1, 2, 3 and so on, at evenly spaced steps if there are over `points`."""
    count = min(len(values), points)
    steps = np.arange(1, count + 1) * len(values) // count
    return Curve(values if count == len(values) else values[steps - 1], steps.astype(np.int32))


def to_columns(
    result: Any, taken: Collection[str]
) -> tuple[OrderedDict[str, Array], PyTree, dict[str, str]]:
    """The columns in the order returned, the artifacts, and the x label of each curve."""
    if not isinstance(result, Mapping):
        raise InputError(f"run must return a dict, such as {{'loss': loss}}, not {type(result)}")
    metrics = dict(result)
    artifacts = jax.tree.map(_artifact, metrics.pop("artifacts", None))
    diverged = metrics.pop("diverged", None)
    columns: OrderedDict[str, Array] = OrderedDict()
    labels = {}

    def add(name: str, value: Array) -> None:
        if name in taken or name in columns:
            raise InputError(f"run returns {name!r}, which is a column already: rename it")
        columns[name] = value

    for name, value in _flatten(metrics):
        if not isinstance(value, Curve):
            value = _numeric(name, value)
            if value.ndim == 0:
                if name.endswith((CURVE, CURVE_X)):
                    raise InputError(f"run returns a scalar under a curve's name, {name!r}")
                add(name, value)
                continue
            value = Curve(value, jnp.arange(1, len(value) + 1))
        values, x = _numeric(name, value.values), _numeric(name, value.x)
        if values.ndim != 1 or x.shape != values.shape or not len(x):
            raise InputError(
                f"run returns {name!r} with shape {list(values.shape)}: a metric is a scalar or a "
                "vector as long as its x; put other arrays under 'artifacts'"
            )
        stem = name.removesuffix(CURVE)
        add(stem + CURVE, values)
        add(stem + CURVE_X, x)
        labels[stem + CURVE] = value.label

    if diverged is None:
        # Elsewhere NaN may mean "does not apply" and inf "never reached".
        watched = [value for name, value in columns.items() if LOSS.fullmatch(name)]
        watched += jax.tree.leaves(artifacts.get("params") if isinstance(artifacts, dict) else None)
        diverged = [~jnp.isfinite(value).all() for value in watched]
    columns["diverged"] = jnp.asarray(diverged, bool).any()
    return columns, artifacts, labels


def _flatten(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", value


def _numeric(name: str, value: Any) -> Array:
    try:
        array = as_array(value, f"run returns {name!r}, which")
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        array = None
    if array is None or not jnp.isdtype(array.dtype, ("bool", "integral", "real floating")):
        raise InputError(f"run returns {name!r}, which is not real numbers: use 'artifacts'")
    is_float = jnp.issubdtype(array.dtype, jnp.floating)
    return array.astype(jnp.promote_types(array.dtype, jnp.float32)) if is_float else array


def _artifact(leaf: Any) -> Any:
    if isinstance(leaf, np.ndarray | np.number | int | float):
        as_array(leaf, "an artifact")  # refuses what would wrap
    return key_as_data(leaf)
