"""Feeding chunks to an executor, a bounded number at a time."""

import queue
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from jaxtv.sweeps.compile.programs import Inputs
from jaxtv.sweeps.compile.staged_programs import Carry
from jaxtv.sweeps.execute.memory import failed_alone, is_out_of_memory
from jaxtv.sweeps.execute.shipping import PortableProgram
from jaxtv.sweeps.execute.slices import Paused, Slice
from jaxtv.sweeps.execute.termination import deferred_termination
from jaxtv.sweeps.execute.workers import Finished, Sizing
from jaxtv.sweeps.store.rows import point_of, seed_of
from jaxtv.tallies import Schedule

_FIRST_FOREIGN_CHUNKS = 32  # in stages, until more workers have shown themselves
_LOCAL_SLICE_SECONDS, _FOREIGN_SLICE_SECONDS = 1.0, 10.0
_BYTES_PER_SECOND = 2e6  # of work: a gigabit link is then busy for 3% of the time


class Portion(NamedTuple):
    places: range  # in a job's `runs`
    paused: Paused | None = None

    def cut(self, at: slice) -> "Portion":
        return Portion(self.places[at], self.paused and self.paused.take(at))


@dataclass
class Job:
    """The runs that one program has to do."""

    portable: PortableProgram | None  # dropped with its executables when the job is done
    sizing: Sizing
    runs: np.ndarray  # ids, see rows.run_ids
    keeps_artifacts: np.ndarray  # [runs] bool
    values: dict[str, np.ndarray]  # of each traced field, by point
    work: float  # of one run
    waiting: list[Portion]  # the last is next
    schedule: Schedule | None = None  # if its runs come in stages
    slice_seconds: float = 1.0
    left: int = field(init=False)

    def __post_init__(self) -> None:
        self.left = len(self.runs)

    def work_left(self) -> float:
        calls = self.schedule.calls if self.schedule else 1
        done = sum(len(places) * paused.calls for places, paused in self.waiting if paused)
        return self.work * (self.left - done / calls)


class Pool(NamedTuple):
    executor: Executor
    window: int  # the most chunks under way
    local_workers: int | None  # None on an executor that does not tell its size

    @property
    def compiles_ahead(self) -> bool:
        return (self.local_workers or 0) > 1


def resumed_first(
    runs: np.ndarray, saved: Sequence[tuple[np.ndarray, Paused]]
) -> tuple[np.ndarray, list[Portion]]:
    """A job's `runs` and `waiting`, given the groups of its runs that have a checkpoint."""
    fresh = runs[~np.isin(runs, np.concatenate([runs[:0], *(ids for ids, _ in saved)]))]
    groups, portions, start = [*saved, (fresh, None)], [], 0
    for ids, paused in groups:
        portions += [Portion(range(start, start + len(ids)), paused)] if len(ids) else []
        start += len(ids)
    return np.concatenate([ids for ids, _ in groups]), portions[::-1]


def slice_seconds(pool: Pool, sizing: Sizing, carry: Carry) -> float:
    """How long a chunk goes on before it reports. On a cluster, its state travels each time."""
    if pool.local_workers:
        return _LOCAL_SLICE_SECONDS
    one_run = sum(leaf.size * leaf.dtype.itemsize for leaf in (carry.sums, *carry.leaves))
    return max(_FOREIGN_SLICE_SECONDS, one_run * sizing.chunk * sizing.devices / _BYTES_PER_SECOND)


def dispatch(
    jobs: Sequence[Job],
    pool: Pool,
    on_started: Callable[[], object],
    on_result: Callable[[Job, np.ndarray, Finished | Slice], None],
    save: Callable[[], object] | None = None,
) -> None:
    """Runs every job. Memory errors halve a job's chunk. `save` is called however it ends.

    Raises:
        Terminated: After a SIGTERM, if there is a `save`.
    """
    done: queue.SimpleQueue[Future[Any] | None] = queue.SimpleQueue()
    under_way: dict[Future[Any], tuple[Job, Portion, int]] = {}
    workers: set[Any] = set()
    # Chunks in stages take turns, so more of them than workers would only delay each one's row.
    is_staged = any(job.schedule for job in jobs)

    def fill() -> None:
        turns = pool.local_workers or max(2 * len(workers), _FIRST_FOREIGN_CHUNKS)
        window = min(pool.window, turns) if is_staged else pool.window
        for job, portion in _next_chunks(jobs, window - len(under_way)):
            future = _submit(pool.executor, job, portion)
            under_way[future] = (job, portion, job.sizing.chunk)
            future.add_done_callback(done.put)

    with deferred_termination(lambda: done.put(None), enabled=save is not None) as check:
        try:
            fill()
            if under_way:
                on_started()
            while under_way:
                future = done.get()
                check()
                assert future is not None
                job, portion, width = under_way.pop(future)
                error = future.exception()
                if error is not None and is_out_of_memory(error):
                    _narrow(job, width, error)
                    job.waiting.append(portion)
                    fill()
                    continue
                result = future.result()
                if isinstance(result, Slice):
                    workers.add(result.worker)
                if isinstance(result, Slice) and not result.finished:
                    job.waiting.append(Portion(portion.places, result.paused))
                    fill()  # so that it goes on while it is saved
                else:
                    job.left -= len(portion.places)
                on_result(job, job.runs[portion.places.start : portion.places.stop], result)
                if not job.left:
                    job.portable = None
                fill()
        finally:
            for future in under_way:
                future.cancel()
            if save:
                save()


def _next_chunks(jobs: Sequence[Job], count: int) -> Iterator[tuple[Job, Portion]]:
    for job in jobs:
        while count and job.waiting:
            portion, width = job.waiting.pop(), job.sizing.chunk * job.sizing.devices
            if len(portion.places) > width:
                job.waiting.append(portion.cut(slice(width, None)))
                portion = portion.cut(slice(width))
            count -= 1
            yield job, portion
        if not count:
            return


def _submit(executor: Executor, job: Job, portion: Portion) -> Future[Any]:
    assert job.portable is not None
    span = slice(portion.places.start, portion.places.stop)
    points, seeds = point_of(job.runs[span]), seed_of(job.runs[span])
    inputs = Inputs(seeds.astype(np.uint32), {name: of[points] for name, of in job.values.items()})
    given = (
        job.portable,
        job.sizing.chunk,
        inputs,
        np.flatnonzero(job.keeps_artifacts[span]).tolist(),
    )
    if job.schedule:
        return executor.submit(PortableProgram.advance, *given, portion.paused, job.slice_seconds)
    return executor.submit(PortableProgram.run, *given)


def _narrow(job: Job, failed_width: int, error: BaseException) -> None:
    if failed_width == 1:
        raise failed_alone(error) from error
    if job.sizing.chunk >= failed_width:
        job.sizing = job.sizing._replace(chunk=failed_width // 2, cramped=False)
        message = f"out of memory with chunks of {failed_width}: going on with {failed_width // 2}"
        warnings.warn(message, stacklevel=2)
