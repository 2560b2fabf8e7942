"""An estimate and its confidence interval. Where no honest interval exists, both ends are NaN."""

import bisect
from typing import Literal

import numpy as np
import scipy  # loads `special` only when it is used

from jaxtv.errors import InputError
from jaxtv.stats.strata import Ends, Strata, around, student

Statistic = Literal["mean", "median", "iqm", "proportion"]


def interval(values: np.ndarray, statistic: Statistic = "mean", confidence: float = 0.95) -> Ends:
    """From one value for each seed."""
    check_values(values, statistic)
    seeds = np.arange(len(values))
    return pooled_interval(Strata(values, 0 * seeds, seeds), statistic, confidence)


def pooled_interval(runs: Strata, statistic: Statistic = "mean", confidence: float = 0.95) -> Ends:
    """Of the mean over several settings, each of which weighs the same."""
    if not len(runs.values):
        return np.nan, np.nan, np.nan
    if statistic == "proportion":
        return runs.share(confidence)
    with np.errstate(invalid="ignore"):  # inf stands for a threshold never reached
        if statistic == "mean":
            return runs.mean(confidence)
        if not len(ordered := np.sort(runs.common_seeds()[1])):
            raise InputError(f"the settings that are pooled share no seed, as a {statistic} needs")
        return (_median if statistic == "median" else _interquartile_mean)(ordered, confidence)


def check_values(values: np.ndarray, statistic: Statistic) -> None:
    if statistic == "proportion" and not np.isin(values, (0, 1)).all():
        raise InputError("a proportion needs a metric that is 0 or 1")


def _median(ordered: np.ndarray, confidence: float) -> Ends:
    """Between two of the runs, by the sign test. At 95% that takes six seeds."""
    count, median = len(ordered), float(np.median(ordered))
    allowed = bisect.bisect(
        range(count), (1 - confidence) / 2, key=lambda n: scipy.special.bdtr(n, count, 0.5)
    )
    if not allowed:
        return median, np.nan, np.nan
    return median, float(ordered[allowed - 1]), float(ordered[-allowed])


def _interquartile_mean(ordered: np.ndarray, confidence: float) -> Ends:
    """With Yuen's standard error, which comes from the winsorised runs."""
    kept = ordered[len(ordered) // 4 : len(ordered) - len(ordered) // 4]
    if (count := len(kept)) < 2:
        return float(kept[0]), np.nan, np.nan
    squares = len(ordered) * ordered.clip(kept[0], kept[-1]).var()
    error = np.sqrt(squares / (count * (count - 1)))
    return around(float(kept.mean()), student(count - 1, confidence) * float(error))
