"""`sweep`: a pure function, a grid and some seeds in, a table out."""

import contextlib
import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import pandas as pd

from jaxtv.errors import InputError
from jaxtv.sweeps.confirming import find_winners
from jaxtv.sweeps.execute.dispatch import Pool
from jaxtv.sweeps.execute.dry_runs import join_dry_runs
from jaxtv.sweeps.execute.hardware import local_worker_count
from jaxtv.sweeps.execute.launch import Launch
from jaxtv.sweeps.execute.watching import Progress
from jaxtv.sweeps.experiment import Experiment, Run
from jaxtv.sweeps.pilots import planned
from jaxtv.sweeps.request.reading import CHECKPOINT_SECONDS, Artifacts, Request, read_request
from jaxtv.sweeps.store.folder import Folder

# An executor does not tell its size. This keeps a cluster of up to a few hundred workers busy.
_FOREIGN_WINDOW = 1024


def sweep(
    run: Run | Experiment,
    config: Any = None,
    *,
    grid: Mapping[str, Any] | None = None,
    points: Iterable[Mapping[str, Any]] | None = None,
    seeds: int | Sequence[int] | None = None,
    first_seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    traced: Sequence[str] = (),
    static: Sequence[str] = (),
    artifacts: Artifacts = "auto",
    chunk: int | None = None,
    executor: Executor | None = None,
    allow_mixed_code: bool = False,
    rerun_changed: bool = False,
    dry_run: bool = False,
    progress: bool = True,
    deterministic: bool = False,
    search: int | None = None,
    confirm: str | os.PathLike[str] | None = None,
    maximize: str | None = None,
    minimize: str | None = None,
    across: str | Sequence[str] | None = None,
    checkpoint_seconds: float | None = CHECKPOINT_SECONDS,
    tensorboard: bool = False,
    on_progress: Callable[[Progress], object] | None = None,
) -> pd.DataFrame:
    """Runs `run(jax.random.key(seed), config)` for every seed at every point, one row each.

    >>> import jax
    >>> def run(key, config):
    ...     return {"draw": config["scale"] * jax.random.normal(key)}
    >>> table = sweep(run, {"scale": 1.0}, grid={"scale": [1, 2]}, seeds=100)
    >>> len(table), list(table.columns)
    (200, ['seed', 'scale', 'draw', 'diverged'])

    Args:
        run: A pure function that returns a dict of scalars and curves, and optionally "diverged"
            and "artifacts". Or an `Experiment`, which brings its config, grid and seeds.
        config: A dataclass instance or a dict, possibly nested. Given with an `Experiment`, it
            replaces both the config and the default grid.
        grid: Values for options, by dotted name. All combinations are run.
        points: Explicit combinations, each crossed with `grid`.
        seeds: How many (8 by default), or which.
        first_seed: Where a number of seeds starts.
        out: A folder that gets each chunk as it finishes. Runs that it holds are not run again.
        traced: Fields to batch though they are not floats.
        static: Fields to compile once per value though they are floats.
        artifacts: Whose "artifacts" go to `out`: with "auto" every run's, up to 2 GB and 4,096
            files in the folder. Or "first" for each point's first seed, "all" or "none".
        chunk: Runs per device in a call of the compiled program. By default, sized for it.
        executor: Where chunks go, such as a Dask client's `get_executor()`. By default, every
            core or device of this machine.
        allow_mixed_code: Add to a folder whose rows came from other code.
        rerun_changed: Set aside the rows of any program that has changed, and run those again.
        dry_run: Run and write nothing. Return one row per program, with its `runs_to_do`, and
            those of them that are `checkpointed`.
        progress: Name the device and report progress, on standard error.
        deterministic: Have a GPU give the same bits each time, at some cost in speed.
        search: Draw this many settings from the options that have a `Range` for their values. Each
            is crossed with the other axes.
        confirm: The folder of a search. Its best settings are run on fresh seeds, with any other
            options that `grid` gives.
        maximize, minimize: The metric that decides which are best.
        across: The options over whose values one setting has to serve. By default, `world`. Each
            combination of the search's other axes has a best setting of its own.
        checkpoint_seconds: How often a run in `Stages` is saved to `out`. With `None`, only when
            the sweep is stopped.
        tensorboard: Write curves to the subfolder `tensorboard` of `out`, as they grow.
        on_progress: Called with a `Progress` for each point of each run's curves, in this thread.

    Raises:
        InputError: The request cannot be carried out; the message says why.
    """
    experiment = _as_experiment(run, config, traced, static)
    read: Callable[..., Request] = read_request
    if winners := find_winners(experiment, confirm, maximize, minimize, across, out, progress):
        read = winners.request
    request = read(
        experiment,
        grid=grid,
        points=points,
        seeds=seeds,
        first_seed=first_seed,
        artifacts=artifacts,
        chunk=chunk,
        deterministic=deterministic,
        search=search,
        checkpoint_seconds=checkpoint_seconds,
        tensorboard=tensorboard,
        on_progress=on_progress,
        allow_mixed_code=allow_mixed_code,
        rerun_changed=rerun_changed,
    )
    return carry_out(request, out, executor, dry_run, progress)


def carry_out(
    request: Request,
    out: str | os.PathLike[str] | None,
    executor: Executor | None,
    dry_run: bool,
    progress: bool = True,
    meanwhile: Callable[[], object] = lambda: None,
) -> pd.DataFrame:
    """`sweep`, for a request that has been read. `meanwhile` is called while workers compile."""
    folder = None if out is None else Folder(out)
    if request.tensorboard and folder is None:
        raise InputError("tensorboard writes into the folder of results: give out")
    perform = functools.partial(_perform, executor, dry_run, progress)
    if (plan := request.experiment.plan) is None:
        return perform(request, folder, meanwhile)
    if folder:  # before a pilot spends hours
        folder.refuse_foreign_results()
        Launch(request._replace(points=[]), folder).read_folder(may_write=False)
    stages: dict[str, pd.DataFrame] = {}

    def run_pilot(name: str, pilot: Request) -> pd.DataFrame:
        inner = Folder(folder.path / name) if folder else None
        if progress and not dry_run:
            print(f"before the sweep itself: {name}", file=sys.stderr, flush=True)
        stages[name] = perform(pilot, inner)
        if not dry_run:
            return stages[name]
        return pd.DataFrame() if stages[name]["runs_to_do"].any() else _stored(pilot, inner)

    table = perform(planned(plan, request, run_pilot), folder, meanwhile)
    if dry_run and stages:
        return join_dry_runs(stages | {"sweep": table})
    return table


def _stored(request: Request, folder: Folder | None) -> pd.DataFrame:
    launch = Launch(request._replace(other_code="mix"), folder)
    launch.read_folder(may_write=False)
    launch.find_missing()
    return launch.table()


def _perform(
    executor: Executor | None,
    dry_run: bool,
    progress: bool,
    request: Request,
    folder: Folder | None,
    meanwhile: Callable[[], object] = lambda: None,
) -> pd.DataFrame:
    with contextlib.ExitStack() as stack:
        if folder:
            folder.refuse_foreign_results()
            if not dry_run:
                stack.enter_context(folder.locked())
        launch = Launch(request, folder)
        launch.read_folder(may_write=not dry_run)
        missing = launch.find_missing()
        if dry_run:
            return launch.dry_run(missing)

        if executor is None:
            workers = local_worker_count()
            pool = Pool(ThreadPoolExecutor(workers, "jaxtv"), 2 * workers, workers)
            stack.callback(pool.executor.shutdown, wait=False, cancel_futures=True)
        else:
            pool = Pool(executor, _FOREIGN_WINDOW, None)
        launch.read_checkpoints(missing)
        stack.callback(launch.close)
        for places, runs in missing:
            if len(runs):
                launch.add_job(places, runs, pool, progress)
        launch.run(pool, progress, meanwhile)
        return launch.table()


def _as_experiment(
    run: Run | Experiment, config: Any, traced: Sequence[str], static: Sequence[str]
) -> Experiment:
    if not isinstance(run, Experiment):
        if not callable(run):
            raise InputError(f"run must be a function (key, config) or an Experiment, not {run!r}")
        named = run.func if isinstance(run, functools.partial) else run
        run = Experiment(getattr(named, "__name__", type(named).__name__), run)
    if config is not None:
        run = dataclasses.replace(run, config=config, grid={})
    traced, static, was_traced, was_static = (
        [names] if isinstance(names, str) else list(names)
        for names in (traced, static, run.traced, run.static)
    )
    static += [name for name in was_static if name not in traced]
    return dataclasses.replace(run, traced=was_traced + traced, static=static)
