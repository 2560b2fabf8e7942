"""The figure of what a trained bonus pays, by place and by action."""

import math
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from jaxtv.experiments.closed_loop.maps import draw_chart
from jaxtv.inspection.measuring import Measured
from jaxtv.reports.palette import COLOURS

_PAY = ListedColormap(matplotlib.colormaps["BuPu"](np.linspace(0.1, 0.9, 64)))
_PANEL, _BARS, _MOST_MAPS, _PER_ROW = 1.45, 2.9, 10, 5  # the first two in inches


def pay_figure(measured: Measured, actions: Sequence[str]) -> Figure:
    """Bars of the mean for each action, and beside them a map for each, on one scale."""
    pay = np.asarray(measured.pay, float)
    maps = {} if measured.chart is None else _maps(measured, actions)
    rows = max(math.ceil(len(maps) / _PER_ROW), 1)
    columns, pitch = math.ceil(len(maps) / rows), np.array([_PANEL + 0.08, _PANEL + 0.3])
    height = max(rows * pitch[1] + 0.25, 0.16 * len(actions) + 0.6)
    size = np.array([_BARS + columns * pitch[0] + (0.9 if maps else 0), height])
    figure = Figure(tuple(size))

    def add_panel(*box: float) -> matplotlib.axes.Axes:
        return figure.add_axes(tuple(np.array(box) / np.tile(size, 2)))

    bars = add_panel(0.95, 0.45, _BARS - 1.25, height - 0.6)
    colours = [COLOURS[1 if name == "press" else 0] for name in actions]
    bars.barh(range(len(actions)), _weights(measured) @ pay, color=colours, tick_label=actions)
    bars.locator_params("x", nbins=3)
    bars.invert_yaxis()
    bars.set_xlabel("mean where the policy goes")
    if not maps:
        return figure
    every = np.array(list(maps.values()))
    scale = Normalize(min(np.nanmin(every), 0), np.nanmax(every))
    for number, (name, means) in enumerate(maps.items()):
        row, column = divmod(number, columns)
        panel = add_panel(_BARS + column * pitch[0], height - (row + 1) * pitch[1], _PANEL, _PANEL)
        assert measured.chart is not None
        draw_chart(panel, measured.chart, _PAY(scale(np.ma.masked_invalid(means))))
        panel.set_title(name, y=1, pad=3)
    key = add_panel(size[0] - 0.85, height - pitch[1], 0.1, _PANEL)
    figure.colorbar(ScalarMappable(scale, _PAY), key, format="%g").ax.locator_params("y", nbins=4)
    return figure


def _weights(measured: Measured) -> np.ndarray:
    """Of the states that were tried, so that each cell counts as often as the policy is in it."""
    weights = np.ones(len(np.asarray(measured.pay)))
    if measured.visits is not None:
        visits, cells = np.ravel(measured.visits[-1]), _cells(measured)
        weights = visits[cells] / np.bincount(cells)[cells] + 1e-9
    return weights / weights.sum()


def _cells(measured: Measured) -> np.ndarray:
    assert measured.chart is not None
    places = np.asarray(measured.places, int).T
    return np.asarray(np.ravel_multi_index(places, measured.chart.tiles.shape, "clip"))


def _maps(measured: Measured, actions: Sequence[str]) -> dict[str, np.ndarray]:
    """The mean in each cell, and NaN where no state was tried. Many actions are pooled."""
    assert measured.chart is not None
    pay = dict(zip(actions, np.asarray(measured.pay, float).T, strict=True))
    if len(pay) > _MOST_MAPS:
        press = {"press": pay.pop("press")} if "press" in pay else {}
        pay = {"mean over actions": np.mean(list(pay.values()), axis=0), **press}
    shape, cells = measured.chart.tiles.shape, _cells(measured)
    counts = np.bincount(cells, minlength=math.prod(shape))
    return {
        name: (np.bincount(cells, each, len(counts)) / np.where(counts, counts, np.nan)).reshape(
            shape
        )
        for name, each in pay.items()
    }
