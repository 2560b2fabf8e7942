"""One cell: the closed loop's training, without the measurements that a score does not need."""

from typing import Any

from jax import Array

from jaxtv.agents.ppo.algorithm import PPOState
from jaxtv.experiments.closed_loop import ClosedLoopConfig, world_of
from jaxtv.experiments.closed_loop.bonuses import make_bonus
from jaxtv.experiments.closed_loop.monitors import Behaviour, is_trapped
from jaxtv.experiments.closed_loop.protocol import Keys
from jaxtv.experiments.gauntlet.config import GauntletConfig
from jaxtv.experiments.gauntlet.course import TASKS
from jaxtv.sweeps.outputs import Curve
from jaxtv.sweeps.stages import Stages, Start
from jaxtv.tallies import Kernel, Record, Tally

_KEPT = "press_rate", "watch_rate", "tv_share", "loss"


def _parts(key: Array, loop: ClosedLoopConfig) -> tuple[Any, ...]:
    env = world_of(key, loop)
    return Keys.of(key).training, env, make_bonus(loop, env), Behaviour(env, loop.environments)


def init(key: Array, config: GauntletConfig) -> Start:
    loop = config.closed_loop()
    return Start(loop.init(*_parts(key, loop)), loop.updates, loop.steps_per_update)


def advance(key: Array, config: GauntletConfig) -> Kernel:
    loop, metric = config.closed_loop(), TASKS[config.task].metric
    train = loop.kernel(*_parts(key, loop))

    def kernel(state: PPOState, index: Array) -> tuple[PPOState, dict[str, Tally]]:
        state, tallies = train(state, index)
        result = tallies["episode_return" if metric == "goal_rate" else metric]  # a goal pays 1
        return state, {"result": result} | {n: tallies[n] for n in _KEPT if n in tallies}

    return kernel


def finish(key: Array, config: GauntletConfig, state: PPOState, record: Record) -> dict[str, Any]:
    loop, steps = config.closed_loop(), record.steps.astype("int32")
    final = {name: level for name, level in record.final.items() if name != "loss"}
    return {
        **final,
        **({} if loop.tv is None else {"trapped": is_trapped(final)}),
        **{f"{name}_curve": Curve(record.curves[name], steps) for name in final},
        "diverged": loop.outcome(state, record).diverged,
        "artifacts": {"params": state.params, "bonus_state": state.bonus_state},
    }


run = Stages(init, advance, finish)  # docs/guides/gauntlet.md defines the columns of its row
