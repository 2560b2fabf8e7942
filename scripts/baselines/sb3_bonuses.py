"""Stable-Baselines3's default PPO alone, with `with_bonus`, and with RLeXplore's same bonuses.

Run it as `python -m scripts.baselines.sb3_bonuses SETTINGS`, in JSON. It prints the seconds of
each round, on one core.
"""

import json
import os
import sys
import time
from typing import Any

import torch
from rllte.xplore import reward
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from jaxtv.curiosity import E3B, RND, Features
from jaxtv.interop import with_bonus
from scripts.baselines.stable_baselines import Paying

HIDDEN, FEATURES, ROLLOUT = 256, 128, 2048  # RLeXplore's networks, and PPO's steps in all
OURS = {
    "RND": RND(d=FEATURES, hidden=HIDDEN, epochs=1),
    "E3B": E3B(Features("inverse", FEATURES, HIDDEN, layer_norm=True)),
}


def contenders(environments: int) -> dict[str, tuple[PPO, Any]]:
    """Each model with its callback."""
    length = ROLLOUT // environments

    def model(bonus: Any = None) -> PPO:
        env = make_vec_env("MountainCar-v0", environments)
        env = with_bonus(env, bonus, rollout_length=length) if bonus else env
        return PPO("MlpPolicy", env, n_steps=length, device="cpu")

    found = {"no bonus": (model(), None)}
    for name, bonus in OURS.items():
        found[f"{name}, with_bonus"] = model(bonus), None
        theirs = getattr(reward, name)((peer := model()).env, beta=0.01, obs_norm_type="none")
        found[f"{name}, RLeXplore"] = peer, Paying(theirs)
    return found


def seconds_to_train(model: PPO, callback: Any, steps: int) -> float:
    start = time.perf_counter()
    model.learn(steps, callback)
    return time.perf_counter() - start


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # or JAX would have a core that PyTorch has not
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    torch.set_num_threads(1)
    settings = json.loads(sys.argv[1])
    models = contenders(settings["environments"])
    rounds = [
        {name: seconds_to_train(*each, steps) for name, each in models.items()}
        for steps in [2 * ROLLOUT, *[settings["steps"]] * settings["rounds"]]
    ][1:]  # the first compiles
    print(json.dumps({name: [each[name] for each in rounds] for name in models}))
