import copy
import runpy
from pathlib import Path

import gymnasium
import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from jaxtv import InputError
from jaxtv.envs import Corridor, ForagingLine, Pixels, WithTV, four_rooms, maze, room
from jaxtv.interop import from_gymnax, to_gymnasium, to_gymnax

KEY = jax.random.key(0)
EXAMPLES = Path(__file__).parents[2] / "examples"
WORLDS = {
    "corridor": Corridor,
    "foraging": ForagingLine,
    "room": lambda: room(3, goal=(0, 0)),
    "four rooms": lambda: WithTV(four_rooms(4), "flicker"),
    "maze": lambda: WithTV(Pixels(maze(KEY, 3), 2)),
    "foreign": lambda: from_gymnax(*gymnax.make("MountainCarContinuous-v0")),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", WORLDS)
def test_gymnasium_accepts_every_world(name):
    check_env(to_gymnasium(WORLDS[name]()), skip_render_check=True)


def test_gymnasium_renders_an_image():
    env = to_gymnasium(WORLDS["maze"](), "rgb_array")
    env.reset()
    assert env.render().shape == (6, 12, 3) and env.render().max() == 255


def test_gymnasium_gets_python_values_and_clear_errors():
    env = to_gymnasium(room(2, start=(0, 0), goal=(0, 1), episode_length=1))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    with pytest.raises(InputError, match="not in Discrete"):
        env.step(4)
    obs, *rest = env.step(2)
    assert type(obs) is np.ndarray and repr(rest) == "[1.0, False, True, {}]"


@pytest.mark.parametrize("step_values", [5, 6])
def test_gymnax_resets_by_itself_and_keeps_the_last_observation(step_values):
    env, params = to_gymnax(room(2, start=(0, 0), episode_length=2), step_values)
    env = {copy.deepcopy(env)}.pop()
    assert params.max_steps_in_episode == 2 and env.action_space(params).n == 4
    assert env.observation_space(params).contains(jnp.ones(4))
    _, state = env.reset(KEY, params)
    _, state, _, *ends, _ = env.step(KEY, state, 0, params)
    assert not any(ends)
    obs, state, _, *ends, info = env.step(KEY, state, 2, params)
    assert ends == {5: [True], 6: [False, True]}[step_values]
    assert (obs.argmax(), state.time, info["final_observation"].argmax()) == (0, 0, 3)
    assert env.step(KEY, state, 0, params.replace(max_steps_in_episode=1))[-2]


@pytest.mark.long
@pytest.mark.optimized
def test_rejax_learns_a_goal_under_vmap():
    returns = runpy.run_path(str(EXAMPLES / "rejax_ppo.py"))["returns"].mean(axis=2)
    assert returns[:, 0].max() < 0.3 and returns[:, -1].min() > 0.9


@pytest.mark.long
@pytest.mark.optimized
def test_icm_learns_inside_a_foreign_continuous_loop():
    example = runpy.run_path(str(EXAMPLES / "pendulum_icm.py"))
    assert example["losses"][-25:].mean() < example["losses"][0] / 2
    assert example["rewards"][-25:].mean() > example["rewards"][:25].mean() + 1
