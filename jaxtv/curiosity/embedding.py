"""A bonus for someone else's JAX trainer, as one state and one call."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.arrays import as_array
from jaxtv.config.hyperparameters import Hyperparameters
from jaxtv.config.options import option
from jaxtv.curiosity.bonus import Bonus
from jaxtv.curiosity.layouts import Layout, read_rollout
from jaxtv.curiosity.names import fitted_bonus
from jaxtv.curiosity.scoring import Normalizer, ScoreCarry, score, start_scoring
from jaxtv.curiosity.transitions import Autoreset, as_arrays
from jaxtv.errors import InputError
from jaxtv.types import ActionSpec, Continuous, PyTree, Transition, as_action_spec


class CuriosityState(NamedTuple):
    bonus_state: PyTree
    scoring: ScoreCarry
    previous_done: Array  # [environment] bool, of the last step so far
    action_spec: ActionSpec  # static


@dataclass(frozen=True)
class Curiosity(Hyperparameters):
    """Pairs up a trainer's steps, pays a normalised bonus for them, and has the bonus learn.

    >>> curiosity, key = Curiosity("rnd", "purejaxrl"), jax.random.key(0)
    >>> obs, action = jax.random.normal(key, (33, 4, 3)), jnp.zeros((32, 4, 1))
    >>> rollout = {"obs": obs[:-1], "action": action, "done": jnp.zeros((32, 4), bool)}
    >>> state = curiosity.init(key, obs[0], Continuous((1,)))
    >>> state, rewards = curiosity.step(key, state, rollout, obs[-1])
    >>> rewards.shape
    (32, 4)

    Attributes:
        bonus: Any `Bonus`, or a built-in name.
        layout: Whose rollouts `step` reads. None is needed for a `Transition`, or for `replay`.
        autoreset: `next-step` for Gymnasium's vector environments and EnvPool. See `pair_up`.
        episode_length: The longest episode, all of which an episodic bonus then remembers.
    """

    bonus: Any
    layout: Layout | None = None
    _: KW_ONLY
    autoreset: Autoreset = "same-step"
    episode_length: int | None = option(None, minimum=1)
    normalizer: Normalizer = option("returns", "whose running spread the bonus is divided by")
    discount: float = option(0.99, "of those returns", minimum=0, maximum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "bonus", fitted_bonus(self.bonus, self.episode_length))

    def init(self, key: Array, obs: PyTree, action_space: Any) -> CuriosityState:
        """From observations of the right shape, `[environment, ...]`, and an action space.

        That is one environment's, from gymnax, Gymnasium or jaxtv.
        """
        obs, spec = jax.tree.map(lambda x: as_array(x, "obs"), obs), as_action_spec(action_space)
        if not all(part.ndim for part in jax.tree.leaves(obs)):
            raise InputError("init takes the observations of all environments, [environment, ...]")
        bonus_state = self.bonus.init(key, jax.tree.map(lambda part: part[0], obs), spec)
        scoring = start_scoring(self.bonus, bonus_state, obs)
        # Episodes begin at the first rollout's own observations.
        begins = jnp.ones_like(scoring.ended)
        return CuriosityState(bonus_state, scoring._replace(ended=begins), ~begins, spec)

    def step(
        self,
        key: Array,
        state: CuriosityState,
        rollout: Any,
        last_obs: PyTree = None,
        last_done: ArrayLike | None = None,
    ) -> tuple[CuriosityState, Array]:
        """The next state, and the bonus of each step, `[time, environment]`.

        A step whose successor was lost to a reset earns 0, and is not learned from.

        Args:
            key: For the bonus's learning.
            state: From `init`, or from the call on the rollout before.
            rollout: The trainer's own record, or a dict of its fields, or a `Transition`.
            last_obs, last_done: What the next rollout starts from. Only `cleanrl` and
                `purejaxrl-rnn` need the flags.
        """
        steps = read_rollout(
            self.layout, self.autoreset, rollout, last_obs, last_done, state.previous_done
        )
        steps = _as_taken(state.action_spec, steps)
        scoring, rewards = score(
            self.bonus, state.bonus_state, state.scoring, steps, self.normalizer, self.discount
        )
        bonus_state, _ = self.bonus.update(key, state.bonus_state, steps)
        done = steps.terminated[-1]  # where `pair_up` puts a trainer's flag
        return CuriosityState(bonus_state, scoring, done, state.action_spec), rewards

    def replay(
        self,
        key: Array,
        state: CuriosityState,
        obs: PyTree,
        action: ArrayLike,
        next_obs: PyTree,
        valid: ArrayLike | None = None,
    ) -> tuple[CuriosityState, Array]:
        """`step`, for a flat batch in any order. The bonus is `[batch]`.

        With no order there are no returns, so it is divided by the spread of the rewards.
        `valid` is false where `next_obs` starts another episode, which is `~done` in gymnax.
        """
        bonus: Bonus = self.bonus
        if jax.tree.leaves(state.scoring.memory):
            raise InputError(
                f"{type(bonus).__name__} remembers an episode, and a replay batch has no order: "
                "store what step pays with each transition, or use a bonus such as RND or ICM"
            )
        never = jnp.zeros(len(as_array(action, "action")), bool)
        valid = ~never if valid is None else jnp.asarray(valid, bool)
        batch = Transition(obs, as_array(action, "action"), next_obs, never, never, valid, {})
        batch = _as_taken(state.action_spec, batch)
        if any(leaf.shape[:1] != never.shape for leaf in jax.tree.leaves(batch)) or valid.ndim > 1:
            raise InputError(f"obs, action, next_obs and valid must lead with [{len(never)}]")
        carry = state.scoring._replace(ended=never, returns=jnp.zeros(len(never), jnp.float32))
        one_step = jax.tree.map(lambda leaf: leaf[None], batch)
        normalizer: Normalizer = "none" if self.normalizer == "none" else "rewards"
        carry, rewards = score(bonus, state.bonus_state, carry, one_step, normalizer)
        bonus_state, _ = bonus.update(key, state.bonus_state, batch)
        scoring = state.scoring._replace(moments=carry.moments)
        return state._replace(bonus_state=bonus_state, scoring=scoring), rewards[0]


def _as_taken(spec: ActionSpec, steps: Transition) -> Transition:
    """Trainers store a continuous action as it was sampled, and clip what the world gets."""
    steps = as_arrays(steps)
    if not isinstance(spec, Continuous):
        return steps
    shape = (*steps.valid.shape, *spec.shape)
    if steps.action.size != math.prod(shape):
        raise InputError(f"actions of shape {list(steps.action.shape)} are not those of {spec}")
    return steps._replace(action=spec.clip(steps.action.reshape(shape)))
