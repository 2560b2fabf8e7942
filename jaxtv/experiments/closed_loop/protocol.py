"""One training, beside a random policy in the same world."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents import Monitor, Tally
from jaxtv.agents.records import episode_totals, repeat_and_record
from jaxtv.envs import WithTV
from jaxtv.envs.rollouts import collect_together, rendered
from jaxtv.experiments.closed_loop.bonuses import make_bonus
from jaxtv.experiments.closed_loop.config import ClosedLoopConfig
from jaxtv.experiments.closed_loop.incentives import Incentives
from jaxtv.experiments.closed_loop.monitors import Behaviour
from jaxtv.experiments.closed_loop.worlds import make_world
from jaxtv.sweeps import Curve
from jaxtv.types import PyTree


def world_of(key: Array, config: ClosedLoopConfig) -> Any:
    """The world that `run` trains in with this key. Only a maze depends on the key."""
    return make_world(jax.random.split(key, 4)[0], config)[0]


def run(key: Array, config: ClosedLoopConfig) -> dict[str, Any]:
    """The columns of one row, as docs/closed-loop.md defines them."""
    world_key, training_key, state_key, random_key = jax.random.split(key, 4)
    env, grid = make_world(world_key, config)
    bonus = make_bonus(config, env)
    monitor: Monitor = Behaviour(env, config.environments)
    if isinstance(env, WithTV) and grid is not None:
        rollout_shape = config.rollout_length, config.environments
        monitor = Incentives(state_key, env, grid, bonus, rollout_shape)
    training = config.train(training_key, env, bonus, monitor)
    curves, final = training.curves, training.final
    random_curves, random = _random_policy(random_key, env, config)
    if "cumulative_coverage" in curves:
        name = "cumulative_coverage"
        curves[f"{name}_random"] = random_curves[name]
        final[name], random[name] = curves[name][-1], random_curves[name][-1]
    for measured in (curves, final, random):
        if grid is not None:  # only a goal pays there
            returns = measured.pop("episode_return")
            measured |= {} if grid.goal is None else {"goal_rate": returns}
    if isinstance(env, WithTV):
        final["trapped"] = (final["press_rate"] > 0.5) | (final.get("watch_rate", 0) > 0.5)
    return {
        **final,
        **{f"{name}_random": level for name, level in random.items()},
        **{
            f"{name}_curve": Curve(curve, training.steps.astype("int32"))
            for name, curve in curves.items()
        },
        "diverged": training.diverged,
        "artifacts": {"params": training.params, "bonus_state": training.bonus_state},
    }


def _random_policy(key: Array, env: Any, config: ClosedLoopConfig) -> tuple[dict[str, Array], ...]:
    """The curves and the last tenth of as many uniform actions, each paid a bonus of 1."""
    monitor = Behaviour(env, config.environments)
    shape = config.rollout_length, config.environments
    reset_key, loop_key = jax.random.split(key)

    def advance(index: Array, carry: PyTree) -> tuple[PyTree, dict[str, Tally]]:
        states, returns, seen = carry
        action_key, world_key = jax.random.split(jax.random.fold_in(loop_key, index))
        actions = env.action_spec.sample(action_key, shape)
        states, taken = collect_together(world_key, env, states, lambda action, _: action, actions)
        steps = rendered(env, taken)
        steps.extras["bonus"] = jnp.ones(shape, jnp.float32)
        returns, episode_return = episode_totals(returns, taken.reward, steps)
        seen, tallies = monitor.record(seen, steps)
        return (states, returns, seen), tallies | {"episode_return": episode_return}

    states, _ = jax.vmap(env.reset)(jax.random.split(reset_key, config.environments))
    first = states, jnp.zeros(config.environments, jnp.float32), monitor.start()
    return repeat_and_record(
        advance, lambda carry: monitor.evaluate(carry[2], ()), first, config.updates
    )[1:]
