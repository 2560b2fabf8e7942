"""Stable-Baselines3 in MountainCar, whose flag a random policy never reaches.

`python sb3_mountain_car.py PPO` or `SAC` trains with a bonus, and `--alone` without. The call of
`with_bonus` is the only difference.
"""

import argparse

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from jaxtv.interop import with_bonus

WORLD = "MountainCarContinuous-v0"


def train(learner, seed, steps, alone=False):
    """The return of 10 episodes afterwards, without any bonus."""
    env = make_vec_env(WORLD, n_envs=8, seed=seed)
    if not alone:
        env = with_bonus(env, "rnd", coefficient=5.0)
    env = VecNormalize(env, norm_reward=False)
    if learner == "PPO":
        model = PPO("MlpPolicy", env, n_steps=256, batch_size=256, seed=seed)
    else:
        model = SAC("MlpPolicy", env, policy_kwargs={"net_arch": [64, 64]}, seed=seed)
    model.learn(steps)
    return evaluate_policy(model, env, n_eval_episodes=8)[0]  # a `Monitor` counts the world's own


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", choices=["PPO", "SAC"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)  # the networks are small
    for seed in options.seeds:
        print(f"seed {seed}: {train(options.learner, seed, options.steps, options.alone):.1f}")
