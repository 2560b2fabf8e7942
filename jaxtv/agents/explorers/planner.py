"""An explorer that walks back to what it has seen and not yet entered."""

from dataclasses import dataclass, field, replace
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.pytrees import register_dataclass
from jaxtv.agents.explorers.senses import Lookahead, Sensation, StateVectors
from jaxtv.agents.explorers.stopping import StoppingRule
from jaxtv.agents.explorers.ties import Ties, break_tie, lowest
from jaxtv.agents.explorers.walks import Choice
from jaxtv.config.choices import MIN_NOVELTY
from jaxtv.types import PyTree
from jaxtv.vsa import Memory


@register_dataclass
@dataclass(frozen=True)
class Planner:
    """Walks to the nearest state that its memory finds novel, along transitions that it has seen.

    A state is novel if 1 − familiarity is above `min_novelty` and, with a `rule`, if it pays. The
    planner reads its memory for each neighbour, and again for a distant goal before each step
    toward it. It stops when no novel state is in reach.
    """

    vectors: StateVectors
    memory: Memory
    rule: StoppingRule | None
    min_novelty: ArrayLike
    successors: Array  # [state_count, actions] int32; a place itself until the agent stands there
    screens: Array  # [state_count, bits] bool, as each place was last sensed
    goals: Array  # [state_count] bool, novel at the last reading
    ties: Ties = field(metadata={"static": True})

    @classmethod
    def create(
        cls,
        vectors: StateVectors,
        memory: Memory,
        actions: int,
        *,
        rule: StoppingRule | None = None,
        min_novelty: ArrayLike = MIN_NOVELTY,
        ties: Ties = "random",
    ) -> Self:
        """A planner that has seen no transition yet, for a world with this many `actions`."""
        places = jnp.arange(len(vectors.place_vectors), dtype=jnp.int32)
        bits = 0 if vectors.bit_vectors is None else len(vectors.bit_vectors)
        successors = jnp.repeat(places[:, None], actions, axis=1)
        screens, goals = jnp.zeros((len(places), bits), bool), jnp.zeros(len(places), bool)
        return cls(vectors, memory, rule, min_novelty, successors, screens, goals, ties)

    def notice(self, here: Sensation, where: ArrayLike = True) -> Self:
        return replace(self, memory=self.memory.write(self.vectors(here), where))

    def choose(self, uniform: Array, here: Sensation, ahead: Lookahead) -> tuple[Self, Choice]:
        familiarity = self.memory.familiarity(self.vectors(ahead.sensed))
        novel = ahead.allowed & self._is_novel(familiarity, ahead.sensed.place)
        places = ahead.sensed.place
        sensed_at = jnp.where(ahead.allowed, places, len(self.goals))  # a bump shows nothing
        screens = ahead.sensed.screen[:, : self.screens.shape[1]]
        known = replace(
            self,
            successors=self.successors.at[here.place].set(places),
            screens=self.screens.at[sensed_at].set(screens, mode="drop"),
            goals=self.goals.at[here.place].set(False).at[sensed_at].set(novel, mode="drop"),
        )

        def replan(plan: PyTree) -> PyTree:
            distance, goal = _nearest_goals(known.successors, plan[0], here.place)
            nearest = lowest(distance[places], ahead.allowed)
            action = break_tie(nearest, uniform, self.ties, ahead.visits)
            aim = Sensation(goal[places[action]], known.screens[goal[places[action]]])
            holds = self._is_novel(self.memory.familiarity(self.vectors(aim)), aim.place)
            stranded = jnp.isinf(distance[here.place])
            goals = jnp.where(stranded, plan[0], plan[0].at[aim.place].set(holds))
            return goals, action, holds & ~stranded, stranded

        step_aside = break_tie(novel, uniform, self.ties, ahead.visits)
        goals, action, _, stranded = jax.lax.while_loop(
            lambda plan: ~plan[2] & ~plan[3],
            replan,
            (known.goals, step_aside, novel.any(), jnp.zeros((), bool)),
        )
        return replace(known, goals=goals), Choice(action, familiarity[action], stranded)

    def _is_novel(self, familiarity: Array, place: Array) -> Array:
        novel = 1 - familiarity > self.min_novelty
        return novel if self.rule is None else novel & self.rule.pays(familiarity, place)


def _nearest_goals(successors: Array, goals: Array, here: Array) -> tuple[Array, Array]:
    """Each place's distance to a goal, and which goal, searched outward until `here` is met."""
    places = jnp.arange(len(goals), dtype=jnp.int32)

    def spread(search: PyTree) -> PyTree:
        distance, goal, _ = search
        via = successors[places, distance[successors].argmin(axis=1)]
        reached = jnp.isinf(distance) & jnp.isfinite(distance[via])
        distance = jnp.where(reached, distance[via] + 1, distance)
        return distance, jnp.where(reached, goal[via], goal), reached.any()

    first = jnp.where(goals, 0, jnp.inf).astype(jnp.float32), places, goals.any()
    return jax.lax.while_loop(lambda s: s[2] & jnp.isinf(s[0][here]), spread, first)[:2]
