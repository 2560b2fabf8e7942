"""What the bonus offers for a press, and what its encoder makes of the TV."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv._util import draws
from jaxtv._util.pytrees import select
from jaxtv.agents import Tally
from jaxtv.agents.collecting import bonus_inputs
from jaxtv.agents.policies.distributions import distribution_for
from jaxtv.curiosity import Bonus, start_scoring
from jaxtv.curiosity.scoring import ScoreCarry, rewards_instead
from jaxtv.envs import TV, Arm, Experience, RandomScreen, WithTV
from jaxtv.envs.abilities import HasMap
from jaxtv.envs.rollouts import collect, rendered
from jaxtv.experiments.closed_loop.monitors import Behaviour
from jaxtv.probes import sensitivity
from jaxtv.types import PyTree, Transition

STATES = 256  # that each ratio is measured on


class Kept(NamedTuple):
    seen: PyTree  # what `Behaviour` keeps
    carry: ScoreCarry  # of the first few environments, as the last rollout began
    taken: Experience  # [time, environment], what they did in it
    told: dict[str, Array]  # [time, environment], what the bonus was told of the policy


class _RedrawnOnPress(TV):
    """Any TV's screens, with a whole new one for each press. Every arm gets the same."""

    shown: TV

    def __init__(self, tv: TV) -> None:
        shown = replace(tv, arm=Arm.frozen) if isinstance(tv, RandomScreen) else tv
        vars(self).update(vars(tv), shown=shown)

    def reset(self, key: Array) -> PyTree:
        return self.shown.reset(key)

    def step(self, key: Array, state: PyTree, action: Array, pressed: Array) -> PyTree:
        # It gets a press too, since a TV may begin with nothing to show.
        keys = self.shown.keys_for(*(draws.fold_in(jax.random.clone(key), n) for n in range(2)))
        return select(pressed, self.shown.step(keys, self.reset(key), action, pressed), state)

    def show(self, state: PyTree) -> Array:
        return self.shown.show(state)

    def distort(self, state: PyTree, view: Array) -> Array:
        return self.shown.distort(state, view)

    def overrides(self, method: str) -> bool:
        return self.shown.overrides(method)


class Incentives:
    """Measures the reward and the encoder too, apart from what the policy chooses to do."""

    def __init__(
        self, key: Array, env: WithTV, bonus: Bonus, rollout_shape: tuple[int, int]
    ) -> None:
        length, environments = rollout_shape
        self.behaviour, self.env, self.bonus = Behaviour(env, environments), env, bonus
        self.shape = length, min(-(-STATES // length), environments)
        self.state_key, move_key, step_key = jax.random.split(key, 3)
        self.moves = env.world.action_spec.sample(move_key, (STATES,))
        self.keys = jax.random.split(step_key, (2, STATES))
        self.moves_and_redraws = None
        if isinstance(env, HasMap) and hasattr(bonus, "encode"):
            slot = copy.copy(env)
            slot.tv = _RedrawnOnPress(env.tv)
            self.moves_and_redraws = self._move_and_press(slot, *self._uniform_states(slot))

    def start(self) -> Kept:
        def placeholders() -> tuple[ScoreCarry, Experience, dict[str, Array]]:
            keys = jax.random.split(jax.random.key(0), self.shape[1])
            taken = jax.vmap(lambda key: collect(key, self.env, self.shape[0]), out_axes=1)(keys)
            obs = jax.vmap(self.env.observe)(jax.tree.map(lambda x: x[0], taken.state))
            bonus_state = self.bonus.init(jax.random.key(0), obs[0], self.env.action_spec)
            told = jax.vmap(self._told, axis_size=self.shape[0])()
            return start_scoring(self.bonus, bonus_state, obs), taken, told

        shapes = jax.eval_shape(placeholders)
        return Kept(self.behaviour.start(), *jax.tree.map(jnp.zeros_like, shapes))

    def note_memories(self, kept: Kept, carry: ScoreCarry) -> Kept:
        memory, ended = jax.tree.map(lambda x: x[: self.shape[1]], (carry.memory, carry.ended))
        return kept._replace(carry=kept.carry._replace(memory=memory, ended=ended))

    def record(self, kept: Kept, steps: Transition) -> tuple[Kept, dict[str, Tally]]:
        seen, tallies = self.behaviour.record(kept.seen, steps)
        before, after, reward = (steps.extras[name] for name in ("state", "next_state", "reward"))
        taken = Experience(before, steps.action, after, reward, steps.terminated, steps.truncated)
        told = {name: steps.extras[name] for name in kept.told}
        first_few = jax.tree.map(lambda x: x[:, : self.shape[1]], (taken, told))
        return Kept(seen, kept.carry, *first_few), tallies

    def evaluate(self, kept: Kept, bonus_state: PyTree) -> dict[str, Array]:
        readings = self.behaviour.evaluate(kept.seen, bonus_state)
        readings["press_ratio"] = self._press_ratio(kept, bonus_state)
        if (steps := self.moves_and_redraws) is not None:
            encode = self.bonus.encode  # type: ignore[attr-defined]
            readings["sensitivity"] = self._sensitivity(steps, encode, bonus_state)
        return readings

    def _told(self) -> dict[str, Array]:
        spec = self.env.action_spec
        return distribution_for(spec).even(self.shape[1], spec).extras()

    def _press_ratio(self, kept: Kept, bonus_state: PyTree) -> Array:
        visited = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), kept.taken.state)
        others = jax.tree.map(
            lambda x: jnp.moveaxis(x.reshape(2, *self.shape, *x.shape[1:]), 0, 2),
            self._move_and_press(self.env, visited, visited),
        )
        taken = bonus_inputs(self.env, self.bonus, rendered(self.env, kept.taken))
        taken.extras.update(kept.told)
        others.extras.update({name: jnp.stack([x] * 2, axis=2) for name, x in kept.told.items()})
        rewards = rewards_instead(self.bonus, bonus_state, kept.carry, taken, others)
        on_move, on_press = jnp.maximum(rewards, 0).mean(axis=(0, 1))
        return on_press / on_move

    def _sensitivity(
        self, steps: Transition, encode: Callable[..., Array], bonus_state: PyTree
    ) -> Array:
        seen = jax.tree.map(lambda *pair: jnp.concatenate(pair), steps.obs, steps.next_obs)
        both = encode(bonus_state, seen)
        movers, watchers, moved, redrawn = jnp.split(both, 4)
        shows = [jax.vmap(self.env.is_visible)(steps.extras[n]) for n in ("state", "next_state")]
        # A move that lights the screen, or darkens it, would count the TV on both sides.
        plain = (steps.extras["state_id"] != steps.extras["next_state_id"]) & (shows[0] == shows[1])
        changes = redrawn - watchers, moved - movers
        # For a wide chunk, XLA would spend many seconds on folding the zeros.
        origin = jax.lax.optimization_barrier(jnp.zeros_like(movers))
        return sensitivity(origin, *changes, plain[:STATES]).ratio

    def _uniform_states(self, env: WithTV) -> tuple[PyTree, ...]:
        """With uniform screens: in any cell, and in those where the screen shows."""
        reachable = jnp.isfinite(env.distances())

        def draw(key: Array, allowed: Array) -> PyTree:
            reset_key, cell_key = jax.random.split(key)
            chances = allowed / allowed.sum(dtype=jnp.float32)
            cell = jax.random.choice(cell_key, len(allowed), p=chances)
            return env.moved_to(env.reset(reset_key)[0], cell)

        allowed = jnp.stack(
            [reachable, reachable if env.visible_from is None else env.visible_from]
        )
        keys = jax.random.split(self.state_key, (2, STATES))
        both = jax.vmap(jax.vmap(draw, (0, None)))(keys, allowed)
        return tuple(jax.tree.map(lambda leaf, at=at: leaf[at], both) for at in range(2))

    def _move_and_press(self, env: WithTV, movers: PyTree, pressers: PyTree) -> Transition:
        """A random move from each of `movers`, and then a press from each of `pressers`."""
        draws = np.arange(len(jax.tree.leaves(movers)[0])) % STATES
        actions = jnp.concatenate([env.button.joined(self.moves[draws], x) for x in (False, True)])
        states = jax.tree.map(lambda *pair: jnp.concatenate(pair), movers, pressers)
        keys = jax.random.clone(self.keys[:, draws]).reshape(-1, *self.keys.shape[2:])
        after, step = jax.vmap(env.step)(keys, states, actions)
        steps = rendered(env, Experience(states, actions, after, *step[1:]))
        return bonus_inputs(env, self.bonus, steps)
