"""Stable-Baselines3 in two tasks that tell it nothing until it reaches a far goal.

`python sb3_sparse.py PPO` trains in four rooms, and `DQN` in MountainCar. With `--alone` there is
no bonus. The call of `with_bonus` is the only difference.
"""

import argparse

import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from jaxtv.envs import four_rooms
from jaxtv.interop import to_gymnasium, with_bonus


def train_ppo(seed, steps, alone):
    """The corner opposite the start, 40 steps away, pays 1."""
    rooms = four_rooms(21, start=(0, 0), goal=(20, 20), episode_length=64)
    env = make_vec_env(lambda: to_gymnasium(rooms), n_envs=16, seed=seed)
    if not alone:
        env = with_bonus(env, "rnd", coefficient=0.3)
    return PPO("MlpPolicy", env, n_steps=128, batch_size=256, seed=seed).learn(steps)


def train_dqn(seed, steps, alone):
    """Each step costs 1, until the flag or the 200th."""
    env = make_vec_env("MountainCar-v0", n_envs=16, seed=seed)
    if not alone:
        env = with_bonus(env, "rnd", coefficient=10)
    env = VecNormalize(env, norm_reward=False)
    settings = {"train_freq": 1, "batch_size": 64, "target_update_interval": 1000}
    return DQN("MlpPolicy", env, 1e-3, **settings, seed=seed).learn(steps)


LEARNERS = {"PPO": train_ppo, "DQN": train_dqn}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", choices=LEARNERS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)  # the networks are small
    for seed in options.seeds:
        model = LEARNERS[options.learner](seed, options.steps, options.alone)
        returns = [episode["r"] for episode in model.ep_info_buffer]  # the world's own
        print(f"seed {seed}: the last 16 episodes return {np.mean(returns[-16:]):.2f}", flush=True)
