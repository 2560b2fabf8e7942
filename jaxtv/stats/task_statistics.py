"""The statistics of `aggregates`, each with its interval. A stratum is a task."""

import numpy as np

from jaxtv.stats.intervals import interval
from jaxtv.stats.strata import Ends, Strata, around, margin, share_ends


def interquartile_mean(runs: Strata, confidence: float) -> Ends:
    """A quarter of the runs, rounded down, goes at each end, as in SciPy's `trim_mean`."""
    order = np.argsort(runs.values)
    ordered, above = runs.values[order], runs.weights[order].cumsum()
    cut = len(ordered) // 4 / len(ordered)
    estimate = np.diff(above.clip(cut, 1 - cut), prepend=cut) @ ordered / (1 - 2 * cut)
    # Its error is that of the winsorised runs. Clipping one seed fewer at each end keeps a few
    # seeds from looking closer than they are.
    clipped = max(cut - 1 / runs.sizes.min(), 0)
    low, high = ordered[np.searchsorted(above, [clipped + 1e-9, 1 - clipped - 1e-9])]
    influence = runs._replace(values=runs.values.clip(low, high) / (1 - 2 * cut))
    return around(float(estimate), margin([influence], confidence))


def median_of_means(runs: Strata, confidence: float) -> Ends:
    """Each end is the median of the tasks' own.

    It holds if those of the nearer half of the tasks do, so they share its chance of error.
    """
    tasks = [runs.values[places] for places in runs.each()]
    stricter = 1 - (1 - confidence) / (len(tasks) // 2 + 1)
    ends = np.array([interval(values, "mean", stricter) for values in tasks])
    estimate, low, high = np.median(np.where(np.isnan(ends), ends[:, :1], ends), axis=0).tolist()
    has_interval = runs.sizes.min() > 1 and low < high
    return (estimate, low, high) if has_interval else (estimate, np.nan, np.nan)


def optimality_gap(runs: Strata, confidence: float, target: float = 1.0) -> Ends:
    """Shortfalls are skewed, so Student's interval is widened to that of a share of the largest.

    The largest is that of a score of 0, or of the worst run.
    """
    gaps = runs._replace(values=np.maximum(target - runs.values, 0))
    largest = max(gaps.values.max(), abs(target)) or 1
    estimate, low, high = gaps.mean(confidence)
    _, least, most = gaps._replace(values=gaps.values / largest).share(confidence)
    low, high = np.fmin(low, largest * least), np.fmax(high, largest * most)
    return estimate, float(np.maximum(low, 0)), float(high)


def chance_above(runs: Strata, rivals: Strata, confidence: float) -> Ends:
    """Mann and Whitney's statistic, averaged over the tasks."""
    wins, losses = _shares_below(runs, rivals), _shares_below(rivals, runs)
    influences = [runs._replace(values=wins), rivals._replace(values=1 - losses)]
    return share_ends(float(runs.weights @ wins), influences, confidence)


def _shares_below(runs: Strata, rivals: Strata) -> np.ndarray:
    """For each run, of the rivals in its task. A tie counts as half."""
    shares = np.empty(len(runs.values))
    for own, others in zip(runs.each(), rivals.each(), strict=True):
        given = np.sort(rivals.values[others]), runs.values[own]
        below, up_to = np.searchsorted(*given, "left"), np.searchsorted(*given, "right")
        shares[own] = (below + up_to) / (2 * len(others))
    return shares
