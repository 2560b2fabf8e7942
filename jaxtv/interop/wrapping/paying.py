"""A bonus that pays at each step, and learns once a rollout is full."""

import io
import math
import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from gymnasium import spaces as gym_spaces

from jaxtv._util.files import write_atomically
from jaxtv.config.options import Option
from jaxtv.curiosity import Bonus
from jaxtv.curiosity.names import fitted_bonus
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.errors import InputError
from jaxtv.interop.wrapping import spaces
from jaxtv.interop.wrapping.addition import Addition, Batch, Outcome
from jaxtv.interop.wrapping.programs import STATISTICS, Programs, Recorded
from jaxtv.interop.wrapping.records import Records
from jaxtv.types import Continuous, PyTree, Transition, as_action_spec

_STEPS_PER_UPDATE, _SHORTEST_ROLLOUT = 1024, 32  # by default. The first is as in jaxtv's PPO
_LONGEST_MEMORY = 4096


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
        space, spec = batch.observation_space, as_action_spec(batch.action_space)
        self._state_count = int(space.n) if isinstance(space, gym_spaces.Discrete) else None
        longest = batch.episode_length and min(batch.episode_length, _LONGEST_MEMORY)
        self.bonus = fitted_bonus(bonus, longest, self._state_count)
        self.coefficient, self.frozen = settings.coefficient, settings.frozen
        usual = max(-(-_STEPS_PER_UPDATE // batch.count), _SHORTEST_ROLLOUT)
        length = usual if settings.rollout_length is None else settings.rollout_length
        length = Option(int, minimum=1).read("rollout_length", length)

        self._obs, self._begins = spaces.zeros(space, batch.count), np.ones(batch.count, bool)
        self._action_shape = batch.count, *getattr(spec, "shape", ())
        action = np.zeros(
            self._action_shape, np.float32 if isinstance(spec, Continuous) else np.int32
        )
        self._records = Records(self._record(action, self._obs, (self._begins,) * 3), length)
        programs = Programs(
            self.bonus,
            spec,
            self._records,
            Option(Normalizer).read("normalizer", settings.normalizer),
            Option(float, minimum=0, maximum=1).read("discount", settings.discount),
        )
        self._start, self._learn = jax.jit(programs.start), jax.jit(programs.learn)
        self._pay = jax.jit(programs.pay, donate_argnums=1)
        self._ledger: Any = None
        self._filled = 0

    @property
    def coefficient(self) -> float:
        return self._coefficient

    @coefficient.setter
    def coefficient(self, value: float) -> None:
        self._coefficient: float = Option(float).read("coefficient", value)

    @property
    def bonus_state(self) -> PyTree:
        """It is made when first needed, by when the environments have their seed."""
        if self._ledger is None:
            key_data = jax.device_put(self._key_data(), self.device)
            self._state, self._memory, self._ledger = self._start(key_data, self._obs)
        return self._state

    def begin(self, obs: PyTree, where: np.ndarray) -> PyTree:
        self._obs = spaces.read(self.batch.observation_space, obs)
        self._begins = self._begins | where
        return obs

    def step(self, actions: Any, outcome: Outcome) -> tuple[Outcome, dict[str, np.ndarray]]:
        state, next_obs = self.bonus_state, spaces.read(self.batch.observation_space, outcome.obs)
        action = np.asarray(actions).reshape(self._action_shape)
        row = self._records.write(self._filled, self._record(action, next_obs, outcome[2:]))
        self._memory, self._ledger = self._pay(state, self._memory, self._ledger, row)
        paid = np.array(self._ledger)[-self.batch.count :]
        if not math.isfinite(paid.sum()):
            name = type(self.bonus).__name__
            raise FloatingPointError(f"{name} paid {paid.sum()}: it diverged, or saw such a number")

        self._obs, self._begins = next_obs, np.zeros(self.batch.count, bool)
        self._filled = 0 if self.frozen else (self._filled + 1) % len(self._records)
        if not (self._filled or self.frozen):
            self._state = self._learn(self._key_data(), state, self._records.all_bytes())
        total = outcome.reward + self._coefficient * paid
        return Outcome(outcome.obs, total, *outcome[2:]), {
            "world_reward": outcome.reward,
            "bonus": paid,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays: Any = self._by_name() | {"bonus": type(self.bonus).__name__}
        np.savez(contents := io.BytesIO(), **arrays)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), contents.getbuffer())

    def load(self, path: str | os.PathLike[str]) -> None:
        contents, own, kind = Path(path).read_bytes(), self._by_name(), type(self.bonus).__name__
        if not zipfile.is_zipfile(io.BytesIO(contents)):
            raise InputError(f"{path} is no file that save wrote")
        stored = dict(np.load(io.BytesIO(contents)))
        if (saved := str(stored.pop("bonus", "no bonus"))) != kind:
            raise InputError(f"{path} holds {saved}, and this wrapper has {kind}")
        if jax.tree.map(np.shape, stored) != jax.tree.map(np.shape, own):
            raise InputError(f"{path} holds a {kind} with other sizes, or for other spaces")
        *leaves, statistics = (stored[name].astype(like.dtype) for name, like in own.items())
        state = jax.tree.unflatten(jax.tree.structure(self._state), leaves)
        ledger = np.concatenate([statistics, np.asarray(self._ledger)[STATISTICS:]])
        self._state, self._ledger = jax.device_put((state, ledger), self.device)
        self._filled = 0

    def _by_name(self) -> dict[str, Any]:
        """All that it has learned."""
        leaves = jax.tree.leaves_with_path(self.bonus_state)
        named = {f"state{jax.tree_util.keystr(path)}": leaf for path, leaf in leaves}
        return named | {"normalizer": np.asarray(self._ledger)[:STATISTICS]}

    def _record(self, action: Any, next_obs: PyTree, flags: Any) -> Recorded:
        extras = {"next_state_id": np.int32(next_obs.argmax(axis=1))} if self._state_count else {}
        transition = Transition._make((self._obs, action, next_obs, *flags, extras))
        return Recorded._make((transition, self._begins, np.bool_(self.frozen)))
