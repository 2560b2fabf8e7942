"""The programs of a run in `Stages`. Between them its state is a list of plain arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import jaxpr_as_fun

from jaxtv._util.arrays import key_as_data
from jaxtv.errors import InputError
from jaxtv.sweeps.stages import Stages
from jaxtv.tallies import Schedule, stacked
from jaxtv.types import PyTree


class Carry(NamedTuple):
    leaves: list[Any]  # of the state
    sums: Any  # see `Schedule`


class StagedProgram:
    """Traces each of the stages once, for one run.

    - `init(inputs) -> Carry`
    - `set_up(inputs) -> prepared`, what the kernel closes over that differs between runs
    - `advance(first_call, end, carry, inputs, prepared) -> Carry`, which does any slice
    - `finish(carry, inputs) -> outputs`
    """

    def __init__(
        self,
        stages: Stages,
        arguments: Callable[[Any], tuple[Array, Any]],
        outputs: Callable[[Any], Any],
        inputs: Any,
    ) -> None:
        self._stages, self._arguments, self._outputs = stages, arguments, outputs
        self._first_state = jax.jit(self._trace_first_state)
        self._closed_over = jax.jit(self._trace_closed_over)
        first_state, closed_over = self._first_state.trace(inputs), self._closed_over.trace(inputs)
        self._closure = closed_over.jaxpr
        self.set_up = jax.jit(self._set_up).trace(inputs)
        self._jitted = [jax.jit(each) for each in (self._init, self._advance_alone, self._finish)]
        self.init = self._jitted[0].trace(inputs)
        carry, call = self.init.out_info, jax.ShapeDtypeStruct((), np.int32)
        carry = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), carry)
        self._looped = self._jitted[1].trace(call, call, carry, inputs)
        self.finish = self._jitted[2].trace(carry, inputs)
        self.carry = carry
        self.readers = first_state, closed_over, self.finish  # those that see the config

    def whole(self, inputs: Any) -> Any:
        """All in one program, which is what a fingerprint covers."""
        init, advance, finish = self._jitted
        span = np.int32(0), np.int32(self.schedule.calls)
        return finish(advance(*span, init(inputs), inputs), inputs)

    def advance(
        self, first_call: Array, end: Array, carry: Carry, inputs: Any, prepared: dict[int, Array]
    ) -> Carry:
        """The compiler drops the work behind what is `prepared`, and folds the constants."""
        closed_over = jaxpr_as_fun(self._closure)(*jax.tree.leaves(inputs))
        for place, kind in self._prepared_kinds.items():
            closed_over[place] = _typed(prepared[place], kind)
        return self._loop(first_call, end, carry, closed_over)

    @property
    def known_trips(self) -> dict[int, int]:
        """For `estimate`: the loop's body, and how often a whole run takes it."""
        loop = [eqn for eqn in self._looped.jaxpr.eqns if eqn.primitive.name == "while"][-1]
        return {id(loop): self.schedule.calls}

    def _trace_first_state(self, inputs: Any) -> list[Array]:
        state, self._calls, self._steps_per_call = self._stages.start(*self._arguments(inputs))
        state = jax.tree.map(jnp.asarray, state)
        self._like = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), state)
        self._key_kinds = [_key_kind(leaf) for leaf in jax.tree.leaves(state)]
        self._stored = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in _flat(state)]
        return _flat(state)

    def _trace_closed_over(self, inputs: Any) -> list[Any]:
        """The kernel becomes a jaxpr, and this gives the values that it closes over."""
        kernel = self._stages.kernel(*self._arguments(inputs))

        def on_leaves(leaves: list[Array], index: Array) -> tuple[list[Array], Array]:
            state, metrics = kernel(self._restored(leaves), index)
            self._check_unchanged(state)
            self.schedule = Schedule(self._calls, self._steps_per_call, tuple(metrics))
            kept = zip(_flat(state), leaves, strict=True)
            return [new.astype(old.dtype) for new, old in kept], stacked(metrics)

        closed = jax.make_jaxpr(on_leaves)(self._stored, jax.ShapeDtypeStruct((), np.int32))
        self.kernel = closed.jaxpr
        return list(closed.consts)

    def _init(self, inputs: Any) -> Carry:
        return Carry(self._first_state(inputs), self.schedule.no_sums())

    def _advance_alone(self, first_call: Array, end: Array, carry: Carry, inputs: Any) -> Carry:
        """With nothing prepared, for `whole`."""
        return self._loop(first_call, end, carry, self._closed_over(inputs))

    def _set_up(self, inputs: Any) -> dict[int, Array]:
        values, varies = self._closed_over(inputs), _read_an_input(self._closure.jaxpr)
        # A weak type would not survive the way from one executable to the next.
        places = [n for n, x in enumerate(values) if varies[n] and not jax.typeof(x).weak_type]
        self._prepared_kinds = {place: _key_kind(values[place]) for place in places}
        return {place: key_as_data(values[place]) for place in places}

    def _loop(self, first_call: Array, end: Array, carry: Carry, closed_over: list[Any]) -> Carry:
        def call(index: Array, carry: Carry) -> Carry:
            *leaves, metrics = jax.core.eval_jaxpr(self.kernel, closed_over, *carry.leaves, index)
            return Carry(leaves, self.schedule.add(carry.sums, index, metrics))

        return jax.lax.fori_loop(first_call, end, call, carry)

    def _finish(self, carry: Carry, inputs: Any) -> Any:
        state, record = self._restored(carry.leaves), self.schedule.record(carry.sums)
        return self._outputs(self._stages.finish(*self._arguments(inputs), state, record))

    def _restored(self, leaves: list[Array]) -> PyTree:
        typed = map(_typed, leaves, self._key_kinds)
        return jax.tree.unflatten(jax.tree.structure(self._like), typed)

    def _check_unchanged(self, state: PyTree) -> None:
        problem = "the kernel must return a state like that of init"
        before, after = jax.tree.structure(self._like), jax.tree.structure(state)
        if before != after:  # type: ignore[operator]
            raise InputError(f"{problem}, which is {before} and not {after}")
        pairs = zip(jax.tree.leaves_with_path(self._like), jax.tree.leaves(state), strict=True)
        for (path, old), leaf in pairs:
            new = jax.typeof(leaf)
            # A Python number takes the type that is there, as it does in a `scan`.
            dtype = jnp.result_type(old.dtype, leaf) if new.weak_type else new.dtype
            if (new.shape, dtype) != (old.shape, old.dtype):
                change = f"{old.dtype}{list(old.shape)} and became {dtype}{list(new.shape)}"
                raise InputError(f"{problem}, but state{jax.tree_util.keystr(path)} was {change}")


def _key_kind(leaf: Array) -> Any:
    is_key = jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    return jax.random.key_impl(leaf) if is_key else None


def _typed(data: Array, key_kind: Any) -> Array:
    return data if key_kind is None else jax.random.wrap_key_data(data, impl=key_kind)


def _read_an_input(jaxpr: Any) -> list[bool]:
    """For each of its results."""
    varying = set(map(id, jaxpr.invars))
    for eqn in jaxpr.eqns:
        if varying.intersection(map(id, eqn.invars)):
            varying.update(map(id, eqn.outvars))
    return [id(var) in varying for var in jaxpr.outvars]


def _flat(state: PyTree) -> list[Array]:
    """Without weak types, which an executable's inputs and outputs could not agree on."""
    arrays = (key_as_data(jnp.asarray(leaf)) for leaf in jax.tree.leaves(state))
    return [jax.lax.convert_element_type(array, array.dtype) for array in arrays]
