"""Times PPO beside rejax's on CartPole, and beside Stable-Baselines3's and RLeXplore on MiniGrid.

Each contender has every core. They take turns, so that a drifting machine slows them alike.
"""

import json
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from jaxtv import Experiment
from jaxtv.agents import PPO
from jaxtv.curiosity import E3B, RND, Bonus, Features
from jaxtv.interop import from_minigrid
from jaxtv.sweeps.execute.hardware import local_worker_count
from scripts.benchmarks import cartpole
from scripts.benchmarks.cartpole import SETTINGS, STEPS
from scripts.benchmarks.limits import matrix_product_rate, network_flop, ppo_flop
from scripts.benchmarks.timing import compiled_runs, show_rates, steps_per_second, timed

ROUNDS, SEEDS_PER_CORE = 3, 8
MINIGRID = {"rollout_length": 128, "learning_rate": 7e-4}  # beside `SETTINGS`, as in the studies
TASK, PEER_STEPS = "MultiRoom-N7-S4", 10_240
CELLS, INPUTS, ACTIONS = 49, 980, 7  # of its view: a code for each cell, or all of them one-hot
HIDDEN, FEATURES = 256, 128  # in RLeXplore's networks, which it trains for one epoch

BONUSES: dict[str, tuple[Bonus | None, int]] = {  # with their FLOP for each step
    "": (None, 0),
    "RND": (
        RND(d=FEATURES, hidden=HIDDEN, epochs=1),
        network_flop(INPUTS, HIDDEN, FEATURES, passes=3, epochs=1),  # whitened, so with no zeros
    ),
    "E3B": (
        E3B(Features("inverse", FEATURES, HIDDEN, layer_norm=True)),
        network_flop(CELLS, HIDDEN, FEATURES, passes=1, epochs=2)  # of s and of s′
        + network_flop(2 * FEATURES, HIDDEN, ACTIONS, passes=0, epochs=1, is_first=False)
        + 4 * FEATURES**2,
    ),
}


def show_share(rates: list[float], flop: int) -> None:
    share = statistics.median(rates) * flop / matrix_product_rate()
    print(f"jaxtv's {flop:,} FLOP a step are {share:.0%} of the machine's limit\n", flush=True)


def time_cartpole(cores: int) -> None:
    seeds, ours = cores * SEEDS_PER_CORE, compiled_runs(cartpole.experiment, {})
    runs = {
        f"rejax, vmap of {width}": cartpole.rejax_runs(width, seeds, cores)
        for width in (1, SEEDS_PER_CORE, seeds)
    }
    rates = steps_per_second(
        {"jaxtv": lambda: ours("episode_return", seeds), **runs}, seeds * STEPS, ROUNDS
    )
    best = max(statistics.median(rates[name]) for name in runs)
    print(f"CartPole, where jaxtv's return reaches {np.mean(ours('episode_return', cores)):.0f}")
    show_rates(rates, "÷ best rejax", lambda rate: rate / best)
    show_share(rates["jaxtv"], ppo_flop(4, 2))


def stable_baselines_rate(cores: int, bonus: str) -> float:
    """With a process on each core, which is faster than its `SubprocVecEnv` or threads."""
    settings = vars(SETTINGS) | MINIGRID | {"steps": PEER_STEPS, "bonus": bonus}
    command = [sys.executable, "-m", "scripts.baselines.stable_baselines", json.dumps(settings)]

    def seconds(_: int) -> float:
        return float(subprocess.check_output(command, text=True).splitlines()[-1])

    with ThreadPoolExecutor(cores) as pool:
        return sum(PEER_STEPS / each for each in pool.map(seconds, range(cores)))


def time_minigrid(cores: int, name: str) -> None:
    bonus, flop = BONUSES[name]

    def run(key: jax.Array, ppo: PPO) -> dict[str, Any]:
        return ppo.train(key, from_minigrid(TASK), bonus).final

    ours = compiled_runs(Experiment("multiroom", run, SETTINGS), MINIGRID)
    rounds = [
        (cores * STEPS / timed(lambda: ours("loss", cores))[0], stable_baselines_rate(cores, name))
        for _ in range(ROUNDS)
    ]
    own, peer = map(sorted, zip(*rounds, strict=True))
    print(f"{TASK}, with {name or 'no bonus'}")
    rates = {"jaxtv": own, "Stable-Baselines3": peer}
    show_rates(rates, "÷ the peer", lambda rate: rate / statistics.median(peer))
    show_share(own, ppo_flop(CELLS, ACTIONS) + flop)


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    limit = f"{matrix_product_rate() / 1e9:.0f} GFLOP/s in a large matrix product"
    print(f"JAX {jax.__version__}, {local_worker_count()} cores, {limit}")
    time_cartpole(local_worker_count())
    for bonus_name in BONUSES:
        time_minigrid(local_worker_count(), bonus_name)
