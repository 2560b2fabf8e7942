"""What a worker does with runs in `Stages`: it takes a chunk a few seconds further."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxtv.sweeps.compile.programs import Inputs, Program
from jaxtv.sweeps.compile.sizing import Cost
from jaxtv.sweeps.compile.staged_programs import Carry
from jaxtv.sweeps.execute.workers import Finished, Runner

_MOST_GROWTH = 32  # of the calls from one slice to the next, in case the first ones were cheap


class Paused:
    """Runs that have done `calls`. They stay on their device, unless they are saved or sent."""

    def __init__(self, calls: int, carry: Carry | None, count: int = 0) -> None:
        self.calls = calls
        self._on_host = carry  # leading with the runs
        self._count = len(carry.sums) if carry else count
        self.parts: list[Carry] = []  # as an executable gave them, padded to its `span`
        self.prepared: list[Any] = []  # for each of those, by `set_up`
        self.span = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Paused, (self.calls, self.carry())

    def carry(self) -> Carry:
        return self._on_host or Runner.joined(self.parts, self.span, self._count)

    def sums(self) -> np.ndarray:
        if self._on_host:
            return self._on_host.sums
        return Runner.joined([part.sums for part in self.parts], self.span, self._count)

    def take(self, places: Any) -> "Paused":
        return Paused(self.calls, jax.tree.map(lambda leaf: leaf[places], self.carry()))


class Slice(NamedTuple):
    paused: Paused  # once the runs have finished, only its sums
    finished: Finished | None
    first_call: int
    seconds: float
    compile_seconds: float
    worker: tuple[str, int, int]


class StagedRunner(Runner):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        assert program.staged
        self._calls = program.staged.schedule.calls
        self._pace: dict[int, tuple[int, float]] = {}  # by width: the last calls, and their seconds

    def run(self, width: int, inputs: Inputs, keep: list[int]) -> Finished:
        finished = self.advance(width, inputs, keep, None, np.inf).finished
        assert finished
        return finished

    def advance(
        self, width: int, inputs: Inputs, keep: list[int], paused: Paused | None, seconds: float
    ) -> Slice:
        """Goes on for about `seconds`. No result depends on where a slice ends."""
        compiled, count, span = self._compiled(width), len(inputs.seed), self._span(width)
        advance, init, set_up, finish = compiled.executables
        given, first_call = self._padded(inputs, count, span), paused.calls if paused else 0
        with self._room_for(compiled):
            began, done = time.perf_counter(), first_call
            if paused and paused.span == span:
                parts, prepared = paused.parts, paused.prepared
            else:
                parts = (
                    self._padded(paused.carry(), count, span) if paused else list(map(init, given))
                )
                prepared = list(map(set_up, given))
            jax.block_until_ready((parts, prepared))
            start = time.perf_counter()
            while done < self._calls:
                before = time.perf_counter()
                calls = min(self._calls_within(width, start + seconds - before), self._calls - done)
                ends = np.int32(done), np.int32(done + calls)
                parts = [advance(*ends, *each) for each in zip(parts, given, prepared, strict=True)]
                jax.block_until_ready(parts)
                done, now = done + calls, time.perf_counter()
                self._pace[width] = calls, now - before
                if now - start > seconds / 2:
                    break
            outputs = []
            if done == self._calls:
                outputs = [finish(*each) for each in zip(parts, given, strict=True)]
                parts, prepared = [Carry([], part.sums) for part in parts], []
            jax.block_until_ready(outputs)
            spent = time.perf_counter() - began
        compile_seconds = self._new_compile_seconds()
        finished = self._finished(outputs, span, count, keep) if outputs else None
        on_device = Paused(done, None, count)
        on_device.parts, on_device.prepared, on_device.span = parts, prepared, span
        return Slice(
            on_device,
            finished and finished._replace(seconds=spent, compile_seconds=compile_seconds),
            first_call,
            spent,
            compile_seconds,
            (socket.gethostname(), os.getpid(), threading.get_ident()),
        )

    def _calls_within(self, width: int, seconds: float) -> int:
        if width not in self._pace:
            return 1
        calls, spent = self._pace[width]
        return max(int(calls * min(seconds / spent, _MOST_GROWTH)), 1)

    def _lowered(self, width: int) -> Iterator[tuple[jax.stages.Lowered, bool]]:
        return self.program.lower_stages(width, self._devices)

    def _cost_at_risk(self) -> Cost:
        return self.program.cost._replace(work=self.program.cost.work / self._calls)


def runner_for(program: Program) -> Runner:
    return StagedRunner(program) if program.staged else Runner(program)
