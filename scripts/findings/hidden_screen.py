"""Does a TV without a button reach ICM through the policy? Hides it from the policy alone."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

import jaxtv
from jaxtv.envs import RandomScreen, rollout
from jaxtv.experiments import closed_loop

EPISODES = 256


class Blindfold(nn.Module):
    def __call__(self, obs: Array) -> Array:
        return obs.at[:, -RandomScreen.bits :].set(0)


def run(key: Array, config: closed_loop.ClosedLoopConfig) -> dict[str, Array]:
    columns, env = closed_loop.run(key, config), closed_loop.world_of(key, config)
    policy = config.policy(env, columns["artifacts"]["params"])
    keys = jax.random.split(jax.random.fold_in(key, 1000), EPISODES)
    walks = jax.vmap(lambda key: rollout(key, env, config.episode_length, policy))(keys)
    here, there = walks.extras["state_id"], walks.extras["next_state_id"]
    # The same luck in the same cell, under another episode's screen.
    screens = jnp.roll(walks.obs[..., -env.bits :], 1, axis=0)
    act = jax.vmap(jax.vmap(policy, (None, 0)))
    swayed = act(keys, walks.obs) != act(keys, walks.obs.at[..., -env.bits :].set(screens))
    return {
        "coverage": columns["coverage"],
        "sensitivity": columns["sensitivity"],
        "watch_rate": columns.get("watch_rate", jnp.nan),
        "swayed_by_screen": swayed.mean(),
        "steps_back": ((there[:, 1:] == here[:, :-1]) & (here != there)[:, 1:]).mean(),
    }


if __name__ == "__main__":
    shown = [{"tv": "frozen"}, {"tv": "flicker", "tv_range": "nearby"}]
    hidden = [point | {"network": "__main__:Blindfold"} for point in shown]
    points = [{"tv": "blank"}, *shown, *hidden]
    table = jaxtv.sweep(run, closed_loop.ClosedLoopConfig(), points=points, seeds=12)
    summary = jaxtv.summarize(table)
    print(summary.iloc[:, :7].round(2).to_string(index=False))
