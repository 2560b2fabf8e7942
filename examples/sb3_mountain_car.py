"""Stable-Baselines3 in MountainCar, which charges for each push and pays 100 at a far flag.

`python sb3_mountain_car.py PPO` or `SAC` trains with a bonus, and `--alone` without. The call of
`with_bonus` is the only difference.
"""

import argparse

import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from jaxtv.interop import with_bonus


def train(learner, seed, steps, alone=False):
    env = make_vec_env("MountainCarContinuous-v0", n_envs=16, seed=seed)
    if not alone:
        env = with_bonus(env, "rnd", coefficient=10)
    env = VecNormalize(env, norm_reward=False)
    if learner == "PPO":
        model = PPO("MlpPolicy", env, n_steps=128, batch_size=256, seed=seed)
    else:
        model = SAC("MlpPolicy", env, 1e-3, policy_kwargs={"net_arch": [64, 64]}, seed=seed)
    return model.learn(steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", choices=["PPO", "SAC"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--steps", type=int, default=120_000)
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)  # the networks are small
    for seed in options.seeds:
        model = train(options.learner, seed, options.steps, options.alone)
        returns = [episode["r"] for episode in model.ep_info_buffer]  # the world's own
        print(f"seed {seed}: the last 16 episodes return {np.mean(returns[-16:]):.1f}", flush=True)
