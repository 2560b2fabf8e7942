"""A bonus that pays at each step, and learns once a rollout is full."""

import io
import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces as gym_spaces
from jax import Array

from jaxtv._util.files import write_atomically
from jaxtv.config.options import Option
from jaxtv.curiosity import Bonus, score, start_scoring
from jaxtv.curiosity.names import fitted_bonus
from jaxtv.curiosity.scoring import Normalizer, ScoreCarry
from jaxtv.errors import InputError
from jaxtv.interop.wrapping import spaces
from jaxtv.interop.wrapping.addition import Addition, Batch, Outcome, as_key
from jaxtv.learning.moments import Moments
from jaxtv.types import Continuous, PyTree, Transition, as_action_spec

_STEPS_PER_UPDATE, _SHORTEST_ROLLOUT = 1024, 32  # by default. The first is as in jaxtv's PPO
_WARM_UP = 64  # steps of each environment. The spread of fewer returns may be far too small
_LONGEST_MEMORY = 4096
_KIND = "bonus"  # in a saved file, the name of its class


class Learned(NamedTuple):
    bonus_state: PyTree
    moments: Moments
    warm_up: Array  # the returns that the normaliser must have seen


class Settings(NamedTuple):
    coefficient: float
    rollout_length: int | None
    normalizer: Normalizer
    discount: float
    frozen: bool


class Paying(Addition):
    def __init__(
        self, batch: Batch, bonus: Bonus | str, settings: Settings, seed: int | None, device: Any
    ) -> None:
        super().__init__(batch, seed, device)
        space, self._spec = batch.observation_space, as_action_spec(batch.action_space)
        state_count = int(space.n) if isinstance(space, gym_spaces.Discrete) else None
        longest = batch.episode_length and min(batch.episode_length, _LONGEST_MEMORY)
        self.bonus, self._numbers_states = fitted_bonus(bonus, longest, state_count), state_count
        self.coefficient, self.frozen = settings.coefficient, settings.frozen
        usual = max(-(-_STEPS_PER_UPDATE // batch.count), _SHORTEST_ROLLOUT)
        length = usual if settings.rollout_length is None else settings.rollout_length
        self._length = Option(int, minimum=1).read("rollout_length", length)
        self._normalizer = Option(Normalizer).read("normalizer", settings.normalizer)
        self._discount = Option(float, minimum=0, maximum=1).read("discount", settings.discount)

        self._obs, self._begins = spaces.zeros(space, batch.count), np.ones(batch.count, bool)
        self._rollout: list[Transition] = []
        self._started: tuple[Learned, ScoreCarry] | None = None
        self._start, self._learn = jax.jit(self._first), jax.jit(self._learning)
        self._pay = jax.jit(self._payment, donate_argnums=1)

    @property
    def coefficient(self) -> float:
        return self._coefficient

    @coefficient.setter
    def coefficient(self, value: float) -> None:
        self._coefficient: float = Option(float).read("coefficient", value)

    def begin(self, obs: PyTree, where: np.ndarray) -> PyTree:
        if self._rollout:  # a reset in mid-episode ends it, for a bonus that learns from the order
            self._rollout[-1].truncated[where & ~self._rollout[-1].terminated] = True
        self._obs = spaces.read(self.batch.observation_space, obs)
        self._begins = self._begins | where
        return obs

    def step(self, actions: Any, outcome: Outcome) -> tuple[Outcome, dict[str, np.ndarray]]:
        step, (learned, carry) = self._transition(actions, outcome), self._state()
        flags = np.stack([self._begins, step.terminated, step.truncated, step.valid])
        given = step._replace(terminated=None, truncated=None, valid=None)  # type: ignore[arg-type]
        carry, moments, paid = self._pay(learned, carry, given, flags)
        self._obs, self._begins = step.next_obs, np.zeros_like(self._begins)
        if not self.frozen:
            learned = learned._replace(moments=moments)
            self._rollout.append(step)
        self._started = learned, carry
        if len(self._rollout) == self._length:
            steps, self._rollout = jax.tree.map(lambda *x: np.stack(x), *self._rollout), []
            bonus_state = self._learn(self._key_data(), learned.bonus_state, steps)
            self._started = learned._replace(bonus_state=bonus_state), carry

        if not np.isfinite(paid := np.array(paid)).all():
            name = type(self.bonus).__name__
            raise FloatingPointError(f"{name} paid {paid.sum()}: it diverged, or saw such a number")
        total = outcome.reward + self._coefficient * paid
        return outcome._replace(reward=total), {"world_reward": outcome.reward, "bonus": paid}

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays: Any = _by_name(self._state()[0]) | {_KIND: type(self.bonus).__name__}
        np.savez(contents := io.BytesIO(), **arrays)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), contents.getbuffer())

    def load(self, path: str | os.PathLike[str]) -> None:
        (learned, carry), kind = self._state(), type(self.bonus).__name__
        if not zipfile.is_zipfile(contents := io.BytesIO(Path(path).read_bytes())):
            raise InputError(f"{path} is no file that save wrote")
        contents.seek(0)
        stored, own = dict(np.load(contents)), _by_name(learned)
        if (saved := str(stored.pop(_KIND, "no bonus"))) != kind:
            raise InputError(f"{path} holds {saved}, and this wrapper has {kind}")
        if jax.tree.map(np.shape, stored) != jax.tree.map(np.shape, own):
            raise InputError(f"{path} holds a {kind} with other sizes, or for other spaces")
        leaves = [stored[name].astype(like.dtype) for name, like in own.items()]
        loaded = jax.tree.unflatten(jax.tree.structure(learned), leaves)
        self._started, self._rollout = (jax.device_put(loaded, self.device), carry), []

    def _state(self) -> tuple[Learned, ScoreCarry]:
        """It is made when first needed, by when the environments have their seed."""
        if self._started is None:
            self._started = self._start(jax.device_put(self._key_data(), self.device), self._obs)
        return self._started  # type: ignore[return-value]

    def _transition(self, actions: Any, outcome: Outcome) -> Transition:
        space, spec, count = self.batch.observation_space, self._spec, self.batch.count
        action: Any
        if isinstance(spec, Continuous):
            action = np.array(actions, np.float32).reshape(count, *spec.shape)
        else:
            action = np.array(actions, np.int32).reshape(count)
        extras = {}
        if self._numbers_states:
            extras["next_state_id"] = (np.ravel(outcome.obs) - space.start).astype(np.int32)
        flags: Any = (np.array(flag, bool) for flag in outcome[2:])
        return Transition(self._obs, action, spaces.read(space, outcome.obs), *flags, extras)  # type: ignore[call-arg]

    def _first(self, key_data: Array, obs: PyTree) -> tuple[Learned, ScoreCarry]:
        state = self.bonus.init(as_key(key_data), jax.tree.map(lambda x: x[0], obs), self._spec)
        carry = start_scoring(self.bonus, state, obs)
        warm_up = jnp.float32(_WARM_UP * self.batch.count)
        return Learned(state, carry.moments, warm_up), carry._replace(ended=(), moments=())  # type: ignore[arg-type]

    def _payment(
        self, learned: Learned, carry: ScoreCarry, step: Transition, flags: Array
    ) -> tuple[ScoreCarry, Moments, Array]:
        """Each array that crosses from NumPy costs time, so the flags come as one."""
        begins, terminated, truncated, valid = flags
        step = step._replace(terminated=terminated, truncated=truncated, valid=valid)
        carry, raw = score(
            self.bonus,
            learned.bonus_state,
            carry._replace(ended=begins, moments=learned.moments),
            jax.tree.map(lambda leaf: leaf[None], self._clipped(step)),
            self._normalizer,
            self._discount,
        )
        paid = raw[0]
        if self._normalizer != "none":
            # By the spread as it stood, which is all that a frozen bonus keeps.
            paid *= carry.moments.scale / learned.moments.scale
            paid = jnp.where(learned.moments.seen >= learned.warm_up, paid, 0)
        return carry._replace(ended=(), moments=()), carry.moments, paid  # type: ignore[arg-type]

    def _learning(self, key_data: Array, bonus_state: PyTree, steps: Transition) -> PyTree:
        return self.bonus.update(as_key(key_data), bonus_state, self._clipped(steps))[0]

    def _clipped(self, steps: Transition) -> Transition:
        spec = self._spec
        return (
            steps._replace(action=spec.clip(steps.action))
            if isinstance(spec, Continuous)
            else steps
        )


def _by_name(tree: PyTree) -> dict[str, Any]:
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}
