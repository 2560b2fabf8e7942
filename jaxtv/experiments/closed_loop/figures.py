"""The figures of the closed loop. Grey dashes are the random policy's level."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from jaxtv.reports.drawing import (
    COLOURS,
    INCHES_PER_CHARACTER,
    Plot,
    add_legend,
    draw_curve,
    mark_of,
    noted,
    panels,
    use_log_scale,
)
from jaxtv.reports.marks import draw_bars
from jaxtv.reports.tables import first_groups, point_text, sound
from jaxtv.sweeps.rows import NONE
from jaxtv.sweeps.statistics import axes_of, groups_of, telling_axes

TITLES = {
    "sensitivity": "encoder: TV ÷ move",
    "press_ratio": "reward: press ÷ move",
    "tv_share": "the TV's share of the bonus",
    "press_rate": "policy: share of presses",
    "watch_rate": "share of steps beside the TV",
    "coverage": "cells per episode",
    "cumulative_coverage": "cells ever seen",
    "goal_rate": "episodes that reach the goal",
    "episode_return": "return per episode",
    "score": "the benchmark's score, in percent",
}
_DIAGNOSTICS = {
    "entropy": "entropy of the policy",
    "approx_kl": "approximate KL of an update",
    "clip_fraction": "share of examples clipped",
    "explained_variance": "variance explained by the critic",
}
_RATIOS = ("sensitivity", "press_ratio")
_OUTCOMES = ("press_rate", "watch_rate", "coverage", "goal_rate", "episode_return", "score")
_MAX_ROWS, _MAX_DOTS = 24, 64
_RANDOM: dict[str, Any] = {
    "color": "grey",
    "linestyle": "--",
    "linewidth": 1,
    "label": "random policy",
}


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    axes = axes_of(table)
    table = sound(table)
    if _measured(table, tuple(TITLES)):
        yield _training(table, telling_axes(table, axes))
    if _measured(table, tuple(_DIAGNOSTICS)):
        yield _diagnostics(table, telling_axes(table, axes))
    if _measured(table, _OUTCOMES):  # none is, if no episode ends in the last tenth
        yield _outcomes(table, axes)


def _measured(table: pd.DataFrame, metrics: tuple[str, ...]) -> list[str]:
    return [name for name in metrics if name in table and table[name].notna().any()]


def _by_world(table: pd.DataFrame, metric: str) -> list[pd.DataFrame]:
    """The rows that share a random level. The arm changes nothing for it, but the button does."""
    worlds = [table[name] for name in table if name.partition(".")[0] in ("world", "steps")]
    worlds.append(table["tv.range"] if metric == "tv_share" else table["tv"] == NONE)
    return [rows for _, rows in table.groupby(worlds, dropna=False) if rows[metric].notna().any()]


def _training(table: pd.DataFrame, axes: list[str]) -> Plot:
    table, note = first_groups(table, axes, len(COLOURS))
    metrics = _measured(table, tuple(TITLES))
    figure, grid = panels([TITLES[name] for name in metrics])
    for panel, metric in zip(grid, metrics, strict=True):
        for colour, (point, rows) in zip(COLOURS, groups_of(table, axes), strict=False):
            draw_curve(panel, rows, f"{metric}_curve", color=colour, label=point_text(point))
        if metric in _RATIOS:
            panel.axhline(1, color="grey", linewidth=0.5)
            use_log_scale(panel)
        for rows in [] if metric in _RATIOS else _by_world(table, metric):
            if f"{metric}_random_curve" in rows:
                draw_curve(panel, rows.drop_duplicates("seed"), f"{metric}_random_curve", **_RANDOM)
            else:
                panel.axhline(rows[f"{metric}_random"].mean(), **_RANDOM)
        label_steps(panel)
    add_legend(figure)
    caption = "The encoder, the reward and the policy in turn: means with 95% intervals."
    return noted("training", caption, figure, note)


def _diagnostics(table: pd.DataFrame, axes: list[str]) -> Plot:
    table, note = first_groups(table, axes, len(COLOURS))
    metrics = _measured(table, tuple(_DIAGNOSTICS))
    figure, grid = panels([_DIAGNOSTICS[name] for name in metrics])
    for panel, metric in zip(grid, metrics, strict=True):
        for colour, (point, rows) in zip(COLOURS, groups_of(table, axes), strict=False):
            draw_curve(panel, rows, f"{metric}_curve", color=colour, label=point_text(point))
        if metric == "explained_variance":  # it has no lower bound
            panel.set_ylim(max(panel.get_ylim()[0], -1), 1.05)
        label_steps(panel)
    add_legend(figure)
    return noted("diagnostics", "The agent's diagnostics: means with 95% intervals.", figure, note)


def label_steps(panel: Axes) -> None:
    panel.xaxis.set_major_locator(MaxNLocator(4))
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.set_xlabel("step")


def _outcomes(table: pd.DataFrame, axes: list[str]) -> Plot:
    of_the_tv = [name for name in axes if name.partition(".")[0] == "tv"]
    colour_axes = telling_axes(table, of_the_tv)
    row_axes = telling_axes(table, [name for name in axes if name not in of_the_tv])
    table, colour_note = first_groups(table, colour_axes, len(COLOURS))
    table, note = first_groups(table, row_axes, _MAX_ROWS)
    metrics = _measured(table, _OUTCOMES)
    rows = list(groups_of(table, row_axes))
    arms = [point_text(point) for point, _ in groups_of(table, colour_axes)]
    names = [point_text(point) for point, _ in rows]
    figure, grid = panels([TITLES[name] for name in metrics], share=True)
    figure.set_size_inches(
        2.4 * len(metrics) + 1 + INCHES_PER_CHARACTER * max(map(len, names)),
        1.3 + len(rows) * (0.15 + 0.12 * len(arms)),
    )
    for panel, metric in zip(grid, metrics, strict=True):
        for place, (_, group) in enumerate(rows):
            panel.axhspan(place - 0.5, place + 0.5, color="0.95" if place % 2 else "1", linewidth=0)
            for point, runs in groups_of(group, colour_axes):
                arm = arms.index(point_text(point))
                y = place + 0.8 * ((arm + 0.5) / len(arms) - 0.5)
                _draw_outcome(panel, runs, metric, y, COLOURS[arm], arms[arm])
            for world in _by_world(group, metric):
                level = world[f"{metric}_random"].mean()
                panel.plot([level, level], [place - 0.5, place + 0.5], **_RANDOM)
        panel.set_yticks(range(len(rows)), names)
        panel.set_ylim(len(rows) - 0.5, -0.5)
    add_legend(figure)
    caption = "The last tenth of training: means with 95% intervals, and a tick per seed, up to 64."
    return noted("outcomes", caption, figure, colour_note, note)


def _draw_outcome(
    panel: Axes, runs: pd.DataFrame, metric: str, y: float, colour: str, label: str
) -> None:
    mark = mark_of(runs, metric)._replace(runs=runs[metric].dropna().to_numpy(float)[:_MAX_DOTS])
    panel.plot(mark.value, y, "o", color=colour, markersize=4, label=label)
    draw_bars(panel, [y], [mark], colour, sideways=True)
