"""Compiling programs before their turn, while others are traced or run."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor

from jaxtv.sweeps.execute.dispatch import Job

_MOST_WAITING = 8  # each executable holds memory, and a thousand or more of the process's maps


class Ahead:
    """Takes jobs in the order in which they will run. An error waits for the job's own turn."""

    def __init__(self) -> None:
        self._compiler = ThreadPoolExecutor(1, "jaxtv-compile")
        self._later: deque[Job] = deque()
        self._begun: list[Job] = []

    def add(self, job: Job) -> None:
        self._later.append(job)
        self.go_on()

    def go_on(self) -> None:
        self._begun = [job for job in self._begun if job.left]
        while self._later and len(self._begun) < _MOST_WAITING:
            self._begun.append(job := self._later.popleft())
            self._compiler.submit(_prepare, job)

    def close(self) -> None:
        self._compiler.shutdown(wait=False, cancel_futures=True)


def _prepare(job: Job) -> None:
    if portable := job.portable:
        portable.prepare(job.sizing.chunk)
