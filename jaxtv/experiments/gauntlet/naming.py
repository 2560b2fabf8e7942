"""From a gauntlet's table to runs that have one name for their bonus, and one for their TV."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from jaxtv.errors import InputError
from jaxtv.experiments.gauntlet.course import BASELINE, ORACLES, TASKS, TV_NAMES
from jaxtv.reports.tables import point_text
from jaxtv.stats.summaries import CODE, groups_of, tells_apart

CELL = ["task", "tv"]


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """In the gauntlet's order. `bonus` and `tv` tell each set of settings from the others.

    `chosen` holds the values of the options that were searched.
    """
    if not {"bonus", *CELL, "reference", "result"} <= set(table) or "options" not in table.attrs:
        raise InputError("scores need the table of a gauntlet, from jaxtv.sweep or jaxtv.load")
    table = table.reset_index(drop=True)
    is_episodic = table.reindex(columns=["bonus.episodic"]).isin([True]).all(axis=1)
    kinds = np.select([table["bonus"] == "none", is_episodic], [BASELINE, ORACLES[0]], ORACLES[1])
    bonuses, chosen = pd.Series(kinds, dtype=object), pd.Series("", table.index, object)
    for name, rows in _entrants(table[~table["reference"].astype(bool)]):
        bonuses[rows.index] = name
    for _, rows in table.groupby("searched"):
        if names := _searched(rows):
            for point, runs in groups_of(rows, names):
                chosen[runs.index] = point_text(point)
    tvs = table["tv"].astype(object)
    for name, rows in _tvs(table):
        tvs[rows.index] = name
    order = [list(dict.fromkeys([*TV_NAMES, *tvs])).index, list(TASKS).index]
    places = [tvs.map(order[0]), table["task"].map(order[1]), bonuses.factorize()[0]]
    return table.assign(bonus=bonuses, tv=tvs, chosen=chosen).iloc[np.lexsort(places)]


def _entrants(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Within one, only the coefficient and what was searched or follows the task differ by task."""
    follows = table.attrs.get("follows", {})
    options = [n for n in (*table.attrs["options"], CODE) if n in table]
    options = [name for name in options if name.partition(".")[0] not in CELL]
    for bonus, rows in table.groupby("bonus", sort=False):
        # A searched value is a result of the other options, and so no part of the name.
        given = rows.astype(dict.fromkeys(options, object))
        for _, own in rows.groupby("searched"):
            if names := _searched(own):
                given.loc[own.index, ["searched", *names]] = None
        telling: list[str] = []
        for name in _in_order(options):
            is_by_task = name == "coefficient" or "task" in follows.get(name, ())
            beside = ["task", *telling] if is_by_task else telling
            telling += [name] if tells_apart(given, name, beside) else []
        for point, runs in groups_of(given, telling):
            yield from _by_choice(_name(bonus, point), rows.loc[runs.index])


def _searched(rows: pd.DataFrame) -> list[str]:
    """The options that the search chose for the first of these."""
    return [name for name in rows["searched"].iloc[0].split() if name in rows]


def _in_order(options: list[str]) -> list[str]:
    """One that can explain the others' differences comes first."""
    return sorted(
        options, key=lambda name: (name not in ("version", "searched"), name == "coefficient")
    )


def _by_choice(name: str, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Should a search choose twice, as it can on two machines, its choices are not mixed."""
    searched = _searched(rows)
    if not rows.duplicated(["task", *searched]).eq(rows.duplicated("task")).all():
        yield from ((_name(name, point), runs) for point, runs in groups_of(rows, searched))
    else:
        yield name, rows


def _tvs(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    options = [name for name in table.attrs["options"] if name.startswith("tv.") and name in table]
    for tv, rows in table.groupby("tv", sort=False):
        telling = [name for name in options if tells_apart(rows, name, ["task"])]
        yield from ((_name(tv, point), runs) for point, runs in groups_of(rows, telling))


def _name(part: object, point: dict[str, object]) -> str:
    return ", ".join(filter(None, [str(part), point_text(point)]))
