"""The ball, beside Farama's own, and its walls."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv import InputError
from jaxtv.envs import Pixels, WithTV, collect, point_maze
from jaxtv.envs.ball import BallState
from jaxtv.testing import check_world

KEY = jax.random.key(0)


def ball(x, y, velocity=(0, 0)):
    return BallState(jnp.float32([x, y]), jnp.float32(velocity), jnp.int32(0), jnp.bool_(False))


def farama(name, **settings):
    maps = pytest.importorskip("gymnasium_robotics.envs.maze.maps")
    from gymnasium_robotics.envs.maze.point_maze import PointMazeEnv

    return PointMazeEnv(getattr(maps, name), **settings)


@pytest.mark.parametrize("layout", ["u", "medium", "large"])
def test_the_maps_and_their_coordinates_are_faramas(layout):
    ours, theirs = point_maze(layout), farama(f"{layout.upper()}_MAZE").maze
    np.testing.assert_array_equal(ours.walls, theirs.maze_map)
    centres = [theirs.cell_rowcol_to_xy(cell) for cell in np.argwhere(~ours.walls)]
    cells = jax.vmap(lambda xy: ours.cell(ball(*xy)))(np.array(centres))
    assert cells.tolist() == list(range(ours.cell_count))


@pytest.mark.parametrize("repeat", [1, 5])
def test_free_motion_is_faramas_at_top_speed_too(repeat):
    theirs, env = farama("LARGE_MAZE"), point_maze("large", action_repeat=repeat)
    theirs.reset(seed=0)
    theirs.point_env.set_state(np.array([-4.5, 1.0]), np.zeros(2))  # where a long passage begins
    state, step, fastest = ball(-4.5, 1.0), jax.jit(env.step), 0
    for time in range(80 // repeat):
        action = np.array([2.0 if time * repeat < 50 else -0.6, 0.3 * np.cos(time * repeat / 4)])
        state, ours = step(KEY, state, action)
        for _ in range(repeat):
            expected = theirs.step(action)[0]["observation"]
        np.testing.assert_allclose(ours.obs[:4], expected, atol=2e-5)
        fastest = max(fastest, expected[2])
    assert fastest > 5


def test_a_wall_stops_the_ball_and_lets_it_slide():
    env = point_maze("u", action_repeat=20)
    state, _ = env.step(KEY, ball(-1.0, 1.3, (0, 5)), jnp.array([0.2, 1.0]))
    free, _ = env.step(KEY, ball(-1.0, 1.0), jnp.array([0.2, 0.0]))
    np.testing.assert_allclose(state.position, [free.position[0], 1.4], atol=2e-3)
    np.testing.assert_allclose(state.velocity, [free.velocity[0], 0], atol=1e-6)


def test_no_part_of_the_ball_enters_a_wall_and_the_goal_pays_once():
    env = point_maze("u", action_repeat=1, episode_length=600)

    def walk(key):
        push = lambda key, obs: jnp.sign(obs[2:4] + 4 * jax.random.normal(key, (2,)))  # noqa: E731
        return collect(key, env, 600, push, resets=False)

    walks = jax.jit(jax.vmap(walk))(jax.random.split(KEY, 200))
    position = np.asarray(walks.next_state.position)
    for corner in 0.1 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]):
        x, y = (position + corner).T
        assert not env.walls[(2.5 - y).astype(int), (2.5 + x).astype(int)].any()
    assert abs(np.diff(position, axis=1)).max() < 0.053  # and so it never jumps
    is_near = np.linalg.norm(position - [-1, -1], axis=-1) <= 0.45
    assert 0 < is_near.any(axis=1).sum() < 200
    np.testing.assert_array_equal(walks.reward, is_near & (is_near.cumsum(axis=1) == 1))


def test_the_picture_shows_where_in_a_cell_the_ball_is_and_the_tv_has_a_place():
    env = point_maze("medium")
    image = np.asarray(env.render(ball(-2.75, 2.25), 10))[..., 0]
    assert np.unravel_index(image.argmax(), image.shape) == (17, 12)
    assert (image[0, 0], image[65, 55], image[35, 35]) == (0.25, 0.5, 0)
    assert not np.allclose(*(env.render(ball(x, 2.5)) for x in (-2.5, -2.4)))
    assert env.is_beside_tv(ball(-1.5, 0.5)) and not env.is_beside_tv(ball(-2.5, 2.5))
    assert len({int(env.state_id(ball(x, y))) for x in (-2.7, -2.3) for y in (2.3, 2.7)}) == 4


def test_its_settings_are_checked():
    assert [point_maze(name).episode_length for name in ("u", "medium", "large")] == [28, 48, 64]
    assert point_maze(goal=False).observation_shape == (4,)
    with pytest.raises(InputError, match="u, medium, large"):
        point_maze("small")


@pytest.mark.long
def test_it_keeps_the_contract_with_pixels_and_a_tv():
    check_world(WithTV(Pixels(point_maze("u", action_repeat=2)), range="nearby", bits=4), steps=2)
