"""What a policy does while PPO trains."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents import Tally
from jaxtv.agents.records import episode_totals
from jaxtv.envs import WithTV
from jaxtv.types import PyTree, Transition


class Seen(NamedTuple):
    in_episode: Array  # [environment, state_count] bool
    cells: Array  # [environment], how many that is
    ever: Array  # [state_count] bool


class Behaviour:
    """Measures any policy."""

    def __init__(self, env: Any, environments: int) -> None:
        self.env, self.environments = env, environments

    def start(self) -> Seen | tuple[()]:
        if not hasattr(self.env, "state_id"):
            return ()
        seen = jnp.zeros((self.environments, self.env.state_count), bool)
        return Seen(seen, jnp.zeros(self.environments, jnp.float32), seen[0])

    def record(self, seen: PyTree, steps: Transition) -> tuple[PyTree, dict[str, Tally]]:
        tallies = {}
        if seen:
            seen, tallies["coverage"] = _cover(seen, steps)
        if isinstance(self.env, WithTV):
            at_tv = steps.action == self.env.press
            tallies["press_rate"] = Tally(at_tv.sum(), at_tv.size)
            if self.env.visible_from is not None:
                at_tv = jnp.asarray(self.env.visible_from)[steps.extras["next_state_id"]]
                tallies["watch_rate"] = Tally(at_tv.sum(), at_tv.size)
            paid = jnp.maximum(steps.extras["bonus"], 0)
            tallies["tv_share"] = Tally(paid.sum(where=at_tv), paid.sum())
        return seen, tallies

    def evaluate(self, seen: PyTree, bonus_state: PyTree) -> dict[str, Array]:
        return {"cumulative_coverage": seen.ever.sum()} if seen else {}


def _cover(seen: Seen, steps: Transition) -> tuple[Seen, Tally]:
    cells = jnp.arange(len(seen.ever))[None, :]

    def visit(before: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        origin, arrival, ended = (x[:, None] for x in step)
        after = before | (cells == origin) | (cells == arrival)
        return after & ~ended, (after & ~before).sum(axis=1)

    places = steps.extras["state_id"], steps.extras["next_state_id"]
    in_episode, new = jax.lax.scan(
        visit, seen.in_episode, (*places, steps.terminated | steps.truncated)
    )
    count, tally = episode_totals(seen.cells, new, steps)
    return Seen(in_episode, count, seen.ever.at[jnp.stack(places)].set(True)), tally
