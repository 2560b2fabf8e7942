"""One cell: the closed loop's training, without the measurements that a score does not need."""

from typing import Any

from jax import Array

from jaxtv.agents import AgentState
from jaxtv.envs import WithTV
from jaxtv.experiments.closed_loop.assembly import build
from jaxtv.experiments.closed_loop.monitors import Behaviour, is_trapped
from jaxtv.experiments.closed_loop.protocol import Keys
from jaxtv.experiments.gauntlet.config import GauntletConfig
from jaxtv.experiments.gauntlet.course import TASKS
from jaxtv.sweeps.compile.outputs import Curve
from jaxtv.sweeps.stages import Stages, Start
from jaxtv.tallies import Kernel, Record, Tally

_KEPT = "press_rate", "watch_rate", "tv_share", "loss"


def init(key: Array, config: GauntletConfig) -> Start:
    world, agent, bonus = build(Keys.of(key).world, config.closed_loop())
    state = agent.init(Keys.of(key).training, world, bonus, Behaviour(world, agent.environments))
    return Start(state, agent.updates, agent.steps_per_update)


def advance(key: Array, config: GauntletConfig) -> Kernel:
    world, agent, bonus = build(Keys.of(key).world, config.closed_loop())
    train = agent.kernel(Keys.of(key).training, world, bonus, Behaviour(world, agent.environments))
    metric = TASKS[config.task].metric

    def kernel(state: AgentState, index: Array) -> tuple[AgentState, dict[str, Tally]]:
        state, tallies = train(state, index)
        result = tallies["episode_return" if metric == "goal_rate" else metric]  # a goal pays 1
        return state, {"result": result} | {n: tallies[n] for n in _KEPT if n in tallies}

    return kernel


def finish(key: Array, config: GauntletConfig, state: AgentState, record: Record) -> dict[str, Any]:
    world, agent, _ = build(Keys.of(key).world, config.closed_loop())
    steps = record.steps.astype("int32")
    final = {name: level for name, level in record.final.items() if name != "loss"}
    return {
        **final,
        **({"trapped": is_trapped(final)} if isinstance(world, WithTV) else {}),
        **{f"{name}_curve": Curve(record.curves[name], steps) for name in final},
        "diverged": agent.outcome(state, record).diverged,
        "artifacts": {"params": state.params, "bonus_state": state.bonus_state},
    }


run = Stages(init, advance, finish)  # docs/guides/gauntlet.md defines the columns of its row
