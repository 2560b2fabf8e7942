"""Sending a program to workers in other processes, which share neither memory nor disk with us."""

import contextlib
import functools
import site
import sys
import sysconfig
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from jaxtv.errors import InputError
from jaxtv.sweeps.compile.programs import Inputs, Program, Recipe
from jaxtv.sweeps.execute.slices import Paused, Slice, StagedRunner, runner_for
from jaxtv.sweeps.execute.workers import Finished, Runner, Sizing
from jaxtv.sweeps.stages import Stages

_unpacking = threading.Lock()


class PortableProgram:
    """Stands in for a `Runner` on any executor. Each process unpacks and compiles it once."""

    def __init__(self, program: Program, platform: str) -> None:
        self._program: Program | None = program
        self._platform, self._label = platform, ("", "")
        self._contents = b""
        self._runner: Runner | None = runner_for(program)

    def __getstate__(self) -> dict[str, Any]:
        if self._program is not None and not self._contents:
            self._label = uuid.uuid4().hex, self._program.lowering(self._platform).fingerprint
            with _own_modules_by_value(self._program.recipe):
                self._contents = cloudpickle.dumps(self._program.recipe)
        return vars(self) | {"_program": None, "_runner": None}

    def size(self, runs: int, machines: int, chunk: int | None) -> Sizing:
        return self._unpacked().size(runs, machines, chunk)

    def lower_first(self, width: int) -> None:
        self._unpacked().lower_first(width)

    def prepare(self, width: int) -> None:
        self._unpacked().prepare(width)

    def run(self, width: int, inputs: Inputs, keep: list[int]) -> Finished:
        return self._unpacked().run(width, inputs, keep)

    def advance(
        self, width: int, inputs: Inputs, keep: list[int], paused: Paused | None, seconds: float
    ) -> Slice:
        runner = self._unpacked()
        assert isinstance(runner, StagedRunner)
        return runner.advance(width, inputs, keep, paused, seconds)

    def _unpacked(self) -> Runner:
        with _unpacking:
            return self._runner or _unpack(self._platform, *self._label, self._contents)


@functools.lru_cache(maxsize=8)
def _unpack(platform: str, sweep_id: str, fingerprint: str, contents: bytes) -> Runner:
    program = Program(cloudpickle.loads(contents))
    if program.lowering(platform).fingerprint != fingerprint:
        raise InputError(
            "a worker traces run to a different program: give every machine the same versions of "
            "JAX, jaxtv and your code"
        )
    return runner_for(program)


@contextlib.contextmanager
def _own_modules_by_value(recipe: Recipe) -> Iterator[None]:
    """Has cloudpickle send the user's loose files whole, since a worker cannot import them."""
    run: Any = recipe.run.advance if isinstance(recipe.run, Stages) else recipe.run
    run = run.func if isinstance(run, functools.partial) else run
    root = Path.cwd()
    file = getattr(sys.modules.get(run.__module__), "__file__", None)
    if isinstance(file, str):
        depth = run.__module__.count(".") + (Path(file).stem == "__init__")
        root = Path(file).resolve().parents[depth]
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    elsewhere = [
        *(Path(folder).resolve() for folder in installed),
        Path(__file__).resolve().parents[1],
    ]

    def is_own(module: Any) -> bool:
        file = vars(module).get("__file__") if module is not None else None
        path = Path(file).resolve() if isinstance(file, str) and file.endswith(".py") else None
        return bool(
            path and path.is_relative_to(root) and not any(map(path.is_relative_to, elsewhere))
        )

    registered = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if name not in registered and name.partition(".")[0] != "jaxtv" and is_own(module)
        if module.__name__ == name
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
