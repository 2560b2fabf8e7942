"""Why does `progress` stall? Trains with variants of it, and asks what leaving the route pays."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import jaxtv
from jaxtv.curiosity import Progress, score, start_scoring
from jaxtv.curiosity.learned import LearnedState
from jaxtv.envs import rollout
from jaxtv.envs.rollouts import Policy, WithMemory
from jaxtv.experiments.closed_loop import ClosedLoopConfig
from jaxtv.experiments.closed_loop.assembly import build
from jaxtv.experiments.closed_loop.protocol import Keys
from jaxtv.experiments.gauntlet.course import TASKS
from jaxtv.types import ActionSpec, PyTree, Transition

RANDOM_EPISODES = 256


@dataclass(frozen=True)
class Logarithms(Progress):
    """The paper's form: g less the log of the error."""

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        before, after, _ = self.pairs(state, batch)
        errors = self._errors(state, before, after, batch)
        return self._expected_log_error(state, before, batch) - jnp.log(errors + 1e-6)


@dataclass(frozen=True)
class NoPenalty(Progress):
    """An error above the expected one costs nothing."""

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        return jnp.maximum(super().read_batch(state, batch), 0)


@dataclass(frozen=True)
class Exact(Progress):
    """In place of the monitor's guess, the error of the forward model before its last update."""

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> LearnedState:
        state = super().init(key, obs, action_spec)
        return state._replace(kept=jax.tree.map(jnp.copy, state.params))

    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        return super().update(key, state._replace(kept=state.params), transitions)

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        before, after, _ = self.pairs(state, batch)
        earlier = self._errors(state._replace(params=state.kept), before, after, batch)
        return earlier - self._errors(state, before, after, batch)


def run(key: Array, config: ClosedLoopConfig) -> dict[str, Array]:
    env, agent, bonus = build(Keys.of(key).world, config)
    training = agent.train(Keys.of(key).training, env, bonus)
    state = training.bonus_state

    def walk(policy: Policy | WithMemory | None, episodes: int) -> tuple[Array, ...]:
        keys = jax.random.split(jax.random.fold_in(key, episodes), episodes)
        steps = jax.vmap(lambda key: rollout(key, env, config.episode_length, policy), 0, 1)(keys)
        rewards = score(bonus, state, start_scoring(bonus, state, steps.obs[0]), steps, "none")[1]
        return steps.extras["state_id"], steps.extras["next_state_id"], rewards

    _, route, own_rewards = walk(config.policy(env, training.params), config.environments)
    here, there, rewards = walk(None, RANDOM_EPISODES)
    leaves_route = jnp.isin(here, route) & ~jnp.isin(there, route)
    visited = (route[..., None] == jnp.arange(env.state_count)).any(axis=0)
    return {
        "cells": visited.sum(axis=1).mean(),
        "leaving_pays_more": (rewards > own_rewards.mean()).mean(where=leaves_route),
    }


if __name__ == "__main__":
    points: list[dict[str, Any]] = [
        {"bonus": "progress", "coefficient": 0},
        {"bonus": "progress"},
        {"bonus": "progress", "bonus.epochs": 8},
        {"bonus": "progress", "bonus.learning_rate": 1e-4},
        *({"bonus": f"__main__:{kind.__name__}"} for kind in (Logarithms, NoPenalty, Exact)),
        {"bonus": "icm", "features": "raw", "bonus.epochs": 1},
    ]
    config = ClosedLoopConfig(**TASKS["cover"].settings, tv=None, coefficient=1)
    table = jaxtv.sweep(run, replace(config, steps=250_000), points=points, seeds=range(200, 204))
    options = ["bonus", "coefficient", "bonus.epochs", "bonus.learning_rate"]
    shown = jaxtv.summarize(table)[[*options, "metric", "estimate", "low", "high"]]
    print(shown.to_string(index=False, float_format="{:.3g}".format))
