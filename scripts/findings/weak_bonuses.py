"""Why do three bonuses miss the goal even without a TV? Changes one thing in each.

Each trained bonus also scores a random walk's moves, split by whether its policy goes there.
"""

import jax
import jax.numpy as jnp
from jax import Array

import jaxtv
from jaxtv.curiosity import Aleatoric
from jaxtv.envs import rollout
from jaxtv.experiments import closed_loop
from jaxtv.experiments.closed_loop.bonuses import make_bonus

EPISODES = 256
SETTING = closed_loop.ClosedLoopConfig(
    world="four-rooms",
    size=11,
    episode_length=40,
    goal=True,
    steps=500_000,
    tv="none",
    coefficient=0.1,
)
CLIPPED, NOT_SUBTRACTED = Aleatoric(clip=True), Aleatoric(eta=0.0)


def run(key: Array, config: closed_loop.ClosedLoopConfig) -> dict[str, Array]:
    columns, env = closed_loop.run(key, config), closed_loop.world_of(key, config)
    bonus, state = make_bonus(config, env), columns["artifacts"]["bonus_state"]
    keys = jax.random.split(jax.random.fold_in(key, 1000), EPISODES)

    def rewards(walk: jaxtv.types.Transition) -> Array:
        memory = bonus.begin_episode(state, walk.obs[0])
        return jax.lax.scan(lambda memory, step: bonus.reward(state, memory, step), memory, walk)[1]

    policy = config.policy(env, columns["artifacts"]["params"])
    own = jax.vmap(lambda key: rollout(key, env, config.episode_length, policy))(keys)
    walks = jax.vmap(lambda key: rollout(key, env, config.episode_length))(keys)
    visits = jnp.bincount(own.extras["next_state_id"].ravel(), length=env.state_count)
    usual = visits[walks.extras["next_state_id"]] > EPISODES / 10
    moved = walks.extras["state_id"] != walks.extras["next_state_id"]
    paid = jax.vmap(rewards)(walks)
    return {
        "coverage": columns["coverage"],
        "coverage_random": columns["coverage_random"],
        "goal_rate": columns["goal_rate"],
        "paid_in_usual_cells": paid.mean(where=usual & moved),
        "paid_elsewhere": paid.mean(where=~usual & moved),
    }


if __name__ == "__main__":
    points = [
        {"bonus": "aleatoric"},
        {"bonus": "scripts.findings.weak_bonuses:CLIPPED"},
        {"bonus": "scripts.findings.weak_bonuses:NOT_SUBTRACTED"},
        *(
            {"bonus": name, "features": kind}
            for name in ("e3b", "ride")
            for kind in ("inverse", "raw")
        ),
    ]
    summary = jaxtv.summarize(jaxtv.sweep(run, SETTING, points=points, seeds=8))
    print(summary.iloc[:, :7].round(3).to_string(index=False))
