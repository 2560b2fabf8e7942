"""The same PPO on gymnax's CartPole, in jaxtv and in rejax."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnax
import jax
import rejax

from jaxtv import Experiment
from jaxtv.agents import PPO
from jaxtv.interop import from_gymnax

STEPS = 102_400
SETTINGS = PPO(steps=STEPS, discount=0.99, gae_lambda=0.95, entropy_weight=0.01)


def run(key: jax.Array, ppo: PPO) -> dict[str, Any]:
    training = ppo.train(key, from_gymnax(*gymnax.make("CartPole-v1")))
    return {"episode_return": training.final["episode_return"], "diverged": training.diverged}


experiment = Experiment("cartpole", run, SETTINGS)


class FiveValues(type(gymnax.make("CartPole-v1")[0])):
    """gymnax's CartPole with the `step` that rejax needs, which gymnax 1 no longer has."""

    def step(self, *arguments: Any) -> tuple[Any, ...]:
        obs, state, reward, *ends, info = super().step(*arguments)
        return obs, state, reward, ends[0] | ends[-1], info


def rejax_ppo() -> rejax.PPO:
    """With the same networks and batches, and no evaluation."""
    return rejax.PPO.create(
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


def rejax_runs(width: int, seeds: int, threads: int) -> Callable[[], Any]:
    ppo, keys = rejax_ppo(), jax.random.split(jax.random.key(0), seeds)
    chunks = list(keys if width == 1 else keys.reshape(-1, width))
    train = jax.jit(ppo.train if width == 1 else jax.vmap(ppo.train)).lower(chunks[0]).compile()

    def train_all() -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda keys: jax.block_until_ready(train(keys)), chunks))

    return train_all
