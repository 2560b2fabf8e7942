"""Running a bonus over rollouts. Only this file resets memories and normalises rewards."""

from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.arrays import as_array
from jaxtv._util.eager import compiled_if_eager
from jaxtv._util.pytrees import select
from jaxtv.config.options import Option
from jaxtv.curiosity.batched import read_batch, reward_from
from jaxtv.curiosity.bonus import Bonus
from jaxtv.curiosity.transitions import as_arrays, as_batch
from jaxtv.errors import InputError
from jaxtv.learning.moments import Moments
from jaxtv.learning.recurrences import discounted_sums
from jaxtv.types import PyTree, Transition

Normalizer = Literal["returns", "rewards", "none"]


class ScoreCarry(NamedTuple):
    """What `score` needs of earlier rollouts."""

    memory: PyTree  # [environment, ...]
    ended: Array  # [environment] bool, the next transition starts an episode
    returns: Array  # [environment], the discounted sum of the raw rewards so far
    moments: Moments


def start_scoring(bonus: Bonus, state: PyTree, obs: PyTree) -> ScoreCarry:
    """The carry for environments whose episodes start at `obs`, `[environment, ...]`."""
    obs = jax.tree.map(lambda leaf: as_array(leaf, "obs"), obs)
    memory = jax.vmap(lambda obs: bonus.begin_episode(state, obs))(obs)
    count = len(jax.tree.leaves(obs)[0])
    return ScoreCarry(
        memory, jnp.zeros(count, bool), jnp.zeros(count, jnp.float32), Moments.empty()
    )


def score(
    bonus: Bonus,
    state: PyTree,
    carry: ScoreCarry,
    transitions: Transition,
    normalizer: Normalizer = "returns",
    discount: ArrayLike = 0.99,
) -> tuple[ScoreCarry, Array]:
    """The rewards of `transitions`, `[time, environment]`. An invalid pair earns 0.

    Args:
        bonus, state: Score a rollout first, and then `update` the bonus on it.
        carry: From `start_scoring`, or from the call on the previous rollout.
        transitions: Lead with `[time, environment]`. If `valid` is a NumPy array that is all
            true, memories are written in place, which is faster.
        normalizer: Rewards are divided by the running spread of their discounted sums over time
            (`returns`, as in Burda et al. 2018), by their own (`rewards`), or by nothing.
        discount: Of those sums, which run on across episodes.
    """
    normalizer = Option(Normalizer).read("normalizer", normalizer)
    all_valid = isinstance(transitions.valid, np.ndarray) and bool(transitions.valid.all())
    transitions = as_arrays(transitions)
    valid = transitions.valid
    if valid.shape[1:] != carry.ended.shape:
        wanted = f"[time, {len(carry.ended)} environments]"
        raise InputError(f"transitions must lead with {wanted}, not {list(valid.shape)}")
    return _score(bonus, state, carry, transitions, normalizer, discount, all_valid)


@compiled_if_eager
def _score(
    bonus: Bonus,
    state: PyTree,
    carry: ScoreCarry,
    transitions: Transition,
    normalizer: Normalizer,
    discount: ArrayLike,
    all_valid: bool,
) -> tuple[ScoreCarry, Array]:
    valid, rewards = transitions.valid, _readings(bonus, state, transitions)
    if jax.tree.leaves(carry.memory):

        def advance(
            carry: ScoreCarry, given: tuple[Transition, PyTree]
        ) -> tuple[ScoreCarry, Array]:
            memory = _memory_at(bonus, state, carry, given[0])
            return _take(bonus, state, carry, memory, *given, all_valid)

        carry, rewards = jax.lax.scan(advance, carry, (transitions, rewards))
    rewards = jnp.where(valid, rewards, 0)
    if normalizer == "none":
        return carry, rewards

    decays = jnp.where(valid, discount, 1).astype(jnp.float32)
    returns = discounted_sums(carry.returns, rewards.astype(jnp.float32), decays)
    last = returns[-1]
    moments = carry.moments.add(
        (returns if normalizer == "returns" else rewards).ravel(), valid.ravel()
    )
    scale = moments.scale
    if (has_scale := bonus.has_scale(state)) is not True:
        last, moments = jax.tree.map(
            lambda new, old: jnp.where(has_scale, new, old),
            (last, moments),
            (carry.returns, carry.moments),
        )
    return carry._replace(returns=last, moments=moments), rewards / scale


def rewards_instead(
    bonus: Bonus, state: PyTree, carry: ScoreCarry, taken: Transition, others: Transition
) -> Array:
    """The raw rewards of `others`, `[time, environment, choice]`, each in place of a step taken.

    They meet the memory that the episode had at that step, and leave nothing in it.
    """

    def instead(memory: PyTree, choices: PyTree) -> Array:
        return jax.vmap(lambda choice: reward_from(bonus, state, memory, choice)[1])(choices)

    def advance(carry: ScoreCarry, given: tuple[Any, ...]) -> tuple[ScoreCarry, Array]:
        steps, readings, choices = given
        memory = _memory_at(bonus, state, carry, steps)
        following, _ = _take(bonus, state, carry, memory, steps, readings)
        return following, jax.vmap(instead)(memory, choices)

    readings = (_readings(bonus, state, each) for each in (taken, others))
    return jax.lax.scan(advance, carry, (taken, *readings))[1]


def _readings(bonus: Bonus, state: PyTree, transitions: Transition) -> PyTree:
    """`read_batch`, with the leading axes kept."""
    flat = read_batch(bonus, state, as_batch(transitions))
    return jax.tree.map(lambda leaf: leaf.reshape(*transitions.valid.shape, *leaf.shape[1:]), flat)


def _memory_at(bonus: Bonus, state: PyTree, carry: ScoreCarry, steps: Transition) -> PyTree:
    return _replaced(
        carry.memory, carry.ended, lambda: start_scoring(bonus, state, steps.obs).memory
    )


def _take(
    bonus: Bonus,
    state: PyTree,
    carry: ScoreCarry,
    memory: PyTree,
    steps: Transition,
    readings: PyTree,
    all_valid: bool = False,
) -> tuple[ScoreCarry, Array]:
    written, rewards = jax.vmap(lambda *each: reward_from(bonus, state, *each))(memory, readings)
    kept = written if all_valid else _replaced(written, ~steps.valid, lambda: memory)
    return carry._replace(memory=kept, ended=steps.terminated | steps.truncated), rewards


def _replaced(memory: PyTree, where: Array, make: Any) -> PyTree:
    """With the memories that `make` gives, in some environments. Mostly there are none."""
    return jax.lax.cond(where.any(), lambda: select(where, make(), memory), lambda: memory)
