"""One launch of a sweep: find what is missing, run it and record it."""

import contextlib
import datetime
import functools
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxtv.config.options import require_float32
from jaxtv.config.schema import stored_form
from jaxtv.sweeps.compile.programs import Program
from jaxtv.sweeps.compile.tracing import Programs
from jaxtv.sweeps.execute.ahead import Ahead
from jaxtv.sweeps.execute.dispatch import Job, Pool, dispatch, resumed_first, slice_seconds
from jaxtv.sweeps.execute.dry_runs import describe_programs
from jaxtv.sweeps.execute.hardware import Hardware, local_hardware
from jaxtv.sweeps.execute.opening import OpenFolder
from jaxtv.sweeps.execute.progress_bar import show_progress
from jaxtv.sweeps.execute.shipping import PortableProgram
from jaxtv.sweeps.execute.slices import Slice
from jaxtv.sweeps.execute.tensorboard import TensorBoard
from jaxtv.sweeps.execute.termination import Terminated
from jaxtv.sweeps.execute.watching import Watcher
from jaxtv.sweeps.execute.workers import Finished
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import MAX_SEED, Point, Resolver
from jaxtv.sweeps.request.reading import Request
from jaxtv.sweeps.store import provenance
from jaxtv.sweeps.store.artifact_files import BUDGET, first_seed_over_budget, stored_artifacts
from jaxtv.sweeps.store.artifacts import write_artifacts
from jaxtv.sweeps.store.checkpoints import Checkpoints, Signature, saved_runs
from jaxtv.sweeps.store.folder import Folder
from jaxtv.sweeps.store.manifest import Manifest
from jaxtv.sweeps.store.origins import Origin
from jaxtv.sweeps.store.rows import Rows, point_of, run_ids, seed_of

_ASSUMED_MACHINES = 16  # behind an executor, which does not tell its size


class Launch:
    """Used in order: `read_folder`, `find_missing`, `read_checkpoints`, `add_job`, then `run`."""

    def __init__(self, request: Request, folder: Folder | None) -> None:
        self._request, self._folder = request, folder
        self._checkpoints: Checkpoints | None = None
        self._signatures: dict[int, Signature] = {}  # by the `id` of a job
        self._experiment, self._resolver = request.experiment, request.resolver
        self._programs = Programs(request.experiment.run, request.deterministic)
        self._resolver.settle = self._programs.settled
        self._points, self._seeds = list(map(self._programs.settled, request.points)), request.seeds
        _refuse_lost_floats(self._points)
        self._hardware: Hardware | None = None  # a worker's
        self._manifest = Manifest()
        self._asked = len(self._points)  # any after those are only run again
        self._again: list[tuple[Point, np.ndarray]] = []  # with their seeds
        self._further = [(self._points[place], seeds) for place, seeds in request.further_seeds]
        self._jobs: list[tuple[Job, dict[str, Any]]] = []  # with its entry in the manifest
        self._artifact_bytes: list[int] = []  # of one run, for each job
        self._code: dict[str, Any] | None = None
        self._entries: dict[str, list[dict[str, Any]]] = {}  # the manifest's, by static values
        self._rows = Rows()
        self._numbers = np.empty(0, np.int64)  # of the points, in `_rows`
        self._compare = _read_comparison(self._experiment, self._resolver)
        self._ahead = Ahead()
        self._start = time.perf_counter()

    def read_folder(self, may_write: bool) -> None:
        """Reads the stored rows, and checks that they came from this code."""
        if self._folder is None:
            return
        opened = OpenFolder(self._folder, self._request, self._points, self._programs.of, may_write)
        self._manifest, self._rows, self._again = opened.manifest, opened.rows, opened.again
        self._code, self._entries = opened.code, opened.entries
        asked = {point.identity for point in self._points}
        self._points += [point for point, _ in self._again if point.identity not in asked]
        launches = self._manifest.launches
        if self._request.deterministic and not all(each.get("deterministic") for each in launches):
            problem = "holds runs that were not deterministic, and they are not run again"
            warnings.warn(f"{self._folder.path} {problem}", stacklevel=2)

    def find_missing(self) -> list[tuple[list[int], np.ndarray]]:
        """For each program, the places of its points and the ids of its runs still to do."""
        self._numbers = self._rows.number(point.identity for point in self._points)
        done = complete = self._rows.ids()
        if self._folder and self._request.artifacts == "all":
            kept = stored_artifacts(self._folder, self._manifest)
            seeds = np.array([seed for _, seed in kept], np.int64)
            complete = np.intersect1d(done, run_ids(self._rows.number(p for p, _ in kept), seeds))
        groups: dict[str, list[int]] = {}
        for place, point in enumerate(self._points):
            groups.setdefault(point.static, []).append(place)
        missing = []
        for places in groups.values():
            ids = self._wanted(places)
            asks_more = (
                complete is not done and self._programs.of(self._points[places[0]]).has_artifacts
            )
            missing.append(
                (places, ids[np.isin(ids, complete if asks_more else done, invert=True)])
            )
        return missing

    def _wanted(self, places: list[int]) -> np.ndarray:
        """The runs of one program: seed by seed, so that an interrupted sweep has whole pairs."""
        asked = self._numbers[[place for place in places if place < self._asked]]
        ids, static = (
            run_ids(asked[None], self._seeds[:, None]).ravel(),
            self._points[places[0]].static,
        )
        more = [
            run_ids(self._rows.number([point.identity]), seeds)
            for point, seeds in self._further + self._again
            if point.static == static
        ]
        return np.append(ids, np.setdiff1d(np.concatenate(more), ids)) if more else ids

    def dry_run(self, missing: list[tuple[list[int], np.ndarray]]) -> pd.DataFrame:
        """One row per program, with what sets it apart. Traces those with runs to do."""
        for places, runs in missing:
            if len(runs):
                self._programs.of(self._points[places[0]])
        groups = [[self._points[place] for place in places] for places, _ in missing]
        return describe_programs(groups, self._resolver.schema).assign(
            points=[len(places) for places, _ in missing],
            runs=[len(self._wanted(places)) for places, _ in missing],
            runs_to_do=[len(runs) for _, runs in missing],
            checkpointed=self._count_checkpointed(missing),
        )

    def _count_checkpointed(self, missing: list[tuple[list[int], np.ndarray]]) -> list[int]:
        """Of each program's runs to do, those that would go on from a checkpoint."""
        saved = (
            saved_runs(self._folder, self._rows, self._manifest.upgrades) if self._folder else []
        )
        counts = []
        for places, runs in missing:
            goes_on = np.zeros(len(runs), bool)
            for header, ids in saved:
                if (has_it := np.isin(runs, ids)).any():
                    program = self._programs.of(self._points[places[0]])
                    now = Signature.of(self._experiment, program, header["program"]["platform"], {})
                    goes_on |= has_it & (now.program == header["program"])
            counts.append(int(goes_on.sum()))
        return counts

    def read_checkpoints(self, missing: list[tuple[list[int], np.ndarray]]) -> None:
        if self._folder:
            upgrades, seconds = self._manifest.upgrades, self._request.checkpoint_seconds
            self._checkpoints = Checkpoints(self._folder, self._rows, upgrades, seconds)
            to_do = np.concatenate([np.empty(0, np.int64), *(runs for _, runs in missing)])
            self._checkpoints.release(np.setdiff1d(self._rows.ids(), to_do))

    def add_job(self, places: list[int], runs: np.ndarray, pool: Pool, progress: bool) -> None:
        """Traces and sizes one program."""
        executor, machines = pool.executor, 1 if pool.local_workers else _ASSUMED_MACHINES
        points = [self._points[place] for place in places]
        program = self._programs.of(points[0])
        if self._hardware is None:
            self._hardware = executor.submit(local_hardware).result()
            _say(f"running on {'workers with ' if machines > 1 else ''}{self._hardware}", progress)
        platform, chunk = self._hardware.platform, self._request.chunk
        portable = PortableProgram(program, platform)
        sizing = executor.submit(
            PortableProgram.size, portable, len(runs), machines, chunk
        ).result()
        entries = self._entries.get(points[0].static, ())
        known = (x for x in entries if x["fingerprint"] == program.lowering(platform).fingerprint)
        entry: dict[str, Any] = next(known, {})
        has_run_here = entry.get("device") == sizing.device and not chunk
        if has_run_here and (not entry["cramped"] or entry["chunk"] >= sizing.chunk):
            sizing = sizing._replace(chunk=entry["chunk"], cramped=entry["cramped"])
        if pool.compiles_ahead:  # while this thread takes the fingerprint, and traces the next
            self._ahead.add(portable, sizing.chunk)

        self._code = self._code or provenance.describe_code(self._experiment)
        if not entry:
            fingerprint = program.lowering(platform).fingerprint
            entry = {"point": points[0].identity, "fingerprint": fingerprint, "platform": platform}
            entry["calls_out"] = provenance.calls_out(program.traced.jaxpr.jaxpr)
            self._code["programs"].append(entry)
        entry |= sizing.stored()
        self._code["derived"] |= {
            point.identity: point.derived for point in points if point.derived
        }

        values = {}
        for name, dtype in program.recipe.dtypes.items():
            values[name] = np.zeros(len(self._rows.identities), dtype)
            values[name][self._numbers[places]] = [point.traced[name] for point in points]
        signature_on = functools.partial(Signature.of, self._experiment, program, values=values)
        saved = (
            self._checkpoints.resume(
                runs, program, signature_on, self._request.other_code != "refuse"
            )
            if self._checkpoints
            else []
        )
        runs, waiting = resumed_first(runs, saved)
        keeps = np.full(len(runs), bool(self._folder and program.has_artifacts))
        self._artifact_bytes.append(program.artifact_bytes)
        job = Job(portable, sizing, runs, keeps, values, program.cost.work, waiting)
        if program.staged:
            job.schedule, self._signatures[id(job)] = (
                program.staged.schedule,
                signature_on(platform),
            )
            seconds = slice_seconds(pool, sizing, program.staged.carry)
            job.slice_seconds = min(seconds, self._request.checkpoint_seconds)
        self._jobs.append((job, entry))
        self._note_columns(program)

    def close(self) -> None:
        self._ahead.close()

    def run(self, pool: Pool, progress: bool, meanwhile: Callable[[], object]) -> None:
        try:
            self._run(pool, progress, meanwhile)
        except Terminated as terminated:
            _say("terminated: the runs under way are saved, and the same command goes on", progress)
            terminated.pass_on()
            raise

    def _run(self, pool: Pool, progress: bool, meanwhile: Callable[[], object]) -> None:
        jobs = [job for job, _ in self._jobs]
        record, checkpoints = self._record_request(), self._checkpoints
        origins = {id(job): Origin.of(self._code or {}, entry) for job, entry in self._jobs}
        self._programs.clear()
        self._choose_artifacts(jobs)
        if resumed := sum(len(x.places) for job in jobs for x in job.waiting if x.paused):
            _say(f"going on from the checkpoints of {resumed:,} runs", progress)

        def take(job: Job, ids: np.ndarray, result: Finished | Slice) -> None:
            if not job.left:
                self._ahead.note_done()
            record["chunk_seconds"] += result.seconds
            record["compile_seconds"] += result.compile_seconds
            finished = result.finished if isinstance(result, Slice) else result
            share, news = 1.0, ""
            if finished:
                self._store(ids, finished, origins[id(job)])
                record["runs"] += len(ids)
            if isinstance(result, Slice) and job.schedule:
                share = (result.paused.calls - result.first_call) / job.schedule.calls
                news = watcher.see_slice(job.schedule, ids, result)
                if checkpoints and not finished:  # last, so that no point goes untold
                    checkpoints.note(ids, result.paused, self._signatures[id(job)], result.seconds)
            if finished:
                watcher.see_rows(job.schedule, ids, finished.columns)
            advance(len(ids) * bool(finished), share * len(ids) * job.work, news)

        total = sum(job.left for job in jobs), sum(job.work_left() for job in jobs)
        with contextlib.ExitStack() as stack:
            stack.callback(self._save_timings, record)
            watcher = stack.enter_context(self._watcher())
            advance = stack.enter_context(show_progress(*total, enabled=progress and bool(jobs)))
            save = checkpoints.save_all if checkpoints and self._signatures else None
            dispatch(jobs, pool, meanwhile, take, save)
            if left := self._manifest.drop_unfinished(self._rows):
                problem = f"the folder no longer waits for {left:,} runs of an earlier command"
                warnings.warn(f"{problem}: run that again if you want them", stacklevel=2)

    def _choose_artifacts(self, jobs: list[Job]) -> None:
        wanted, first = self._request.artifacts, int(self._seeds[0])
        last = {"none": -1, "first": first}.get(wanted, MAX_SEED)
        if wanted == "auto" and self._folder:
            seeds = [seed_of(job.runs[job.keeps_artifacts]) for job in jobs]
            if (
                unkept := first_seed_over_budget(self._folder, seeds, self._artifact_bytes)
            ) is not None:
                last = max(unkept - 1, first)
            if left := sum(int((each > last).sum()) for each in seeds):
                problem = f"{left:,} runs of seeds above {last:,} keep no artifacts"
                warnings.warn(f"{problem}, which would pass {BUDGET}", stacklevel=2)
        for job in jobs:
            job.keeps_artifacts &= seed_of(job.runs) <= last

    @contextlib.contextmanager
    def _watcher(self) -> Iterator[Watcher]:
        listeners = [self._request.on_progress] if self._request.on_progress else []
        with contextlib.ExitStack() as stack:
            if self._request.tensorboard and self._folder:
                identities = [point.identity for point in self._points]
                board = TensorBoard(self._folder.path / "tensorboard", identities)
                listeners.append(stack.enter_context(contextlib.closing(board)))
            yield Watcher(self._rows, self._experiment.headline, listeners)

    def _store(self, ids: np.ndarray, finished: Finished, origin: Origin) -> None:
        chunk = self._rows.chunk(ids, finished.columns, len(self._manifest.code))
        if self._folder:
            self._save_narrowed_chunks()
            for place, arrays in finished.artifacts.items():  # first: a row promises them
                identity = self._rows.identities[point_of(ids[place])]
                write_artifacts(self._folder, identity, int(seed_of(ids[place])), arrays, origin)
            self._folder.write_chunk(chunk, origin)
        if self._checkpoints:
            self._checkpoints.release(ids)
        self._rows.add(chunk, {})

    def _save_timings(self, record: dict[str, Any]) -> None:
        record["wall_seconds"] = time.perf_counter() - self._start
        with contextlib.suppress(OSError):  # a full disk has raised already
            self._save()

    def table(self) -> pd.DataFrame:
        wanted = list(run_ids(self._numbers[: self._asked, None], self._seeds[None, :]))
        for place, seeds in self._request.further_seeds:
            wanted[place] = np.union1d(wanted[place], run_ids(self._numbers[place], seeds))
        return self._manifest.table(self._rows, np.concatenate([np.empty(0, np.int64), *wanted]))

    def _note_columns(self, program: Program) -> None:
        manifest, names = self._manifest, program.traced.out_info[0]
        manifest.metrics = [
            n for n in dict.fromkeys([*manifest.metrics, *names]) if n != "diverged"
        ]
        manifest.curve_labels |= program.curve_labels

    def _record_request(self) -> dict[str, Any]:
        manifest, experiment, schema = self._manifest, self._experiment, self._resolver.schema
        if self._code is not None and not any(self._code is code for code in manifest.code):
            manifest.code.append(self._code)
        manifest.experiment = {
            "name": experiment.name,
            "question": experiment.question,
            "headline": list(experiment.headline),
            "lower_is_better": list(experiment.lower_is_better),
            "compare": self._compare,
            "has_figures": bool(experiment.figures or experiment.lead or experiment.summary),
            "may_be_none": schema.may_be_none,
            "follows": manifest.about("follows") | schema.follows,
            "short_names": {n: [part, x.ending] for n, (part, x) in schema.short_names.items()},
            "chosen_on": sorted({*manifest.about("chosen_on"), *self._request.chosen_on}),
            "searched": list(dict.fromkeys([*manifest.about("searched"), *self._request.searched])),
        }
        manifest.options = list(dict.fromkeys([*manifest.options, *schema.all_options]))
        manifest.add_request([point.identity for point in self._points[: self._asked]], self._seeds)
        manifest.request_each({point.identity: seeds for point, seeds in self._further})
        record = {
            "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "versions": provenance.package_versions(),
            "devices": sorted({job.sizing.device for job, _ in self._jobs}),
            "deterministic": self._request.deterministic,
            "runs": 0,
            "compile_seconds": 0.0,
            "chunk_seconds": 0.0,
            "wall_seconds": None,
        }
        if self._jobs:
            manifest.launches.append(record)
        self._save()
        return record

    def _save_narrowed_chunks(self) -> None:
        narrowed = [(job, entry) for job, entry in self._jobs if entry["chunk"] > job.sizing.chunk]
        for job, entry in narrowed:
            entry |= job.sizing.stored()
        if narrowed:
            self._save()

    def _save(self) -> None:
        if self._folder:
            self._folder.write_manifest(self._manifest)


def _refuse_lost_floats(points: list[Point]) -> None:
    for point in () if jax.enable_x64.value else points:
        for name, value in point.traced.items():
            require_float32(name, value)


def _say(text: str, progress: bool) -> None:
    if progress:
        print(text, file=sys.stderr, flush=True)


def _read_comparison(experiment: Experiment, resolver: Resolver) -> list[Any] | None:
    if experiment.compare is None:
        return None
    written, *levels = experiment.compare
    name = resolver.schema.find(written)
    declared = resolver.schema.all_options[name]
    return [name, *(stored_form(name, declared.read(name, level)) for level in levels)]
