"""One traced `run` for each set of static values, and its fingerprint."""

import contextlib
import functools
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.extend.core
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec, make_single_device_sharding

from jaxtv.errors import InputError
from jaxtv.sweeps.configs import leaves, part_fields, with_tracers
from jaxtv.sweeps.experiment import Run
from jaxtv.sweeps.grids import RESERVED_COLUMNS, Point
from jaxtv.sweeps.outputs import key_as_data, to_columns
from jaxtv.sweeps.packing import Packing
from jaxtv.sweeps.sizing import Cost, estimate

# The settings that decide a run's numbers. JAX keeps them per thread, so workers set them again.
_SETTINGS: dict[str, Any] = {
    "jax_enable_x64": jax.enable_x64,
    "jax_default_prng_impl": jax.default_prng_impl,
    "jax_threefry_partitionable": jax.threefry_partitionable,
    "jax_default_matmul_precision": jax.default_matmul_precision,
}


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
    lowered: jax.stages.Lowered
    fingerprint: str  # equal for equal computations, constants included, whatever the chunk
    calls_lapack: bool


class Program:
    """A recipe, traced once. Raises at construction if it cannot be."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.curve_labels: dict[str, str] = {}
        self._lowerings: dict[str, Lowering] = {}
        taken = {*RESERVED_COLUMNS, *dict(leaves(recipe.config)), *part_fields(recipe.config)}

        def one_run(inputs: Inputs) -> tuple[Any, Any]:
            key: Array = jax.random.key(inputs.seed)
            result = recipe.run(key, with_tracers(recipe.config, inputs.values))
            columns, artifacts, self.curve_labels = to_columns(result, taken)
            return columns, artifacts

        self._one_run = jax.jit(one_run)
        with recipe.configured():
            self.traced = self._one_run.trace(self._shapes(()))
        self.packing = Packing(self.traced.out_info[0])

    @property
    def has_artifacts(self) -> bool:
        return bool(jax.tree.leaves(self.traced.out_info[1]))

    @functools.cached_property
    def cost(self) -> Cost:
        return estimate(self.traced.jaxpr.jaxpr)

    def lowering(self, platform: str) -> Lowering:
        """Of one run. Most need no device of that platform, but one with a callback does."""
        if platform not in self._lowerings:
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
            digest.update(repr(_fields_read(self.traced, sorted(self.recipe.dtypes))).encode())
            fingerprint = digest.hexdigest()[:16]
            self._lowerings[platform] = Lowering(lowered, fingerprint, "@lapack_" in text)
        return self._lowerings[platform]

    def lower(self, width: int, devices: Sequence[Any]) -> jax.stages.Lowered:
        """For `width` runs on each device. One run on one device has no leading axis."""
        if len(devices) > 1:
            return self._lower_across(width, Mesh(devices, "runs"))
        if width == 1 and devices[0].platform == "cpu" and not self.packing.packs:
            return self.lowering("cpu").lowered
        one_run = self._packed_run if self.packing.packs else self._one_run
        function = jax.jit(one_run if width == 1 else jax.vmap(one_run))
        shape = () if width == 1 else (width,)
        return function.lower(self._shapes(shape, make_single_device_sharding(devices[0])))

    def _packed_run(self, inputs: Inputs) -> Any:
        """From the jaxpr, since under a mesh `_one_run` would be traced again."""
        outputs = jax.extend.core.jaxpr_as_fun(self.traced.jaxpr)(*jax.tree.leaves(inputs))
        columns, artifacts = jax.tree.unflatten(jax.tree.structure(self.traced.out_info), outputs)
        return self.packing.pack(columns), artifacts

    def _lower_across(self, width: int, mesh: Mesh) -> jax.stages.Lowered:
        def on_one_device(inputs: Inputs) -> Any:
            if width > 1:
                return jax.vmap(self._packed_run)(inputs)
            outputs = self._packed_run(jax.tree.map(lambda x: x[0], inputs))
            return jax.tree.map(lambda x: x[None], outputs)

        split = PartitionSpec("runs")
        function = jax.shard_map(
            on_one_device, mesh=mesh, in_specs=split, out_specs=split, check_vma=False
        )
        shapes = self._shapes((width * mesh.size,), NamedSharding(mesh, split))
        return jax.jit(function).lower(shapes)

    def _shapes(self, shape: tuple[int, ...], sharding: Any = None) -> Inputs:
        spec = functools.partial(jax.ShapeDtypeStruct, shape, sharding=sharding)
        # Weak types promote as the Python numbers do that `run` sees when it is called alone.
        values = {n: spec(t, weak_type=t.kind != "b") for n, t in self.recipe.dtypes.items()}
        return Inputs(spec(np.uint32), values)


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
