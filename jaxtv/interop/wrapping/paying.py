"""A bonus that pays at each step, and learns once a rollout is full."""

import io
import math
import os
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from gymnasium import spaces as gym_spaces

from jaxtv._util.files import write_atomically
from jaxtv.config.hyperparameters import Hyperparameters
from jaxtv.config.options import option
from jaxtv.curiosity import Bonus
from jaxtv.curiosity.names import fitted_bonus
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.errors import InputError
from jaxtv.interop.wrapping import spaces
from jaxtv.interop.wrapping.addition import Addition, Outcome
from jaxtv.interop.wrapping.byte_rows import ByteRows
from jaxtv.interop.wrapping.facts import Facts
from jaxtv.interop.wrapping.programs import STATISTICS, BatchStep, BonusPrograms, Ledger
from jaxtv.types import Continuous, PyTree, Transition, as_action_spec

_STEPS_PER_UPDATE, _SHORTEST_ROLLOUT = 1024, 32  # by default. The first is as in jaxtv's PPO
_LONGEST_MEMORY = 4096


@dataclass(frozen=True)
class PayingOptions(Hyperparameters):
    coefficient: float = 0.01
    frozen: bool = False
    episode_length: int | None = option(None, minimum=1)
    rollout_length: int | None = option(None, minimum=1)
    normalizer: Normalizer = "returns"
    discount: float = option(0.99, minimum=0, maximum=1)


class Paying(Addition):
    def __init__(
        self,
        facts: Facts,
        bonus: Bonus | str,
        options: PayingOptions,
        seed: int | None,
        device: Any,
    ) -> None:
        super().__init__(facts, seed, device)
        space, spec, count = facts.read_as, as_action_spec(facts.action_space), facts.environments
        self._state_count = int(space.n) if isinstance(space, gym_spaces.Discrete) else None
        if bonus == "count" and not self._state_count:
            raise InputError("count needs a Discrete observation space: for others, use rnd")
        longest = facts.episode_length and min(facts.episode_length, _LONGEST_MEMORY)
        self.bonus = fitted_bonus(bonus, options.episode_length or longest, self._state_count)
        self._options = options
        length = options.rollout_length or max(-(-_STEPS_PER_UPDATE // count), _SHORTEST_ROLLOUT)

        self._obs, self._begins = spaces.zeros(space, count), np.ones(count, bool)
        self._action_shape = count, *getattr(spec, "shape", ())
        kind = np.float32 if isinstance(spec, Continuous) else np.int32
        blank = Outcome(self._obs, np.zeros(count, np.float32), *(self._begins,) * 3)
        example = self._record(np.zeros(self._action_shape, kind), self._obs, blank)
        self._rows = ByteRows(example, length)
        programs = BonusPrograms(self.bonus, spec, self._rows, options.normalizer, options.discount)
        self._start, self._learn = jax.jit(programs.start), jax.jit(programs.learn)
        self._pay = jax.jit(programs.pay, donate_argnums=1)
        self._ledger: Any = None  # packed
        self._filled = 0

    def set_coefficient(self, coefficient: float) -> None:
        self._options = replace(self._options, coefficient=coefficient)

    def freeze(self, frozen: bool) -> None:
        self._options = replace(self._options, frozen=frozen)

    @property
    def bonus_state(self) -> PyTree:
        """It is made when first needed, by when the environments have their seed."""
        if self._ledger is None:
            key_data = jax.device_put(self._key_data(), self.device)
            self._state, self._memory, self._ledger = self._start(key_data, self._obs)
        return self._state

    def begin(self, obs: PyTree, where: np.ndarray) -> PyTree:
        self._obs = spaces.read(self.facts.read_as, obs)
        self._begins = self._begins | where
        return obs

    def step(self, actions: Any, outcome: Outcome) -> tuple[Outcome, dict[str, np.ndarray]]:
        state, next_obs = self.bonus_state, spaces.read(self.facts.read_as, outcome.obs)
        action = np.asarray(actions).reshape(self._action_shape)
        row = self._rows.write(self._filled, self._record(action, next_obs, outcome))
        self._memory, self._ledger = self._pay(state, self._memory, self._ledger, row)
        ledger, options = Ledger.unpack(np.array(self._ledger)), self._options
        if not math.isfinite(total := ledger.paid.sum()):
            name = type(self.bonus).__name__
            raise FloatingPointError(f"{name} paid {total}: it diverged, or saw such a number")
        if options.frozen and options.coefficient and not ledger.knows_scale:
            remedy = "call load_bonus first, or give a coefficient of 0"
            raise InputError(f"a bonus that is frozen before it has learned pays nothing: {remedy}")

        self._obs, self._begins = next_obs, np.zeros(self.facts.environments, bool)
        self._filled = 0 if options.frozen else (self._filled + 1) % len(self._rows)
        if not (self._filled or options.frozen):
            self._state = self._learn(self._key_data(), state, self._rows.all_bytes())
        notes: dict[str, Any] = {"world_reward": outcome.reward, "bonus": ledger.paid}
        reward = outcome.reward + options.coefficient * ledger.paid
        return Outcome(outcome.obs, reward, *outcome[2:]), notes

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays: Any = self._learned() | {"bonus": self._description}
        np.savez(contents := io.BytesIO(), **arrays)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), contents.getbuffer())

    def load(self, path: str | os.PathLike[str]) -> None:
        contents, own = Path(path).read_bytes(), self._learned()
        if not zipfile.is_zipfile(io.BytesIO(contents)):
            raise InputError(f"{path} is no file that save_bonus wrote")
        stored = dict(np.load(io.BytesIO(contents)))
        if (saved := str(stored.pop("bonus", "no bonus"))) != self._description:
            raise InputError(f"{path} holds {saved}, and this wrapper has {self._description}")
        if jax.tree.map(np.shape, stored) != jax.tree.map(np.shape, own):
            raise InputError(f"{path} holds a bonus with other sizes, or for other spaces")
        *leaves, statistics = (stored[name].astype(like.dtype) for name, like in own.items())
        state = jax.tree.unflatten(jax.tree.structure(self._state), leaves)
        ledger = np.concatenate([statistics, np.asarray(self._ledger)[STATISTICS:]])
        self._state, self._ledger = jax.device_put((state, ledger), self.device)
        self._filled = 0

    @property
    def _description(self) -> str:
        """What gives the saved numbers their meaning."""
        name, normalizer = type(self.bonus).__name__, self._options.normalizer
        discount = f", discount={self._options.discount:g}" if normalizer == "returns" else ""
        return f"{name} (normalizer={normalizer}{discount})"

    def _learned(self) -> dict[str, Any]:
        leaves = jax.tree.leaves_with_path(self.bonus_state)
        named = {f"state{jax.tree_util.keystr(path)}": leaf for path, leaf in leaves}
        return named | {"normalizer": np.asarray(self._ledger)[:STATISTICS]}

    def _record(self, action: Any, next_obs: PyTree, outcome: Outcome) -> BatchStep:
        extras = {"reward": outcome.reward}
        if self._state_count:
            extras["next_state_id"] = next_obs.argmax(axis=1).astype(np.int32)
        transition = Transition._make((self._obs, action, next_obs, *outcome[2:], extras))
        return BatchStep._make((transition, self._begins, np.bool_(self._options.frozen)))
