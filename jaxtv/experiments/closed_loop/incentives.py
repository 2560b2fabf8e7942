"""What the bonus offers for a press, and what its encoder makes of the TV."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.agents import Tally
from jaxtv.curiosity import Bonus, start_scoring
from jaxtv.curiosity.forward import squared_distance
from jaxtv.curiosity.scoring import ScoreCarry, rewards_instead
from jaxtv.envs import Arm, Experience, Grid, WithTV
from jaxtv.envs.rollouts import collect_together, rendered
from jaxtv.experiments.closed_loop.monitors import Behaviour
from jaxtv.experiments.closed_loop.worlds import UNIFORM_STATES, draw_uniform_states
from jaxtv.types import PyTree, Transition


class Kept(NamedTuple):
    seen: PyTree  # what `Behaviour` keeps
    carry: ScoreCarry  # of the first few environments, as the last rollout began
    taken: Experience  # [time, environment], what they did in it


class Incentives:
    """Measures the reward and the encoder too, apart from what the policy chooses to do."""

    def __init__(
        self, key: Array, env: WithTV, grid: Grid, bonus: Bonus, rollout_shape: tuple[int, int]
    ) -> None:
        length, environments = rollout_shape
        self.behaviour, self.env, self.bonus = Behaviour(env, environments), env, bonus
        self.shape = length, min(-(-UNIFORM_STATES // length), environments)
        state_key, move_key, step_key = jax.random.split(key, 3)
        self.uniform = draw_uniform_states(state_key, env, grid)
        self.moves = grid.action_spec.sample(move_key, (UNIFORM_STATES,))
        self.keys = jax.random.split(step_key, (2, UNIFORM_STATES))
        slot = copy.copy(env)
        slot.tv, slot.redraw_probability = Arm.slot.value, 1.0
        self.moves_and_redraws = self._move_and_press(slot, *self.uniform)

    def start(self) -> Kept:
        def placeholders(key: Array) -> tuple[ScoreCarry, Experience]:
            states, obs = jax.vmap(self.env.reset)(jax.random.split(key, self.shape[1]))
            bonus_state = self.bonus.init(key, obs[0], self.env.action_spec)
            presses = jnp.full(self.shape, self.env.press, jnp.int32)
            taken = collect_together(key, self.env, states, lambda action, _: action, presses)[1]
            return start_scoring(self.bonus, bonus_state, obs), taken

        shapes = jax.eval_shape(placeholders, self.keys[0, 0])
        return Kept(self.behaviour.start(), *jax.tree.map(jnp.zeros_like, shapes))

    def note_memories(self, kept: Kept, carry: ScoreCarry) -> Kept:
        memory, ended = jax.tree.map(lambda x: x[: self.shape[1]], (carry.memory, carry.ended))
        return kept._replace(carry=kept.carry._replace(memory=memory, ended=ended))

    def record(self, kept: Kept, steps: Transition) -> tuple[Kept, dict[str, Tally]]:
        seen, tallies = self.behaviour.record(kept.seen, steps)
        before, after, reward = (steps.extras[name] for name in ("state", "next_state", "reward"))
        taken = Experience(before, steps.action, after, reward, steps.terminated, steps.truncated)
        return Kept(seen, kept.carry, jax.tree.map(lambda x: x[:, : self.shape[1]], taken)), tallies

    def evaluate(self, kept: Kept, bonus_state: PyTree) -> dict[str, Array]:
        readings = self.behaviour.evaluate(kept.seen, bonus_state)
        readings["press_ratio"] = self._press_ratio(kept, bonus_state)
        if hasattr(self.bonus, "encode"):
            readings["sensitivity"] = self._sensitivity(self.bonus.encode, bonus_state)
        return readings

    def _press_ratio(self, kept: Kept, bonus_state: PyTree) -> Array:
        visited = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), kept.taken.state)
        others = jax.tree.map(
            lambda x: jnp.moveaxis(x.reshape(2, *self.shape, *x.shape[1:]), 0, 2),
            self._move_and_press(self.env, visited, visited),
        )
        taken = rendered(self.env, kept.taken)
        rewards = rewards_instead(self.bonus, bonus_state, kept.carry, taken, others)
        on_move, on_press = jnp.maximum(rewards, 0).mean(axis=(0, 1))
        return on_press / on_move

    def _sensitivity(self, encode: Callable[..., Array], bonus_state: PyTree) -> Array:
        steps = self.moves_and_redraws
        both = encode(bonus_state, jnp.concatenate([steps.obs, steps.next_obs]))
        move, redraw = squared_distance(*jnp.split(both, 2)).reshape(2, -1)
        shows = [jax.vmap(self.env.is_visible)(steps.extras[n]) for n in ("state", "next_state")]
        # A move that lights the screen, or darkens it, would count the TV on both sides.
        plain = (steps.extras["state_id"] != steps.extras["next_state_id"]) & (shows[0] == shows[1])
        return redraw.mean() / move.mean(where=plain[: len(move)])

    def _move_and_press(self, env: WithTV, movers: PyTree, pressers: PyTree) -> Transition:
        """A random move from each of `movers`, and then a press from each of `pressers`."""
        draws = np.arange(len(movers.words)) % UNIFORM_STATES
        actions = jnp.concatenate([self.moves[draws], jnp.full(len(draws), env.press, jnp.int32)])
        states = jax.tree.map(lambda *pair: jnp.concatenate(pair), movers, pressers)
        keys = jnp.concatenate([self.keys[0, draws], self.keys[1, draws]])
        after, step = jax.vmap(env.step)(keys, states, actions)
        return rendered(env, Experience(states, actions, after, *step[1:]))
