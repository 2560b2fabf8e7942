"""`inspect`: one page on what some runs did, and why."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from jaxtv._util.files import OwnFiles, file_stem
from jaxtv.config.options import Option
from jaxtv.errors import InputError
from jaxtv.experiments.closed_loop.maps import visits_figure
from jaxtv.inspection.choosing import Chosen, choose_runs
from jaxtv.inspection.examining import Examined, Examiner
from jaxtv.inspection.film import as_gif, first_episode
from jaxtv.inspection.measuring import EPISODES
from jaxtv.inspection.pay import pay_figure
from jaxtv.inspection.probing import probe_table
from jaxtv.inspection.stored import StoredRuns
from jaxtv.reports.drawing import STYLE
from jaxtv.reports.pages import embedded, output_folder, render, writing_into
from jaxtv.sweeps.execute.hardware import local_worker_count
from jaxtv.sweeps.store.folder import load

RUNS, MAX_RUNS = 8, 64
_SHOWN = "result", "goal_rate", "episode_return", "coverage", "press_rate", "watch_rate"
_PNG_DPI = 150
_ONE_LEVEL = (
    f"Levels differ, so the policy of each time plays {EPISODES} episodes on one of them, "
    "which is also the level of the bonus's maps and the film."
)
_NOT_RECORDED = "A map marked “trained” shows the stored policy: its run recorded no visits."


def inspect(
    folder: str | os.PathLike[str],
    *,
    where: Mapping[str, Any] | None = None,
    seed: int | Sequence[int] | None = None,
    runs: int = RUNS,
    out: str | os.PathLike[str] | None = None,
) -> Path:
    """Writes inspect.html, and its pictures into the subfolder `inspect`. It returns the page.

    Args:
        folder: Of the closed loop or the gauntlet. Any module of yours that it names is imported.
        where: For some options, the value or list of values to keep.
        seed: One or several. By default, the median and the worst of each setting.
        runs: The most that are shown.
        out: Where the files go, if not into `folder`.
    """
    limit = Option(int, minimum=1, maximum=MAX_RUNS).read("runs", runs)
    listed = [] if seed is None else np.ravel(seed).tolist()
    seeds = list(dict.fromkeys(Option(int, minimum=0).read("seed", each) for each in listed))
    stored, table = StoredRuns(folder), load(folder)
    if table.empty:
        raise InputError(f"{stored.folder.path} is partial: no run has finished yet")
    chosen, how = choose_runs(table, where, seeds, limit)
    target = output_folder(stored.folder, out)

    with ThreadPoolExecutor(local_worker_count()) as compiler, matplotlib.rc_context(STYLE):
        started, problems = _start(stored, Examiner(stored, compiler), chosen)
        with writing_into(target):
            (target / "inspect").mkdir(parents=True, exist_ok=True)
        files, sections, maps = OwnFiles(target / "inspect"), [], []
        files.remove_all()
        for number, (run, finish, change) in enumerate(started, 1):
            examined = finish()
            sections.append(_section(run, examined, files, number) | {"change": change})
            maps += [(run.title, examined)] if examined.visits else []
        overview = _overview(maps, files) if maps else None
    shown = {
        "name": f"Inside {stored.folder.path.resolve().name}",
        "how": how,
        "overview": overview,
        "runs": sections,
    }
    OwnFiles(target).write("inspect.html", render("inspect.html", **shown, warnings=problems))
    return OwnFiles(target).path_of("inspect.html")


def _start(
    stored: StoredRuns, examiner: Examiner, chosen: list[Chosen]
) -> tuple[list[tuple[Chosen, Callable[[], Examined], str | None]], list[str]]:
    """The runs that can be shown, each with any change in its code, and a line on each other."""
    started, problems = [], []
    for each in chosen:
        try:
            run = stored.find(each.row)
            started.append((each, examiner.start(run), run))
        except InputError as error:
            problems.append(f"{each.title}: {error}")
    if not started:
        raise InputError(problems[0])
    checked = [(each, finish, stored.change(run)) for each, finish, run in started]
    for line in (*problems, *dict.fromkeys(change for *_, change in checked if change)):
        warnings.warn(line, stacklevel=3)
    return checked, problems


def _overview(maps: list[tuple[str, Examined]], files: OwnFiles) -> dict[str, Any]:
    notes: list[str] = []
    for _, (facts, _, visits, is_replayed) in maps:
        assert visits
        notes += [visits.note, _ONE_LEVEL if facts.has_levels else ""]
        notes += [_NOT_RECORDED] if is_replayed and len(visits.periods) == 1 else []
    figure = visits_figure([(title, each.visits) for title, each in maps if each.visits])
    return _saved(figure, files, "visits") | {"note": " ".join(filter(None, dict.fromkeys(notes)))}


def _section(run: Chosen, examined: Examined, files: OwnFiles, number: int) -> dict[str, Any]:
    (facts, measured, *_), row, stem = examined, run.row, f"{number}-{file_stem(run.title)}"
    numbers = [f"{name} {row[name]:.3g}" for name in _SHOWN if not np.isnan(row.get(name, np.nan))]
    section: dict[str, Any] = {"title": run.title, "numbers": ", ".join(numbers)}
    if not all(np.isfinite(x).all() for x in jax.tree.leaves(measured._replace(chart=None))):
        return section | {"has_diverged": True}
    film = first_episode(measured.film)
    gif = as_gif(film, measured.chart if facts.is_charted else None)
    files.write(f"{stem}-film.gif", gif)
    section |= {"film": base64.b64encode(gif).decode(), "is_cut": not film.ended[-1]}
    if measured.pay is not None:
        section["pay"] = _saved(pay_figure(measured, facts.actions), files, f"{stem}-bonus")
        section |= {"probes": probe_table(measured, facts.is_charted)}
    return section | {"is_charted": facts.is_charted}


def _saved(figure: Figure, files: OwnFiles, stem: str) -> dict[str, Any]:
    figure.savefig(png := io.BytesIO(), format="png", dpi=_PNG_DPI)
    files.write(f"{stem}.png", png.getbuffer())
    return embedded(figure, png)
