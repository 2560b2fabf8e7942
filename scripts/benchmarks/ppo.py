"""Times PPO beside rejax's on CartPole and Stable-Baselines3's on MiniGrid.

Each contender has every core. They take turns, so that a drifting machine slows them alike.
"""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnax
import jax
import numpy as np
import rejax

from jaxtv import Experiment
from jaxtv.agents import PPO
from jaxtv.interop import from_gymnax, from_minigrid
from jaxtv.sweeps.execute.hardware import local_worker_count
from scripts.benchmarks.timing import (
    compiled_runs,
    show_rates,
    steps_per_second,
    time_command,
    timed,
)

ROUNDS, STEPS, SEEDS_PER_CORE = 3, 102_400, 8
SETTINGS = PPO(steps=STEPS, discount=0.99, gae_lambda=0.95, entropy_weight=0.01)
MINIGRID = {"rollout_length": 128, "learning_rate": 7e-4}  # beside those, as in the studies
TASK, PEER_STEPS, MEASURED_RUNS = "MultiRoom-N7-S4", 20_480, 16


class FiveValues(type(gymnax.make("CartPole-v1")[0])):
    """gymnax's CartPole with the `step` that rejax needs, which gymnax 1 no longer has."""

    def step(self, *arguments: Any) -> tuple[Any, ...]:
        obs, state, reward, *ends, info = super().step(*arguments)
        return obs, state, reward, ends[0] | ends[-1], info


def rejax_runs(width: int, seeds: int, threads: int) -> Callable[[], Any]:
    """With the same networks and batches, and no evaluation."""
    ppo = rejax.PPO.create(
        env=FiveValues(),
        total_timesteps=STEPS,
        eval_freq=STEPS,
        skip_initial_evaluation=True,
        num_envs=SETTINGS.environments,
        num_steps=SETTINGS.rollout_length,
        num_epochs=SETTINGS.epochs,
        num_minibatches=SETTINGS.environments * SETTINGS.rollout_length // SETTINGS.batch_size,
        learning_rate=SETTINGS.learning_rate,
    ).replace(eval_callback=lambda *_: 0)
    keys = jax.random.split(jax.random.key(0), seeds)
    chunks = list(keys if width == 1 else keys.reshape(-1, width))
    train = jax.jit(ppo.train if width == 1 else jax.vmap(ppo.train)).lower(chunks[0]).compile()

    def run() -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda keys: jax.block_until_ready(train(keys)), chunks))

    return run


def cartpole(key: jax.Array, ppo: PPO) -> dict[str, Any]:
    training = ppo.train(key, from_gymnax(*gymnax.make("CartPole-v1")))
    return {"episode_return": training.final["episode_return"], "diverged": training.diverged}


CARTPOLE = Experiment("cartpole", cartpole, SETTINGS)


def time_cartpole(cores: int) -> None:
    seeds, ours = cores * SEEDS_PER_CORE, compiled_runs(CARTPOLE, {})
    runs = {
        f"rejax, vmap of {width}": rejax_runs(width, seeds, cores)
        for width in (1, SEEDS_PER_CORE, seeds)
    }
    rates = steps_per_second(
        {"jaxtv": lambda: ours("episode_return", seeds), **runs}, seeds * STEPS, ROUNDS
    )
    best = max(statistics.median(rates[name]) for name in runs)
    show_rates(rates, "÷ best rejax", lambda rate: rate / best)
    print(f"jaxtv's return by then: {np.mean(ours('episode_return', cores)):.0f}\n")


def multiroom(key: jax.Array, ppo: PPO) -> dict[str, Any]:
    return ppo.train(key, from_minigrid(TASK)).final


def stable_baselines_rate(cores: int) -> float:
    """With a process on each core, which is faster than its `SubprocVecEnv` or threads."""
    settings = vars(SETTINGS) | MINIGRID | {"steps": PEER_STEPS}
    command = [sys.executable, "-m", "scripts.baselines.stable_baselines", json.dumps(settings)]

    def seconds(_: int) -> float:
        return float(subprocess.check_output(command, text=True).splitlines()[-1])

    with ThreadPoolExecutor(cores) as pool:
        return sum(PEER_STEPS / each for each in pool.map(seconds, range(cores)))


def time_minigrid(cores: int) -> None:
    seeds, ours = 2 * cores, compiled_runs(Experiment("multiroom", multiroom, SETTINGS), MINIGRID)
    rounds = [
        (seeds * STEPS / timed(lambda: ours("loss", seeds))[0], stable_baselines_rate(cores))
        for _ in range(ROUNDS)
    ]
    own, peer = map(sorted, zip(*rounds, strict=True))
    rates = {"jaxtv": own, "Stable-Baselines3": peer}
    show_rates(rates, "÷ the peer", lambda rate: rate / statistics.median(peer))
    command = f"--world minigrid:{TASK} --bonus count --episodic-counts --tv none --steps {STEPS}"
    seconds, peak, _ = time_command("closed-loop", *command.split(), f"--seeds={MEASURED_RUNS}")
    print(f"{MEASURED_RUNS} runs in {TASK}: {seconds:.0f} s, at most {peak / 1e9:.2f} GB\n")


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    print(f"JAX {jax.__version__}, {local_worker_count()} cores")
    time_cartpole(local_worker_count())
    time_minigrid(local_worker_count())
