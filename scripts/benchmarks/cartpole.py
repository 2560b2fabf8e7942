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


def with_five_values(name: str) -> Any:
    """gymnax's world with the `step` that rejax needs, which gymnax 1 no longer has."""

    class FiveValues(type(gymnax.make(name)[0])):
        def step(self, *arguments: Any) -> tuple[Any, ...]:
            obs, state, reward, *ends, info = super().step(*arguments)
            return obs, state, reward, ends[0] | ends[-1], info

    return FiveValues()


def like_ours(learner: Any, world: str, ours: Any, **settings: Any) -> Any:
    """One of rejax's, with the same networks and batches, and no evaluation."""
    return learner.create(
        env=with_five_values(world),
        total_timesteps=STEPS,
        eval_freq=STEPS,
        skip_initial_evaluation=True,
        num_envs=ours.environments,
        num_steps=ours.rollout_length,
        num_epochs=ours.epochs,
        num_minibatches=ours.steps_per_update // ours.batch_size,
        learning_rate=ours.learning_rate,
        **settings,
    ).replace(eval_callback=lambda *_: 0)


def rejax_ppo() -> rejax.PPO:
    return like_ours(rejax.PPO, "CartPole-v1", SETTINGS)


def rejax_runs(width: int, seeds: int, threads: int, peer: Any = None) -> Callable[[], Any]:
    peer, keys = peer or rejax_ppo(), jax.random.split(jax.random.key(0), seeds)
    chunks = list(keys if width == 1 else keys.reshape(-1, width))
    train = jax.jit(peer.train if width == 1 else jax.vmap(peer.train)).lower(chunks[0]).compile()

    def train_all() -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda keys: jax.block_until_ready(train(keys)), chunks))

    return train_all
