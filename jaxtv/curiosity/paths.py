"""Trying a bonus on a few observations, without a world."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.arrays import as_array
from jaxtv.curiosity.bonus import Bonus
from jaxtv.curiosity.scoring import score, start_scoring
from jaxtv.errors import InputError
from jaxtv.types import Discrete, Transition


def rewards_along(bonus: Bonus, path: ArrayLike, after: ArrayLike | None = None) -> Array:
    """The raw reward of each step of one episode, whose observations are `path`, `[states, ...]`.

    The bonus is new, or has had one update on the episode `after`. Every action is 0, of two.
    """

    def run(steps: Transition, earlier: Transition | None) -> Array:
        first_key, update_key = jax.random.split(jax.random.key(0))
        state = bonus.init(first_key, steps.obs[0, 0], Discrete(2))
        if earlier is not None:
            state, _ = bonus.update(update_key, state, earlier)
        return score(bonus, state, start_scoring(bonus, state, steps.obs[0]), steps, "none")[1]

    earlier = None if after is None else _episode(after, "after")
    return jax.jit(run)(_episode(path, "path"), earlier)[:, 0]


def _episode(path: ArrayLike, name: str) -> Transition:
    obs = as_array(path, name)
    if obs.ndim == 0 or len(obs) < 2:
        raise InputError(f"{name} must list two or more observations")
    never = jnp.zeros((len(obs) - 1, 1), bool)
    return Transition(obs[:-1, None], jnp.int32(never), obs[1:, None], never, never, ~never, {})
