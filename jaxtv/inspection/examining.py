"""Measuring stored runs. Those that shared a program in their sweep share one here."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxtv.config.schema import with_tracers
from jaxtv.envs.abilities import Charted
from jaxtv.experiments.closed_loop.maps import Visits
from jaxtv.experiments.closed_loop.visits import has_levels
from jaxtv.inspection.measuring import Measured, measure, tried_actions
from jaxtv.inspection.stored import StoredRun, StoredRuns, parts_of, untrained
from jaxtv.sweeps.compile.compiler import compile_lightly
from jaxtv.sweeps.store.artifacts import load_artifacts
from jaxtv.types import PyTree


class Facts(NamedTuple):
    """What tracing shows of a run's parts."""

    like: dict[str, PyTree]  # the shapes of its params and its bonus's state
    actions: list[str]
    is_charted: bool
    has_levels: bool


class Examined(NamedTuple):
    facts: Facts
    measured: Measured
    visits: Visits | None
    is_replayed: bool  # the visits are of episodes that were played just now


class Examiner:
    def __init__(self, runs: StoredRuns, compiler: Executor) -> None:
        self._runs, self._compiler = runs, compiler
        self._facts: dict[str, Facts] = {}
        self._programs: dict[Any, Future[Any]] = {}

    def start(self, run: StoredRun) -> Callable[[], Examined]:
        """Traces its program, which compiles in the background. Call the result for the rest."""
        point, kept = run.point, load_artifacts(self._runs.folder.path, run.row)
        inputs = np.uint32(run.seed), point.traced
        if point.static not in self._facts:
            self._facts[point.static] = _facts(point.config, *inputs)
        facts = self._facts[point.static]
        trained = self._runs.trained(run, facts.like)
        policies = jax.tree.map(lambda leaf: np.asarray(leaf)[None], trained["params"])
        if has_earlier := facts.has_levels and "earlier_params" in kept:
            like = jax.tree.map(lambda x: x.update(shape=(2, *x.shape)), facts.like["params"])
            earlier = self._runs.trained(run, {"earlier_params": like})["earlier_params"]
            policies = jax.tree.map(lambda *pair: np.concatenate(pair), earlier, policies)

        def measured(seed: Any, values: Any, policies: PyTree, bonus_state: PyTree) -> Measured:
            parts = parts_of(with_tracers(point.config, values), seed)
            return measure(parts, policies, bonus_state, untrained(parts, seed)["bonus_state"])

        arguments, program = (
            (*inputs, policies, trained["bonus_state"]),
            (point.static, has_earlier),
        )
        if program not in self._programs:
            lowered = jax.jit(measured).lower(*arguments)
            self._programs[program] = self._compiler.submit(compile_lightly, lowered)

        def finish() -> Examined:
            found = jax.device_get(self._programs[program].result()(*arguments))
            if "visits" in kept and not facts.has_levels:
                return Examined(facts, found, Visits.read(kept["visits"]), False)
            if found.chart is None:
                return Examined(facts, found, None, False)
            visits = Visits(found.visits, found.chart, found.presses)
            return Examined(
                facts, found, visits if has_earlier else visits._replace(periods=["trained"]), True
            )

        return finish


def _facts(config: Any, seed: Any, values: dict[str, Any]) -> Facts:
    found: list[Any] = []

    def shapes(seed: Any, values: dict[str, Any]) -> dict[str, PyTree]:
        world = (parts := parts_of(with_tracers(config, values), seed)).world
        found.extend([list(tried_actions(world)), isinstance(world, Charted), has_levels(world)])
        return jax.tree.map(jnp.asarray, untrained(parts, seed))

    return Facts(jax.eval_shape(shapes, seed, values), *found)
