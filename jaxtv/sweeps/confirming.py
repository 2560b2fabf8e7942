"""Taking the best settings of a search, to run them on seeds that did not choose them."""

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxtv.config.parts import part_of
from jaxtv.config.schema import Schema, stored_form
from jaxtv.errors import InputError, OptionError, unknown_name
from jaxtv.stats.intervals import interval
from jaxtv.stats.short_names import stored_columns
from jaxtv.stats.summaries import (
    CODE,
    TASKS,
    axes_of,
    checked_columns,
    groups_of,
    holds_numbers,
    metrics_of,
    numbers_of,
    telling_axes,
    usual_statistic,
)
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import Resolver, read_axes
from jaxtv.sweeps.request.reading import Request, read_request
from jaxtv.sweeps.request.shortest import fewest_settings
from jaxtv.sweeps.store.folder import Folder
from jaxtv.sweeps.store.rows import point_of, seed_of

Settings = dict[str, Any]


class Winners(NamedTuple):
    points: list[dict[str, Any]]  # the fewest settings that name each, with all of `apart`
    searched: list[str]
    apart: list[str]  # the options whose values each have a winner
    used_seeds: np.ndarray

    def request(
        self, experiment: Experiment, grid: Mapping[str, Any] | None = None, **asked: Any
    ) -> Request:
        """`read_request` for these points, on fresh seeds. `grid` replaces their other options."""
        if asked.pop("points", None) is not None or asked.get("search") is not None:
            raise InputError("confirm takes its points from the search: give no search or points")
        schema, points = Resolver(experiment).schema, self.points
        schema.offer_parts(experiment.grid, grid or {}, points)
        axes = read_axes(schema, grid or {})
        if clash := [name for name in axes if schema.overlaps(name, self.searched)]:
            raise InputError(f"the search decides {min(clash)}: leave it out")
        for name in [name for name in axes if schema.overlaps(name, self.apart)]:
            read = (schema.typed_options[name].read(name, value) for value in axes.pop(name))
            points = [each for value in read for each in self._at(schema, points, name, value)]
        offered = {*schema.typed_options}
        for name in {name for point in points for name in point} - offered:
            warnings.warn(f"{name} is no option of these runs, and is left out", stacklevel=2)
        kept = {name for name in offered if not schema.overlaps(name, axes)}
        points = [{name: point[name] for name in point if name in kept} for point in points]

        fresh = int(self.used_seeds.max()) + 1
        seeds = experiment.seeds if asked.get("seeds") is None else asked["seeds"]
        if np.ndim(seeds) == 0 and not asked.get("first_seed"):
            asked["first_seed"] = fresh
        request = read_request(experiment, grid=axes, points=points, **asked)
        if len(reused := np.intersect1d(request.seeds, self.used_seeds)):
            problem = f"seed {reused[0]} chose these settings, and would flatter them"
            raise InputError(f"{problem}: start from {fresh}")
        return request._replace(chosen_on=self.used_seeds.tolist())

    def _at(self, schema: Schema, points: list[Settings], name: str, value: Any) -> list[Settings]:
        """The winners with this value. A new value, such as a baseline, gets the defaults."""
        stored, own = stored_form(name, value), schema.stored_names(name, self.apart)
        found = [point for point in points if all(point.get(n, stored) == stored for n in own)]
        if not any(n in point for point in found for n in own):
            if value != "none":
                warnings.warn(f"{name}={value} was not searched, and runs untuned", stacklevel=3)
            tuned = {n for x in points for n in x if n in self.searched or part_of(n, [name])}
            found = [{n: x for n, x in point.items() if n not in tuned} for point in points]
        kept = ({n: x for n, x in p.items() if not schema.overlaps(name, [n])} for p in found)
        return [point | {name: value} for point in kept]


def find_winners(
    experiment: Experiment,
    confirm: str | os.PathLike[str] | None,
    maximize: str | None,
    minimize: str | None,
    across: str | Sequence[str] | None,
    out: str | os.PathLike[str] | None,
    progress: bool = True,
) -> Winners | None:
    """The best searched values for each combination of the other axes, but for those `across`."""
    if confirm is None:
        if (maximize, minimize, across) != (None, None, None):
            raise InputError("maximize, minimize and across go with confirm, the search's folder")
        return None
    if (maximize is None) == (minimize is None):
        raise OptionError("confirm", str(confirm), "needs a metric to maximize, or one to minimize")
    source, metric = Folder(confirm), maximize or minimize or ""
    if out is not None and Folder(out).path.resolve() == source.path.resolve():
        raise OptionError("out", str(out), "holds the search: its fresh seeds need another folder")
    manifest = source.read_manifest()
    if (name := manifest.experiment["name"]) != experiment.name:
        raise InputError(f"{source.path} holds {name}, not {experiment.name}")
    rows = source.read_chunks(manifest)
    if not np.isin(manifest.requested(rows), rows.ids()).all():
        raise InputError(
            f"{source.path} is partial: run the search again, with fewer seeds if you like"
        )
    table, ids = manifest.table(rows), np.unique(rows.ids())
    if metric not in metrics_of(table):
        raise unknown_name("metric", metric, metrics_of(table))
    axes = [name for name in axes_of(table) if name != CODE]  # the winners run again, as it is now
    pooled = [name for name in [TASKS] if name in axes]
    if across is not None:
        pooled = checked_columns(table, stored_columns(table, across))
    numbers = [n for n in telling_axes(table, axes, pooled) if holds_numbers(table[n])]
    searched = manifest.about("searched") or numbers
    apart = telling_axes(table, [name for name in axes if name not in searched], pooled)
    merit = _merits(table, metric, pooled) * (-1 if minimize else 1)
    runs = table.assign(__merit=merit, __point=point_of(ids))

    resolver, points, listing, won = Resolver(experiment), [], [], []
    for group, own in groups_of(runs, apart):
        best, candidates = _best_of(own, searched, pooled)
        if best["__merit"].isna().all():
            raise InputError(f"no run has a {metric} at {group}: choose another metric")
        for identity in (rows.identities[number] for number in best["__point"].unique()):
            points.append(fewest_settings(resolver, experiment, identity, [*apart, *searched]))
        won.append(best.index)
        scored = best[metric][best["__merit"].notna()]
        score = interval(scored.to_numpy(float), usual_statistic(scored))[0]
        values = best[searched].iloc[0].to_dict()
        listing.append(group | values | {f"{metric} in the search": score, "best of": candidates})
    if progress:
        best_settings = pd.DataFrame(listing).to_string(index=False, na_rep="–")
        print(f"the best settings of {source.path}:\n{best_settings}", file=sys.stderr, flush=True)
    used = np.union1d(seed_of(ids), np.array(manifest.about("chosen_on"), np.int64))
    if out is not None:
        _check_target(Folder(out), used, table.iloc[np.concatenate(won)], searched)
    return Winners(points, searched, apart, used)


def _check_target(
    folder: Folder, used_seeds: np.ndarray, winners: pd.DataFrame, searched: list[str]
) -> None:
    """A search that has grown since may have used the folder's seeds, or have other winners."""
    manifest = folder.read_manifest(required=False)
    earlier = manifest.table(folder.read_chunks(manifest)) if manifest.code else pd.DataFrame()
    if earlier.empty:
        return
    if len(reused := np.intersect1d(earlier["seed"], used_seeds)):
        problem = f"holds seed {reused[0]}, which the search has used: choose another folder"
        raise OptionError("out", str(folder.path), problem)
    for name in (name for name in searched if name in earlier):
        if others := set(earlier[name].dropna()) - set(winners[name]):
            problem = f"also holds runs with {name}={others.pop()}, which is not among the best"
            warnings.warn(f"{folder.path} {problem}", stacklevel=3)


def _merits(table: pd.DataFrame, metric: str, tasks: list[str]) -> pd.Series:
    """NaN for a run that failed. Several tasks are each scaled to their own range."""
    values = pd.Series(numbers_of(table, metric), table.index).mask(table["diverged"])
    if not tasks:
        return values
    by_task = values.mask(np.isinf(values)).groupby([table[n] for n in tasks], dropna=False)
    low, high = by_task.transform("min").fillna(0), by_task.transform("max").fillna(0)
    return (values - low) / (high - low).replace(0, 1)


def _best_of(runs: pd.DataFrame, searched: list[str], tasks: list[str]) -> tuple[pd.DataFrame, int]:
    """Fewer failed runs come before a better mean, which the survivors alone would flatter.

    An infinite merit, as of a threshold never reached, comes between the two.
    """
    candidates = [rows for _, rows in groups_of(runs, searched)]
    if tasks and len({len(rows[tasks].drop_duplicates()) for rows in candidates}) > 1:
        warnings.warn(f"the settings did not all run at every {', '.join(tasks)}", stacklevel=2)

    def rank(rows: pd.DataFrame) -> tuple[float, ...]:
        by_task = pd.DataFrame([_standing(own["__merit"]) for _, own in groups_of(rows, tasks)])
        return len(by_task), *by_task.mean().fillna(0)

    return max(candidates, key=rank), len(candidates)


def _standing(merits: pd.Series) -> tuple[float, float, float]:
    is_infinite = np.isinf(merits)
    extremes = np.sign(merits[is_infinite]).sum() / len(merits)
    return -merits.isna().mean(), extremes, merits[~is_infinite].mean()
