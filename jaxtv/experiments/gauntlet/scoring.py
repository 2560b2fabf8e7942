"""From a gauntlet's runs to scores: 0 is no bonus and 1 the oracle, in the same cell."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from jaxtv.errors import InputError
from jaxtv.experiments.closed_loop.monitors import TRAPPED
from jaxtv.experiments.gauntlet.course import ALL_OR_NOTHING, TASKS, TVS, oracle_settings
from jaxtv.reports.tables import point_text
from jaxtv.stats.intervals import pooled_interval
from jaxtv.stats.strata import Ends, Strata
from jaxtv.stats.summaries import CODE, groups_of, tells_apart

PASS_MARK = 0.75
BASELINE, ORACLE = "none", "oracle"
CELL = ["task", "tv"]
_RATES = "press_rate", "watch_rate"
RUN_COLUMNS = ["bonus", *CELL, "seed", "diverged", "coefficient", "result", *_RATES]


def scores(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each bonus, task and TV of a gauntlet's table.

    Returns:
        `bonus` names the bonus, with any options that tell it from others of that name. `score` is
        (its mean − none's) ÷ (the oracle's − none's), over the `seeds` that all three ran, and
        `low` and `high` are a 95% interval. `result`, `none` and `oracle` are those three means.
        Under a score of 0.75, `cause` says whether most seeds that fell short `pressed`, `watched`,
        `stalled` or `diverged`. The `coefficient`, `press_rate` and `watch_rate` follow.
    """
    return cell_scores(labelled(table))


def cell_scores(named: pd.DataFrame) -> pd.DataFrame:
    """`scores`, of runs that are `labelled` already."""
    means = ["result", BASELINE, ORACLE, "coefficient", "press_rate", "watch_rate"]
    rows = []
    for cell, runs in groups_of(seed_scores(named), ["bonus", *CELL]):
        score, low, high = mean_score(runs)
        causes = runs["cause"].dropna()
        cause = causes.mode()[0] if score < PASS_MARK else None
        numbers = {"score": score, "low": low, "high": high, "seeds": len(runs), "cause": cause}
        rows.append(cell | numbers | runs[means].mean().to_dict())
    columns = ["bonus", *CELL, "score", "low", "high", "seeds", "cause", *means]
    return pd.DataFrame(rows, columns=columns)


def mean_score(runs: pd.DataFrame) -> Ends:
    """Of one bonus's `seed_scores` in one task, over their cells. Each cell weighs the same."""
    cells, seeds = runs.groupby(CELL).ngroup().to_numpy(), runs["seed"].factorize()[0]
    strata = Strata.of(runs["score"].to_numpy(), cells, seeds)
    score, low, high = pooled_interval(strata)
    if runs["task"].iloc[0] not in ALL_OR_NOTHING:
        return score, low, high
    # Four successes that hardly differ do not show that a fifth run would succeed.
    _, least, most = pooled_interval(strata._replace(values=strata.values.clip(0, 1)), "proportion")
    return score, float(np.fmin(low, least)), float(np.fmax(high, most))


def worst_cells(cells: pd.DataFrame) -> pd.DataFrame:
    """Each bonus's row of `scores` with the lowest score, best first. More `cells` rank higher."""
    by_bonus = cells.groupby("bonus", sort=False)["score"]
    worst = cells.assign(cells=by_bonus.transform("size")).loc[by_bonus.idxmin()]
    return worst.sort_values(["cells", "score"], ascending=False, kind="stable")


def seed_scores(named: pd.DataFrame) -> pd.DataFrame:
    """A row per `labelled` run of a bonus. The mean of a cell's `score` column is its score.

    A seed's score is the linearisation of that ratio, so that an interval over seeds includes the
    doubt about both references. A diverged run earns nothing. A cell in which the oracle does not
    beat `none` has no rows.
    """
    runs = named.reindex(columns=RUN_COLUMNS)
    for name in (BASELINE, ORACLE):
        own = runs[(runs["bonus"] == name) & ~runs["diverged"]].dropna(subset="result")
        own = own[[*CELL, "seed", "result"]].rename(columns={"result": name})
        runs = runs.merge(own, validate="many_to_one")
    entrants = runs[~runs["bonus"].isin([BASELINE, ORACLE])]
    runs = runs if entrants.empty else entrants
    failed = runs["diverged"] | runs["result"].isna()
    runs = runs.assign(result=runs["result"].mask(failed, 0), diverged=failed)
    runs = runs.astype(dict.fromkeys(["result", BASELINE, ORACLE, "coefficient", *_RATES], float))

    def cell_mean(values: pd.Series) -> pd.Series:
        return values.groupby([runs[name] for name in ("bonus", *CELL)]).transform("mean")

    gain, span = runs["result"] - runs[BASELINE], runs[ORACLE] - runs[BASELINE]
    unit = cell_mean(span)
    score = cell_mean(gain) / unit
    signs = [runs["diverged"], *(runs[rate] > TRAPPED for rate in _RATES)]
    causes = pd.Series(np.select(signs, ["diverged", "pressed", "watched"], "stalled"), runs.index)
    return runs.assign(
        score=score + (gain - score * span) / unit, cause=causes.where(gain < PASS_MARK * unit)
    )[unit > 0]


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """In the gauntlet's order, with a `bonus` that tells each set of settings from the others."""
    if not {"bonus", *CELL, "result"} <= set(table) or "options" not in table.attrs:
        raise InputError("scores need the table of a gauntlet, from jaxtv.sweep or jaxtv.load")
    table = table.reset_index(drop=True)
    is_oracle = pd.Series(False, table.index)
    for task in TASKS:
        wanted = {name: [value] for name, value in ({"task": task} | oracle_settings(task)).items()}
        is_oracle |= table.reindex(columns=list(wanted)).isin(wanted).all(axis=1)
    names = pd.Series(ORACLE, table.index, object)
    for name, rows in _entrants(table[~is_oracle]):
        names[rows.index] = name
    places = [table["tv"].map(list(TVS).index), table["task"].map(list(TASKS).index)]
    return table.assign(bonus=names).iloc[np.lexsort([*places, names.factorize()[0]])]


def _entrants(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Only a coefficient, and a default that follows the task, may differ by task within one."""
    follows = table.attrs.get("follows", {})
    for bonus, rows in table.groupby("bonus", sort=False):
        telling: list[str] = []
        # The coefficient is last, since a searched one follows from the other options.
        options = [*table.attrs["options"], *([] if bonus == BASELINE else [CODE])]
        for name in sorted(options, key=lambda name: name == "coefficient"):
            if name in rows and name not in CELL:
                by_task = (
                    ["task"] if name == "coefficient" or "task" in follows.get(name, ()) else []
                )
                telling += [name] if tells_apart(rows, name, [*by_task, *telling]) else []
        for point, runs in groups_of(rows, telling):
            yield ", ".join(filter(None, [str(bonus), point_text(point)])), runs
