"""Compiling programs before their turn, while others are traced or run."""

import gc
import time
import weakref
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from jaxtv.sweeps.execute.shipping import PortableProgram

_MOST_WAITING = 3  # enough to last while a grid is traced. Each executable holds memory.
_SECONDS_PER_COLLECTION = 4  # of compiling, beside which collecting the garbage is cheap


class Ahead:
    """Takes programs in the order in which they will run. An error waits for the program's turn."""

    def __init__(self) -> None:
        self._compiler = ThreadPoolExecutor(1, "jaxtv-compile")
        self._later: deque[tuple[weakref.ref[PortableProgram], int]] = deque()
        self._room, self._has_garbage, self._seconds = _MOST_WAITING, False, 0.0

    def add(self, program: PortableProgram, width: int) -> None:
        if self._room == _MOST_WAITING:  # the compiler is idle, and tracing would hold it up
            program.lower_first(width)
        self._later.append((weakref.ref(program), width))  # a finished one is to be freed
        self._go_on()

    def note_done(self) -> None:
        self._room, self._has_garbage = self._room + 1, True
        self._go_on()

    def close(self) -> None:
        self._compiler.shutdown(wait=False, cancel_futures=True)

    def _go_on(self) -> None:
        if self._later and self._room:
            self._room -= 1
            self._compiler.submit(self._prepare, *self._later.popleft())

    def _prepare(self, reference: weakref.ref[PortableProgram], width: int) -> None:
        if self._has_garbage and self._seconds > _SECONDS_PER_COLLECTION:
            self._has_garbage, self._seconds = False, 0
            gc.collect()  # cycles keep a finished program, with some 100 MB
        if program := reference():
            start = time.monotonic()
            program.prepare(width)
            self._seconds += time.monotonic() - start
