"""A linear read-out of quantities."""

from typing import Any, NamedTuple

import numpy as np

from jaxtv.config.options import Option
from jaxtv.probes.examples import TEST_FRACTION, centred, held_out, read_numbers


class Regression(NamedTuple):
    """What `regression_probe` measured on the test examples.

    Attributes:
        r2: R², the share of their variance that it explains: one number, or one for each target.
            Their own mean would get 0, and a worse guess less. NaN where they do not vary.
        rmse: The root mean square error, in the targets' unit.
        test: `[examples]` bool, which were held out.
        predictions: For those, in the shape of the targets.
    """

    r2: float | np.ndarray
    rmse: float | np.ndarray
    test: np.ndarray
    predictions: np.ndarray


def regression_probe(
    features: Any,
    targets: Any,
    *,
    groups: Any = None,
    test: Any = TEST_FRACTION,
    standardize: bool = True,
    l2: float = 1.0,
    seed: int = 0,
) -> Regression:
    """How well a linear read-out of `features` gives each target.

    It is scikit-learn's `Ridge(alpha=l2)`, solved in float64. `targets` are `[examples]` or
    `[examples, targets]`, and the other arguments are those of `classification_probe`.

    >>> x = np.linspace(-1, 1, 60)
    >>> round(regression_probe(x, 3 * x + 5, l2=0).r2, 6)
    1.0
    """
    x, l2 = read_numbers(features, "features"), Option(float, minimum=0).read("l2", l2)
    y = read_numbers(targets, "targets", len(x))
    test = held_out(len(x), groups, test, seed)
    x, level = centred(x, test, standardize), y[~test].mean(axis=0)
    left, sizes, right = np.linalg.svd(x[~test], full_matrices=False)
    is_real = sizes > sizes[0] * max(x.shape) * np.finfo(float).eps
    gains = np.divide(sizes, sizes**2 + l2, np.zeros_like(sizes), where=is_real)
    predictions = level + x[test] @ (right.T * gains) @ (left.T @ (y[~test] - level))
    error, variance = (
        np.square(predictions - y[test]).mean(axis=0),
        (y[test] - y[test][0]).var(axis=0),
    )
    r2, rmse = 1 - error / np.where(variance > 0, variance, np.nan), np.sqrt(error)
    if np.ndim(targets) == 1:
        return Regression(float(r2[0]), float(rmse[0]), test, predictions[:, 0])
    return Regression(r2, rmse, test, predictions)
