"""What a worker does: size, compile and run chunks on the devices of its own process."""

import contextlib
import functools
import gc
import itertools
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxtv.sweeps.compile import sizing
from jaxtv.sweeps.compile.compiler import compiler_options
from jaxtv.sweeps.compile.programs import Inputs, Program
from jaxtv.sweeps.execute.hardware import core_count
from jaxtv.sweeps.execute.memory import (
    check_fits,
    failed_alone,
    is_out_of_memory,
    memory_needed,
    release_freed_memory,
    usable_memory,
)
from jaxtv.types import PyTree

# A finished program's executable hangs on cycles of references. Each holds a thousand or more of
# the 65,530 memory maps that Linux allows, and XLA aborts when they run out.
_COMPILES_PER_COLLECTION = 8
_STAGES_AT_ONCE = 2  # a third of a compile uses one core, and leaves room for another

_compiles = itertools.count(1)
_compiling = threading.Lock()  # XLA compiles on all cores, and two at once double the memory
_reporting = threading.Lock()
# A batched LAPACK call blocks one of XLA's threads until the others have done its work. Without a
# thread to spare, the process hangs.
_lapack_room = threading.Semaphore(max(core_count() - 1, 1))


class Sizing(NamedTuple):
    chunk: int  # runs on each device, in one call
    device: str
    cramped: bool  # the chunk is only this narrow for want of runs
    devices: int = 1

    def stored(self) -> dict[str, Any]:
        return {"chunk": self.chunk, "device": self.device, "cramped": self.cramped}


class Compiled(NamedTuple):
    executables: list[Any]
    needed: int  # bytes
    room: threading.Semaphore  # admits as many calls at once as memory allows


class Finished(NamedTuple):
    columns: dict[str, np.ndarray]  # each leads with the runs
    artifacts: dict[int, PyTree]  # by the run's place in the chunk
    seconds: float = 0.0  # in the compiled program
    compile_seconds: float = 0.0


class Runner:
    """A program and its executables, shared by the threads of one process."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._executables: dict[int, Compiled] = {}
        self._begun: dict[int, Iterator[tuple[jax.stages.Lowered, bool]]] = {}
        self._unreported_seconds: list[float] = []

    @functools.cached_property
    def _calls_lapack(self) -> bool:
        return jax.default_backend() == "cpu" and self.program.lowering("cpu").calls_lapack

    @functools.cached_property
    def _devices(self) -> list[Any]:
        """One executable spans them all. A run that pads a call must not reach a callback."""
        devices = jax.local_devices()
        alone = len(devices) == 1 or self.program.cost.calls_python or self._calls_lapack
        return devices[:1] if alone else devices

    def size(self, runs: int, machines: int, chunk: int | None) -> Sizing:
        """The chunk for this process's hardware, unless `chunk` is given."""
        device, count, cost = self._devices[0], len(self._devices), self.program.cost
        memory = usable_memory(device)
        check_fits(cost.certain_bytes, memory)
        chunk = chunk or (1 if cost.calls_python else None)
        if chunk or device.platform == "cpu":
            return Sizing(chunk or sizing.cpu_chunk(cost), device.device_kind, False, count)

        def bytes_at(width: int) -> int:
            try:
                return self._compiled(width).needed
            except Exception as error:  # tuning a GPU's kernels allocates too
                if not is_out_of_memory(error):
                    raise
                if width == 1:
                    raise failed_alone(error) from error
                return 2 * memory

        share = -(-runs // (machines * count))
        width = sizing.accelerator_chunk(self._cost_at_risk(), share, memory, bytes_at)
        return Sizing(width, device.device_kind, width == share, count)

    def lower_first(self, width: int) -> None:
        """So that `prepare` can start on the slowest program without waiting for Python's lock."""
        with self.program.recipe.configured():
            programs = self._lowered(width)
            self._begun[width] = itertools.chain([next(programs)], programs)

    def prepare(self, width: int) -> None:
        self._compiled(width)

    def run(self, width: int, inputs: Inputs, keep: list[int]) -> Finished:
        """Runs `inputs`, `width` to a device, and keeps the artifacts of the places in `keep`."""
        compiled, count, span = self._compiled(width), len(inputs.seed), self._span(width)
        outputs, seconds = [], 0.0
        for padded in self._padded(inputs, count, span):
            with self._room_for(compiled):
                start = time.perf_counter()
                outputs.append(jax.block_until_ready(compiled.executables[0](padded)))
                seconds += time.perf_counter() - start
        finished = self._finished(outputs, span, count, keep)
        return finished._replace(seconds=seconds, compile_seconds=self._new_compile_seconds())

    @staticmethod
    def joined(parts: list[PyTree], span: int, count: int) -> PyTree:
        """The results of some calls in NumPy, leading with the runs and without the padding."""

        def on_host(*leaves: Any) -> np.ndarray:
            return (np.stack if span == 1 else np.concatenate)(jax.device_get(leaves))[:count]

        return jax.tree.map(on_host, *parts)

    def _span(self, width: int) -> int:
        return width * len(self._devices)

    def _padded(self, runs: PyTree, count: int, span: int) -> list[PyTree]:
        """The arguments of each call. There are several if another worker has more devices."""
        calls = np.minimum(np.arange(-(-count // span) * span), count - 1).reshape(-1, span)
        return [jax.tree.map(lambda x, at=at: x[at[0] if span == 1 else at], runs) for at in calls]

    @contextlib.contextmanager
    def _room_for(self, compiled: Compiled) -> Iterator[None]:
        lapack_room = _lapack_room if self._calls_lapack else contextlib.nullcontext()
        with self.program.recipe.configured(), compiled.room, lapack_room:
            yield

    def _finished(self, outputs: list[PyTree], span: int, count: int, keep: list[int]) -> Finished:
        wanted = [(columns, artifacts if keep else None) for columns, artifacts in outputs]
        columns, artifacts = self.joined(wanted, span, count)
        kept = {place: jax.tree.map(lambda x, at=place: x[at], artifacts) for place in keep}
        return Finished(self.program.packing.unpack(columns), kept)

    def _new_compile_seconds(self) -> float:
        with _reporting:
            compiles, self._unreported_seconds = self._unreported_seconds, []
        return sum(compiles)

    def _lowered(self, width: int) -> Iterator[tuple[jax.stages.Lowered, bool]]:
        """Each program, with whether it is a slight part of the run."""
        yield self.program.lower(width, self._devices), False

    def _cost_at_risk(self) -> sizing.Cost:
        """Of what a crash would lose of one run."""
        return self.program.cost

    def _compiled(self, width: int) -> Compiled:
        if width not in self._executables:
            with _compiling, self.program.recipe.configured():
                if width not in self._executables:
                    self._executables[width] = self._compile(width)
        return self._executables[width]

    def _compile(self, width: int) -> Compiled:
        start, device, recipe = time.perf_counter(), self._devices[0], self.program.recipe

        def compiled(lowered: jax.stages.Lowered, is_slight: bool) -> Any:
            given = device.platform, self.program.cost, width, recipe.deterministic, is_slight
            with recipe.configured():
                return lowered.compile(compiler_options(*given))

        if next(_compiles) % _COMPILES_PER_COLLECTION == 0:
            gc.collect()
        release_freed_memory()
        with ThreadPoolExecutor(_STAGES_AT_ONCE) as pool:
            programs = self._begun.pop(width, None) or self._lowered(width)
            under_way = [pool.submit(compiled, *each) for each in programs]
        executables = [future.result() for future in under_way]
        release_freed_memory()
        needed, memory = max(map(memory_needed, executables)), usable_memory(device)
        if width == 1:
            check_fits(needed, memory)
        elif needed > memory and device.platform == "cpu":
            # The operating system would grant this much and then kill the process.
            raise MemoryError(f"a chunk of {width} needs {needed:,} bytes")
        with _reporting:
            self._unreported_seconds.append(time.perf_counter() - start)
        return Compiled(executables, needed, threading.Semaphore(max(memory // max(needed, 1), 1)))
