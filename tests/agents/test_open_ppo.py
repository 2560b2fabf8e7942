import functools
from dataclasses import dataclass, replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv import InputError
from jaxtv.agents import PPO, Categorical, Feedforward, Outputs, Recurrent
from jaxtv.agents.collecting import begin, bonus_inputs, collect_rollout
from jaxtv.agents.ppo import Examples, _as_sequences
from jaxtv.curiosity import DEIR, ETD, NGU, RIDE, RND, Bonus, Features, Sum, score, start_scoring
from jaxtv.envs import Step, WithTV, collect, rollout, room
from jaxtv.envs.abilities import ObservesCodes
from jaxtv.interop import from_minigrid
from jaxtv.observations import Coded
from jaxtv.types import Discrete

KEY = jax.random.key(0)
SMALL = PPO(steps=192, environments=4, rollout_length=16, batch_size=32, hidden=8)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Cue:
    """The first observation says which action pays at the last step."""

    length: int = 3
    terminates: bool = True
    action_spec = Discrete(2)
    observation_shape = (2,)

    def reset(self, key):
        state = jax.random.randint(key, (), 0, 2), jnp.int32(0)
        return state, self.observe(state)

    def step(self, key, state, action):
        cue, time = state = state[0], state[1] + 1
        ends = time == self.length
        reward = jnp.float32(ends & (action == cue))
        flags = ends & self.terminates, ends & (not self.terminates)
        return state, Step(self.observe(state), reward, *flags)

    def observe(self, state):
        return jnp.array([(2 * state[0] - 1) * (state[1] == 0), state[1] / self.length])


def assert_close(first, second, tolerance=1e-5):
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=tolerance), first, second)


def random_params(policy, env):
    params = policy.init(KEY, env.reset(KEY)[1], env.action_spec)
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: jnp.float32(rng.normal(0, 0.2, x.shape)), params)


class Surprise(Bonus):
    def reward(self, state, memory, step):
        return memory, -step.extras["log_probs"][step.action]

    def update(self, key, state, steps):
        return state, {
            "surprise": self.reward(state, (), jax.tree.map(lambda x: x[0, 0], steps))[1]
        }


@pytest.mark.long
def test_train_is_a_scan_of_step_and_an_annealed_rate_ends_at_zero():
    ppo, env, bonus = replace(SMALL, anneal=True), Cue(), Surprise()
    step = jax.jit(lambda index, state: ppo.step(ppo.step_key(KEY, index), state, env, bonus))
    state, tallies = ppo.init(KEY, env, bonus), []
    for index in range(ppo.updates):
        state, info = step(index, state)
        tallies.append(info)
    training = jax.jit(ppo.train)(KEY, env, bonus)
    assert_close(training.params, state.params)
    for name in ("entropy", "approx_kl", "clip_fraction", "explained_variance", "episode_return"):
        assert_close(training.curves[name], np.array([info[name].mean for info in tallies]))
    assert tallies[0]["bonus_surprise"].mean == pytest.approx(np.log(2))
    assert tallies[0]["explained_variance"].mean == 0  # the critic starts at zero
    assert_close(step(3, state)[0].params, state.params, 0)
    assert tallies[-1]["approx_kl"].mean > 0


def test_the_diagnostics_match_values_worked_out_on_paper():
    # The old policy took each of the two actions with a probability of 0.7 and 0.4.
    zeros, old = jnp.zeros((2, 2)), jnp.array([0.7, 0.4])
    batch = Examples(zeros, jnp.arange(2), jnp.log(old), jnp.array([1.0, -1]), zeros + 1, ())
    outputs = Outputs(Categorical(jnp.log(jnp.array([[0.8, 0.2]] * 2))), zeros)
    loss, measured = PPO()._losses(outputs, batch, value_weight=0.5)
    entropy, ratio = -0.8 * np.log(0.8) - 0.2 * np.log(0.2), np.array([8 / 7, 0.5])
    assert_close(measured["entropy"], entropy)
    assert_close(measured["approx_kl"], ratio - 1 - np.log(ratio))
    assert measured["clip_fraction"].tolist() == [False, True]
    assert_close(loss, 0.5 - np.array([8 / 7, -0.8]) - 0.02 * entropy)


@pytest.mark.parametrize(
    "cell", [None, pytest.param(nn.OptimizedLSTMCell(3), marks=pytest.mark.long)], ids=type
)
def test_training_replays_the_memory_that_the_policy_acted_with(cell):
    env, policy = Cue(terminates=False), Recurrent(cell=cell, hidden=4)
    ppo = PPO(gae_lambda=0, network=policy, environments=2, batch_size=16)
    params = random_params(policy, env)

    @jax.jit
    def replay():
        first = begin(KEY, env, policy, 2)[0]
        episodes, taken = collect_rollout((KEY, KEY), env, policy, params, first, 8)
        taken.steps.extras["bonus"] = jnp.zeros((8, 2))
        examples, _ = ppo._examples(env, taken, episodes)
        pieces, memory = _as_sequences(examples, taken.memory, 4)
        obs, ended = pieces.obs.swapaxes(0, 1), pieces.ended.T
        values = policy.unroll(params, env.action_spec, memory, obs, ended).values
        successor = jax.tree.map(lambda x: x[2], (taken.next_memory, taken.steps.next_obs))
        cut_off = policy.apply(params, env.action_spec, *successor)[1].values
        return taken, values, examples.returns.reshape(8, 2, 2)[2], cut_off

    taken, values, returns, cut_off = replay()
    assert_close(jnp.concatenate([values[:, :2], values[:, 2:]]), taken.outputs.values)
    assert not any(leaf[3].any() for leaf in jax.tree.leaves(taken.memory))  # a new episode
    assert_close(returns[:, 1], ppo.discount * cut_off[:, 1])


@pytest.mark.long
@pytest.mark.optimized
@pytest.mark.parametrize(("network", "expected"), [("feedforward", 0.5), ("recurrent", 1)])
def test_only_a_recurrent_policy_remembers_a_cue(network, expected):
    ppo = PPO(steps=60_000, hidden=16, network=network, learning_rate=3e-3)
    params = jax.jit(ppo.train)(KEY, Cue(5)).params
    tested = ppo.evaluate(jax.random.key(1), Cue(5), params, 1000, greedy=True)
    assert tested.returns.mean() == pytest.approx(expected, abs=0.06)
    walk = rollout(KEY, Cue(5), 5000, ppo.policy(Cue(5), params))
    assert walk.extras["reward"].sum() / 1000 == pytest.approx(expected, abs=0.06)


def test_an_evaluation_counts_one_whole_episode_of_each_environment():
    params = SMALL.init(KEY, Cue()).params
    returns, lengths, ended = SMALL.evaluate(KEY, Cue(), params, 400)
    assert (lengths == 3).all() and ended.all() and returns.mean() == pytest.approx(0.5, abs=0.08)
    assert not SMALL.evaluate(KEY, Cue(), params, 2, max_steps=2).ended.any()


@pytest.mark.parametrize(
    "policy",
    [Feedforward(hidden=(5, 4)), pytest.param(Recurrent(hidden=3), marks=pytest.mark.long)],
    ids=type,
)
@pytest.mark.parametrize(
    "make",
    [lambda: from_minigrid("KeyCorridorS3R1", range(2)), lambda: room(3, goal=(1, 2))],
    ids=["minigrid", "grid"],
)
def test_looking_codes_up_equals_multiplying_the_observation(policy, make):
    env = WithTV(make(), bits=3)
    params, states = random_params(policy, env), collect(KEY, env, 40).state
    memory = jax.vmap(policy.first_memory, axis_size=40)()

    def total(params, obs):
        outputs = policy.apply(policy.prepared(params, obs), env.action_spec, memory, obs)[1]
        return jnp.sin(outputs.distribution.logits).sum() + outputs.values.sum()

    both = [jax.vmap(observe)(states) for observe in (env.observe, env.observe_codes)]
    assert_close(*(jax.jit(jax.value_and_grad(total))(params, obs) for obs in both), 1e-3)


def test_a_subclass_that_observes_in_its_own_way_is_not_read_by_its_parents_codes():
    for world in (room(3), WithTV(room(3)), from_minigrid("KeyCorridorS3R1", range(2))):
        assert isinstance(world, ObservesCodes)
        own = type("Dimmed", (type(world),), {"observe": lambda self, state: jnp.zeros(9)})
        object.__setattr__(world, "__class__", own)
        assert not isinstance(world, ObservesCodes)
        assert not isinstance(WithTV(world, during_press=0), ObservesCodes)


@pytest.mark.parametrize(
    "bonus",
    [
        RIDE(Features(d=3)),
        pytest.param(Sum(NGU(), Sum(RND(), ETD())), marks=pytest.mark.long),
        pytest.param(Sum(DEIR(), RIDE(Features("multistep"))), marks=pytest.mark.long),
    ],
    ids=type,
)
def test_a_bonus_learns_and_pays_alike_from_codes_and_from_observations(bonus):
    env = WithTV(from_minigrid("KeyCorridorS3R1", range(2)), bits=3)

    @jax.jit
    def losses_and_rewards(steps, first):
        state = bonus.init(KEY, first[0], env.action_spec)
        state, logs = bonus.update(KEY, state, steps)
        return logs, score(bonus, state, start_scoring(bonus, state, first), steps, "none")[1]

    steps = jax.jit(jax.vmap(lambda key: rollout(key, env, 12), out_axes=1))(KEY[None])
    coded = bonus_inputs(env, bonus, steps)
    assert isinstance(coded.obs, Coded)
    assert_close(*(losses_and_rewards(each, steps.obs[0]) for each in (steps, coded)), 1e-2)


@pytest.mark.parametrize("network", [nn.Dense(5), nn.GRUCell(5), Recurrent(nn.Dense(5))], ids=type)
def test_any_flax_module_makes_a_policy(network):
    params = jax.eval_shape(replace(SMALL, network=network).train, KEY, Cue()).params
    assert any(leaf.shape[-1] == 5 for leaf in jax.tree.leaves(params))


def test_a_module_with_a_state_gets_a_memory_or_is_refused():
    assert PPO(network=nn.RNN(nn.GRUCell(3))).make_policy().first_memory().shape == (3,)
    with pytest.raises(InputError, match="this has batch_stats"):
        replace(SMALL, network=nn.BatchNorm(use_running_average=True)).init(KEY, Cue())


def test_a_module_with_one_value_is_told_that_two_are_needed():
    class Usual(nn.Module):
        def __call__(self, obs):
            return obs, obs[:, 0]

    with pytest.raises(InputError, match=r"two values \[batch, 2\]"):
        replace(SMALL, network=Usual()).init(KEY, Cue())


def test_a_costly_reset_is_paid_for_only_where_an_episode_ended_under_vmap_too():
    resets = []

    class Counted(Cue):
        def reset(self, key):
            cue = jax.random.randint(key, (), 0, 2)
            count = functools.partial(jax.pure_callback, vmap_method="sequential")
            cue = count(lambda x: resets.append(x) or x, cue, cue)
            return (cue, -20 * cue), jnp.zeros(2)

    env, policy = Counted(length=20), Feedforward(hidden=(2,))

    def run(key, env):
        episodes = begin(key, env, policy, 8)[0]
        params = policy.init(key, jnp.zeros(2), env.action_spec)
        steps = collect_rollout((key, key), env, policy, params, episodes, 60)[1].steps
        return steps.terminated, steps.obs

    ended, obs = jax.jit(jax.vmap(lambda key: run(key, env)))(jax.random.split(KEY, 2))
    assert ended.sum() > 20 and len(resets) <= 2 * (8 + ended.sum()) < 2 * 8 * 60 / 5
    cheap = type("Cheap", (Counted,), {"resets_cheaply": True})(length=20)
    assert_close(jax.jit(lambda key: run(key, cheap))(jax.random.split(KEY, 2)[0])[1], obs[0], 0)
