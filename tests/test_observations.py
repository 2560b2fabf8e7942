"""An observation means the same on every route."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnax.environments import environment, spaces

from jaxtv import InputError, curiosity
from jaxtv.agents import PPO
from jaxtv.curiosity import Autoencoder, Features, pair_up, score, start_scoring
from jaxtv.envs import Step, WithTV, rollout
from jaxtv.interop import from_gymnax, to_gymnasium, to_gymnax
from jaxtv.learning import Encoder
from jaxtv.observations import as_float, as_one_array, one_array_shape
from jaxtv.testing import check_world
from jaxtv.types import Continuous, Discrete

KEY, SPEC = jax.random.key(0), Discrete(2)
FRAMES = np.random.default_rng(0).integers(0, 256, (16, 20, 3), np.uint8)
OBSERVATIONS = {
    "bytes": (FRAMES, FRAMES / 255),
    "channels first": (FRAMES.transpose(2, 0, 1), FRAMES / 255),
    "one part": ({"image": FRAMES}, FRAMES / 255),
    "parts": ({"b": FRAMES, "a": np.int32(7)}, np.append(7, FRAMES / 255)),
    "a number": (np.int32(7), [7]),
    "a vector of bytes": (FRAMES[0, 0], FRAMES[0, 0]),
}
LEARNED = ["ICM", "RND", "Disagreement", "Aleatoric", "RIDE", "E3B", "Familiarity"]
LEARNED += ["NovelD", "NGU", "RE3", "ETD", "Reachability", "Hindsight", "Progress", "Steady"]
LEARNED += ["DRND", "CFN", "DEIR"]


def showing(obs):
    obs = jax.tree.map(jnp.asarray, obs)

    @jax.tree_util.register_static
    @dataclass(frozen=True)
    class Own:
        action_spec, observation_shape, episode_length = SPEC, jax.tree.map(jnp.shape, obs), 4

        def reset(self, key):
            return jnp.int32(0), obs

        def step(self, key, state, action):
            return state + 1, Step.unrewarded(obs, state >= 3)

        def observe(self, state):
            return obs

    class Foreign(environment.Environment):
        def reset_env(self, key, params):
            return obs, environment.EnvState(time=0)

        def step_env(self, key, state, action, params):
            return obs, state.replace(time=state.time + 1), 0.0, False, {}

        def action_space(self, params=None):
            return spaces.Discrete(2)

    return Own(), Foreign()


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_every_route_gives_the_same_numbers(name):
    obs, meant = OBSERVATIONS[name]
    (own, foreign), meant = showing(obs), np.array(meant, np.float32)
    gym, (exported, params) = to_gymnasium(own), to_gymnax(own)
    tv = WithTV(own, during_press=0, bits=1)
    with_tv = tv.reset(KEY)[1]
    routes = [
        as_one_array(obs, 0),
        from_gymnax(foreign).reset(KEY)[1],
        with_tv[:, :-1] if meant.ndim == 3 else with_tv[:-1],
        gym.reset(seed=0)[0],
        gym.step(0)[0],
        exported.step(KEY, exported.reset(KEY, params)[1], 0, params)[0],
    ]
    for found in routes:
        np.testing.assert_allclose(found, meant, 1e-6, strict=True)
    assert one_array_shape(own.observation_shape) == gym.observation_space.shape == meant.shape
    assert tv.observation_shape == with_tv.shape
    raw = Features("raw").encode({}, SPEC, jax.tree.map(lambda x: x[None], obs))
    np.testing.assert_allclose(raw[0], meant.ravel(), 1e-6)


def test_networks_read_bytes_and_channels_first_as_the_same_image():
    model, image = Autoencoder(Encoder(2)), (FRAMES / 255)[None]
    params = jax.jit(model.init)(KEY, image)
    loss = jax.jit(lambda obs: model.apply(params, obs, None, None, method="losses"))
    np.testing.assert_allclose(loss(FRAMES.transpose(2, 0, 1)[None]), loss(image), 1e-5)


def test_an_image_that_could_be_either_draws_a_warning():
    with pytest.warns(UserWarning, match="channels come first"):
        assert as_float(np.zeros((1, 4, 10, 10))).shape == (1, 4, 10, 10)
    assert as_float(np.zeros((1, 9, 11, 83))).shape == (1, 9, 11, 83)


@pytest.mark.parametrize("layout", ["parts", "a number"])
@pytest.mark.parametrize(
    "name", [LEARNED[1], *(pytest.param(n, marks=pytest.mark.long) for n in LEARNED if n != "RND")]
)
def test_ppo_and_the_bonuses_take_dicts_and_numbers(name, layout):
    env = showing(OBSERVATIONS[layout][0])[0]
    ppo = PPO(steps=8, environments=2, rollout_length=32, batch_size=8)

    def train_and_walk(key):
        training = ppo.train(key, env, getattr(curiosity, name)())
        return rollout(key, env, 3, ppo.policy(env, training.params)).action

    assert jax.eval_shape(train_and_walk, KEY).shape == (3,)


def test_a_world_that_observes_a_dict_keeps_the_contract():
    check_world(showing({"a": np.int32(7), "b": np.ones(2, np.float32)})[0], steps=2)


def test_a_dict_earns_what_its_joined_parts_do_and_a_column_of_actions_is_read():
    obs, never = np.random.default_rng(0).integers(0, 9, (6, 2, 3)), np.zeros((6, 2), bool)
    bonus, actions = curiosity.ICM(), obs[..., 0] % 2

    @jax.jit
    def rewards(obs, actions):
        pairs = pair_up(obs, actions, never)
        first = jax.tree.map(lambda x: x[0], obs)
        state = bonus.init(KEY, jax.tree.map(lambda x: x[0], first), SPEC)
        return score(bonus, state, start_scoring(bonus, state, first), pairs, "none")[1]

    parts = {"a": obs[..., 0], "b": obs[..., 1:]}
    np.testing.assert_allclose(rewards(parts, actions[..., None]), rewards(obs, actions), 1e-5)
    with pytest.raises(InputError, match=r"action of shape \[3\] is not one of Discrete"):
        rewards(obs, obs)


def test_random_actions_without_a_bound_are_normal_or_exponential():
    most = float(np.finfo(np.float32).max)
    spec = Continuous((5,), (-np.inf, 1, -np.inf, 2, -most), (np.inf, np.inf, -1, 4, most))
    actions = np.asarray(spec.sample(KEY, (20_000,)))
    np.testing.assert_allclose(actions.mean(axis=0), [0, 2, -2, 3, 0], atol=0.03)
    np.testing.assert_allclose(actions.std(axis=0), [1, 1, 1, 3**-0.5, 1], atol=0.04)
    assert (spec.bounds()[0] <= actions).all() and (actions <= spec.bounds()[1]).all()


def test_pair_up_takes_steps_in_a_list_and_a_last_step_of_another_type():
    white, never = np.full((2, 2, 2), 255, np.uint8), np.zeros((3, 2), bool)
    for steps, last in (([white] * 3, white * 1.0), ((white * 1.0,) * 3, white)):
        assert (pair_up(steps, never, never, last).next_obs == 255).all()
    pairs = pair_up([{"image": white}] * 3, never, never, {"image": white})
    assert pairs.next_obs["image"].shape == (3, 2, 2, 2)
    with pytest.raises(InputError, match="being uint8, cannot"):
        pair_up([white] * 3, never, never, white / 510)
