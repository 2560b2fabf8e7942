"""What the probes share: the split into training and test examples, and the score."""

import warnings
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.arrays import as_array, as_real
from jaxtv.errors import InputError
from jaxtv.probes.rounding import near_one, without_rounding


class Score(NamedTuple):
    """Held-out accuracy, with one entry per target. NaN if a feature or a label is not valid."""

    accuracy: Array  # [] or [targets]
    chance: Array  # the same, for always naming the commonest class of the training examples


class Problem(NamedTuple):
    """A probe's input, checked. The first `train_size` examples train and the rest test."""

    features: Array  # [examples, features], floating
    labels: Array  # [targets, examples] int32
    classes: int
    train_size: int
    score_shape: tuple[int, ...]

    @property
    def logit_count(self) -> int:
        return 1 if self.classes == 2 else self.classes

    def score(self, predicted: Array) -> Score:
        """Scores `[targets, test examples]` predictions."""
        train, test = self.labels[:, : self.train_size], self.labels[:, self.train_size :]
        counts = jax.nn.one_hot(train, self.classes, dtype=jnp.int32, axis=1).sum(axis=2)
        in_range = ((self.labels >= 0) & (self.labels < self.classes)).all(axis=1)
        valid = in_range & jnp.isfinite(self.features).all()

        def accuracy(guess: Array) -> Array:
            hits = (guess == test).mean(axis=1, dtype=jnp.float32)
            return jnp.where(valid, hits, jnp.nan).reshape(self.score_shape)

        return Score(accuracy(predicted), accuracy(counts.argmax(axis=1, keepdims=True)))


def read_features(*features: ArrayLike, axis: int | None = 0) -> tuple[list[Array], Any]:
    """As floats over a power of two, and its exponent: each feature's own, or with `None` one.

    No probe depends on the origin, so types with more digits move there first.
    """
    given: list[Any] = [x if isinstance(x, np.ndarray | Array) else _gathered(x) for x in features]
    exponent = 0
    if given[0].ndim == 2 and given[0].size and len({x.shape for x in given}) == 1:
        xp = np if all(isinstance(x, np.ndarray) for x in given) else jnp
        joined = without_rounding(xp.concatenate(given))
        joined = _from_origin(joined, joined[:1])
        joined, exponent = near_one(
            joined if joined.dtype == np.float64 else as_real(joined, "features"), axis
        )
        given = list(joined.reshape(len(given), *given[0].shape))
    arrays = [as_real(x, "features") for x in given]
    for array in arrays:
        _warn_if_not_finite(array)
    return arrays, exponent


def _gathered(rows: Any) -> Any:
    is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(rows))
    return jnp.asarray(rows) if is_traced else np.asarray(rows)


def _from_origin(x: Any, origin: Any) -> Any:
    if x.dtype.kind in "iu" and x.itemsize >= 4:  # in halves, whose differences cannot wrap
        signed = f"int{8 * x.itemsize}"
        high = (x >> 16).astype(signed) - (origin >> 16).astype(signed)
        return 65536.0 * high + ((x & 0xFFFF).astype(signed) - (origin & 0xFFFF).astype(signed))
    if isinstance(x, np.ndarray) and x.dtype == np.float64:
        return x - np.nan_to_num(origin, posinf=0, neginf=0)
    return x


def _warn_if_not_finite(features: Array) -> None:
    if not isinstance(features, jax.core.Tracer) and features.ndim == 2:
        places = np.argwhere(~np.isfinite(features))
        if len(places):
            (example, feature), value = places[0], np.asarray(features)[tuple(places[0])]
            warnings.warn(
                f"the score is NaN, since {len(places):,} of the features are not finite: the "
                f"first is {value}, in example {example} and feature {feature}",
                stacklevel=4,
            )


def make_problem(x: Array, targets: ArrayLike, classes: int, train_size: int | None) -> Problem:
    """Checks a probe's arguments, given what `read_features` made of its features."""
    y = as_array(targets, "targets")
    if x.ndim != 2 or y.ndim not in (1, 2) or len(x) != len(y):
        raise InputError(
            "features must be [examples, features] and targets [examples] or [examples, targets], "
            f"not {list(x.shape)} and {list(y.shape)}"
        )
    train_size = 2 * len(x) // 3 if train_size is None else train_size
    if not 0 < train_size < len(x):
        raise InputError(f"train_size={train_size}: must be from 1 to {len(x) - 1}")
    if classes < 2:
        raise InputError(f"classes={classes}: must be at least 2")
    is_known = not isinstance(targets, jax.core.Tracer)
    if is_known and not np.isin(np.asarray(targets, float), range(classes)).all():
        raise InputError(f"targets must be whole numbers from 0 to {classes - 1}: set classes")
    labels = jnp.where(y % 1 == 0, y, -1) if jnp.issubdtype(y.dtype, jnp.floating) else y
    return Problem(
        x, labels.astype(jnp.int32).reshape(len(x), -1).T, classes, train_size, y.shape[1:]
    )
