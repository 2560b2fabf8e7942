"""What every learner shares: acting, paying the bonus, and repeating that."""

import abc
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv._util import draws
from jaxtv.agents.collecting import (
    Episodes,
    Rollout,
    begin,
    bonus_inputs,
    collect_rollout,
    flat_steps,
)
from jaxtv.agents.evaluation import Evaluation, play_episodes
from jaxtv.agents.monitoring import Monitor, Training, with_readings
from jaxtv.agents.policies.distributions import distribution_for, sampled_action
from jaxtv.agents.policies.policy import Policy
from jaxtv.config.hyperparameters import Hyperparameters, followed
from jaxtv.config.options import Option, option
from jaxtv.curiosity import Bonus, NoBonus, score, start_scoring
from jaxtv.curiosity.scoring import Normalizer, ScoreCarry
from jaxtv.envs import World, rollouts
from jaxtv.envs.abilities import episode_length_of
from jaxtv.errors import InputError
from jaxtv.learning.training import all_finite
from jaxtv.observations import with_batch_axis
from jaxtv.tallies import Kernel, Record, Tally, repeat_and_record
from jaxtv.types import ActionSpec, Continuous, PyTree

_LONG_EPISODE, _UNSTATED_EPISODE = 4096, 100_000
_OUTCOMES = "coverage", "diverged", "goal_rate", "press_rate", "score", "trapped"


class AgentState(NamedTuple):
    """All that a training carries from one `Agent.step` to the next."""

    params: PyTree  # the policy's
    optimizer_state: PyTree  # or whatever else `learn` keeps
    episodes: Episodes
    bonus_state: PyTree
    scoring: ScoreCarry
    monitored: PyTree
    updates: Array  # [] int32, done so far


def suggested(name: str, default: Any, help: str, **bounds: Any) -> Any:
    """An option for which a world may suggest another default."""
    return option(default, help, follows=f"world.suggested.{name}", **bounds)


@dataclass(frozen=True, kw_only=True)
class Agent(Hyperparameters, abc.ABC):
    """A learner. Subclass it as a frozen dataclass, and write `make_policy` and `learn`.

    Each `step` takes a rollout, has the bonus pay for it and learn from it, and calls `learn`.
    """

    steps: int = option(
        1_000_000, "of training, rounded up to whole rollouts", minimum=1, maximum=2 * 10**9
    )
    coefficient: float = suggested(
        "coefficient", 1.0, "the weight of the bonus, the reward's being 1", minimum=0
    )
    normalizer: Normalizer = option("returns", "whose running spread the bonus is divided by")
    environments: int = suggested(
        "environments", 16, "stepped side by side", minimum=1, maximum=65_536
    )
    rollout_length: int = suggested(
        "rollout_length", 64, "steps of each between updates", minimum=1, maximum=65_536
    )
    discount: float = suggested("discount", 0.95, "γ, of both rewards", minimum=0, maximum=1)

    takes_continuous_actions = False  # true promises a `Gaussian` for them

    @abc.abstractmethod
    def make_policy(self) -> Policy:
        """What acts, with the `params` of the state."""

    @abc.abstractmethod
    def learn(
        self, key: Array, state: AgentState, env: World, rollout: Rollout
    ) -> tuple[AgentState, dict[str, Any]]:
        """The state with new `params`, and some numbers or `Tally`s, which become curves."""

    def init_optimizer(self, params: PyTree) -> PyTree:
        """The first `optimizer_state`."""
        return ()

    def check_actions(self, action_spec: ActionSpec) -> None:
        """Refuses those that it cannot take."""
        distribution_for(action_spec)
        if isinstance(action_spec, Continuous) and not self.takes_continuous_actions:
            name = type(self).__name__
            raise InputError(f"its actions are continuous, and {name} takes discrete ones: use PPO")

    @property
    def updates(self) -> int:
        return -(-self.steps // self.steps_per_update)

    @property
    def steps_per_update(self) -> int:
        return self.environments * self.rollout_length

    @property
    def remembers(self) -> bool:
        """Whether its policy has a memory."""
        policy = self.make_policy()
        may_remember = type(policy).first_memory is not Policy.first_memory
        return may_remember and bool(jax.tree.leaves(jax.eval_shape(policy.first_memory)))

    def episode_states(self, episode_length: int | None) -> int | None:
        """Of the longest episode, with its first. A very long one may outlast the training."""
        possible = max(self.updates * self.rollout_length, _LONG_EPISODE)
        return episode_length and min(episode_length, possible) + 1

    def init(
        self, key: Array, env: World, bonus: Bonus | None = None, monitor: Monitor | None = None
    ) -> AgentState:
        """The state before the first `step`."""
        spec: Any = env.action_spec
        self.check_actions(spec)
        bonus, policy = self._fitted(bonus, env), self.make_policy()
        # The fourth is left for `step_key`, to which the same key is given.
        policy_key, bonus_key, reset_key, _ = jax.random.split(jax.random.clone(key), 4)
        episodes, obs = begin(reset_key, env, policy, self.environments)
        first = jax.tree.map(lambda part: part[0], obs)
        params, bonus_state = (
            policy.init(policy_key, first, spec),
            bonus.init(bonus_key, first, spec),
        )
        return AgentState(
            params,
            self.init_optimizer(params),
            episodes,
            bonus_state,
            start_scoring(bonus, bonus_state, obs),
            monitor.start() if monitor else (),
            jnp.int32(0),
        )

    def step(
        self,
        key: Array,
        state: AgentState,
        env: World,
        bonus: Bonus | None = None,
        monitor: Monitor | None = None,
    ) -> tuple[AgentState, dict[str, Tally]]:
        """One rollout and one update, with the `env`, `bonus` and `monitor` given to `init`.

        It tallies `episode_return`, the bonus's logs as `bonus_*`, and what `learn` and the
        monitor measure.
        """
        bonus, policy = self._fitted(bonus, env), self.make_policy()
        noise_key, world_key, bonus_key, learning_key = draws.split(key, 4)
        episodes, rollout = collect_rollout(
            (noise_key, world_key), env, policy, state.params, state.episodes, self.rollout_length
        )
        shown = bonus_inputs(env, bonus, rollout.steps)
        all_valid = shown._replace(valid=np.ones(shown.valid.shape, bool))  # type: ignore[arg-type]
        scoring, paid = score(
            bonus, state.bonus_state, state.scoring, all_valid, self.normalizer, self.discount
        )
        bonus_state, logs = bonus.update(bonus_key, state.bonus_state, shown)
        steps = rollout.steps._replace(extras=rollout.steps.extras | {"bonus": paid})

        acted = state._replace(episodes=episodes, bonus_state=bonus_state, scoring=scoring)
        learned = self.learn(learning_key, acted, env, rollout._replace(steps=steps))
        if not (type(learned) is tuple and tuple(map(type, learned)) == (AgentState, dict)):
            wanted = "state._replace(params=...), and a dict of numbers"
            raise InputError(f"{type(self).__name__}.learn must return {wanted}")
        tallies = {"episode_return": rollout.episode_return}
        tallies |= {f"bonus_{name}": Tally(jnp.mean(value)) for name, value in logs.items()}

        monitored = state.monitored
        if monitor:
            if hasattr(monitor, "note_memories"):
                monitored = monitor.note_memories(monitored, state.scoring)
            monitored, measured = monitor.record(monitored, steps)
            tallies |= measured
        for name, value in learned[1].items():
            if name in (*tallies, *_OUTCOMES):
                raise InputError(f"{type(self).__name__}.learn returns {name}, which is taken")
            tallies[name] = value if isinstance(value, Tally) else Tally(value)
        params = policy.after_seeing(learned[0].params, flat_steps(steps.obs))
        changed = {"params": params, "monitored": monitored, "updates": state.updates + 1}
        return learned[0]._replace(**changed), tallies

    def step_key(self, key: Array, index: Array | int) -> Array:
        """The key that `train(key, ...)` gives to its step of this number."""
        return draws.fold_in(draws.split(key, 4)[3], index)

    def train(
        self, key: Array, env: World, bonus: Bonus | None = None, monitor: Monitor | None = None
    ) -> Training:
        """`init`, and then a scan of `updates` steps, whose tallies become curves."""
        kernel, first = self.kernel(key, env, bonus, monitor), self.init(key, env, bonus, monitor)
        return self.outcome(*repeat_and_record(kernel, first, self.updates, self.steps_per_update))

    def kernel(
        self, key: Array, env: World, bonus: Bonus | None = None, monitor: Monitor | None = None
    ) -> Kernel:
        """What `train` repeats, `(state, index) -> (state, tallies)`, for `advance` to return."""
        return with_readings(
            lambda state, index: self.step(self.step_key(key, index), state, env, bonus, monitor),
            lambda state: monitor.evaluate(state.monitored, state.bonus_state) if monitor else {},
            self.updates,
        )

    def outcome(self, state: AgentState, record: Record) -> Training:
        """What `train` returns, from the last state and the record of its `kernel`."""
        finite = all_finite((state.params, state.bonus_state, record.curves.get("loss")))
        return Training(state.params, state.bonus_state, *record, ~finite)

    def policy(self, env: World, params: PyTree) -> rollouts.Policy | rollouts.WithMemory:
        """Samples from trained `params`, for `rollout`. With no memory, `(key, obs) -> action`."""
        policy = self.make_policy()
        spec: Any = env.action_spec

        def act(key: Array, memory: PyTree, obs: PyTree) -> tuple[PyTree, Array]:
            memory, outputs = policy.apply(params, spec, *with_batch_axis((memory, obs)))
            action = sampled_action(key, outputs.distribution, 1, spec)
            return jax.tree.map(lambda leaf: leaf[0], (memory, action))

        if self.remembers:
            return rollouts.WithMemory(policy.first_memory(), act)
        return lambda key, obs: act(key, (), obs)[1]

    def evaluate(
        self,
        key: Array,
        env: World,
        params: PyTree,
        episodes: int = 100,
        *,
        greedy: bool = False,
        max_steps: int | None = None,
    ) -> Evaluation:
        """Plays whole episodes without learning, in any world of the same shape.

        Actions are sampled as in training, unless `greedy` takes the likeliest. An episode is
        cut short at `max_steps`: by default 100,000, or the world's own longer limit.
        """
        max_steps = (
            max(episode_length_of(env) or 0, _UNSTATED_EPISODE) if max_steps is None else max_steps
        )
        episodes = Option(int, minimum=1).read("episodes", episodes)
        return play_episodes(key, env, self.make_policy(), params, episodes, max_steps, greedy)

    def _fitted(self, bonus: Bonus | None, env: World) -> Bonus:
        length = episode_length_of(env)
        facts = {
            "world.episode_length": length,
            "world.episode_states": self.episode_states(length),
        }
        return NoBonus() if bonus is None else followed(bonus, facts)
