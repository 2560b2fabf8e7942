"""rejax's PPO with a bonus, in a maze whose goal it seldom finds alone: four seeds at once.

The lines that end in "# jaxtv" are all that the bonus adds.
"""

import jax
import jax.numpy as jnp
import rejax
from rejax.algos.algorithm import register_init

from jaxtv.curiosity import Curiosity  # jaxtv
from jaxtv.envs import four_rooms
from jaxtv.interop import to_gymnax

curiosity = Curiosity("rnd", layout="rejax")  # jaxtv


class CuriousPPO(rejax.PPO):
    @register_init
    def initialize_curiosity(self, rng):
        obs = jnp.zeros((self.num_envs, *self.obs_space.shape))
        return {"curiosity": curiosity.init(rng, obs, self.action_space)}  # jaxtv

    def collect_trajectories(self, ts):
        ts, steps = super().collect_trajectories(ts)
        rng, key = jax.random.split(ts.rng)
        state, bonus = curiosity.step(key, ts.curiosity, steps, ts.last_obs)  # jaxtv
        steps = steps.replace(reward=steps.reward + 0.1 * bonus)
        return ts.replace(rng=rng, curiosity=state), steps


env, params = to_gymnax(four_rooms(9, start=(0, 0), goal=(8, 8), episode_length=24))
settings = {"num_envs": 16, "num_epochs": 2, "num_minibatches": 4, "learning_rate": 3e-3}
keys, goal_rates = jax.random.split(jax.random.key(0), 4), {}
for learner in (rejax.PPO, CuriousPPO):
    ppo = learner.create(
        env=env, env_params=params, total_timesteps=131_072, eval_freq=131_072, **settings
    )
    _, (_, returns) = jax.jit(jax.vmap(ppo.train))(keys)
    goal_rates[learner.__name__] = returns[:, -1].mean(axis=1)
    print(f"{learner.__name__} reaches the goal in these shares:", goal_rates[learner.__name__])
