"""An agent's training, with what it takes to look inside it afterwards."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents import AgentState, Monitor
from jaxtv.experiments.closed_loop.assembly import Parts
from jaxtv.experiments.closed_loop.visits import (
    CountingVisits,
    Places,
    as_artifact,
    has_levels,
    last_updates,
)
from jaxtv.tallies import Kernel
from jaxtv.types import PyTree


class TrainingState(NamedTuple):
    agent: AgentState
    # Where levels differ, no one map holds the visits, so these policies are played again on one.
    earlier_params: PyTree  # [2, ...], as the early and the midway period ended


def start_training(key: Array, parts: Parts, monitor: Monitor) -> TrainingState:
    world, agent, bonus = parts
    state = agent.init(key, world, bonus, _counting(monitor, parts))
    twice = jax.tree.map(lambda leaf: jnp.stack([leaf, leaf]), state.params)
    return TrainingState(state, twice if has_levels(world) else ())


def training_kernel(key: Array, parts: Parts, monitor: Monitor) -> Kernel:
    world, agent, bonus = parts
    train = agent.kernel(key, world, bonus, _counting(monitor, parts))

    def kernel(state: TrainingState, index: Array) -> tuple[TrainingState, Any]:
        trained, tallies = train(state.agent, index)
        earlier = state.earlier_params
        if has_levels(world):
            for slot, last in enumerate(last_updates(agent.updates)[:2]):
                earlier = _kept_at(earlier, jnp.where(index == last, slot, 2), trained.params)
        return TrainingState(trained, earlier), tallies

    return kernel


def training_artifacts(parts: Parts, state: TrainingState) -> dict[str, Any]:
    trained = state.agent
    artifacts = {"params": trained.params, "bonus_state": trained.bonus_state}
    if Places(parts.world).exist:
        one = jax.tree.map(lambda leaf: leaf[0], trained.episodes.worlds)
        artifacts["visits"] = as_artifact(parts.world, trained.monitored, one)
    return artifacts | ({"earlier_params": state.earlier_params} if has_levels(parts.world) else {})


def _counting(monitor: Monitor, parts: Parts) -> Monitor:
    return (
        CountingVisits(monitor, parts.world, parts.agent.updates)
        if Places(parts.world).exist
        else monitor
    )


def _kept_at(kept: PyTree, slot: Array, params: PyTree) -> PyTree:
    """A slot that does not exist writes nothing, and so costs no copy."""
    return jax.tree.map(lambda both, leaf: both.at[slot].set(leaf, mode="drop"), kept, params)
