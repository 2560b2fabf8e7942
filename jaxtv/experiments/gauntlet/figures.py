"""The two pictures of a gauntlet's `pooled` scores."""

import itertools
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxtv.experiments.gauntlet.course import EXAM, PRACTICE, TASKS
from jaxtv.experiments.gauntlet.scoring import ALL
from jaxtv.reports.drawing import INCHES_PER_CHARACTER, add_legend
from jaxtv.reports.palette import COLOURS

_MARKERS = "osD^vP"
_VIEW = -0.1, 1.15  # at least. An interval may run out of the panel, so as not to flatten it


def two_axes(pooled: pd.DataFrame, title: str, others: Collection[str] = ()) -> Figure:
    """Exploration against robustness. The bonuses in `others` are drawn faintly, for comparison."""
    figure = Figure((6.4, 5.2), layout="constrained")
    overall = pooled[pooled["over"] == ALL].set_index(["measure", "bonus"])
    explored = overall.loc["exploration"]
    looks = itertools.cycle(itertools.product(_MARKERS, COLOURS[:6]))
    lacking = [name for name in explored.index if ("robustness", name) not in overall.index]
    heights = [8, 1] if lacking else [8]  # a strip holds those that have no robustness
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
    panel, strip = panels[0, 0], panels[-1, 0]
    for name, x in explored.iterrows():
        if name in lacking:
            on, level = strip, (lacking.index(name) + 1) / (len(lacking) + 1)
            y = pd.Series(dict.fromkeys(["score", "low", "high"], level))
        else:
            on, y = panel, overall.loc["robustness", name]
        if name in others:
            _draw_point(on, x, y, color="0.65", marker=".", zorder=1)
            place = {"xytext": (3, 3), "textcoords": "offset points"}
            on.annotate(name, (x["score"], y["score"]), color="0.4", fontsize="small", **place)
        else:
            marker, colour = next(looks)
            _draw_point(on, x, y, color=colour, marker=marker, label=name)
    for line in (panel.axhline, panel.axvline):
        line(1, color="0.8", linewidth=0.8, linestyle=":", zorder=0)
    panel.set_xlim(_view_of(explored))
    panel.set_ylim(_view_of(overall[overall.index.get_level_values(0) == "robustness"]))
    panel.set(title=title, ylabel="robustness: the share that it keeps under a TV")
    strip.set_xlabel("exploration with no TV: 0 is PPO alone, and 1 the better oracle")
    if lacking:
        strip.set(ylim=(0, 1), yticks=[0.5], yticklabels=["not\nmeasured"])
    add_legend(figure)
    return figure


def _draw_point(panel: Axes, x: pd.Series, y: pd.Series, **look: Any) -> None:
    faint = {"color": look["color"], "linewidth": 1, "alpha": 0.6, "zorder": look.get("zorder", 2)}
    panel.hlines(y["score"], x["low"], x["high"], **faint)
    panel.vlines(x["score"], y["low"], y["high"], **faint)
    panel.plot(x["score"], y["score"], linestyle="", **look)


def _view_of(estimates: pd.DataFrame) -> tuple[float, float]:
    scores = estimates["score"].to_numpy(float)
    return min([_VIEW[0], *scores - 0.1]), max([_VIEW[1], *scores + 0.15])


def tv_groups(pooled: pd.DataFrame) -> dict[str, list[str]]:
    """The TVs that some bonus has a robustness under."""
    overs = pooled.loc[pooled["measure"] == "robustness", "over"].unique()
    groups = {name: x for name, x in (("practice", PRACTICE), ("exam", EXAM)) if name in overs}
    known = {ALL, *groups, *TASKS, *itertools.chain(*groups.values())}
    found = {name: [tv for tv in tvs if tv in overs] for name, tvs in groups.items()}
    found["others" if groups else "all"] = [tv for tv in overs if tv not in known]
    return {name: tvs for name, tvs in found.items() if tvs}


def by_tv(pooled: pd.DataFrame) -> Figure:
    """A heat map of robustness, with a row for each bonus that has one."""
    kept, groups = pooled[pooled["measure"] == "robustness"], tv_groups(pooled)
    bonuses, widths = list(kept["bonus"].unique()), list(map(len, groups.values()))
    margin = 0.6 + INCHES_PER_CHARACTER * max(map(len, bonuses))
    size = max(margin + 0.8 * sum(widths), 5), 1.3 + 0.42 * len(bonuses)
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(1, len(groups), sharey=True, squeeze=False, width_ratios=widths)[0]
    for panel, (group, tvs) in zip(grid, groups.items(), strict=True):
        own = kept[kept["over"].isin(tvs)].set_index(["bonus", "over"])
        levels = own["score"].unstack().reindex(index=bonuses, columns=tvs)
        panel.imshow(levels.to_numpy(float), cmap="RdBu", vmin=-0.1, vmax=1.25, aspect="auto")
        for (bonus, tv), cell in own.iterrows():
            ends = "" if np.isnan(cell["low"]) else f"\n[{cell['low']:z.2f}, {cell['high']:z.2f}]"
            colour = "black" if 0.2 < cell["score"] < 0.95 else "white"
            look = {"color": colour, "ha": "center", "va": "center", "fontsize": 7.5}
            panel.text(tvs.index(tv), bonuses.index(bonus), f"{cell['score']:z.2f}{ends}", **look)
        is_long = max(map(len, tvs)) > 10
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_long else {}
        panel.set_xticks(range(len(tvs)), tvs, **slant)
        panel.set_yticks(range(len(bonuses)), bonuses)
        panel.set_title(group)
        panel.spines[:].set_visible(False)
        panel.tick_params(length=0)
    figure.suptitle("Robustness under each TV")
    return figure
