"""Estimates on a panel: each with its interval and, where seeds are few, the runs themselves."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

FEW_SEEDS = 5
NO_RUNS = np.empty(0)


class Mark(NamedTuple):
    """Of one number. For a curve, each field has a last axis of points."""

    value: Any
    low: Any
    high: Any
    runs: np.ndarray = NO_RUNS  # one for each seed, if they are to be drawn

    def drawable(self) -> "Mark":
        """With NaN for whatever is infinite."""
        return Mark(*(np.where(np.isinf(part), np.nan, part)[()] for part in self))


def few(runs: np.ndarray) -> np.ndarray:
    """The runs, if there are several, and too few for an interval to say much."""
    return runs if 1 < len(runs) <= FEW_SEEDS else NO_RUNS


def draw_band(panel: Axes, x: np.ndarray, curve: Mark, colour: str) -> None:
    with _view_near(panel, x, curve, np.ptp(curve.runs, axis=0) if len(curve.runs) else np.inf):
        panel.fill_between(x, curve.low, curve.high, color=colour, alpha=0.15, linewidth=0)
    if len(curve.runs):
        paths = [np.column_stack([x, run]) for run in curve.runs]
        panel.add_collection(LineCollection(paths, colors=colour, alpha=0.5, linewidths=0.5))
        panel.autoscale_view()


def draw_bars(
    panel: Axes, places: Sequence[float], marks: Sequence[Mark], colour: str, sideways: bool = False
) -> None:
    bars, order = (panel.hlines, -1) if sideways else (panel.vlines, 1)
    value, low, high = np.reshape([mark[:3] for mark in marks], (-1, 3)).T
    spans = np.array([np.ptp(mark.runs) if len(mark.runs) else np.inf for mark in marks])
    with _view_near(panel, places, Mark(value, low, high), spans, order):
        bars(places, low, high, color=colour, linewidth=1)
    if len(runs := np.concatenate([NO_RUNS, *(mark.runs for mark in marks)])):
        x, y = (np.repeat(places, [len(mark.runs) for mark in marks]), runs)[::order]
        panel.scatter(x, y, 40, colour, marker="|" if sideways else "_", alpha=0.6, linewidths=1)


@contextlib.contextmanager
def _view_near(panel: Axes, x: Any, mark: Mark, span: Any, order: int = 1) -> Iterator[None]:
    """Two seeds' interval is 13 times their `span`. It leaves the panel, and flattens nothing."""
    before, was_empty = panel.dataLim.frozen(), panel.ignore_existing_data_limits
    yield
    panel.dataLim.set(before)
    panel.ignore_existing_data_limits = was_empty
    for end in (mark.low, mark.high):
        near = np.clip(end, mark.value - 1.5 * span, mark.value + 1.5 * span)
        panel.update_datalim(np.column_stack((x, near)[::order]))
