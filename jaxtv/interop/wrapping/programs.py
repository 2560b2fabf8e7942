"""The JAX side of a bonus that pays at each step, with as few inputs and outputs as can be."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.curiosity import Bonus, score, start_scoring
from jaxtv.curiosity.scoring import Normalizer, ScoreCarry
from jaxtv.interop.wrapping.addition import as_key
from jaxtv.interop.wrapping.records import Records
from jaxtv.learning.moments import Moments
from jaxtv.types import ActionSpec, Continuous, PyTree, Transition

_WARM_UP = 64  # steps of each environment. The spread of fewer returns may be far too small
STATISTICS = 4  # the normaliser's moments, and how many returns it must have seen


class Recorded(NamedTuple):
    """One step of all environments."""

    transition: Transition
    begins: Array  # [environment] bool, it is the first of an episode
    frozen: Array  # [] bool


@dataclass(frozen=True)
class Programs:
    """A `ledger` is one vector: `STATISTICS`, each environment's return, and then its bonus."""

    bonus: Bonus
    spec: ActionSpec
    records: Records
    normalizer: Normalizer
    discount: float

    def start(self, key_data: Array, obs: PyTree) -> tuple[PyTree, PyTree, Array]:
        """The bonus's state, the episodes' memories and the ledger."""
        state = self.bonus.init(as_key(key_data), jax.tree.map(lambda x: x[0], obs), self.spec)
        carry = start_scoring(self.bonus, state, obs)
        warm_up = 0 if self.normalizer == "none" else _WARM_UP * len(carry.returns)
        return state, carry.memory, _ledger(carry, jnp.float32(warm_up), carry.returns)

    def pay(self, state: PyTree, memory: PyTree, ledger: Array, row: Array) -> tuple[PyTree, Array]:
        step, *moments, warm_up = self._read(row), *ledger[:STATISTICS]
        returns, before = jnp.split(ledger[STATISTICS:], 2)[0], Moments(*moments)
        carry = ScoreCarry(memory, step.begins[0], returns, before)
        carry, paid = score(
            self.bonus, state, carry, step.transition, self.normalizer, self.discount
        )
        # By the spread as it stood, which is all that a frozen bonus keeps.
        paid = jnp.where(before.seen >= warm_up, paid[0] * carry.moments.scale / before.scale, 0)
        after = _ledger(carry, warm_up, paid)
        stays = step.frozen[0] & (jnp.arange(len(ledger)) < len(ledger) - len(paid))
        return carry.memory, jnp.where(stays, ledger, after)

    def learn(self, key_data: Array, state: PyTree, rows: Array) -> PyTree:
        steps, begins, _ = self._read(rows)
        # A reset in mid-episode ends it, for a bonus that learns from the order of the steps.
        is_cut = jnp.roll(begins, -1, axis=0).at[-1].set(False) & ~steps.terminated
        steps = steps._replace(truncated=steps.truncated | is_cut)
        return self.bonus.update(as_key(key_data), state, steps)[0]

    def _read(self, rows: Array) -> Recorded:
        steps, begins, frozen = self.records.read(rows)
        if isinstance(self.spec, Continuous):
            steps = steps._replace(action=self.spec.clip(steps.action))
        return Recorded(steps, begins, frozen)


def _ledger(carry: ScoreCarry, warm_up: Array, paid: Array) -> Array:
    return jnp.hstack([*carry.moments, warm_up, carry.returns, paid], dtype=jnp.float32)
