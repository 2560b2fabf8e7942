"""Stable-Baselines3's PPO on Farama's MiniGrid, with jaxtv's policy and RLeXplore's bonuses.

Run it as `python -m scripts.baselines.stable_baselines SETTINGS`, in JSON. It prints the
seconds that it took on one core.
"""

import json
import sys
import time
from typing import Any

import gymnasium
import numpy as np
import torch
from minigrid.envs import MultiRoomEnv
from rllte.xplore import reward
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv

_SIZES = 11, 6, 3  # kinds, colours and states


class OneHot(gymnasium.ObservationWrapper):
    """As Farama's own one-hot wrapper, flattened, but without its slow loop over the cells."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(0, 1, (49 * sum(_SIZES),), np.float32)
        self._offsets = (np.arange(49)[:, None] * sum(_SIZES) + np.cumsum([0, *_SIZES[:2]])).ravel()

    def observation(self, obs: dict[str, Any]) -> np.ndarray:
        lit = np.zeros(self.observation_space.shape, np.float32)
        lit[self._offsets + obs["image"].ravel()] = 1
        return lit


class Paying(BaseCallback):
    """Has a bonus score each rollout and learn from it, and adds that to the advantages."""

    def __init__(self, bonus: Any) -> None:
        super().__init__()
        self._bonus = bonus

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        buffer = self.model.rollout_buffer
        obs, ended = torch.as_tensor(buffer.observations), torch.as_tensor(buffer.episode_starts)
        last = torch.as_tensor(self.locals["new_obs"])
        samples = {
            "observations": obs,
            "next_observations": torch.cat([obs[1:], last[None]]),
            "actions": torch.as_tensor(buffer.actions),
            "rewards": torch.as_tensor(buffer.rewards),
            "terminateds": ended.roll(-1, 0),
            "truncateds": ended.roll(-1, 0),
        }
        paid = self._bonus.compute(samples).numpy()
        buffer.advantages += paid
        buffer.returns += paid


def seconds_to_train(settings: dict[str, Any]) -> float:
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        DummyVecEnv([lambda: OneHot(MultiRoomEnv(7, 7, 4))] * settings["environments"]),
        learning_rate=settings["learning_rate"],
        n_steps=settings["rollout_length"],
        batch_size=settings["batch_size"],
        n_epochs=settings["epochs"],
        policy_kwargs={
            "net_arch": [settings["hidden"]] * 2,
            "activation_fn": torch.nn.ELU,
            "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        },
        device="cpu",
    )
    paying = None
    if name := settings["bonus"]:  # whitening the observations would only slow it
        paying = Paying(getattr(reward, name)(model.env, beta=0.01, obs_norm_type="none"))
    model.learn(1, paying)  # one rollout, to warm up
    start = time.perf_counter()
    model.learn(settings["steps"], paying)
    return time.perf_counter() - start


if __name__ == "__main__":
    print(seconds_to_train(json.loads(sys.argv[1])))
