"""How many runs go into one chunk."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import jax.extend.core

from jaxtv.sweeps.execute.memory import check_fits
from jaxtv.sweeps.request.reading import MAX_CHUNK

_CPU_WORK = 2e8  # about a tenth of a second, in which the engine's own time vanishes
_CPU_CACHE_BYTES = 16 * 2**20
_CPU_MAX_CHUNK = 4096
_CPU_MIN_BATCH = 8  # narrower vmaps are slower than none, and can take far more memory
_CPU_OPEN_ENDED_CHUNK = 64
_CPU_SMALL_OPERATION = 300  # elements, on average
_CPU_LOOP_CHUNK, _CPU_LOOP_BYTES = 32, 64 * 2**20
_ACCELERATOR_WORK = 3e13  # keeps what a crash can lose to minutes
_ASSUMED_TRIPS = 10
_CALLBACKS = {"debug_callback", "debug_print", "io_callback", "pure_callback"}
_STORES_ITS_OPERANDS = {"scan", "while", "dot_general", "conv_general_dilated", "sort"}


class Cost(NamedTuple):
    """A rough reading of one run's jaxpr. It needs no timing, so it is the same every time."""

    work: float  # element operations
    largest_bytes: int  # of any array, which may be fused away
    certain_bytes: int  # that some operation must hold at once
    open_ended: bool  # it has a loop of unknown length
    calls_python: bool = False  # `vmap` would compile each callback once per run
    operations: float = 1  # each has a fixed cost, which the runs of a chunk share


def estimate(jaxpr: Any, known_trips: Mapping[int, int] | None = None) -> Cost:
    """`known_trips` has the length of some `while` loops, by the `id` of their equation."""
    known_trips = known_trips or {}
    work, largest, certain, open_ended = 1.0, 1, _bytes(jaxpr.outvars), False
    calls_python, operations = False, 1.0
    for eqn in jaxpr.eqns:
        name = eqn.primitive.name
        bodies = list(jax.extend.core.jaxprs_in_params(eqn.params))
        if name == "cond" and eqn.params.get("branches_platforms"):
            del bodies[1:]  # a device runs one of them, and they do the same work
        inner = [estimate(body, known_trips) for body in bodies]
        trips = eqn.params["length"] if name == "scan" else _ASSUMED_TRIPS if name == "while" else 1
        trips = known_trips.get(id(eqn), trips)
        work += trips * sum(cost.work for cost in inner) if inner else _work(eqn)
        operations += trips * sum(cost.operations for cost in inner) if inner else 1
        largest = max(largest, _bytes(eqn.outvars), *(cost.largest_bytes for cost in inner))
        held = max(_bytes(eqn.invars), _bytes(eqn.outvars)) if name in _STORES_ITS_OPERANDS else 0
        certain = max(certain, held, *(cost.certain_bytes for cost in inner))
        open_ended |= name == "while" and id(eqn) not in known_trips
        open_ended |= any(cost.open_ended for cost in inner)
        calls_python |= name in _CALLBACKS or any(cost.calls_python for cost in inner)
    return Cost(work, largest, certain, open_ended, calls_python, operations)


def _work(eqn: Any) -> float:
    elements = max((getattr(var.aval, "size", 1) for var in (*eqn.invars, *eqn.outvars)), default=1)
    if eqn.primitive.name == "dot_general":
        (contracted, _), _ = eqn.params["dimension_numbers"]
        depth = math.prod(eqn.invars[0].aval.shape[axis] for axis in contracted)
        return elements + eqn.outvars[0].aval.size * depth / 8
    if eqn.primitive.name in ("gather", "dynamic_slice"):
        return eqn.outvars[0].aval.size
    if eqn.primitive.name.startswith(("scatter", "dynamic_update_slice")):  # in place
        return max(var.aval.size for var in eqn.invars[1:])
    return elements * (50 if eqn.primitive.name.startswith("random_") else 1)


def _bytes(variables: Iterable[Any]) -> int:
    arrays = {id(var): var.aval for var in variables if hasattr(var.aval, "dtype")}
    return sum(aval.size * aval.dtype.itemsize for aval in arrays.values())


def cpu_chunk(cost: Cost) -> int:
    """Depends on the program alone, so a row comes out the same in any grid on any core count."""
    ceiling = _CPU_OPEN_ENDED_CHUNK if cost.open_ended else _CPU_MAX_CHUNK
    short = min(_CPU_WORK / cost.work, _CPU_CACHE_BYTES / cost.largest_bytes)
    # A long loop of small operations needs company as much as a short one does.
    filled = min(_CPU_LOOP_CHUNK, _CPU_LOOP_BYTES / cost.largest_bytes)
    is_fine_grained = cost.work < _CPU_SMALL_OPERATION * cost.operations
    width = _power_of_two(min(ceiling, max(short, filled if is_fine_grained else 1)))
    return width if width >= _CPU_MIN_BATCH else 1


def accelerator_chunk(cost: Cost, share: int, memory: int, bytes_at: Callable[[int], int]) -> int:
    """The widest chunk that fits, up to one device's `share` of the runs.

    `bytes_at(width)` is the compiled program's memory analysis. Each call compiles, so the search
    starts from a guess that usually holds.
    """
    guess = min(MAX_CHUNK, _ACCELERATOR_WORK / cost.work, memory / max(cost.certain_bytes, 1))
    width = min(share, _power_of_two(guess))
    while (needed := bytes_at(width)) > memory:
        if width == 1:
            check_fits(needed, memory)
        width = _power_of_two(width * memory / needed)
    return width


def _power_of_two(limit: float) -> int:
    return 1 << (max(int(limit), 1).bit_length() - 1)
