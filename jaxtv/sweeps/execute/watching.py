"""What a sweep tells of its runs as they go: to the progress bar, and to those who listen."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxtv.stats.columns import CURVE, CURVE_X
from jaxtv.sweeps.execute.slices import Slice
from jaxtv.sweeps.store.rows import Rows, point_of, seed_of
from jaxtv.tallies import Schedule

_RATE_SECONDS = 10  # over which steps a second are counted


class Progress(NamedTuple):
    """What `on_progress` gets: one point of one run's curves, or at last that run's results.

    A run in `Stages` reports each point as it passes it, and any other run reports them all when
    it ends. Points since the last checkpoint come again after a restart, with the same values.

    Attributes:
        options: The run's settings, as in its row.
        seed: Its seed.
        steps: Where the point is on its curves.
        total_steps: Where they end.
        steps_per_second: Of all the sweep's runs together. NaN for runs that have no stages.
        metrics: The values there, or the scalars of the row.
        is_final: Whether these are the row's. It has been stored by then.
    """

    options: dict[str, Any]
    seed: int
    steps: float
    total_steps: float
    steps_per_second: float
    metrics: dict[str, float]
    is_final: bool


Listener = Callable[[Progress], object]


class Watcher:
    def __init__(self, rows: Rows, headline: Sequence[str], listeners: Sequence[Listener]) -> None:
        self._rows, self._headline, self._listeners = rows, headline, listeners
        self._recent: list[tuple[float, int]] = []  # when each slice began, and its steps
        self._rate = np.nan

    def see_slice(self, schedule: Schedule, ids: np.ndarray, result: Slice) -> str:
        """Returns a few words for the progress bar."""
        calls, now = result.paused.calls, time.monotonic()
        steps = len(ids) * (calls - result.first_call) * schedule.steps_per_call
        oldest = now - max(_RATE_SECONDS, 3 * result.seconds)
        self._recent = [each for each in self._recent if each[0] > oldest]
        self._recent.append((now - result.seconds, steps))
        starts, counts = zip(*self._recent, strict=True)
        self._rate = sum(counts) / (now - min(starts))

        ends = schedule.ends
        sums = result.paused.sums()[:, : len(ends)]
        with np.errstate(invalid="ignore", divide="ignore"):
            means = sums[..., 0] / sums[..., 1]
        passed = np.flatnonzero((result.first_call < ends) & (ends <= calls))
        at = (ends * schedule.steps_per_call).tolist()
        for place, run in self._each(ids):
            for point in passed:
                metrics = dict(zip(schedule.names, means[place, point].tolist(), strict=True))
                self._tell(Progress(*run, at[point], at[-1], self._rate, metrics, False))

        words = [f"{self._rate:,.0f} steps/s"]
        for name in [n for n in (*self._headline, *schedule.names) if n in schedule.names][:1]:
            totals, weights = sums[:, :, schedule.names.index(name)].sum(axis=0).T
            for point in np.flatnonzero(weights)[-1:]:
                level = totals[point] / weights[point]
                words.append(f"{name} {level:.3g} at {calls / schedule.calls:.0%}")
        return ", ".join(words)

    def see_rows(
        self, schedule: Schedule | None, ids: np.ndarray, columns: Mapping[str, np.ndarray]
    ) -> None:
        for place, run in self._each(ids):
            points = {} if schedule else _curve_points({n: x[place] for n, x in columns.items()})
            end = schedule.calls * schedule.steps_per_call if schedule else max(points, default=0)
            for steps in sorted(points):
                self._tell(Progress(*run, steps, end, self._rate, points[steps], False))
            scalars = {name: float(of[place]) for name, of in columns.items() if of.ndim == 1}
            self._tell(Progress(*run, end, end, self._rate, scalars, True))

    def _each(self, ids: np.ndarray) -> Iterator[tuple[int, tuple[dict[str, Any], int]]]:
        for place, run in enumerate(ids if self._listeners else ()):
            yield place, (json.loads(self._rows.identities[point_of(run)]), int(seed_of(run)))

    def _tell(self, progress: Progress) -> None:
        for listener in self._listeners:
            listener(progress)


def _curve_points(row: Mapping[str, np.ndarray]) -> dict[float, dict[str, float]]:
    points: dict[float, dict[str, float]] = {}
    for name in (column.removesuffix(CURVE) for column in row if column.endswith(CURVE)):
        for x, value in zip(row[name + CURVE_X].tolist(), row[name + CURVE].tolist(), strict=True):
            points.setdefault(x, {})[name] = float(value)
    return points
