"""What a report adds when a sweep has several worlds."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from jaxtv.reports.drawing import MAX_PANELS, Plot, noted
from jaxtv.reports.palette import COLOURS
from jaxtv.reports.plotting import plot_profile
from jaxtv.reports.selecting import Selection
from jaxtv.reports.tables import (
    MAX_ROWS,
    MISSING,
    Cell,
    TextTable,
    estimate_cell,
    first_groups,
    point_text,
    sound,
    to_places,
)
from jaxtv.reports.tabulating import Style, text_table
from jaxtv.stats.aggregates import probability_of_improvement
from jaxtv.stats.summaries import TASKS, groups_of, telling_axes


def over_worlds(
    table: pd.DataFrame, axes: list[str], headline: Sequence[str]
) -> Iterator[TextTable | Plot]:
    """For the settings that ran in every world, and the metrics that all their worlds have."""
    if TASKS not in axes or not (by := telling_axes(table, axes, [TASKS])):
        return
    worlds = table[TASKS].nunique(dropna=False)
    settings = table.groupby(by, sort=False, dropna=False)
    whole = table[settings[TASKS].transform("nunique", dropna=False) == worlds]
    count = len(whole[by].drop_duplicates())
    metrics = [name for name in headline if _is_everywhere(whole, name, by)][:MAX_PANELS]
    if count < 2 or not metrics:
        return
    notes = []
    if lacking := len(table[by].drop_duplicates()) - count:
        notes.append(f"{lacking:,} settings lack a world, and are left out.")
    if others := [name for name in headline if name not in metrics]:
        notes.append(f"Some worlds or settings have no finite {', '.join(others)}.")
    shown, note = first_groups(whole, by, MAX_ROWS)
    chosen = Selection(shown, None, {name: name for name in metrics}, None, TASKS, normalize=True)
    method = "In each world, the lowest run is 0 and the highest 1."
    shares = [name for name in metrics if chosen.statistic_of(name) == "mean"]
    method += f" The figure for {', '.join(shares)} is a share of the runs." if shares else ""
    method += " A diverged run counts as its world's worst." if whole["diverged"].any() else ""
    with warnings.catch_warnings(action="ignore"):  # the table of means counts missing runs
        means = text_table(chosen, metrics, by, [], Style(digits=2))
    yield means._replace(
        title=f"Interquartile means over {worlds:,} worlds",
        note=" ".join([method, *notes, note]).strip(),
    )
    yield _improvements(shown, by, metrics)
    shown, note = first_groups(whole, by, len(COLOURS))
    spread = sound(shown).groupby(TASKS, dropna=False)[metrics].nunique().max() > 1
    if not spread.any():
        return
    flat = ", ".join(spread.index[~spread])
    with warnings.catch_warnings(action="ignore"):
        figure = plot_profile(shown, list(spread.index[spread]), normalize=True)
    caption = f"Performance profiles over {worlds:,} worlds, with 95% intervals. {method}"
    alike = flat and f"The runs of each world are alike in {flat}."
    yield noted("profiles", caption, figure, *notes[: bool(lacking)], note, alike)


def _is_everywhere(table: pd.DataFrame, metric: str, by: list[str]) -> bool:
    values = table[metric].astype(float).mask(table["diverged"])
    is_scored = values.notna() | table["diverged"]
    by_setting = is_scored.groupby([table[name] for name in (*by, TASKS)], dropna=False).any()
    by_world = values.groupby(table[TASKS], dropna=False).count()
    return by_setting.all() and by_world.all() and not np.isinf(values).any()


def _improvements(table: pd.DataFrame, by: list[str], metrics: list[str]) -> TextTable:
    """Against the first setting that has `none` for an option, or else the first of all."""
    points = [point for point, _ in groups_of(table, by)]
    base = next((n for n, point in enumerate(points) if "none" in point.values()), 0)
    numbered = table.assign(__number=table.groupby(by, sort=False, dropna=False).ngroup())
    rows = []
    for number, point in enumerate(points):
        if number != base:
            rows.append([Cell(point_text(point) or MISSING)])
            for metric in metrics:
                found = probability_of_improvement(
                    numbered, "__number", number, base, metric, by=[]
                )
                ends = found[["estimate", "low", "high"]].iloc[0]
                rows[-1].append(estimate_cell(ends, to_places(2)))
    title = f"The probability that a run is above one with {point_text(points[base])}"
    return TextTable(
        title, ["setting"], metrics, rows, "The mean over worlds. A tie counts as half."
    )
