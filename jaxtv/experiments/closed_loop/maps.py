"""Heat maps on a world's floor plan."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxtv.envs import Chart, charts
from jaxtv.errors import InputError
from jaxtv.experiments.closed_loop.monitors import TRAPPED
from jaxtv.experiments.closed_loop.ranking import median_and_worst, run_title
from jaxtv.experiments.closed_loop.visits import PERIODS
from jaxtv.reports.drawing import MAX_PANELS, Plot
from jaxtv.reports.tables import first_groups
from jaxtv.stats.summaries import axes_of, groups_of, telling_axes
from jaxtv.sweeps.store.artifacts import load_artifacts

HEAT = LinearSegmentedColormap.from_list("", matplotlib.colormaps["YlOrRd"](np.linspace(0.05, 1)))
_SHARES = LogNorm(1e-3, 1, clip=True)
_WALL, _TV = "#44484f", "#0072B2"
_MARKERS: dict[Any, tuple[str, str, str, str]] = {  # by tile: its name, shape, edge and face
    "start": ("start", "o", "#0072B2", "none"),
    charts.GOAL: ("goal", "*", "#009E73", "#009E73"),
    charts.DOOR: ("door", "s", "#8c6d31", "none"),
    charts.THING: ("object", "D", "#CC79A7", "#CC79A7"),
    charts.HAZARD: ("hazard", "X", "#000000", "#000000"),
}
_PANEL, _GAP = 1.45, 0.08  # inches
FROM_START = "Levels differ, so each place is measured from its episode's start."
NUMBERED = "This world has no map, so its numbered states are laid out in rows."


class Visits(NamedTuple):
    counts: np.ndarray  # [period, rows, columns]
    chart: Chart
    presses: np.ndarray | None = None  # [period]
    is_from_start: bool = False
    periods: Sequence[str] = PERIODS

    @classmethod
    def read(cls, artifact: dict[str, Any]) -> Self:
        chart, is_from_start = Chart(**artifact["chart"]), bool(artifact["is_from_start"])
        return cls(artifact["counts"], chart, artifact.get("presses"), is_from_start)

    @property
    def note(self) -> str:
        return (
            FROM_START if self.is_from_start else NUMBERED if np.isnan(self.chart.start[0]) else ""
        )


def extent_of(used: np.ndarray) -> tuple[slice, slice]:
    """The rows and the columns that hold every true cell."""
    rows, columns = (slice(at.min(), at.max() + 1) for at in used.nonzero())
    return rows, columns


def draw_chart(panel: Axes, chart: Chart, colours: np.ndarray | None = None) -> None:
    """`colours` are `[rows, columns, 4]`, and clear where there is nothing to show."""
    tiles = np.asarray(chart.tiles)
    image = (
        np.ones((*tiles.shape, 4)) if colours is None else np.where(colours[..., 3:], colours, 1)
    )
    image[tiles == charts.WALL], image[tiles == charts.OUTSIDE] = to_rgba(_WALL), to_rgba("0.9")
    panel.imshow(image, extent=(0, tiles.shape[1], len(tiles), 0), interpolation="nearest")
    rows, columns = extent_of(tiles != charts.OUTSIDE)
    side = max(rows.stop - rows.start, columns.stop - columns.start)
    area = np.pad(chart.beside_tv, 1)
    outline = (np.diff(area, axis=0)[:, :-1], np.diff(area, axis=1)[:-1])
    walls = _edges(chart.wall_below, chart.wall_beside, 0)
    panel.add_collection(LineCollection(_edges(*outline, 1), colors=_TV, linestyles=":"))
    panel.add_collection(LineCollection(walls, colors=_WALL, linewidths=min(20 / side, 1.5)))
    if len(cells := np.argwhere(chart.beside_tv)):
        row, column = cells[abs(cells - cells.mean(axis=0)).sum(axis=1).argmin()] + 0.5
        panel.text(column, row, "TV", color=_TV, size=7, weight="bold", ha="center", va="center")
    for tile, (_, shape, colour, face) in _MARKERS.items():
        places = np.argwhere(tiles == tile) + 0.5 if tile != "start" else np.array([chart.start])
        if tile == charts.GOAL and len(places) and np.ptp(places, axis=0).max() <= 1:
            places = places.mean(axis=0, keepdims=True)  # one goal that covers a few cells
        size = np.clip(60 / side, 2.5, 6) * (1.8 if tile == charts.GOAL else 1)
        if len(places):
            panel.plot(*places.T[::-1], shape, markersize=size, color=colour, markerfacecolor=face)
    panel.set(
        xlim=(columns.start, columns.stop), ylim=(rows.stop, rows.start), xticks=[], yticks=[]
    )
    panel.spines[:].set(visible=True, color=_WALL)


def _edges(below: Any, beside: Any, padding: int) -> list[Any]:
    lower, right = (np.argwhere(each) - padding for each in (below, beside))
    return [[(x, y + 1), (x + 1, y + 1)] for y, x in lower] + [
        [(x + 1, y), (x + 1, y + 1)] for y, x in right
    ]


def add_key(figure: Figure, shown: Sequence[Chart], **where: Any) -> None:
    """Of the marks that these charts have."""
    tiles = {tile for chart in shown for tile in np.unique(chart.tiles).tolist()}
    tiles |= {"start" for chart in shown if not np.isnan(chart.start[0])}
    marks = [
        Line2D([], [], ls="", marker=shape, color=colour, label=name, mfc=face)
        for tile, (name, shape, colour, face) in _MARKERS.items()
        if tile in tiles
    ]
    if any(np.any(chart.beside_tv) for chart in shown):
        marks.append(Line2D([], [], color=_TV, linestyle=":", label="TV shows"))
    if marks:
        look: Any = {"columnspacing": 0.6, "handletextpad": 0.3, "handlelength": 1}
        figure.legend(handles=marks, ncols=3, fontsize="small", **look, **where)


def visits_figure(runs: Sequence[tuple[str, Visits]], note: str = "") -> Figure:
    """A strip of maps under each title. It is laid out by hand, which spares a layout pass."""
    extents = [extent_of(visits.chart.tiles != charts.OUTSIDE) for _, visits in runs]
    is_wide = all(
        across.stop - across.start >= 2 * (down.stop - down.start) for down, across in extents
    )
    per_row, width = (1, 2 * _PANEL) if is_wide else (min(2, len(runs)), _PANEL)
    lines = textwrap.wrap(note, 150 if is_wide else 75 * per_row)
    titles = [textwrap.fill(title, 66) for title, _ in runs]
    heading = 0.28 + 0.16 * max(title.count("\n") + 1 for title in titles)
    block = np.array([len(PERIODS) * (width + _GAP) + 0.3, heading + _PANEL + 0.3])
    size = block * [per_row, -(-len(runs) // per_row)] + [0, 0.6 + 0.15 * len(lines)]
    figure = Figure(tuple(size))
    figure.text(0.19 / size[0], 0.62 / size[1], "\n".join(lines), fontsize="small", va="bottom")
    for number, (title, (_, visits)) in enumerate(zip(titles, runs, strict=True)):
        left, top = np.array([0.19, size[1]]) + block * [number % per_row, -(number // per_row)]
        figure.text(left / size[0], (top - 0.06) / size[1], title, weight="bold", va="top")
        counts, chart = _near_the_start(visits, [each for _, each in runs])
        for place, (period, counted) in enumerate(zip(visits.periods, counts, strict=True)):
            corner = left + place * (width + _GAP), top - heading - _PANEL
            panel = figure.add_axes((*(corner / size), *([width, _PANEL] / size)))
            draw_chart(
                panel, chart, HEAT(_SHARES(counted / counted.sum())) * (counted > 0)[..., None]
            )
            panel.set_title(period, y=1, pad=3)
            if visits.presses is not None:
                share = visits.presses[place] / counted.sum()
                alarm: Any = {"color": "#b10026", "weight": "bold"} if share > TRAPPED else {}
                panel.set_xlabel(f"presses {share:.0%}", labelpad=2, **alarm)
    scale = figure.add_axes((0.3 / size[0], 0.42 / size[1], 2.2 / size[0], 0.1 / size[1]))
    bar = figure.colorbar(ScalarMappable(_SHARES, HEAT), scale, orientation="horizontal")
    bar.set_ticks([1e-3, 1e-2, 0.1, 1], labels=["≤ 0.1%", "1%", "10%", "100%"], fontsize="small")
    bar.minorticks_off()
    bar.set_label("share of the steps; white is none", fontsize="small", labelpad=1)
    add_key(figure, [visits.chart for _, visits in runs], loc="lower right")
    return figure


def _near_the_start(visits: Visits, everyones: list[Visits]) -> tuple[np.ndarray, Chart]:
    """Places that are measured from the start are cut to those that some run reached."""
    if not visits.is_from_start:
        return visits.counts, visits.chart
    alike = [each.counts for each in everyones if each.counts.shape == visits.counts.shape]
    centre = np.floor(visits.chart.start).astype(int)
    reach = abs(np.argwhere(np.sum(alike, axis=(0, 1))) - centre).max()
    first = np.maximum(centre - reach, 0)
    cut = tuple(slice(low, at + reach + 1) for low, at in zip(first, centre, strict=True))
    chart = Chart._make([*(part[cut] for part in visits.chart[:-1]), visits.chart.start - first])
    return visits.counts[:, cut[0], cut[1]], chart


def median_visits(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    """What a report leads with, if its runs kept their visits."""
    axes = telling_axes(table, axes_of(table))
    shown, note = first_groups(table, axes, MAX_PANELS)
    runs, groups = [], list(groups_of(shown, axes))
    for point, rows in groups:
        for role, row in median_and_worst(rows)[0], ("seed", rows.iloc[0]):
            try:
                kept = load_artifacts(folder, row)
            except InputError:  # a sweep need not keep artifacts
                continue
            if "visits" in kept:
                runs.append((run_title(point, role, row), Visits.read(kept["visits"])))
            break
    if runs:
        caption = "Where each agent was in the first, the middle and the last tenth of training."
        notes = [*dict.fromkeys(visits.note for _, visits in runs), note]
        notes += (
            [f"{len(groups) - len(runs)} settings kept no visits."] if groups[len(runs) :] else []
        )
        told = " ".join(filter(None, notes))
        caption = " ".join(filter(None, [caption, told, "The command jaxtv inspect shows more."]))
        yield Plot("visits", caption, visits_figure(runs, told))
