"""A reward in two stages: networks read a whole batch, and only the memory goes step by step."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.curiosity.bonus import Bonus
from jaxtv.curiosity.transitions import batch_of_one
from jaxtv.errors import InputError
from jaxtv.types import PyTree, Transition


@dataclass(frozen=True)
class BatchedBonus(Bonus):
    """Its `reward` is `read_batch` and then `reward_from`. A subclass may override any of them."""

    def read_batch(self, state: PyTree, batch: Transition) -> PyTree:
        """All that needs no memory, for each transition of a flat batch."""
        return batch

    def reward_from(self, state: PyTree, memory: PyTree, reading: PyTree) -> tuple[PyTree, Array]:
        """`reward`, from what `read_batch` gave for one transition. By default it is just that."""
        return memory, reading

    def reward(self, state: PyTree, memory: PyTree, transition: Transition) -> tuple[PyTree, Array]:
        readings = self.read_batch(state, batch_of_one(transition))
        return self.reward_from(state, memory, _first(readings))


def read_batch(bonus: Bonus, state: PyTree, batch: Transition) -> PyTree:
    """The first stage of any bonus. For one without a memory it gives the rewards themselves."""
    readings = bonus.read_batch(state, batch) if _is_batched(bonus) else batch  # type: ignore[attr-defined]
    memory = memory_shape(bonus, state, batch)
    if jax.tree.leaves(memory):
        return readings
    return jax.vmap(lambda reading: _reward(bonus, state, memory, reading)[1])(readings)


def reward_from(
    bonus: Bonus, state: PyTree, memory: PyTree, reading: PyTree
) -> tuple[PyTree, Array]:
    """The second stage of any bonus."""
    return _reward(bonus, state, memory, reading) if jax.tree.leaves(memory) else (memory, reading)


def memory_shape(bonus: Bonus, state: PyTree, batch: Transition) -> PyTree:
    """The shapes and types of an episode's memory, which has no leaves in a lifelong bonus."""
    return jax.eval_shape(lambda: bonus.begin_episode(state, _first(batch.obs)))


def _is_batched(bonus: Bonus) -> bool:
    return type(bonus).reward is BatchedBonus.reward


def _first(batch: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[0], batch)


def _reward(bonus: Bonus, state: PyTree, memory: PyTree, reading: PyTree) -> tuple[PyTree, Array]:
    method = bonus.reward_from if _is_batched(bonus) else bonus.reward  # type: ignore[attr-defined]
    return checked_reward(bonus, method, state, memory, reading)


def checked_reward(bonus: Bonus, method: Any, *arguments: PyTree) -> tuple[PyTree, Array]:
    """What a bonus's `reward` or `reward_from` gives, with the reward in float32."""
    name, result = f"{type(bonus).__name__}.reward", method(*arguments)
    if not isinstance(result, tuple) or len(result) != 2:
        raise InputError(f"{name} must return the pair (memory, reward), also if it has no memory")
    if shape := jnp.shape(result[1]):
        problem = f"{name} must give a scalar, not shape {list(shape)}"
        raise InputError(f"{problem}: sum over the features of each transition")
    return result[0], jnp.asarray(result[1], jnp.float32)
