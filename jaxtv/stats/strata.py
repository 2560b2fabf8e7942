"""Runs in strata that weigh alike, such as tasks, and the doubt about a mean over them.

The seed is the unit of chance: what one seed does in several strata may go together.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy  # loads `special` only when it is used

Ends = tuple[float, float, float]  # an estimate and its interval, whose ends are NaN if it has none

_ROUNDING = 1e-12


class Strata(NamedTuple):
    """Each field is `[runs]`. A stratum holds a seed at most once."""

    values: np.ndarray
    strata: np.ndarray  # numbered from 0, with none empty
    seeds: np.ndarray  # whole numbers from 0

    @classmethod
    def of(cls, values: np.ndarray, strata: np.ndarray, seeds: np.ndarray) -> Self:
        """Runs that share a stratum and a seed become their mean."""
        width = seeds.max(initial=0) + 1
        pairs, places = np.unique(strata * width + seeds, return_inverse=True)
        means = np.bincount(places, values) / np.bincount(places)
        return cls(means, np.unique(pairs // width, return_inverse=True)[1], pairs % width)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.strata)

    @property
    def weights(self) -> np.ndarray:
        sizes = self.sizes
        return 1 / (len(sizes) * sizes[self.strata])

    def each(self) -> list[np.ndarray]:
        """The places of each stratum's runs."""
        return np.split(np.argsort(self.strata, kind="stable"), self.sizes.cumsum()[:-1])

    def common_seeds(self) -> tuple[np.ndarray, np.ndarray]:
        """The seeds that every stratum has, and the mean of each over the strata."""
        seeds = np.flatnonzero(np.bincount(self.seeds) == len(self.sizes))
        return seeds, np.bincount(self.seeds, self.values)[seeds] / len(self.sizes)

    def mean(self, confidence: float) -> Ends:
        """Student's interval. Where all share their seeds, it is that of the seeds' means."""
        estimate = float(self.weights @ self.values)
        return around(estimate, margin([self], confidence))

    def standard_error(self) -> float:
        """Of that mean. Where all share their seeds, it is that of the seeds' means."""
        return _standard_error([self]) if len(self.values) else np.nan

    def share(self, confidence: float) -> Ends:
        """`mean`, for values from 0 to 1."""
        return share_ends(float(self.weights @ self.values), [self], confidence)


def margin(influences: list[Strata], confidence: float) -> float:
    """Half an interval's width, for an estimate that moves as the sum of these means does.

    The variance is clustered by seed, and the smallest stratum gives the degrees of freedom.
    """
    fewest, error = min(each.sizes.min() for each in influences), _standard_error(influences)
    return error if np.isnan(error) else student(fewest - 1, confidence) * error


def _standard_error(influences: list[Strata]) -> float:
    fewest = min(each.sizes.min() for each in influences)
    if fewest < 2 or not all(np.isfinite(each.values).all() for each in influences):
        return np.nan
    by_seed = np.zeros(max(each.seeds.max() for each in influences) + 1)
    for each in influences:
        sizes = each.sizes
        residuals = each.values - (np.bincount(each.strata, each.values) / sizes)[each.strata]
        unbiased = residuals * np.sqrt(sizes / (sizes - 1))[each.strata]
        by_seed += np.bincount(each.seeds, each.weights * unbiased, len(by_seed))
    return float(np.linalg.norm(by_seed))


def student(degrees: int, confidence: float) -> float:
    return float(scipy.special.stdtrit(degrees, (1 + confidence) / 2))


def around(estimate: float, margin: float) -> Ends:
    """Seeds that all agree say nothing of how far another may lie, so they give no interval."""
    if not margin > _ROUNDING * abs(estimate):
        return estimate, np.nan, np.nan
    return estimate, estimate - margin, estimate + margin


def share_ends(share: float, influences: list[Strata], confidence: float) -> Ends:
    """Clopper and Pearson's interval, for as many independent trials as the runs are worth.

    That is at least one for each seed, and at most one for each run (Korn and Graubard 1998).
    """
    share, tail = float(np.clip(share, 0, 1)), (1 - confidence) / 2
    trials = min(each.sizes.min() for each in influences)
    if trials < 2:
        return share, np.nan, np.nan
    if (error := margin(influences, confidence) / -scipy.special.ndtri(tail)) > _ROUNDING:
        runs = min(len(each.values) for each in influences)
        trials = np.clip(share * (1 - share) / error**2, trials, runs)
    hits, misses = share * trials, (1 - share) * trials
    low = scipy.special.betaincinv(hits, misses + 1, tail) if share > _ROUNDING else 0
    high = scipy.special.betaincinv(hits + 1, misses, 1 - tail) if share < 1 - _ROUNDING else 1
    return share, float(low), float(high)
