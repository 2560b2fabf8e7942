"""Times continuous PPO and PQN beside rejax's, and `with_bonus` beside RLeXplore."""

import json
import statistics
import subprocess
import sys
from typing import Any

import gymnax
import jax
import numpy as np
import rejax

from jaxtv import Experiment
from jaxtv.agents import PPO, PQN, Agent
from jaxtv.interop import from_gymnax
from jaxtv.sweeps.execute.hardware import local_worker_count
from scripts.benchmarks.cartpole import STEPS, like_ours, rejax_runs
from scripts.benchmarks.limits import network_flop
from scripts.benchmarks.ppo import ROUNDS, SEEDS_PER_CORE, show_share
from scripts.benchmarks.timing import compiled_runs, show_rates, steps_per_second

PEER_STEPS = 4096


def time_beside_rejax(world: str, agent: Agent, peer: Any, flop: int) -> None:
    def run(key: jax.Array, agent: Agent) -> dict[str, Any]:
        return agent.train(key, from_gymnax(*gymnax.make(world))).final

    cores = local_worker_count()
    seeds, ours = cores * SEEDS_PER_CORE, compiled_runs(Experiment("learner", run, agent), {})
    runs = {
        f"rejax, vmap of {width}": rejax_runs(width, seeds, cores, peer)
        for width in (1, SEEDS_PER_CORE, seeds)
    }
    contenders = {"jaxtv": lambda: ours("episode_return", seeds), **runs}
    rates = steps_per_second(contenders, seeds * STEPS, ROUNDS)
    best = max(statistics.median(rates[name]) for name in runs)
    reached = np.mean(ours("episode_return", cores))
    print(f"{type(agent).__name__} in {world}, where jaxtv's return reaches {reached:.0f}")
    show_rates(rates, "÷ best rejax", lambda rate: rate / best)
    show_share(rates["jaxtv"], flop)


def time_wrapper(world: str, environments: int) -> None:
    settings = {"world": world, "environments": environments, "steps": PEER_STEPS, "rounds": ROUNDS}
    command = [sys.executable, "-m", "scripts.baselines.sb3_bonuses", json.dumps(settings)]
    seconds = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    print(f"Microseconds that a bonus adds to a step of SB3's PPO, in {environments} × {world}")
    for name, rounds in seconds.items():
        low, middle, high = np.quantile(rounds, [0, 0.5, 1]) * 1e6 / PEER_STEPS
        print(f"{name:24}{middle:8.1f}   {low:.1f} to {high:.1f}", flush=True)


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    ppo, pqn = PPO(steps=STEPS), PQN(steps=STEPS, discount=0.99)
    time_beside_rejax(
        "Pendulum-v1",
        ppo,
        like_ours(rejax.PPO, "Pendulum-v1", ppo, normalize_observations=True),
        sum(network_flop(3, 64, 64, last, passes=1, epochs=2) for last in (1, 2)),
    )
    time_beside_rejax(
        "CartPole-v1",
        pqn,
        like_ours(rejax.PQN, "CartPole-v1", pqn),
        network_flop(4, 64, 64, 2, passes=1, epochs=2),
    )
    for world, count in ("MultiRoom", 16), ("MountainCar", 16), ("MountainCar", 1):
        time_wrapper(world, count)
