"""Estimates on a panel: each with its interval and, where seeds are few, the runs themselves."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import EngFormatter, MaxNLocator

FEW_SEEDS = 5
_MAX_BARS, _MAX_CURVE_POINTS = 20, 100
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


def few(runs: np.ndarray, most: int = FEW_SEEDS) -> np.ndarray:
    """The runs, if there are several, and too few for an interval to say much."""
    return runs if 1 < len(runs) <= most else NO_RUNS


def points_to_draw(length: int) -> np.ndarray:
    return np.unique(np.linspace(0, length - 1, _MAX_CURVE_POINTS).round().astype(int))


def draw_curve(panel: Axes, x: np.ndarray, curve: Mark, **look: Any) -> None:
    panel.plot(x, curve.value, **{"marker": "o", **look}, markersize=4 if len(x) == 1 else 0)
    _draw_band(panel, x, curve, look["color"])
    panel.xaxis.set_major_locator(MaxNLocator(4, integer=not (x % 1).any(), min_n_ticks=1))
    if np.abs(x).max() >= 10_000:
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))


def draw_series(panel: Axes, placed: Sequence[tuple[float, Mark]], **look: Any) -> None:
    """Estimates at their places. One whose place is NaN lacks the option, and is a level line."""
    for mark in (mark for place, mark in placed if np.isnan(place)):
        panel.axhline(mark.value, color=look["color"], label=look.get("label"), ls="--", lw=1)
        panel.axhspan(mark.low, mark.high, color=look["color"], alpha=0.1, linewidth=0)
    if placed := sorted((each for each in placed if not np.isnan(each[0])), key=lambda x: x[0]):
        places, marks = zip(*placed, strict=True)
        ends, is_dense = np.array([mark[:3] for mark in marks]).T, len(places) > _MAX_BARS
        is_line = is_dense and look.get("linestyle") != ""
        panel.plot(places, ends[0], **{"marker": "o", "markersize": 0 if is_line else 4, **look})
        if is_line:
            _draw_band(panel, np.array(places), Mark(*ends), look["color"])
        else:
            draw_bars(panel, places, marks, look["color"])


def _draw_band(panel: Axes, x: np.ndarray, curve: Mark, colour: str) -> None:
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
