"""An `Addition` around a `VecEnv` of Stable-Baselines3."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, unwrap_vec_normalize

from jaxtv.errors import InputError
from jaxtv.interop.wrapping.addition import MakeAddition, Outcome
from jaxtv.interop.wrapping.controls import Controls
from jaxtv.interop.wrapping.facts import find_facts
from jaxtv.interop.wrapping.spaces import with_rows

_FINAL = "terminal_observation"


class VecEnvAdapter(VecEnvWrapper):
    def __init__(self, venv: VecEnv, make: MakeAddition) -> None:
        if unwrap_vec_normalize(venv) is not None:
            raise InputError(
                "a learner that replays takes its rewards and observations from VecNormalize "
                "itself: put this wrapper inside it, as in VecNormalize(with_bonus(env, ...))"
            )

        def ask(name: str) -> Any:
            return venv.get_attr(name, 0)[0] if venv.has_attr(name) else None

        addition = make(find_facts(venv.num_envs, venv.observation_space, venv.action_space, ask))
        self.addition, self._actions = addition, np.zeros(0)
        super().__init__(venv, addition.observation_space, addition.action_space)

    def reset(self) -> Any:
        self.addition.seed(self.venv.unwrapped._seeds)  # which a VecEnv keeps for its next reset
        return self.addition.begin(self.venv.reset(), np.ones(self.num_envs, bool))

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions
        self.venv.step_async(self.addition.for_world(actions))

    def step_wait(self) -> Any:
        obs, reward, ended, infos = self.venv.step_wait()
        truncated, stepped = np.zeros(len(ended), bool), np.ones(len(ended), bool)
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


class TVVecEnv(VecEnvAdapter):
    pass


class BonusVecEnv(Controls, VecEnvAdapter):
    pass
