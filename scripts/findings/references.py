"""Runs the gauntlet's references, and records them in the package. It needs the minigrid extra.

    python -m scripts.findings.references results/references

The folder lets it go on after an interruption. Give a new one once the references are stale.
"""

import dataclasses
import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from jax.flatten_util import ravel_pytree

import jaxtv
from jaxtv.config.parts import values_of
from jaxtv.envs import rollout
from jaxtv.experiments import gauntlet
from jaxtv.experiments.closed_loop.assembly import build
from jaxtv.experiments.gauntlet import GauntletConfig
from jaxtv.experiments.gauntlet.course import (
    NO_TV,
    ORACLES,
    REFERENCES,
    TASKS,
    TVS,
    reference_settings,
)
from jaxtv.experiments.gauntlet.naming import CELL, labelled
from jaxtv.experiments.gauntlet.recorded import FOLDER
from jaxtv.tallies import repeat_and_record

SEEDS = range(2_000_000_000, 2_000_000_032)  # no user's, so their luck is not shared
POINTS = [
    {"task": task, "tv": tv} | reference_settings(reference, task)
    for task in TASKS
    for tv in TVS
    for reference in REFERENCES
    # There it is by far the worse oracle, so no score needs it, and runs cost the most.
    if not (reference == ORACLES[1] and tv != NO_TV and task in ("multiroom", "cover"))
]

TRACES = Path(__file__).parents[2] / "tests" / "experiments" / "reference-traces.json"
WORLDS = [
    *((task, tv) for task in TASKS for tv in (NO_TV, "channels")),
    *(("goal", tv) for tv in TVS if tv not in (NO_TV, "channels")),
    *(("maze", tv) for tv in ("sticky", "haunt", "echo")),  # which read continuous actions
]
TRAININGS = [("goal", ORACLES[1]), ("multiroom", ORACLES[0]), ("maze", ORACLES[0])]
_KEY = jax.random.key(0)


def train(folder: str) -> pd.DataFrame:
    as_asked = dataclasses.replace(gauntlet.experiment, plan=None)
    return jaxtv.sweep(as_asked, points=POINTS, seeds=SEEDS, out=folder, artifacts="none")


def record(runs: pd.DataFrame) -> None:
    if runs["diverged"].any():
        sys.exit("a reference diverged")
    names = ["version", "bonus", *CELL]
    curves = runs[[*names, "result_curve", "result_curve_x"]].explode(
        ["result_curve", "result_curve_x"]
    )
    curves.columns = [*names, "result", "step"]
    means = curves.astype({"result": float}).groupby([*names, "step"], sort=False).mean()
    every_fourth = means[means.groupby(names).cumcount(ascending=False) % 4 == 0]
    every_fourth.to_csv(FOLDER / "reference-curves.csv", float_format="%.3g")
    runs[[*names, "seed", "result"]].to_csv(
        FOLDER / "references.csv", index=False, float_format="%.4g"
    )
    TRACES.write_text(json.dumps(traces(), indent=1) + "\n", "utf-8")


def traces() -> dict[str, Any]:
    """What a test compares with today's code, to tell whether the references are stale."""
    return {
        "settings": settings_digest(),
        **{f"{task} {tv}": world_trace(task, tv) for task, tv in WORLDS},
        **{f"{task} {oracle}": training_trace(task, oracle) for task, oracle in TRAININGS},
    }


def settings_digest() -> str:
    """Of every option of every reference's closed loop, with those that it leaves to a default."""
    loops = (GauntletConfig(**point).closed_loop() for point in POINTS)
    options = [
        [loop.world, loop.tv, loop.agent, loop.observation]
        + [values_of(fields) for fields in loop.part_fields().values()]
        for loop in loops
    ]
    return hashlib.sha256(json.dumps(options, sort_keys=True).encode()).hexdigest()[:16]


def world_trace(task: str, tv: str) -> list[float]:
    """Weighted sums of what random steps see and earn, and of the states that the oracles count."""

    def walk() -> list[jax.Array]:
        config = GauntletConfig("none", task=task, tv=tv).closed_loop()
        steps = rollout(_KEY, build(_KEY, config).world, 256)
        ended = steps.terminated | steps.truncated
        return [steps.next_obs, steps.extras["next_state_id"], steps.extras["reward"] + ended]

    return [_weighted_sum(each) for each in jax.jit(walk)()]


def training_trace(task: str, oracle: str) -> list[float]:
    """How far three updates move the weights, and the last one's losses."""

    def train_briefly() -> list[jax.Array]:
        config = GauntletConfig(task=task, **reference_settings(oracle, task)).closed_loop()
        world, agent, bonus = build(_KEY, config)
        first = agent.init(_KEY, world, bonus)
        last, record = repeat_and_record(agent.kernel(_KEY, world, bonus), first, 3)
        moved = ravel_pytree(last.params)[0] - ravel_pytree(first.params)[0]
        return [abs(moved).sum(), *(record.curves[name][-1] for name in ("loss", "entropy"))]

    return [float(each) for each in jax.jit(train_briefly)()]


def _weighted_sum(values: jax.Array) -> float:
    return float(np.ravel(values) @ np.random.RandomState(0).normal(size=values.size))


if __name__ == "__main__":
    record(labelled(train(sys.argv[1])))
