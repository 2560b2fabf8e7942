"""One cell: the closed loop's training, without the measurements that a score does not need."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxtv.envs import WithTV
from jaxtv.experiments.closed_loop.assembly import build
from jaxtv.experiments.closed_loop.monitors import Behaviour, is_trapped
from jaxtv.experiments.closed_loop.protocol import Keys
from jaxtv.experiments.closed_loop.training import (
    TrainingState,
    start_training,
    training_artifacts,
    training_kernel,
)
from jaxtv.experiments.gauntlet.config import GauntletConfig
from jaxtv.experiments.gauntlet.course import TASKS
from jaxtv.sweeps.compile.outputs import Curve
from jaxtv.sweeps.stages import Stages, Start
from jaxtv.tallies import Kernel, Record, Tally

_KEPT = "press_rate", "watch_rate", "tv_share", "loss"


def init(key: Array, config: GauntletConfig) -> Start:
    world, agent, _ = parts = build(Keys.of(key).world, config.closed_loop())
    state = start_training(Keys.of(key).training, parts, Behaviour(world, agent.environments))
    return Start(state, agent.updates, agent.steps_per_update)


def advance(key: Array, config: GauntletConfig) -> Kernel:
    world, agent, _ = parts = build(Keys.of(key).world, config.closed_loop())
    train = training_kernel(Keys.of(key).training, parts, Behaviour(world, agent.environments))
    metric = TASKS[config.task].metric

    def kernel(state: TrainingState, index: Array) -> tuple[TrainingState, dict[str, Tally]]:
        state, tallies = train(state, index)
        return state, {"result": tallies[metric]} | {n: tallies[n] for n in _KEPT if n in tallies}

    return kernel


def finish(
    key: Array, config: GauntletConfig, state: TrainingState, record: Record
) -> dict[str, Any]:
    world, agent, _ = parts = build(Keys.of(key).world, config.closed_loop())
    steps = record.steps.astype("int32")
    final = {name: level for name, level in record.final.items() if name != "loss"}
    return {
        **final,
        "result": jnp.nanmean(record.curves["result"]),  # the area under the learning curve
        "final_result": final["result"],
        **({"trapped": is_trapped(final)} if isinstance(world, WithTV) else {}),
        **{f"{name}_curve": Curve(record.curves[name], steps) for name in final},
        "diverged": agent.outcome(state.agent, record).diverged,
        "artifacts": training_artifacts(parts, state),
    }


run = Stages(init, advance, finish)  # docs/guides/gauntlet.md defines the columns of its row
