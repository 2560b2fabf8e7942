"""From a row of a folder back to its config and its trained arrays."""

import os
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxtv import experiments
from jaxtv.config.options import Option
from jaxtv.config.schema import RESERVED_COLUMNS
from jaxtv.errors import InputError, unknown_name
from jaxtv.experiments.closed_loop import ClosedLoopConfig
from jaxtv.experiments.closed_loop.assembly import Parts, build
from jaxtv.experiments.closed_loop.protocol import Keys
from jaxtv.sweeps.compile.tracing import Programs
from jaxtv.sweeps.request.grids import Point, Resolver
from jaxtv.sweeps.request.shortest import fewest_settings
from jaxtv.sweeps.store.artifact_files import NoArtifacts, find_file, find_point
from jaxtv.sweeps.store.artifacts import load_artifacts
from jaxtv.sweeps.store.changes import CodeCheck
from jaxtv.sweeps.store.folder import Folder
from jaxtv.sweeps.store.rows import run_ids
from jaxtv.types import PyTree

Row: TypeAlias = Mapping[str, Any] | pd.Series
_EXPERIMENTS = "closed-loop", "gauntlet"


class StoredRun(NamedTuple):
    row: Row
    point: Point
    seed: int
    version: int  # of the code


class StoredRuns:
    """Those of one folder. Finding one imports the modules that its parts are named by."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Folder(folder)
        manifest = self.folder.read_manifest()
        self.name = manifest.experiment["name"]
        if self.name not in _EXPERIMENTS:
            problem = f"{self.folder.path} holds {self.name}, and not {' or '.join(_EXPERIMENTS)}"
            raise InputError(f"{problem}: jaxtv.load_artifacts reads what its runs kept")
        if not manifest.code:
            raise InputError(f"{self.folder.path} is partial: no run has finished yet")
        self._experiment = experiments.find(self.name)
        self._resolver, programs = Resolver(self._experiment), Programs(self._experiment.run)
        self._resolver.settle = programs.settled
        self._check = CodeCheck(manifest, self._experiment, self._resolver, [], programs.of)
        self._columns = [*RESERVED_COLUMNS, *manifest.options, *manifest.metrics]
        self._upgrades, self._rows = manifest.upgrades, self.folder.read_chunks(manifest)

    def find(self, row: Row) -> StoredRun:
        if not isinstance(row, Mapping | pd.Series) or "seed" not in row:
            raise InputError("give one row, such as table.iloc[0], or a dict with a seed")
        for name in () if isinstance(row, pd.Series) else row:
            if name not in self._columns:
                raise unknown_name("column", name, self._columns)
        seed = Option(int, minimum=0).read("seed", row["seed"])
        identity = find_point(self.folder, row)
        identity = self._upgrades.get(identity, identity)
        run = run_ids(self._rows.number([identity]), np.array([seed]))
        if not len(versions := self._rows.versions()[self._rows.ids() == run]):
            raise InputError(f"{self.folder.path} has no run of that setting with seed {seed}")
        try:
            found = StoredRun(row, self._check.point(identity), seed, int(versions.max()))
            find_file(self.folder, row)
        except NoArtifacts:
            command = self._command(self._check.point(identity), seed)
            raise NoArtifacts(
                f"seed {seed} has no stored policy; this makes it: {command}"
            ) from None
        except InputError as error:
            raise InputError(f"this run's parts cannot be made as they were: {error}") from None
        return found

    def change(self, run: StoredRun) -> str | None:
        """A sentence, unless today's code is the same program."""
        cause = self._check.change(run.point.identity, run.version)
        return cause and f"the code has changed since this run: its row is from {cause}"

    def trained(self, run: StoredRun, like: dict[str, PyTree]) -> dict[str, PyTree]:
        """The artifacts of these names, in the containers and the types of `like`."""
        try:
            return jax.tree.map(_like, load_artifacts(self.folder.path, run.row, like), like)
        except (KeyError, _Misfit):
            problem = "this run's stored arrays do not fit its parts as they are now"
            raise InputError(
                f"{problem}: restore that code, or run it with rerun_changed"
            ) from None

    def _command(self, point: Point, seed: int) -> str:
        words = ["jaxtv", "run", self.name]
        for name, value in fewest_settings(
            self._resolver, self._experiment, point.identity
        ).items():
            text = ",".join(map(str, value)) + "," if isinstance(value, list) else str(value)
            text = text.lower() if isinstance(value, bool | None) else text
            words += ["--" + name.replace("_", "-"), text]
        words += ["--first-seed", str(seed), "--seeds", "1", "--artifacts", "all"]
        return shlex.join([*words, "--out", str(self.folder.path)])


def closed_loop_of(config: Any) -> ClosedLoopConfig:
    return config if isinstance(config, ClosedLoopConfig) else config.closed_loop()


def parts_of(config: Any, seed: Any) -> Parts:
    return build(Keys.of(jax.random.key(seed)).world, closed_loop_of(config))


def untrained(parts: Parts, seed: Any) -> dict[str, PyTree]:
    """The `params` and the `bonus_state` that the run began with."""
    state = parts.agent.init(Keys.of(jax.random.key(seed)).training, parts.world, parts.bonus)
    return {"params": state.params, "bonus_state": state.bonus_state}


class _Misfit(Exception):
    pass


def _like(stored: Any, like: jax.ShapeDtypeStruct) -> jax.Array:
    is_key = jax.dtypes.issubdtype(like.dtype, jax.dtypes.prng_key)
    array = jax.random.wrap_key_data(stored) if is_key else jnp.asarray(stored, like.dtype)
    if array.shape != like.shape:
        raise _Misfit
    return array
