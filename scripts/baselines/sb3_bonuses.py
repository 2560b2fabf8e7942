"""What a bonus adds to Stable-Baselines3's default PPO: `with_bonus`, and RLeXplore's same bonus.

Run it as `python -m scripts.baselines.sb3_bonuses SETTINGS`, in JSON. It prints the seconds that
training spent in each, by round, on one core. Whole trainings vary by more than either costs.
"""

import functools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from minigrid.envs import MultiRoomEnv
from rllte.xplore import reward
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from jaxtv.curiosity import E3B, RND, Features
from jaxtv.interop import with_bonus
from scripts.baselines.stable_baselines import OneHot, Paying

HIDDEN, FEATURES, ROLLOUT = 256, 128, 2048  # RLeXplore's networks, and PPO's steps in all
WORLDS = {"MountainCar": "MountainCar-v0", "MultiRoom": lambda **_: OneHot(MultiRoomEnv(7, 7, 4))}
OURS = {
    "RND": RND(d=FEATURES, hidden=HIDDEN, epochs=1),
    "E3B": E3B(Features("inverse", FEATURES, HIDDEN, layer_norm=True)),
}


class Watching(Paying):
    """With the call at each step that RLeXplore's own guide to Stable-Baselines3 makes."""

    def _on_step(self) -> bool:
        names = "actions", "rewards", "dones", "dones", "new_obs"
        self._bonus.watch(
            self.locals["obs_tensor"], *(torch.as_tensor(self.locals[n]) for n in names)
        )
        return True


class Clock:
    def __init__(self) -> None:
        self.seconds = 0.0

    def count(self, owner: Any, *methods: str, sign: int = 1) -> None:
        for name in methods:
            setattr(owner, name, functools.partial(self._timed, getattr(owner, name), sign))

    def _timed(self, method: Any, sign: int, *arguments: Any) -> Any:
        start = time.perf_counter()
        result = method(*arguments)
        self.seconds += sign * (time.perf_counter() - start)
        return result


def contender(world: str, environments: int, name: str, is_ours: bool) -> Callable[[int], float]:
    """From some steps of training to the seconds that the bonus took of them."""
    env, length = make_vec_env(WORLDS[world], environments), ROLLOUT // environments
    clock, callback = Clock(), None
    if is_ours:
        clock.count(env, "step_async", "step_wait", sign=-1)
        env = with_bonus(env, OURS[name], rollout_length=length)
        clock.count(env, "step_async", "step_wait")
    else:
        callback = Watching(getattr(reward, name)(env, beta=0.01, obs_norm_type="none"))
        clock.count(callback, "_on_step", "_on_rollout_end")
    model = PPO("MlpPolicy", env, n_steps=length, device="cpu")

    def train(steps: int) -> float:
        clock.seconds = 0
        model.learn(steps, callback)
        return clock.seconds

    return train


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # or JAX would have a core that PyTorch has not
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    torch.set_num_threads(1)
    settings = json.loads(sys.argv[1])
    trainings = {
        f"{name}, {library}": contender(
            settings["world"], settings["environments"], name, library == "with_bonus"
        )
        for name in OURS
        for library in ("with_bonus", "RLeXplore")
    }
    sizes = [ROLLOUT, *[settings["steps"]] * settings["rounds"]]
    _, *rounds = ({name: train(size) for name, train in trainings.items()} for size in sizes)
    print(json.dumps({name: [each[name] for each in rounds] for name in trainings}))
