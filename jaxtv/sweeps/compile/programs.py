"""One traced `run` for each set of static values, and its fingerprint."""

import contextlib
import functools
import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.extend.core
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec, make_single_device_sharding

from jaxtv._util.arrays import key_as_data
from jaxtv.config.schema import RESERVED_COLUMNS, leaves, part_fields, with_tracers
from jaxtv.errors import InputError
from jaxtv.sweeps.compile.outputs import to_columns
from jaxtv.sweeps.compile.packing import Packing
from jaxtv.sweeps.compile.sizing import Cost, estimate
from jaxtv.sweeps.compile.staged_programs import StagedProgram
from jaxtv.sweeps.experiment import Run
from jaxtv.sweeps.request.grids import Point
from jaxtv.sweeps.stages import Stages

# The settings that decide a run's numbers. JAX keeps them per thread, so workers set them again.
_SETTINGS: dict[str, Any] = {
    "jax_enable_x64": jax.enable_x64,
    "jax_default_prng_impl": jax.default_prng_impl,
    "jax_threefry_partitionable": jax.threefry_partitionable,
    "jax_default_matmul_precision": jax.default_matmul_precision,
}
_SLIGHT = 0.15  # of the work of one call of a kernel


def current_settings() -> dict[str, Any]:
    return {name: getattr(jax.config, name) for name in _SETTINGS}


@dataclass(frozen=True)
class Recipe:
    """All that another process needs to trace a program."""

    run: Run
    config: Any  # that of any one of its points
    dtypes: Mapping[str, np.dtype]  # of the traced fields
    settings: Mapping[str, Any]
    deterministic: bool

    @classmethod
    def of(cls, run: Run, point: Point, deterministic: bool = False) -> "Recipe":
        dtypes = {
            name: jax.dtypes.canonicalize_dtype(type(value)) for name, value in point.traced.items()
        }
        return cls(run, point.config, dtypes, current_settings(), deterministic)

    @contextlib.contextmanager
    def configured(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for name, value in self.settings.items():
                stack.enter_context(_SETTINGS[name](value))
            yield


class Inputs(NamedTuple):
    """A program's arguments, with or without a leading axis of runs."""

    seed: Any  # uint32
    values: dict[str, Any]


class Lowering(NamedTuple):
    lowered: jax.stages.Lowered | None
    fingerprint: str  # equal for equal computations, constants included, whatever the chunk
    calls_lapack: bool


class Program:
    """A recipe, traced once. Raises at construction if it cannot be."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.curve_labels: dict[str, str] = {}
        self._lowerings: dict[str, Lowering] = {}
        self._lowering = threading.Lock()
        taken = {*RESERVED_COLUMNS, *dict(leaves(recipe.config)), *part_fields(recipe.config)}

        def arguments(inputs: Inputs) -> tuple[Array, Any]:
            return jax.random.key(inputs.seed), with_tracers(recipe.config, inputs.values)

        def outputs(result: Any) -> tuple[Any, Any]:
            columns, artifacts, self.curve_labels = to_columns(result, taken)
            return columns, artifacts

        def one_run(inputs: Inputs) -> tuple[Any, Any]:
            if self.staged:
                return self.staged.whole(inputs)
            return outputs(recipe.run(*arguments(inputs)))

        self._one_run = jax.jit(one_run)
        self.staged: StagedProgram | None = None
        with recipe.configured():
            if isinstance(recipe.run, Stages):
                self.staged = StagedProgram(recipe.run, arguments, outputs, self._shapes())
            self.traced = self._one_run.trace(self._shapes())
        self.packing = Packing(self.traced.out_info[0])

    @property
    def has_artifacts(self) -> bool:
        return bool(jax.tree.leaves(self.traced.out_info[1]))

    @property
    def artifact_bytes(self) -> int:
        return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(self.traced.out_info[1]))

    @functools.cached_property
    def cost(self) -> Cost:
        return estimate(self.traced.jaxpr.jaxpr, self.staged.known_trips if self.staged else None)

    def lowering(self, platform: str) -> Lowering:
        """Of one run. Most need no device of that platform, but one with a callback does."""
        with self._lowering:
            if platform not in self._lowerings:
                self._lowerings[platform] = self._lower_whole(platform)
        return self._lowerings[platform]

    def _lower_whole(self, platform: str) -> Lowering:
        try:
            with self.recipe.configured():
                lowered = self.traced.lower(lowering_platforms=(platform,))
        except (ValueError, RuntimeError) as error:
            if platform == jax.export.default_export_platform():
                raise
            problem = f"run cannot be lowered for {platform} on this machine ({error})"
            raise InputError(f"{problem}: start the sweep on one with that device") from error
        text = lowered.as_text()
        digest = hashlib.sha256(text.encode())
        for constant in _constants_left_out(lowered, text):
            digest.update(np.asarray(key_as_data(constant)).tobytes())
        digest.update(repr(list(self.traced.out_info[0])).encode())
        # The text numbers its arguments, so swapping two fields could leave it as it was.
        for reader in self.staged.readers if self.staged else [self.traced]:
            digest.update(repr(_fields_read(reader, sorted(self.recipe.dtypes))).encode())
        # That of stages is never compiled, and would hold tens of megabytes.
        kept = None if self.staged else lowered
        return Lowering(kept, digest.hexdigest()[:16], "@lapack_" in text)

    def lower(self, width: int, devices: Sequence[Any]) -> jax.stages.Lowered:
        """For `width` runs on each device. One run on one device has no leading axis."""
        is_alone = len(devices) == width == 1 and devices[0].platform == "cpu"
        if is_alone and not self.packing.packs and (lowered := self.lowering("cpu").lowered):
            return lowered
        is_as_traced = len(devices) == 1 and not self.packing.packs
        one_run = self._one_run if is_as_traced else self._packed(self.traced)
        return _lower(one_run, width, devices, self._shapes())

    def lower_stages(
        self, width: int, devices: Sequence[Any]
    ) -> Iterator[tuple[jax.stages.Lowered, bool]]:
        """`lower`, for `advance`, `init`, `set_up` and `finish`, each with whether it is slight.

        That is judged beside one call, so that a short run is the exact start of a long one.
        """
        staged = self.staged
        assert staged
        inputs, call = self._shapes(), jax.ShapeDtypeStruct((), np.int32)

        def once(function: Any, traced: Any, *shapes: Any) -> tuple[jax.stages.Lowered, bool]:
            is_slight = estimate(traced.jaxpr.jaxpr).work < _SLIGHT * estimate(staged.kernel).work
            return _lower(function(traced), width, devices, *shapes), is_slight

        given = staged.carry, inputs, staged.set_up.out_info
        yield _lower(staged.advance, width, devices, *given, shared=(call, call)), False
        yield once(_replayed, staged.init, inputs)
        yield once(_replayed, staged.set_up, inputs)
        yield once(self._packed, staged.finish, staged.carry, inputs)

    def _packed(self, traced: Any) -> Callable[..., Any]:
        def packed(*arguments: Any) -> Any:
            columns, artifacts = _replayed(traced)(*arguments)
            return self.packing.pack(columns), artifacts

        return packed

    def _shapes(self) -> Inputs:
        spec = functools.partial(jax.ShapeDtypeStruct, ())
        # Weak types promote as the Python numbers do that `run` sees when it is called alone.
        values = {n: spec(t, weak_type=t.kind != "b") for n, t in self.recipe.dtypes.items()}
        return Inputs(spec(np.uint32), values)


def _replayed(traced: Any) -> Callable[..., Any]:
    """From the jaxpr, since under a mesh the function would be traced again."""

    def replayed(*arguments: Any) -> Any:
        outputs = jax.extend.core.jaxpr_as_fun(traced.jaxpr)(*jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(traced.out_info), outputs)

    return replayed


def _lower(
    one_run: Callable[..., Any],
    width: int,
    devices: Sequence[Any],
    *own: Any,
    shared: tuple[Any, ...] = (),
) -> jax.stages.Lowered:
    """`one_run(*shared, *own)`, given their shapes. Each run has its `own` arguments."""
    axes = (None,) * len(shared) + (0,) * len(own)
    function = one_run if width == 1 else jax.vmap(one_run, axes)
    runs = width * len(devices)
    sharding: Any = make_single_device_sharding(devices[0])
    if len(devices) > 1:
        mesh, split = Mesh(devices, "runs"), PartitionSpec("runs")
        sharding = NamedSharding(mesh, split)

        def alone(*given: Any) -> Any:
            firsts = jax.tree.map(lambda x: x[0], given[len(shared) :])
            return jax.tree.map(lambda x: x[None], one_run(*given[: len(shared)], *firsts))

        function = jax.shard_map(
            alone if width == 1 else function,
            mesh=mesh,
            in_specs=tuple(PartitionSpec() if axis is None else split for axis in axes),
            out_specs=split,
            check_vma=False,
        )

    def batched(one: jax.ShapeDtypeStruct) -> jax.ShapeDtypeStruct:
        shape = (runs, *one.shape) if runs > 1 else one.shape
        return jax.ShapeDtypeStruct(shape, one.dtype, sharding=sharding, weak_type=one.weak_type)

    # Left to itself, an empty result would be replicated, and no longer fit the next stage.
    jitted = jax.jit(function, out_shardings=sharding if len(devices) > 1 else None)
    return jitted.lower(*shared, *jax.tree.map(batched, own))


def _constants_left_out(lowered: Any, text: str) -> Sequence[Any]:
    """JAX 0.12 passes large constants as arguments, and lists them nowhere in public."""
    signature = text[text.index("@main(") :].partition("\n")[0]
    constants = getattr(lowered._lowering, "const_args", None)
    if constants is None or len(constants) < signature.count("jax.const"):
        raise InputError(
            f"JAX {jax.__version__} hides a program's constants, so that edits to them would go "
            "unnoticed: upgrade jaxtv, or install an earlier JAX"
        )
    return constants


def _fields_read(traced: Any, names: list[str]) -> list[str]:
    jaxpr = traced.jaxpr.jaxpr
    used = {id(var) for eqn in jaxpr.eqns for var in eqn.invars} | set(map(id, jaxpr.outvars))
    fields = jaxpr.invars[len(jaxpr.invars) - len(names) :]
    return [name for name, var in zip(names, fields, strict=True) if id(var) in used]
