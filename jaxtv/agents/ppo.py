"""Proximal policy optimisation (Schulman et al. 2017), with a bonus."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxtv.agents.actor_critic import ActorCritic
from jaxtv.agents.advantages import advantages
from jaxtv.agents.records import (
    Monitor,
    Tally,
    Training,
    episode_totals,
    point_ends,
    repeat_and_record,
)
from jaxtv.curiosity import Bonus, NoBonus, score, start_scoring
from jaxtv.curiosity.scoring import Normalizer, ScoreCarry
from jaxtv.envs import World
from jaxtv.envs.rollouts import Policy, collect_together, rendered
from jaxtv.errors import InputError, OptionError
from jaxtv.hyperparameters import Hyperparameters
from jaxtv.learning.classes import cross_entropy
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.training import Learner, all_finite, fit_further
from jaxtv.observations import with_batch_axis
from jaxtv.options import option
from jaxtv.types import Discrete, PyTree, Transition


class _State(NamedTuple):
    learner: Learner
    worlds: PyTree  # [environment, ...]
    returns: Array  # [environment], of the episodes under way
    bonus: PyTree
    scoring: ScoreCarry
    monitored: PyTree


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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size > (size := self.environments * self.rollout_length):
            problem = f"must be at most environments × rollout_length, {size:,}"
            raise OptionError("batch_size", self.batch_size, problem)

    @property
    def updates(self) -> int:
        return -(-self.steps // (self.environments * self.rollout_length))

    def train(
        self, key: Array, env: World, bonus: Bonus | None = None, monitor: Monitor | None = None
    ) -> Training:
        """Records `episode_return`, `loss`, the bonus's logs as `bonus_*`, and the monitor's."""
        bonus = NoBonus() if bonus is None else bonus
        network_key, bonus_key, reset_key, loop_key = jax.random.split(key, 4)
        worlds, obs = jax.vmap(env.reset)(jax.random.split(reset_key, self.environments))
        first = jax.tree.map(lambda part: part[0], obs)
        params = self._network(env).initial_params(network_key, first)
        bonus_state = bonus.init(bonus_key, first, env.action_spec)
        state = _State(
            Learner(params, self._optimizer.init(params)),
            worlds,
            jnp.zeros(self.environments, jnp.float32),
            bonus_state,
            start_scoring(bonus, bonus_state, obs),
            monitor.start() if monitor else (),
        )
        state, curves, final = repeat_and_record(
            lambda i, state: self._update(
                jax.random.fold_in(loop_key, i), env, bonus, monitor, state
            ),
            lambda state: monitor.evaluate(state.monitored, state.bonus) if monitor else {},
            state,
            self.updates,
        )
        steps = point_ends(self.updates) * self.environments * self.rollout_length
        finite = all_finite((state.learner.params, state.bonus, curves["loss"]))
        return Training(state.learner.params, state.bonus, curves, steps, final, ~finite)

    def policy(self, env: World, params: PyTree) -> Policy:
        """`(key, obs) -> action`, which samples from trained `params`, for `rollout`."""

        def act(key: Array, obs: PyTree) -> Array:
            logits, _ = self._network(env).apply(params, with_batch_axis(obs))
            return jax.random.categorical(key, logits[0]).astype(jnp.int32)

        return act

    def _update(
        self, key: Array, env: World, bonus: Bonus, monitor: Monitor | None, state: _State
    ) -> tuple[_State, dict[str, Tally]]:
        noise_key, world_key, bonus_key, order_key = jax.random.split(key, 4)
        network = self._network(env)

        def act(noise: Array, obs: PyTree) -> Array:
            logits, _ = network.apply(state.learner.params, obs)
            return (logits + noise).argmax(axis=1).astype(jnp.int32)

        shape = self.rollout_length, self.environments, network.actions
        noise = jax.random.gumbel(noise_key, shape, jnp.float32)
        worlds, taken = collect_together(world_key, env, state.worlds, act, noise)
        steps = rendered(env, taken)
        scoring, paid = score(
            bonus, state.bonus, state.scoring, steps, self.normalizer, self.discount
        )
        bonus_state, logs = bonus.update(bonus_key, state.bonus, steps)
        following = jax.vmap(env.observe)(worlds)
        learner, history = fit_further(
            order_key,
            state.learner,
            lambda params, batch: self._losses(network, params, *batch),
            self._examples(network, state.learner.params, steps, paid, following),
            self._optimizer,
            epochs=self.epochs,
            batch_size=self.batch_size,
        )
        returns, episode_return = episode_totals(state.returns, taken.reward, steps)
        tallies = {f"bonus_{name}": Tally(jnp.mean(value)) for name, value in logs.items()}
        tallies |= {"episode_return": episode_return, "loss": Tally(history.loss.mean())}
        monitored = state.monitored
        if monitor:
            steps = steps._replace(extras=steps.extras | {"bonus": paid})
            if hasattr(monitor, "note_memories"):
                monitored = monitor.note_memories(monitored, state.scoring)
            monitored, measured = monitor.record(monitored, steps)
            tallies |= measured
        return _State(learner, worlds, returns, bonus_state, scoring, monitored), tallies

    def _examples(
        self, network: Any, params: PyTree, steps: Transition, paid: Array, following: Array
    ) -> tuple[Array, ...]:
        """The arguments of `_losses`, for a whole rollout."""

        def flat(tree: PyTree) -> PyTree:
            return jax.tree.map(lambda leaf: leaf.reshape(paid.size, *leaf.shape[2:]), tree)

        def values_of(obs: PyTree) -> Array:
            return network.apply(params, flat(obs))[1].reshape(*paid.shape, 2)

        values, next_values = values_of(steps.obs), values_of(steps.next_obs)
        ends = jnp.stack([steps.terminated, steps.truncated])[..., None].repeat(2, axis=-1)
        if not self.episodic_return:  # the bonus's return runs on into the next episode
            onward = jnp.concatenate([values[1:], network.apply(params, following)[1][None]])
            next_values, ends = (
                next_values.at[..., 1].set(onward[..., 1]),
                ends.at[..., 1].set(False),
            )
        rewards = jnp.stack([steps.extras["reward"], paid], axis=-1).astype(values.dtype)
        each = advantages(
            rewards, values, next_values, ends[0], ends[1], self.discount, self.gae_lambda
        )
        advantage = flat(each[..., 0] + self.coefficient * each[..., 1])
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        obs, action = flat(steps.obs), flat(steps.action)
        surprise = cross_entropy(network.apply(params, obs)[0], action)
        return obs, action, surprise, advantage, flat(values + each)

    def _losses(self, network: Any, params: PyTree, obs: PyTree, *targets: Array) -> Array:
        action, old_surprise, advantage, returns = targets
        logits, values = network.apply(params, obs)
        ratio = jnp.exp(old_surprise - cross_entropy(logits, action))
        clipped = jnp.clip(ratio, 1 - self.clip_range, 1 + self.clip_range)
        log_policy = jax.nn.log_softmax(logits.T, axis=0)
        entropy = -(jnp.exp(log_policy) * log_policy).sum(axis=0)
        error = jnp.square(values.T - returns.T).sum(axis=0) / 2
        gain = jnp.minimum(ratio * advantage, clipped * advantage)
        return self.value_weight * error - gain - self.entropy_weight * entropy

    def _network(self, env: World) -> Any:
        if not isinstance(spec := env.action_spec, Discrete) or spec.count < 2:
            raise InputError(
                f"PPO needs two or more discrete actions, not {spec}: for continuous ones, put the "
                "bonus in your own loop"
            )
        return ActorCritic(spec.count, self.hidden, self.convnet)

    @property
    def _optimizer(self) -> optax.GradientTransformation:
        clip = optax.clip_by_global_norm(self.max_gradient_norm)
        return optax.flatten(optax.chain(clip, optax.adam(self.learning_rate, eps=1e-5)))
