"""The wrappers in the real Stable-Baselines3, which `make test-all` installs."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from jaxtv import InputError
from jaxtv.interop import with_bonus, with_tv
from tests.interop.counting import NEAREST, PAIR

pytestmark = pytest.mark.long


@pytest.fixture
def vec_env():
    return pytest.importorskip("stable_baselines3.common.vec_env")


def test_a_vec_env_pays_for_true_last_observations(vec_env):
    env = with_bonus(vec_env.DummyVecEnv(PAIR), NEAREST, 2, normalizer="none")
    env.reset()
    _, rewards, _, infos = zip(*(env.step(np.array([1, 1])) for _ in range(6)), strict=True)
    expected = np.array([[1, 3, 1, 3, 1, 3], [1, 3, 5, 1, 3, 5]]).T
    np.testing.assert_array_equal([[info["bonus"] for info in step] for step in infos], expected)
    np.testing.assert_array_equal(rewards, 1 + 2 * expected)
    assert infos[0][0]["world_reward"] == 1
    with pytest.raises(InputError, match="inside it"):
        with_bonus(vec_env.VecNormalize(vec_env.DummyVecEnv(PAIR)), "rnd")


def test_a_vec_env_shows_the_screen_on_its_last_observation_and_follows_its_seed(vec_env):
    inner = vec_env.DummyVecEnv(PAIR)
    inner.seed(3)  # as make_vec_env does
    env = with_tv(inner, during_press=1)
    start = env.reset()
    first, second = env.step(np.array([3, 2])), env.step(np.array([0, 0]))
    assert first[1].tolist() == [1, 2] and [info["pressed"] for info in first[3]] == [True, False]
    assert (first[0][:, 1:] != start[:, 1:]).any(axis=1).tolist() == [True, False]
    assert second[3][0]["terminal_observation"].tolist() == [4, *first[0][0, 1:]]
    assert second[0][0, 0] == 0 and (second[0][0, 1:] != first[0][0, 1:]).any()
    env.seed(3)
    np.testing.assert_array_equal(env.reset(), start)


def test_the_controls_reach_the_bonus_through_vec_normalize(vec_env, tmp_path):
    paying = with_bonus(vec_env.DummyVecEnv(PAIR), NEAREST, normalizer="none")
    env = vec_env.VecNormalize(paying, norm_reward=False)
    env.set_bonus_coefficient(5)
    env.save_bonus(tmp_path / "bonus")
    paying.load_bonus(tmp_path / "bonus")
    env.reset()
    assert env.step(np.array([1, 0]))[1].tolist() == [6, 5]


@pytest.mark.parametrize(("learner", "usual_reward"), [("PPO", 0), ("DQN", -1)])
def test_the_example_trains_on_the_bonus(vec_env, learner, usual_reward):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "sb3_sparse.py"))
    model = example["LEARNERS"][learner](seed=0, steps=4096, alone=False)
    rewards = (
        model.rollout_buffer.rewards if learner == "PPO" else model.replay_buffer.rewards[:256]
    )
    assert (rewards[-32:] > usual_reward).sum() > 20  # so far from its goal
