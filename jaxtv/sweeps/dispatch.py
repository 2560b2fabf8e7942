"""Feeding chunks to an executor, a bounded number at a time."""

import queue
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxtv.sweeps.memory import failed_alone, is_out_of_memory
from jaxtv.sweeps.programs import Inputs
from jaxtv.sweeps.rows import point_of, seed_of
from jaxtv.sweeps.shipping import PortableProgram
from jaxtv.sweeps.workers import Finished, Sizing


@dataclass
class Job:
    """The runs that one program has to do."""

    portable: PortableProgram | None  # dropped with its executables when the job is done
    sizing: Sizing
    runs: np.ndarray  # ids, see rows.run_ids
    keeps_artifacts: np.ndarray  # [runs] bool
    values: dict[str, np.ndarray]  # of each traced field, by point
    work: float  # of one run
    waiting: list[range] = field(init=False)  # places in `runs`
    left: int = field(init=False)

    def __post_init__(self) -> None:
        self.waiting, self.left = [range(len(self.runs))], len(self.runs)


def dispatch(
    jobs: Sequence[Job],
    executor: Executor,
    window: int,
    on_started: Callable[[], object],
    on_finished: Callable[[Job, np.ndarray, Finished], None],
) -> None:
    """Runs every job, with at most `window` chunks under way. Memory errors halve a job's chunk."""
    has_started = False
    done: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    under_way: dict[Future[Any], tuple[Job, range, int]] = {}
    try:
        while True:
            for job, places in _next_chunks(jobs, window - len(under_way)):
                future = _submit(executor, job, places)
                under_way[future] = (job, places, job.sizing.chunk)
                future.add_done_callback(done.put)
            if not under_way:
                return
            if not has_started:
                has_started = True
                on_started()
            future = done.get()
            job, places, width = under_way.pop(future)
            error = future.exception()
            if error is not None and is_out_of_memory(error):
                _narrow(job, width, error)
                job.waiting.append(places)
                continue
            on_finished(job, job.runs[places.start : places.stop], future.result())
            job.left -= len(places)
            if not job.left:
                job.portable = None
    finally:
        for future in under_way:
            future.cancel()


def _next_chunks(jobs: Sequence[Job], count: int) -> Iterator[tuple[Job, range]]:
    for job in jobs:
        while count and job.waiting:
            places, width = job.waiting.pop(), job.sizing.chunk * job.sizing.devices
            if len(places) > width:
                job.waiting.append(places[width:])
            count -= 1
            yield job, places[:width]
        if not count:
            return


def _submit(executor: Executor, job: Job, places: range) -> Future[Finished]:
    assert job.portable is not None
    span = slice(places.start, places.stop)
    points, seeds = point_of(job.runs[span]), seed_of(job.runs[span])
    inputs = Inputs(seeds.astype(np.uint32), {name: of[points] for name, of in job.values.items()})
    keep = np.flatnonzero(job.keeps_artifacts[span]).tolist()
    return executor.submit(PortableProgram.run, job.portable, job.sizing.chunk, inputs, keep)


def _narrow(job: Job, failed_width: int, error: BaseException) -> None:
    if failed_width == 1:
        raise failed_alone(error) from error
    if job.sizing.chunk >= failed_width:
        job.sizing = job.sizing._replace(chunk=failed_width // 2, cramped=False)
        message = f"out of memory with chunks of {failed_width}: going on with {failed_width // 2}"
        warnings.warn(message, stacklevel=2)
