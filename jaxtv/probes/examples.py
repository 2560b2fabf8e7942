"""People's own data for a probe: reading it, and dividing it into training and test examples."""

import warnings
from typing import Any

import numpy as np

from jaxtv.config.options import Option
from jaxtv.errors import InputError
from jaxtv.probes.rounding import near_one, without_rounding

TEST_FRACTION = 1 / 3
_SHARE_TOLERANCE = 0.1


def read_numbers(given: Any, name: str, examples: int | None = None) -> np.ndarray:
    """`[examples, columns]` in float64. Further axes, such as an image's, are flattened."""
    try:
        array, own = np.asarray(given, np.float64), np.asarray(given).dtype
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers ({error})") from None
    if array.ndim == 0 or array.size == 0 or examples not in (None, len(array)):
        wanted = "examples" if examples is None else f"{examples:,} examples, as the features do"
        raise InputError(f"{name} must lead with {wanted}, and have the shape {list(array.shape)}")
    array = array.reshape(len(array), -1)
    for example, column in np.argwhere(~np.isfinite(array))[:1]:
        place = f"example {example} has {array[example, column]} in column {column}"
        raise InputError(f"{name} must be finite, but {place}: drop or fill such examples")
    if own.kind in "iu":  # exact
        return array
    return without_rounding(array.astype(own) if own == np.float32 else array).astype(np.float64)


def read_labels(given: Any, name: str, examples: int) -> tuple[np.ndarray, np.ndarray]:
    """Each example's place among the sorted distinct labels, and those."""
    import pandas as pd  # which the probes for `jit` do without

    array = np.asarray(given, object if isinstance(given, list | tuple) else None)
    if array.shape not in ((examples,), (examples, 1)):
        problem = f"{name} needs one entry for each of {examples:,} examples"
        raise InputError(f"{problem}, and has the shape {list(array.shape)}")
    codes, distinct = pd.factorize(array.ravel(), sort=True)
    for example in np.flatnonzero(codes < 0)[:1]:
        raise InputError(f"{name} is missing in example {example}: drop or fill such examples")
    return codes, np.asarray(distinct)


def held_out(
    examples: int,
    groups: Any,
    test: Any,
    seed: int,
    classes: np.ndarray | None = None,
) -> np.ndarray:
    """`[examples]` bool. Without `groups`, each of the `classes` is divided in the same ratio."""
    if np.ndim(test):
        return _checked_mask(np.asarray(test), examples, groups)
    share = Option(float, minimum=0, maximum=1).read("test", test)
    generator = np.random.default_rng(Option(int, minimum=0).read("seed", seed))
    if groups is not None:
        codes = read_labels(groups, "groups", examples)[0]
        if not codes.any():
            raise InputError("all examples are in one group: a split needs two")
        order = generator.permutation(codes.max() + 1)
        shares = np.bincount(codes)[order].cumsum()[:-1] / examples
        mask = np.isin(codes, order[: abs(shares - share).argmin() + 1]) & (0 < share < 1)
    else:
        mask, strata = np.zeros(examples, bool), np.zeros(examples) if classes is None else classes
        for members in (np.flatnonzero(strata == each) for each in np.unique(strata)):
            count = min(round(share * len(members)), len(members) - 1)
            mask[generator.permutation(members)[:count]] = share < 1
    if not mask.any():
        raise InputError(f"test={test} leaves none of {examples:,} examples on one side")
    if groups is not None and abs(mask.mean() - share) > _SHARE_TOLERANCE:
        warnings.warn(f"whole groups hold out {mask.mean():.0%} of the examples", stacklevel=3)
    return mask


def _checked_mask(mask: np.ndarray, examples: int, groups: Any) -> np.ndarray:
    if mask.dtype != bool or mask.shape != (examples,) or mask.all() or not mask.any():
        problem = f"test must be a fraction, or {examples:,} booleans that are not all alike"
        raise InputError(problem)
    if groups is not None:
        codes, names = read_labels(groups, "groups", examples)
        for code in np.intersect1d(codes[mask], codes[~mask])[:1]:
            raise InputError(f"test puts the group {names.tolist()[code]!r} on both sides")
    return mask


def centred(features: np.ndarray, test: np.ndarray, standardize: bool) -> np.ndarray:
    """By the mean, and perhaps the spread, of the training examples alone."""
    shifted = features - features[~test][:1]  # so that a constant feature becomes exactly 0
    shifted = near_one(shifted)[0] if standardize else shifted
    spread = shifted[~test].std(axis=0) if standardize else 1
    return (shifted - shifted[~test].mean(axis=0)) / np.where(spread > 0, spread, 1)
