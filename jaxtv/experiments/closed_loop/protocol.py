"""One training, beside a random policy in the same world."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents import Monitor
from jaxtv.agents.ppo.algorithm import PPOState
from jaxtv.agents.ppo.baseline import BaselineState, baseline_kernel, start_baseline
from jaxtv.envs import WithTV
from jaxtv.envs.abilities import Achieves, HasMap, HasUnseenLevels
from jaxtv.experiments.closed_loop.bonuses import make_bonus
from jaxtv.experiments.closed_loop.config import ClosedLoopConfig
from jaxtv.experiments.closed_loop.incentives import Incentives
from jaxtv.experiments.closed_loop.monitors import ACHIEVED, Behaviour, is_trapped
from jaxtv.experiments.closed_loop.worlds import make_world
from jaxtv.sweeps.outputs import Curve
from jaxtv.sweeps.stages import Stages, Start
from jaxtv.tallies import Kernel, Record, Tally

UNSEEN_EPISODES = 256
_RANDOM = "_random"

T = TypeVar("T")


class Keys(NamedTuple):
    world: Array
    training: Array
    states: Array
    random_policy: Array

    @classmethod
    def of(cls, key: Array) -> Self:
        return cls(*jax.random.split(key, 4))


def world_of(key: Array, config: ClosedLoopConfig) -> Any:
    """The world that `run` trains in with this key, on which a maze depends."""
    return make_world(Keys.of(key).world, config)


class State(NamedTuple):
    training: PPOState | None
    baseline: BaselineState


def _parts(key: Array, config: ClosedLoopConfig) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The arguments of the training's functions, and of the baseline's."""
    keys, env = Keys.of(key), world_of(key, config)
    bonus, behaviour = make_bonus(config, env), Behaviour(env, config.environments)
    monitor: Monitor = behaviour
    if isinstance(env, WithTV):
        monitor = Incentives(keys.states, env, bonus, (config.rollout_length, config.environments))
    return (keys.training, env, bonus, monitor), (keys.random_policy, config, env, behaviour)


def _has_own_train(config: ClosedLoopConfig) -> bool:
    """A subclass's `train` cannot be paused, so `finish` calls it."""
    return type(config).train is not ClosedLoopConfig.train


def _renamed(measured: Mapping[str, T], env: Any, suffix: str = "") -> dict[str, T]:
    measured = dict(measured)
    if isinstance(env, HasMap):  # only a goal pays there
        returns = measured.pop("episode_return")
        measured |= {} if env.goal is None else {"goal_rate": returns}
    return {name + suffix: value for name, value in measured.items()}


def init(key: Array, config: ClosedLoopConfig) -> Start:
    training, baseline = _parts(key, config)
    first = None if _has_own_train(config) else config.init(*training)
    return Start(State(first, start_baseline(*baseline)), config.updates, config.steps_per_update)


def advance(key: Array, config: ClosedLoopConfig) -> Kernel:
    training, baseline = _parts(key, config)
    train, wander, env = config.kernel(*training), baseline_kernel(*baseline), training[1]

    def kernel(state: State, index: Array) -> tuple[State, dict[str, Tally]]:
        wandered, by_chance = wander(state.baseline, index)
        tallies = _renamed(by_chance, env, _RANDOM)
        if state.training is None:
            return State(None, wandered), tallies
        trained, learned = train(state.training, index)
        return State(trained, wandered), _renamed(learned, env) | tallies

    return kernel


def _scored(record: Record, env: Achieves) -> Record:
    """With the world's score. Each achievement keeps only its final rate."""

    def score(rates: Mapping[str, Array], suffix: str = "") -> Array:
        names = (ACHIEVED + name + suffix for name in env.achievement_names)
        return jnp.apply_along_axis(env.score, 0, jnp.stack([rates[name] for name in names]))

    curves = {name: x for name, x in record.curves.items() if not name.startswith(ACHIEVED)}
    final = {
        name: level
        for name, level in record.final.items()
        if not (name.startswith(ACHIEVED) and name.endswith(_RANDOM))
    }
    final |= {"score": score(record.final), f"score{_RANDOM}": score(record.final, _RANDOM)}
    return Record(curves | {"score": score(record.curves)}, record.steps, final)


def finish(key: Array, config: ClosedLoopConfig, state: State, record: Record) -> dict[str, Any]:
    env = world_of(key, config)
    if state.training is None:
        training = config.train(*_parts(key, config)[0])
        curves, final = (_renamed(each, env) for each in (training.curves, training.final))
        record = Record(curves | record.curves, record.steps, final | record.final)
    else:
        training = config.outcome(state.training, record)
    if isinstance(env, Achieves):
        record = _scored(record, env)
    ever_seen = [name for name in record.curves if name.startswith("cumulative_coverage")]
    final = record.final | {name: record.curves[name][-1] for name in ever_seen}
    if isinstance(env, HasUnseenLevels):
        test_key = jax.random.fold_in(Keys.of(key).states, 1)
        tested = config.evaluate(test_key, env.unseen(), training.params, UNSEEN_EPISODES)
        final["unseen_return"] = tested.returns.mean()
    if isinstance(env, WithTV):
        final["trapped"] = is_trapped(final)
    # The columns keep their released order.
    by_chance = {name: final.pop(name) for name in list(final) if name.endswith(_RANDOM)}
    return {
        **final,
        **by_chance,
        **{
            f"{name}_curve": Curve(record.curves[name], record.steps.astype("int32"))
            for name in sorted(record.curves, key=lambda name: name == "goal_rate")
            if name in ever_seen or name not in by_chance
        },
        "diverged": training.diverged,
        "artifacts": {"params": training.params, "bonus_state": training.bonus_state},
    }


run = Stages(init, advance, finish)  # docs/guides/closed-loop.md defines the columns of its row
