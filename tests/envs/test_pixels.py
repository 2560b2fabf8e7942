import jax
import numpy as np
import pytest
from PIL import Image, ImageSequence

from jaxtv import InputError
from jaxtv.envs import Corridor, Grid, Pixels, WithTV, rollout, room
from jaxtv.reports import save_gif
from jaxtv.testing import check_world

KEY = jax.random.key(0)


@pytest.mark.long
def test_an_image_with_a_tv_keeps_the_contract():
    check_world(WithTV(Pixels(room(2, goal=(0, 0)), 2), bits=5, visible_from=[True] * 4), steps=2)


def test_a_grid_shows_its_agent_walls_and_goal():
    grid = Grid.from_walls([[True, False]], [[False], [False]], start=(1, 0), goal=(1, 1))
    state, obs = Pixels(grid, 2).reset(KEY)
    assert (4 * obs[..., 0]).tolist() == [[0, 0, 0, 1], [1, 1, 0, 1], [4, 4, 2, 2], [4, 4, 2, 2]]
    assert grid.render(state._replace(paid=~state.paid))[..., 0].tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize(("bits", "side"), [(1, 1), (5, 3), (36, 6), (37, 7)])
def test_the_tv_is_a_square_patch_of_its_bits_beside_the_world(bits, side):
    env = WithTV(Pixels(Corridor(3), 2), bits=bits, scale=2)
    state, obs = jax.jit(env.reset)(KEY)
    assert obs.shape == env.observation_shape == (2 * side, 6 + 2 * side, 1)
    np.testing.assert_array_equal(obs[1::2, 7::2].ravel()[:bits], env.screen(state))
    assert obs.sum() == 4 * (1 + env.screen(state).sum()) and obs[1, 2 * env.state_id(state)] == 1


def test_a_rollout_is_saved_as_a_gif(tmp_path):
    frames = rollout(KEY, WithTV(Pixels(room(3)), "flicker"), 5).obs
    save_gif(tmp_path / "walk.gif", frames, zoom=2)
    with Image.open(tmp_path / "walk.gif") as gif:
        read = [np.array(frame.convert("L")) for frame in ImageSequence.Iterator(gif)]
    np.testing.assert_array_equal(np.array(read)[:, ::2, ::2], 255 * frames[..., 0])
    with pytest.raises(InputError, match="Pixels"):
        save_gif(tmp_path / "flat.gif", np.zeros((5, 40)))
    with pytest.raises(InputError, match="inside the TV"):
        Pixels(WithTV(room(3))).reset(KEY)


def test_a_render_without_a_scale_is_refused():
    class Unscaled(Corridor):
        def render(self, state):
            return super().render(state)

    with pytest.raises(InputError, match="must take a state and a scale"):
        Pixels(Unscaled()).reset(jax.random.key(0))
