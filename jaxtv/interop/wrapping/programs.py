"""The JAX side of a bonus that pays at each step, with as few inputs and outputs as can be."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.curiosity import Bonus, score, start_scoring
from jaxtv.curiosity.scoring import Normalizer, ScoreCarry
from jaxtv.interop.wrapping.addition import as_key
from jaxtv.interop.wrapping.byte_rows import ByteRows
from jaxtv.learning.moments import Moments
from jaxtv.types import ActionSpec, Continuous, PyTree, Transition

_WARM_UP = 64  # steps of each environment. The spread of fewer returns may be far too small
STATISTICS = 4  # the normaliser's moments, and how many returns it must have seen


class BatchStep(NamedTuple):
    """One step of all environments."""

    transition: Transition
    begins: Array  # [environment] bool, it is the first of an episode
    frozen: Array  # [] bool


class Ledger(NamedTuple):
    """The normaliser, and the latest bonus. It crosses to and from JAX as one vector."""

    moments: Moments
    warm_up: Array  # [] how many returns the moments must have seen
    returns: Array  # [environment]
    paid: Array  # [environment]

    @property
    def knows_scale(self) -> Array:
        return self.moments.seen >= self.warm_up

    def pack(self) -> Array:
        return jnp.hstack(jax.tree.leaves(self), dtype=jnp.float32)

    @classmethod
    def unpack(cls, vector: Any) -> Self:
        each = vector[STATISTICS:].reshape(2, -1)
        return cls(Moments(vector[0], vector[1], vector[2]), vector[3], each[0], each[1])


@dataclass(frozen=True)
class BonusPrograms:
    bonus: Bonus
    spec: ActionSpec
    rows: ByteRows
    normalizer: Normalizer
    discount: float

    def start(self, key_data: Array, obs: PyTree) -> tuple[PyTree, PyTree, Array]:
        """The bonus's state, the episodes' memories and the ledger."""
        state = self.bonus.init(as_key(key_data), jax.tree.map(lambda x: x[0], obs), self.spec)
        carry = start_scoring(self.bonus, state, obs)
        warm_up = 0 if self.normalizer == "none" else _WARM_UP * len(carry.returns)
        ledger = Ledger(carry.moments, jnp.float32(warm_up), carry.returns, carry.returns)
        return state, carry.memory, ledger.pack()

    def pay(self, state: PyTree, memory: PyTree, packed: Array, row: Array) -> tuple[PyTree, Array]:
        """The memories and the ledger after one step."""
        step, before = self._read(row), Ledger.unpack(packed)
        carry = ScoreCarry(memory, step.begins[0], before.returns, before.moments)
        carry, paid = score(
            self.bonus, state, carry, step.transition, self.normalizer, self.discount
        )
        # By the spread as it stood, which is all that a frozen bonus keeps.
        paid = jnp.where(
            before.knows_scale, paid[0] * carry.moments.scale / before.moments.scale, 0
        )
        kept = before._replace(paid=paid)
        learned = kept._replace(moments=carry.moments, returns=carry.returns)
        return carry.memory, jnp.where(step.frozen[0], kept.pack(), learned.pack())

    def learn(self, key_data: Array, state: PyTree, rows: Array) -> PyTree:
        steps, begins, _ = self._read(rows)
        # A reset in mid-episode ends it, for a bonus that learns from the order of the steps.
        is_cut = jnp.roll(begins, -1, axis=0).at[-1].set(False) & ~steps.terminated
        steps = steps._replace(truncated=steps.truncated | is_cut)
        return self.bonus.update(as_key(key_data), state, steps)[0]

    def _read(self, rows: Array) -> BatchStep:
        steps, begins, frozen = self.rows.read(rows)
        if isinstance(self.spec, Continuous):
            steps = steps._replace(action=self.spec.clip(steps.action))
        return BatchStep(steps, begins, frozen)
