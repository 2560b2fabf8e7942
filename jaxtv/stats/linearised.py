"""Differences, ratios and means of sample means, with their intervals by the delta method."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jaxtv.stats.strata import Ends, Strata, around, margin

Sample = tuple[np.ndarray, np.ndarray]  # values, and their seeds as whole numbers from 0


@dataclass(frozen=True)
class Linearised:
    value: float
    slopes: Mapping[Hashable, float]  # how it moves with the mean of each sample

    @staticmethod
    def of(name: Hashable, samples: Mapping[Hashable, Sample]) -> "Linearised":
        return Linearised(float(samples[name][0].mean()), {name: 1.0})

    @staticmethod
    def mean(terms: Sequence["Linearised"]) -> "Linearised":
        value = sum(term.value for term in terms) / len(terms)
        return _combined(value, *((1 / len(terms), term) for term in terms))

    def __sub__(self, other: "Linearised") -> "Linearised":
        return _combined(self.value - other.value, (1, self), (-1, other))

    def __truediv__(self, other: "Linearised") -> "Linearised":
        ratio = self.value / other.value
        return _combined(ratio, (1 / other.value, self), (-ratio / other.value, other))

    def ends(self, samples: Mapping[Hashable, Sample], confidence: float = 0.95) -> Ends:
        """What one seed does in several samples may go together."""
        influences = [
            Strata(slope * samples[name][0], 0 * samples[name][1], samples[name][1])
            for name, slope in self.slopes.items()
        ]
        return around(self.value, margin(influences, confidence))


def _combined(value: float, *weighted: tuple[float, Linearised]) -> Linearised:
    slopes: dict[Hashable, float] = {}
    for weight, term in weighted:
        for name, slope in term.slopes.items():
            slopes[name] = slopes.get(name, 0) + weight * slope
    return Linearised(value, slopes)
