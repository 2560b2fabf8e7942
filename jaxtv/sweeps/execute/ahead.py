"""Compiling programs before their turn, while others are traced or run."""

import weakref
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from jaxtv.sweeps.execute.shipping import PortableProgram

_MOST_WAITING = 3  # enough to last while a grid is traced. Each executable holds memory.


class Ahead:
    """Takes programs in the order in which they will run. An error waits for the program's turn."""

    def __init__(self) -> None:
        self._compiler = ThreadPoolExecutor(1, "jaxtv-compile")
        self._later: deque[tuple[weakref.ref[PortableProgram], int]] = deque()
        self._room = _MOST_WAITING

    def add(self, program: PortableProgram, width: int) -> None:
        self._later.append((weakref.ref(program), width))  # a finished one is to be freed
        self._go_on()

    def note_done(self) -> None:
        self._room += 1
        self._go_on()

    def close(self) -> None:
        self._compiler.shutdown(wait=False, cancel_futures=True)

    def _go_on(self) -> None:
        if self._later and self._room:
            self._room -= 1
            self._compiler.submit(_prepare, *self._later.popleft())


def _prepare(reference: weakref.ref[PortableProgram], width: int) -> None:
    if program := reference():
        program.prepare(width)
