"""A bonus and a TV around Gymnasium's environments."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv

from jaxtv import InputError
from jaxtv.curiosity import RND
from jaxtv.envs import RandomScreen, room
from jaxtv.interop import with_bonus, with_tv
from tests.curiosity.episodes import Echo, compilations
from tests.interop.counting import NEAREST, PAIR, Squares

MODES = "NextStep", "SameStep", "Disabled"


class Sampling(gymnasium.Env):
    def __init__(self, observation_space, action_space=None):
        self.observation_space = observation_space
        self.action_space = action_space or spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(0)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.last = self.observation_space.sample()
        return self.last, 0.0, True, False, {"action": action}


def play(env, steps, seed=0):
    """The bonus of each step of one environment."""
    env.reset(seed=seed)
    paid = []
    for _ in range(steps):
        *_, terminated, truncated, info = env.step(0)
        paid.append(info["bonus"])
        if terminated or truncated:
            env.reset()
    return np.array(paid)


def play_vector(env, mode, actions):
    env.reset(seed=0)
    for action in actions:
        yield (result := env.step(np.array(action)))
        if mode == "Disabled" and (ended := result[2] | result[3]).any():
            env.reset(options={"reset_mask": ended})


def test_the_reward_is_the_worlds_plus_the_bonus_and_a_reset_clears_the_memory():
    env = with_bonus(Squares(), NEAREST, coefficient=0.5, normalizer="none")
    env.reset()
    assert env.step(2)[1:] == (2.5, False, False, {"world_reward": 2, "bonus": 1})
    assert play(env, 5).tolist() == [1, 3, 5, 1, 3]


@pytest.mark.parametrize("mode", MODES)
def test_each_autoreset_mode_pays_for_true_last_observations_and_never_for_a_reset(mode):
    env = with_bonus(SyncVectorEnv(PAIR, autoreset_mode=mode), NEAREST, 2, normalizer="none")
    _, rewards, _, _, infos = zip(*play_vector(env, mode, [[1, 1]] * 6), strict=True)
    expected = np.array([[1, 3, 1, 3, 1, 3], [1, 3, 5, 1, 3, 5]]).T
    if mode == "NextStep":
        expected = np.array([[1, 3, 0, 1, 3, 0], [1, 3, 5, 0, 1, 3]]).T
    np.testing.assert_array_equal([info["bonus"] for info in infos], expected)
    np.testing.assert_array_equal([info["world_reward"] for info in infos], expected > 0)
    np.testing.assert_array_equal(rewards, (expected > 0) + 2 * expected)


def test_it_learns_from_each_rollout_and_pays_in_units_of_the_returns_once_it_knows_them():
    env = with_bonus(Squares(), Echo(), rollout_length=40, discount=0.5)
    play(env, 40)
    with compilations() as compiled:
        paid = play(env, 60)
    raw = np.concatenate([np.resize([1, 4, 9], 40), np.resize([1, 4, 9], 60)])
    returns = np.convolve(raw, 0.5 ** np.arange(100))[:100]
    expected = [raw[time] / returns[:time].std() if time >= 64 else 0 for time in range(40, 100)]
    np.testing.assert_allclose(paid, expected, rtol=1e-4)
    assert env.bonus_state == 80 and not compiled


def test_a_frozen_or_loaded_bonus_pays_as_it_did_and_a_seed_repeats_it(tmp_path):
    def made(bonus="rnd", **options):
        return with_bonus(Squares(), bonus, rollout_length=32, **options)

    env, other, path = made(), made(), tmp_path / "new" / "bonus"
    learning = play(env, 150)
    assert learning[-1] > 0 and learning[-1] != learning[-4]
    env.freeze_bonus()
    frozen = play(env, 90)
    np.testing.assert_allclose(frozen, np.resize(frozen[:3], 90), rtol=1e-5)
    np.testing.assert_array_equal(play(other, 150), learning)
    env.save_bonus(path)

    many = with_bonus(SyncVectorEnv([Squares] * 2), "rnd", frozen=True)
    with pytest.raises(InputError, match="call load_bonus first"):
        next(play_vector(many, "NextStep", [[0, 0]]))
    many.load_bonus(path)
    paid = [info["bonus"] for *_, info in play_vector(many, "NextStep", [[0, 0]] * 3)]
    np.testing.assert_allclose(np.transpose(paid), [frozen[:3]] * 2, rtol=1e-3)
    others = {"has Echo": made(Echo()), "sizes": made(RND(3)), "=0.5": made(discount=0.5)}
    for message, wrapper in others.items():
        with pytest.raises(InputError, match=message):
            wrapper.load_bonus(path)
    path.write_text("notes")
    with pytest.raises(InputError, match="no file that save_bonus wrote"):
        env.load_bonus(path)


def test_it_reads_every_kind_of_space():
    parts = {
        "image": spaces.Box(0, 255, (3, 16, 16), np.uint8),
        "place": spaces.Discrete(4, start=5),
        "pair": spaces.Tuple([spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3)]),
        "real": spaces.Box(-1, 1, (), np.float64),
    }
    vector = SyncVectorEnv([lambda: Sampling(spaces.Dict(parts))], autoreset_mode="SameStep")
    *_, info = next(play_vector(with_bonus(vector, Echo(), normalizer="none"), "SameStep", [[0]]))
    last = vector.envs[0].last
    expected = last["image"].sum() / 255 + 1 + 2 + last["pair"][1].sum() + last["real"]
    assert info["bonus"] == pytest.approx([expected], rel=1e-5)

    counted = with_bonus(Sampling(spaces.Discrete(1, start=3)), "count", 1, rollout_length=3)
    assert counted.addition.bonus.state_count == 1 and np.isfinite(play(counted, 4)).all()


def test_an_episodic_bonus_remembers_as_much_as_the_time_limit_allows():
    def capacity(env, **options):
        return with_bonus(env, "steady", **options).addition.bonus.memory.capacity

    assert capacity(gymnasium.make("Pendulum-v1")) == 201
    assert capacity(gymnasium.make_vec("Pendulum-v1", max_episode_steps=900)) == 901
    assert capacity(gymnasium.make_vec("CartPole-v1")) == 501
    assert capacity(gymnasium.wrappers.TimeLimit(Squares(), 7)) == 8
    assert capacity(Squares(), episode_length=3) == 4


def test_minigrids_codes_are_no_brightness_and_its_agent_waits_during_a_press():
    wrappers = pytest.importorskip("minigrid.wrappers")

    def made(wrap=lambda env: env):
        return wrappers.ImgObsWrapper(wrap(gymnasium.make("MiniGrid-Empty-5x5-v0")))

    for env, unit in (made(), 1), (made(wrappers.RGBImgPartialObsWrapper), 255):
        env = with_bonus(env, Echo(), normalizer="none")
        env.reset(seed=0)
        obs, *_, info = env.step(0)
        assert info["bonus"] == pytest.approx(obs.sum() / unit, rel=1e-4)
    assert env.addition.facts.episode_length == 100

    env = with_tv(made())
    before, after = env.reset(seed=0)[0], env.step(7)[0]
    assert (after[:, :7] == before[:, :7]).all() and after[:, 7:].max() == 1 < after.max()


def test_what_cannot_work_says_what_can():
    vector = spaces.Box(0, 1, (2,))
    for message, call in {
        "use jaxtv.curiosity.Curiosity": lambda: with_bonus(room(2), "rnd"),
        "FilterObservation": lambda: with_bonus(Sampling(spaces.Dict(a=spaces.Text(3))), "rnd"),
        "a Box of floats": lambda: with_tv(Sampling(vector, spaces.MultiDiscrete([2, 2]))),
        "needs a Discrete": lambda: with_bonus(Squares(), "count"),
        "coefficient": lambda: with_bonus(Squares(), "rnd", float("nan")),
        "gymnasium.make": lambda: with_bonus("CartPole-v1", "rnd"),
        "Sum of both": lambda: with_bonus(with_tv(with_bonus(Squares(), "rnd")), "icm"),
        "Autoreset outside": lambda: with_bonus(gymnasium.wrappers.Autoreset(Squares()), "rnd"),
        "frozen": lambda: with_bonus(Squares(), "rnd", frozen="no thanks"),
        "seed": lambda: with_tv(Squares(), seed=-1),
        "has no colour": lambda: with_tv(Squares(), colour=1),
        "has no places": lambda: with_tv(Squares(), range="nearby"),
        r"Discrete\(4\)": lambda: with_tv(Squares()).step(4),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_it_asks_for_no_gpu_memory_and_does_not_start_jax_before_workers_fork():
    code = """
import os; del os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"]
from jax._src.xla_bridge import backends_are_initialized
import gymnasium, jaxtv.interop.wrapping.paying
from jaxtv.curiosity import ICM
from jaxtv.interop import with_bonus, with_tv
env = with_bonus(with_tv(gymnasium.make("CartPole-v1")), ICM())
assert not backends_are_initialized()
assert env.addition.device.platform == "cpu"
assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("mode", MODES)
def test_a_screen_changes_with_a_press_or_a_reset_and_is_on_the_last_observation(mode):
    env = with_tv(SyncVectorEnv(PAIR, autoreset_mode=mode), during_press=1)
    assert env.single_action_space == spaces.Discrete(4) and env.observation_space.shape == (2, 33)
    first, second, third = play_vector(env, mode, [[3, 2], [0, 3], [0, 0]])
    assert first[1].tolist() == [1, 2] and first[4]["pressed"].tolist() == [True, False]
    last = second[4]["final_obs"][0] if mode == "SameStep" else second[0][0]
    assert last.tolist() == [4, *first[0][0, 1:]]
    assert (second[0][1, 1:] != first[0][1, 1:]).any()
    assert (third[0][0, 1:] != last[1:]).any()
    if mode == "SameStep":
        assert second[0][0].tolist() == [0, *third[0][0, 1:]]


@pytest.mark.filterwarnings("ignore::UserWarning")  # of bounds, and of wrapping
def test_sticky_actions_reach_a_foreign_world_and_start_afresh_in_each_episode():
    env = with_tv(gymnasium.make("CartPole-v1"), "sticky", chance=1.0)
    for first, sign in ((0, -1), (1, 1)):
        env.reset(seed=0)
        speeds = [env.step(action)[0][1] for action in (first, 1 - first, 1 - first)]
        assert (np.sign(np.diff(speeds)) == sign).all()


def test_gymnasium_accepts_a_tv_with_continuous_actions_and_bytes_stay_bytes():
    env = with_tv(gymnasium.make("Pendulum-v1"), RandomScreen("flicker", 4))
    check_env(env, skip_render_check=True)
    assert env.action_space.high.tolist() == [2, 1]
    for button, torque in (0.0, 1.5), (0.9, 0):
        env.step(np.float32([1.5, button]))
        assert env.unwrapped.last_u == torque

    env = with_tv(Sampling(spaces.Box(0, 255, (8, 8, 3), np.uint8)), bits=4, scale=2)
    env.reset(seed=0)
    obs = env.step(2)[0]
    assert obs in env.observation_space and obs.shape == (8, 12, 3)
    assert (obs[:, :8] == env.unwrapped.last).all() and set(obs[:, 8:].ravel()) == {0, 255}
