"""An `Addition` around a `VecEnv` of Stable-Baselines3."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, unwrap_vec_normalize

from jaxtv.errors import InputError
from jaxtv.interop.wrapping.addition import Batch, MakeAddition, Outcome
from jaxtv.interop.wrapping.controls import Controls
from jaxtv.interop.wrapping.spaces import with_rows

_FINAL = "terminal_observation"


class VecEnvAdapter(VecEnvWrapper):
    def __init__(self, venv: VecEnv, make: MakeAddition) -> None:
        if unwrap_vec_normalize(venv) is not None:
            raise InputError(
                "a learner that replays takes its rewards and observations from VecNormalize "
                "itself: put this wrapper inside it, as in VecNormalize(with_bonus(env, ...))"
            )
        spec = venv.get_attr("spec", 0)[0] if venv.has_attr("spec") else None
        limit = getattr(spec, "max_episode_steps", None)
        addition = make(Batch(venv.num_envs, venv.observation_space, venv.action_space, limit))
        self.addition, self._actions = addition, np.zeros(0)
        super().__init__(venv, addition.observation_space, addition.action_space)

    def seed(self, seed: int | None = None) -> Any:
        self.addition.seed(seed)
        return self.venv.seed(seed)

    def reset(self) -> Any:
        return self.addition.begin(self.venv.reset(), np.ones(self.num_envs, bool))

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions
        self.venv.step_async(self.addition.for_world(actions))

    def step_wait(self) -> Any:
        obs, reward, ended, infos = self.venv.step_wait()
        truncated, stepped = np.zeros(len(ended), bool), ended | True
        finals: dict[int, Any] = {}
        for index in map(int, ended.nonzero()[0]):
            truncated[index] = infos[index].get("TimeLimit.truncated", False)
            stepped[index] = _FINAL in infos[index]  # some wrappers lose it
            finals |= {index: infos[index][_FINAL]} if stepped[index] else {}
        successors = with_rows(obs, finals, self.venv.observation_space)
        outcome = Outcome(successors, reward, ended & ~truncated, truncated, stepped)
        outcome, notes = self.addition.step(self._actions, outcome)

        for name, values in notes.items():
            for info, value in zip(infos, values.tolist(), strict=True):
                info[name] = value
        for index in finals if self.addition.changes_observations else ():
            infos[index][_FINAL] = outcome.obs[index]
        shown = self.addition.begin(obs, ended) if ended.any() else outcome.obs
        return shown, outcome.reward, ended, infos


class BonusVecEnv(Controls, VecEnvAdapter):
    pass
