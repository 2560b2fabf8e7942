"""`Curiosity`, and the calls beneath it, in loops that are not jaxtv's."""

import types

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv import InputError
from jaxtv.curiosity import ICM, RND, Curiosity, Episodic, Steady, pair_up, score, start_scoring
from jaxtv.curiosity.names import BONUSES
from jaxtv.types import Continuous, Discrete
from tests.curiosity.episodes import KEY, Echo, compilations

NEAREST = Episodic("raw")  # it pays the distance to the nearest earlier state of the episode
OBS = np.array([0, 1, 3, 10, 14, 19, 30], "f")[:, None, None]  # episodes begin at 0 and 10
ACTION = np.zeros((6, 1), "i")


def flags(*steps):
    return np.isin(np.arange(7), steps)[:, None]


def in_two_rollouts(layout, autoreset, done, cut):
    curiosity = Curiosity(NEAREST, layout, autoreset=autoreset, normalizer="none")
    state, paid = curiosity.init(KEY, OBS[0] + 99, Discrete(2)), []
    names = ("obs", "actions", "dones") if layout == "cleanrl" else ("obs", "action", "done")
    for part in slice(0, cut), slice(cut, 6):
        fields = dict(zip(names, (OBS[part], ACTION[part], done[part]), strict=True))
        rollout = types.SimpleNamespace(**fields) if part.start else fields
        last_done = None if curiosity.layout in ("purejaxrl", "rejax") else done[part.stop]
        state, rewards = curiosity.step(KEY, state, rollout, OBS[part.stop], last_done)
        paid += rewards[:, 0].tolist()
    return paid


@pytest.mark.parametrize("cut", [2, 3])
@pytest.mark.parametrize(
    ("layout", "autoreset", "done"),
    [
        ("purejaxrl", "same-step", flags(2)),
        ("rejax", "same-step", flags(2)),
        ("purejaxrl-rnn", "same-step", flags(3)),
        ("cleanrl", "same-step", flags(3)),
        ("purejaxrl", "next-step", flags(1)),
        ("cleanrl", "next-step", flags(2)),
    ],
)
def test_every_layout_pays_the_same_steps_wherever_a_rollout_ends(layout, autoreset, done, cut):
    assert in_two_rollouts(layout, autoreset, done, cut) == [1, 2, 0, 4, 5, 11]


def test_a_step_is_score_and_then_update_with_the_actions_that_the_world_got():
    obs, action = jax.random.normal(KEY, (9, 2, 3)), 3 * jax.random.normal(KEY, (8, 2, 1))
    done, bonus = jnp.zeros((8, 2), bool).at[3, 1].set(True), ICM()
    curiosity = Curiosity(bonus, "rejax")
    first = curiosity.init(KEY, obs[0], gymnasium.spaces.Box(-2, 2, (1,)))
    rollout = {"obs": obs[:-1], "action": action, "done": done}
    state, rewards = jax.jit(Curiosity.step)(curiosity, KEY, first, rollout, obs[-1])
    pairs = pair_up(obs[:-1], action.clip(-2, 2), done, obs[-1])
    start = first.bonus_state
    expected = score(bonus, start, start_scoring(bonus, start, obs[0]), pairs)[1]
    np.testing.assert_allclose(rewards, expected, rtol=1e-4)
    learned = bonus.update(KEY, start, pairs)[0]
    for pair in zip(*map(jax.tree.leaves, (state.bonus_state, learned)), strict=True):
        np.testing.assert_allclose(*pair, atol=1e-4)
    assert jax.tree.structure(state) == jax.tree.structure(first)


def test_a_replay_batch_is_paid_in_units_of_the_spread_so_far_and_learned_from():
    curiosity, seen = Curiosity(Echo()), []
    state = curiosity.init(KEY, np.zeros((5, 1), "f"), Discrete(2))
    for values in [1, 2, 99], [6, 7, 8]:
        next_obs, valid = np.array(values, "f")[:, None], np.less(values, 99)
        state, rewards = curiosity.replay(KEY, state, next_obs, [0, 1, 0], next_obs, valid)
        seen += [value for value in values if value < 99]
        np.testing.assert_allclose(rewards, valid * values / np.std(seen), rtol=1e-5)
    assert state.bonus_state == 5


def test_what_cannot_work_says_what_can():
    state = Curiosity(NEAREST).init(KEY, OBS[0], Discrete(2))
    rollout = {"obs": OBS[:6], "action": ACTION, "done": flags()[:6]}
    for message, call in {
        "layout of this rollout: purejaxrl": lambda: Curiosity(NEAREST).step(KEY, state, rollout),
        "fields obs, actions, dones": lambda: Curiosity(NEAREST, "cleanrl").step(
            KEY, state, rollout
        ),
        "needs last_obs and last_done": lambda: Curiosity(NEAREST, "purejaxrl-rnn").step(
            KEY, state, rollout, OBS[6]
        ),
        "takes no last_done": lambda: Curiosity(NEAREST, "purejaxrl").step(
            KEY, state, rollout, OBS[6], flags()[6]
        ),
        "such as RND": lambda: Curiosity(NEAREST).replay(KEY, state, OBS[0], [0], OBS[1]),
        "an instance such as RND": lambda: Curiosity(RND),
        "rnd": lambda: Curiosity("rdn"),
        "purejaxrl": lambda: Curiosity("rnd", "sb3"),
        "a Box of floats": lambda: ICM().init(KEY, OBS[0], gymnasium.spaces.MultiBinary(2)),
        "starts at 0": lambda: ICM().init(KEY, OBS[0], gymnasium.spaces.Discrete(2, start=1)),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_a_memory_holds_the_whole_episode_and_a_space_stands_for_its_spec():
    for bonus in "steady", Steady():
        assert Curiosity(bonus, episode_length=1000).bonus.memory.capacity == 1001
    box = gymnasium.spaces.Box(np.float32([0, 1]), np.float32([2, 3]))
    state = jax.eval_shape(lambda: ICM().init(KEY, jnp.zeros(2), box))
    assert state.action_spec == Continuous((2,), (0, 1), (2, 3))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name == "rnd" else pytest.mark.long)
        for name in BONUSES
        if name not in ("count", "none")
    ],
)
def test_a_loop_in_python_compiles_only_at_first(name):
    curiosity, obs = Curiosity(name, "rejax"), np.random.default_rng(0).random((33, 2, 3), "f")
    rollout = {"obs": obs[:-1], "action": np.zeros((32, 2), "i"), "done": np.zeros((32, 2), bool)}
    state = jax.jit(curiosity.init)(KEY, obs[0], Discrete(2))
    for _ in range(3):
        with compilations() as compiled:
            state, _ = curiosity.step(KEY, state, rollout, obs[-1])
    assert not compiled
