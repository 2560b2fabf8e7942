"""The figures of the closed loop. Grey dashes are the random policy's level."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from jaxtv.reports.drawing import Layout, Plot, draw_mean_curve, use_log_scale
from jaxtv.reports.figures import MEANS_AND_TICKS, by_setting
from jaxtv.reports.tables import sound
from jaxtv.stats.columns import NONE
from jaxtv.stats.summaries import axes_of, telling_axes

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
_RANDOM: dict[str, Any] = {"color": "grey", "ls": "--", "linewidth": 1, "label": "random policy"}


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


def _curves(table: pd.DataFrame, axes: list[str], titles: dict[str, str]) -> tuple[Layout, Any]:
    """With the panel of each metric."""
    metrics = _measured(table, tuple(titles))
    layout = Layout(table, axes, titles=[titles[name] for name in metrics])
    layout.draw_curves(*(f"{name}_curve" for name in metrics))
    for panel in layout.grid:
        panel.set_xlabel("step")
    return layout, dict(zip(metrics, layout.grid, strict=True))


def _training(table: pd.DataFrame, axes: list[str]) -> Plot:
    layout, panels = _curves(table, axes, TITLES)
    for metric, panel in panels.items():
        if metric in _RATIOS:
            panel.axhline(1, color="grey", linewidth=0.5)
            use_log_scale(panel)
        for rows in [] if metric in _RATIOS else _by_world(layout.table, metric):
            if (curve := f"{metric}_random_curve") in rows:
                draw_mean_curve(panel, rows.drop_duplicates("seed"), curve, **_RANDOM)
            else:
                panel.axhline(rows[f"{metric}_random"].mean(), **_RANDOM)
    caption = "The encoder, the reward and the policy in turn: means with 95% intervals."
    return layout.plot("training", caption)


def _diagnostics(table: pd.DataFrame, axes: list[str]) -> Plot:
    layout, panels = _curves(table, axes, _DIAGNOSTICS)
    if panel := panels.get("explained_variance"):  # it has no lower bound
        panel.set_ylim(max(panel.get_ylim()[0], -1), 1.05)
    return layout.plot("diagnostics", "The agent's diagnostics: means with 95% intervals.")


def _outcomes(table: pd.DataFrame, axes: list[str]) -> Plot:
    of_the_tv = [name for name in axes if name.partition(".")[0] == "tv"]
    row_axes = telling_axes(table, [name for name in axes if name not in of_the_tv])
    titles = {name: TITLES[name] for name in _measured(table, _OUTCOMES)}
    layout, rows, note = by_setting(table, row_axes, telling_axes(table, of_the_tv), titles)
    for panel, metric in zip(layout.grid, titles, strict=True):
        for place, runs in enumerate(rows):
            for world in _by_world(runs, metric):
                level = world[f"{metric}_random"].mean()
                panel.plot([level, level], [place - 0.5, place + 0.5], **_RANDOM)
    return layout.plot("outcomes", f"The last tenth of training: {MEANS_AND_TICKS}", note)
