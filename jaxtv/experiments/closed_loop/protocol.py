"""One training, beside a random policy in the same world.

A sweep traces `init`, `advance` and `finish` apart, so each builds the parts anew.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents import Monitor
from jaxtv.agents.baseline import BaselineState, baseline_kernel, start_baseline
from jaxtv.envs import WithTV
from jaxtv.envs.abilities import Achieves, HasMap, HasUnseenLevels, PaysOnce
from jaxtv.experiments.closed_loop.assembly import Parts, build
from jaxtv.experiments.closed_loop.config import ClosedLoopConfig
from jaxtv.experiments.closed_loop.incentives import Incentives
from jaxtv.experiments.closed_loop.monitors import ACHIEVED, Behaviour, is_trapped
from jaxtv.experiments.closed_loop.training import (
    TrainingState,
    start_training,
    training_artifacts,
    training_kernel,
)
from jaxtv.sweeps.compile.outputs import Curve
from jaxtv.sweeps.stages import Stages, Start
from jaxtv.tallies import Kernel, Record, Tally

UNSEEN_EPISODES = 256
_RANDOM = "_random"


class Keys(NamedTuple):
    world: Array
    training: Array
    measuring: Array
    random_policy: Array

    @classmethod
    def of(cls, key: Array) -> Self:
        return cls(*jax.random.split(jax.random.clone(key), 4))  # each stage gets the same key


class State(NamedTuple):
    training: TrainingState
    baseline: BaselineState


def world_of(key: Array, config: ClosedLoopConfig) -> Any:
    """The world that `run` trains in with this key, on which a maze depends."""
    return build(Keys.of(key).world, config).world


def init(key: Array, config: ClosedLoopConfig) -> Start:
    keys = Keys.of(key)
    world, agent, _ = parts = build(keys.world, config)
    training = start_training(keys.training, parts, _monitor(keys.measuring, parts))
    baseline = start_baseline(
        keys.random_policy, agent, world, Behaviour(world, agent.environments)
    )
    return Start(State(training, baseline), agent.updates, agent.steps_per_update)


def advance(key: Array, config: ClosedLoopConfig) -> Kernel:
    keys = Keys.of(key)
    world, agent, _ = parts = build(keys.world, config)
    train = training_kernel(keys.training, parts, _monitor(keys.measuring, parts))
    wander = baseline_kernel(keys.random_policy, agent, world, Behaviour(world, agent.environments))

    def kernel(state: State, index: Array) -> tuple[State, dict[str, Tally]]:
        baseline, by_chance = wander(state.baseline, index)
        training, learned = train(state.training, index)
        tallies = _as_columns(learned, world) | _as_columns(by_chance, world, _RANDOM)
        return State(training, baseline), tallies

    return kernel


def finish(key: Array, config: ClosedLoopConfig, state: State, record: Record) -> dict[str, Any]:
    keys = Keys.of(key)
    world, agent, _ = parts = build(keys.world, config)
    trained = agent.outcome(state.training.agent, record)
    if isinstance(world, Achieves):
        record = _scored(record, world)
    ever_seen = [name for name in record.curves if name.startswith("cumulative_coverage")]
    final = record.final | {name: record.curves[name][-1] for name in ever_seen}
    if isinstance(world, HasUnseenLevels):
        test_key = jax.random.fold_in(keys.measuring, 1)
        tested = agent.evaluate(test_key, world.unseen(), trained.params, UNSEEN_EPISODES)
        final["unseen_return"] = tested.returns.mean()
    if isinstance(world, WithTV):
        final["trapped"] = is_trapped(final)
    curves = {
        f"{name}_curve": Curve(values, record.steps.astype("int32"))
        for name, values in record.curves.items()
        if name in ever_seen or not name.endswith(_RANDOM)  # a random policy's others are level
    }
    artifacts = training_artifacts(parts, state.training)
    return final | curves | {"diverged": trained.diverged, "artifacts": artifacts}


run = Stages(init, advance, finish)  # docs/guides/closed-loop.md defines the columns of its row


def _monitor(key: Array, parts: Parts) -> Monitor:
    world, agent, bonus = parts
    if isinstance(world, WithTV):
        return Incentives(key, world, bonus, (agent.rollout_length, agent.environments))
    return Behaviour(world, agent.environments)


def _as_columns(tallies: Mapping[str, Tally], world: Any, suffix: str = "") -> dict[str, Tally]:
    tallies = dict(tallies)
    if isinstance(world, HasMap | PaysOnce):  # only a goal pays there
        returns = tallies.pop("episode_return")
        tallies |= {} if world.goal is None else {"goal_rate": returns}
    return {name + suffix: tally for name, tally in tallies.items()}


def _scored(record: Record, world: Achieves) -> Record:
    """With the world's score. Each achievement keeps only its final rate."""

    def score(rates: Mapping[str, Array], suffix: str = "") -> Array:
        names = (ACHIEVED + name + suffix for name in world.achievement_names)
        return jnp.apply_along_axis(world.score, 0, jnp.stack([rates[name] for name in names]))

    curves = {name: x for name, x in record.curves.items() if not name.startswith(ACHIEVED)}
    final = {
        name: level
        for name, level in record.final.items()
        if not (name.startswith(ACHIEVED) and name.endswith(_RANDOM))
    }
    final |= {"score": score(record.final), f"score{_RANDOM}": score(record.final, _RANDOM)}
    return Record(curves | {"score": score(record.curves)}, record.steps, final)
