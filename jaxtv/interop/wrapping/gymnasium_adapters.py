"""An `Addition` around a Gymnasium environment, or around a vector of them."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector.utils import batch_space

from jaxtv.errors import InputError
from jaxtv.interop.wrapping.addition import MakeAddition, Outcome
from jaxtv.interop.wrapping.controls import Controls
from jaxtv.interop.wrapping.facts import find_facts, layers
from jaxtv.interop.wrapping.spaces import as_batch, with_rows

_ONE = np.ones(1, bool)


class EnvAdapter(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    def __init__(self, env: gymnasium.Env[Any, Any], make: MakeAddition) -> None:
        RecordConstructorArgs.__init__(self, make=make, _disable_deepcopy=True)  # for `spec.make`
        super().__init__(env)
        if any(isinstance(layer, gymnasium.wrappers.Autoreset) for layer in layers(env)):
            raise InputError("a reset would look like a step: put Autoreset outside this wrapper")
        spaces = env.observation_space, env.action_space
        self.addition = make(find_facts(1, *spaces, partial(_ask_one, env)))
        self.observation_space = self.addition.observation_space
        self.action_space = self.addition.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        self.addition.seed(seed)
        shown = self.addition.begin(as_batch(obs, self.env.observation_space), _ONE)
        return shown[0] if self.addition.changes_observations else obs, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions = np.asarray(action)[None]
        for_world = self.addition.for_world(actions)
        action = action if for_world is actions else for_world[0]
        obs, reward, terminated, truncated, info = self.env.step(action)
        arrays = (np.reshape(each, 1) for each in (float(reward), terminated, truncated, True))
        outcome = Outcome(as_batch(obs, self.env.observation_space), *arrays)
        outcome, notes = self.addition.step(actions, outcome)
        obs = outcome.obs[0] if self.addition.changes_observations else obs
        info = info | {name: values.item() for name, values in notes.items()}
        return obs, outcome.reward.item(), terminated, truncated, info


class VectorAdapter(gymnasium.vector.VectorWrapper):
    def __init__(self, env: gymnasium.vector.VectorEnv, make: MakeAddition) -> None:
        super().__init__(env)
        spaces = env.single_observation_space, env.single_action_space
        self.addition = addition = make(find_facts(env.num_envs, *spaces, partial(_ask_all, env)))
        self.single_observation_space = addition.observation_space
        self.single_action_space = addition.action_space
        if addition.changes_observations:
            self.observation_space = batch_space(addition.observation_space, env.num_envs)
            self.action_space = batch_space(addition.action_space, env.num_envs)
        # Some releases share one `metadata` among all vectors of an environment, whatever the mode.
        mode = getattr(env.unwrapped, "autoreset_mode", env.metadata.get("autoreset_mode"))
        self._mode = getattr(mode, "value", mode) or "NextStep"
        self._will_reset = np.zeros(env.num_envs, bool)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        where = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        obs, info = self.env.reset(seed=seed, options=options)
        self.addition.seed(seed)
        self._will_reset &= ~where
        return self.addition.begin(obs, where), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(self.addition.for_world(actions))
        ended, was_reset, finals = terminated | truncated, self._will_reset, {}
        if self._mode == "NextStep":
            self._will_reset = ended
        elif self._mode == "SameStep":
            finals = {int(index): info["final_obs"][index] for index in np.flatnonzero(ended)}
        successors = with_rows(obs, finals, self.env.single_observation_space)
        outcome = Outcome(successors, reward, terminated, truncated, ~was_reset)
        outcome, notes = self.addition.step(actions, outcome)

        info = info | notes | {f"_{name}": np.ones(self.num_envs, bool) for name in notes}
        if finals and self.addition.changes_observations:
            info["final_obs"] = info["final_obs"].copy()
            for index in finals:
                info["final_obs"][index] = outcome.obs[index]
        begins = ended if finals else was_reset
        shown = self.addition.begin(obs, begins) if begins.any() else outcome.obs
        return shown, outcome.reward, terminated, truncated, info


class TVEnv(EnvAdapter):
    pass


class TVVectorEnv(VectorAdapter):
    pass


class BonusEnv(Controls, EnvAdapter):
    pass


class BonusVectorEnv(Controls, VectorAdapter):
    pass


def _ask_one(env: Any, name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


def _ask_all(env: Any, name: str) -> Any:
    vector = env.unwrapped
    if not hasattr(vector, "call"):  # it is one object, and not made of environments
        return getattr(vector, name, None)
    # A worker dies of an attribute that it lacks.
    return vector.get_attr(name)[0] if all(vector.call("has_wrapper_attr", name)) else None
