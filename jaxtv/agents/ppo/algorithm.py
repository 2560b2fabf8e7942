"""Proximal policy optimisation (Schulman et al. 2017), with a bonus."""

import functools
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxtv.agents.ppo.collector import (
    Episodes,
    begin,
    bonus_inputs,
    collect_rollout,
    discrete_actions,
    policy_inputs,
)
from jaxtv.agents.ppo.evaluation import Evaluation, play_episodes
from jaxtv.agents.ppo.networks import make_policy
from jaxtv.agents.ppo.objective import (
    Examples,
    as_sequences,
    example_losses,
    make_examples,
    sequence_losses,
)
from jaxtv.agents.ppo.policy import Policy
from jaxtv.agents.ppo.records import Monitor, Training, with_readings
from jaxtv.curiosity import Bonus, NoBonus, score, start_scoring
from jaxtv.curiosity.capacities import for_episodes_of
from jaxtv.curiosity.scoring import Normalizer, ScoreCarry
from jaxtv.envs import World, rollouts
from jaxtv.envs.abilities import episode_length_of
from jaxtv.errors import OptionError
from jaxtv.hyperparameters import Hyperparameters
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.training import Learner, all_finite, fit_further
from jaxtv.observations import with_batch_axis
from jaxtv.options import Option, option
from jaxtv.tallies import Kernel, Record, Tally, repeat_and_record
from jaxtv.types import PyTree

_LONG_EPISODE, _UNSTATED_EPISODE = 4096, 100_000


class PPOState(NamedTuple):
    """All that a training carries from one `PPO.step` to the next."""

    params: PyTree  # the policy's
    optimizer_state: PyTree
    episodes: Episodes
    bonus_state: PyTree
    scoring: ScoreCarry
    monitored: PyTree
    updates: Array  # [] int32, done so far


def remembers(ppo: "PPO") -> bool:
    """Whether its policy has a memory."""
    if ppo.network in ("feedforward", "recurrent"):
        return ppo.network == "recurrent"
    return bool(jax.tree.leaves(jax.eval_shape(ppo.make_policy().first_memory)))


@dataclass(frozen=True)
class PPO(Hyperparameters):
    """For any world with discrete actions, and any bonus.

    Each reward has its own value head. The policy follows the world's advantage plus `coefficient`
    times the bonus's, standardised over each rollout.
    """

    steps: int = option(
        1_000_000, "of training, rounded up to whole rollouts", minimum=1, maximum=2 * 10**9
    )
    coefficient: float = option(1.0, "the weight of the bonus, the reward's being 1", minimum=0)
    normalizer: Normalizer = option("returns", "whose running spread the bonus is divided by")
    episodic_return: bool = option(True, "whether the bonus's return ends with an episode")
    environments: int = option(16, "stepped side by side", minimum=1, maximum=65_536)
    rollout_length: int = option(64, "steps of each between updates", minimum=1, maximum=65_536)
    epochs: int = option(2, "passes over a rollout", minimum=1, maximum=1000)
    batch_size: int = option(256, "transitions per minibatch", minimum=1)
    hidden: int = option(64, "width of the hidden layers", minimum=1, maximum=8192)
    convnet: Convnet = option("small", "what reads an image")
    learning_rate: float = option(1e-3, "Adam's step size", minimum=0)
    discount: float = option(0.95, "γ, of both rewards", minimum=0, maximum=1)
    gae_lambda: float = option(0.9, "λ of the advantages", minimum=0, maximum=1)
    clip_range: float = option(0.2, "how far from 1 a probability ratio still counts", minimum=0)
    entropy_weight: float = option(0.02, "in the loss", minimum=0)
    value_weight: float = option(0.5, "of half the squared error of the values", minimum=0)
    max_gradient_norm: float = option(0.5, "gradients are scaled down to this", minimum=1e-9)
    _: KW_ONLY
    network: Literal["feedforward", "recurrent"] | str | Policy | nn.Module = option(
        "feedforward", "the policy, or your own module:attribute", in_old_rows="feedforward"
    )
    sequence_length: int = option(
        16,
        "steps that a recurrent policy's gradient goes back",
        minimum=1,
        applies=remembers,
        in_old_rows=16,
    )
    anneal: bool = option(False, "lower the learning rate evenly to 0", in_old_rows=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size > (size := self.environments * self.rollout_length):
            problem = f"must be at most environments × rollout_length, {size:,}"
            raise OptionError("batch_size", self.batch_size, problem)
        if remembers(self) and self.rollout_length % self._sequence_length:
            problem = f"must divide the rollout_length, {self.rollout_length:,}"
            raise OptionError("sequence_length", self.sequence_length, problem)

    @property
    def updates(self) -> int:
        return -(-self.steps // self.steps_per_update)

    @property
    def steps_per_update(self) -> int:
        return self.environments * self.rollout_length

    def longest_episode(self, stated: int | None) -> int | None:
        """A world's `episode_length`, unless that is both long and more than a training takes."""
        return stated and min(stated, max(self.updates * self.rollout_length, _LONG_EPISODE))

    def make_policy(self) -> Policy:
        """The object that `network` names."""
        return make_policy(self.network, self.hidden, self.convnet)

    def init(
        self, key: Array, env: World, bonus: Bonus | None = None, monitor: Monitor | None = None
    ) -> PPOState:
        """The state before the first `step`."""
        bonus, policy = self._fitted(bonus, env), self.make_policy()
        policy_key, bonus_key, reset_key, _ = jax.random.split(key, 4)
        episodes, obs = begin(reset_key, env, policy, self.environments)
        first = jax.tree.map(lambda part: part[0], obs)
        params = policy.init(policy_key, first, discrete_actions(env))
        bonus_state = bonus.init(bonus_key, first, env.action_spec)
        return PPOState(
            params,
            self._optimizer(0).init(params),
            episodes,
            bonus_state,
            start_scoring(bonus, bonus_state, obs),
            monitor.start() if monitor else (),
            jnp.int32(0),
        )

    def step(
        self,
        key: Array,
        state: PPOState,
        env: World,
        bonus: Bonus | None = None,
        monitor: Monitor | None = None,
    ) -> tuple[PPOState, dict[str, Tally]]:
        """One rollout and one update, with the `env`, `bonus` and `monitor` given to `init`.

        It tallies `episode_return`, `loss`, `entropy`, `approx_kl`, `clip_fraction`,
        `explained_variance`, the bonus's logs as `bonus_*`, and what the monitor records.
        """
        bonus, policy = self._fitted(bonus, env), self.make_policy()
        noise_key, world_key, bonus_key, order_key = jax.random.split(key, 4)
        acting = policy.prepared(state.params, policy_inputs(env, policy, state.episodes.worlds))
        episodes, rollout = collect_rollout(
            (noise_key, world_key), env, policy, acting, state.episodes, self.rollout_length
        )
        steps = rollout.steps
        shown = bonus_inputs(env, bonus, steps)
        all_valid = shown._replace(valid=np.ones(steps.valid.shape, bool))  # type: ignore[arg-type]
        scoring, paid = score(
            bonus, state.bonus_state, state.scoring, all_valid, self.normalizer, self.discount
        )
        bonus_state, logs = bonus.update(bonus_key, state.bonus_state, shown)
        examples, explained = make_examples(self, env, policy, acting, rollout, paid, episodes)
        learner, tallies = self._learn(order_key, state, env, examples, rollout.memory)
        tallies |= {"episode_return": rollout.episode_return, "explained_variance": explained}
        tallies |= {f"bonus_{name}": Tally(jnp.mean(value)) for name, value in logs.items()}

        monitored = state.monitored
        if monitor:
            if hasattr(monitor, "note_memories"):
                monitored = monitor.note_memories(monitored, state.scoring)
            steps = steps._replace(extras=steps.extras | {"bonus": paid})
            monitored, measured = monitor.record(monitored, steps)
            tallies |= measured
        following = PPOState(*learner, episodes, bonus_state, scoring, monitored, state.updates + 1)
        return following, tallies

    def step_key(self, key: Array, index: Array | int) -> Array:
        """The key that `train(key, ...)` gives to its step of this number."""
        return jax.random.fold_in(jax.random.split(key, 4)[3], index)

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

    def outcome(self, state: PPOState, record: Record) -> Training:
        """What `train` returns, from the last state and the record of its `kernel`."""
        finite = all_finite((state.params, state.bonus_state, record.curves["loss"]))
        return Training(state.params, state.bonus_state, *record, ~finite)

    def policy(self, env: World, params: PyTree) -> rollouts.Policy | rollouts.WithMemory:
        """Samples from trained `params`, for `rollout`. With no memory, `(key, obs) -> action`."""
        policy, spec = self.make_policy(), discrete_actions(env)

        def act(key: Array, memory: PyTree, obs: PyTree) -> tuple[PyTree, Array]:
            result = policy.apply(params, spec, *with_batch_axis((memory, obs)))
            memory, (logits, _) = jax.tree.map(lambda leaf: leaf[0], result)
            return memory, jax.random.categorical(key, logits).astype(jnp.int32)

        if remembers(self):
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
        length = self.longest_episode(episode_length_of(env))
        return NoBonus() if bonus is None else for_episodes_of(bonus, length)

    def _learn(
        self, key: Array, state: PPOState, env: World, examples: Examples, memory: PyTree
    ) -> tuple[Learner, dict[str, Tally]]:
        given = self, self.make_policy(), discrete_actions(env)
        data: PyTree = examples
        losses, batch_size = functools.partial(example_losses, *given), self.batch_size
        if jax.tree.leaves(memory):
            data = as_sequences(examples, memory, self._sequence_length)
            losses = functools.partial(sequence_losses, *given)
            batch_size = max(batch_size // self._sequence_length, 1)
        learner, history = fit_further(
            key,
            Learner(state.params, state.optimizer_state),
            losses,
            data,
            self._optimizer(state.updates),
            epochs=self.epochs,
            batch_size=batch_size,
            has_aux=True,
        )
        measured = {"loss": history.loss, **history.evaluation}
        return learner, {name: Tally(by_epoch.mean()) for name, by_epoch in measured.items()}

    @property
    def _sequence_length(self) -> int:
        return min(self.sequence_length, self.rollout_length)

    def _optimizer(self, done: Array | int) -> optax.GradientTransformation:
        rate: float | Array = self.learning_rate
        if self.anneal:
            rate *= jnp.maximum(1 - jnp.float32(done) / self.updates, 0)
        clip = optax.clip_by_global_norm(self.max_gradient_norm)
        return optax.flatten(optax.chain(clip, optax.adam(rate, eps=1e-5)))
