"""Each published TV does what its source says, in any kind of world."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxtv import envs
from jaxtv.envs import Pixels, Window, WithTV, rollout
from jaxtv.envs.tvs.names import TVS
from jaxtv.envs.tvs.pictures import picture
from jaxtv.testing import check_tv, check_world

KEY, PRESS = jax.random.key(0), 4
ROOM = envs.room(4, start=(0, 0), episode_length=10_000)


def walk(tv, world=ROOM, steps=2000):
    """Random steps, and how far what the agent then saw is from the world's own view."""
    taken = jax.jit(lambda: rollout(KEY, WithTV(world, tv), steps))()
    plain = np.asarray(jax.vmap(world.observe)(taken.extras["next_state"].world))
    seen = np.asarray(taken.next_obs)
    return jax.device_get(taken), seen[..., : plain.shape[-1]] - plain


def kinds(rows):
    return len(np.unique(rows.reshape(len(rows), -1), axis=0))


def test_pictures_are_uniform_and_tell_nothing_of_each_other():
    drawn = np.asarray(jax.vmap(lambda n: picture(n, (300,)))(jnp.arange(300)))
    assert stats.kstest(drawn.ravel(), "uniform").pvalue > 0.001
    for rows in (drawn, drawn.T):
        between = np.corrcoef(rows)[np.triu_indices(300, 1)] * 300**0.5
        assert between.std() == pytest.approx(1, abs=0.03) and abs(between).max() < 5


def test_channels_show_in_one_place_and_change_only_there():
    taken, _ = walk(envs.Channels(pictures=5))
    env = WithTV(ROOM, envs.Channels())
    near = np.asarray(env.visible_from)[taken.extras["next_state_id"]]
    screens, channels = taken.next_obs[:, 16:], taken.extras["next_state"].tv
    assert 0 < near.mean() < 1 and not screens[~near].any() and kinds(screens[near]) == 5
    changed = channels != taken.extras["state"].tv
    assert changed.any() and not changed[~near | (taken.action != PRESS)].any()
    assert not WithTV(envs.ForagingLine(), envs.Channels(), during_press=0).has_place


def test_a_patch_covers_a_quarter_with_one_of_thirty_pictures():
    taken, change = walk(envs.Patch(), Pixels(ROOM, 2))
    corner = taken.next_obs[:, 4:, 4:]
    assert not change[:, :4].any() and not change[:, :, :4].any() and kinds(corner) == 30
    assert (corner == taken.obs[:, 4:, 4:])[taken.action != PRESS].all()
    taken, change = walk(envs.Patch(pictures=None, changes="step"), steps=200)
    assert not change[:, :12].any() and kinds(taken.next_obs[:, 12:]) == 200


def test_a_press_replaces_the_whole_view_for_one_step():
    taken, change = walk(envs.Replace(), steps=200)
    pressed = taken.action == PRESS
    assert change[pressed].all() and not change[~pressed].any()
    assert kinds(taken.next_obs[pressed]) == pressed.sum()
    assert (taken.extras["state_id"] == taken.extras["next_state_id"])[pressed].all()


def test_sticky_actions_repeat_what_was_done_and_not_what_was_asked():
    taken, change = walk(envs.Sticky(), steps=8000)
    done = taken.extras["next_state"].last
    following = np.column_stack([ROOM.successors, np.arange(16)])
    assert (following[taken.extras["state_id"], done] == taken.extras["next_state_id"]).all()
    differs = taken.action[1:] != done[:-1]
    assert ((done[1:] == taken.action[1:]) | (done[1:] == done[:-1])).all() and not change.any()
    assert (done[1:] == done[:-1])[differs].mean() == pytest.approx(0.25, abs=0.02)
    taken, _ = walk(envs.Sticky(chance=1.0), envs.point_maze("u"), steps=20)
    assert (taken.extras["next_state"].last == taken.action[0]).all()


def test_each_entry_of_a_haunt_walks_by_the_actions_stride():
    taken, change = walk(envs.Haunt(), steps=500)
    levels = np.round(255 * change).astype(int)
    np.testing.assert_allclose(255 * change, levels, atol=1e-3)
    moves, strides = np.diff(levels, axis=0) % 50, np.where(taken.action[1:, None] % 2, 1, 11)
    assert set(levels.ravel()) == set(range(50))
    assert ((moves == strides) | (moves == 50 - strides)).all()
    assert (moves == strides).mean() == pytest.approx(0.5, abs=0.02)


def test_grain_is_normal_and_new_on_each_step():
    _, change = walk(envs.Grain())
    assert stats.kstest(change.ravel() / 0.1, "norm").pvalue > 0.001
    assert abs(np.corrcoef(change[1:].ravel(), change[:-1].ravel())[0, 1]) < 0.02


def test_an_echo_tells_the_last_action_and_nothing_else():
    taken, _ = walk(envs.Echo(), steps=100)
    screens = taken.next_obs[:, 16:]
    assert kinds(screens) == kinds(np.column_stack([screens, taken.action])) == 5
    taken, _ = walk(envs.Echo(bits=6), envs.point_maze("u"), steps=5)
    assert (taken.next_obs[:, 5:] == np.tile(taken.action, 2)).all()


def test_a_nearby_tv_leaves_other_places_alone():
    taken, change = walk(envs.Grain(range="nearby"), steps=200)
    near = np.asarray(WithTV(ROOM, range="nearby").visible_from)[taken.extras["next_state_id"]]
    assert (change.any(axis=1) == near).all()


@pytest.mark.long
@pytest.mark.parametrize("name", TVS)
def test_each_keeps_the_contract_with_images_and_continuous_actions(name):
    check_tv(TVS[name]())
    check_world(WithTV(Pixels(envs.point_maze("u"), 2), name))


def test_a_window_shows_the_walls_around_the_agent_and_tells_all_places_apart():
    grid = envs.four_rooms(15, goal=(14, 14))
    window = Window.of(grid)
    sights = np.asarray(window.sights).reshape(-1, 5, 5, 3)
    sides = sights[:, 2, 2, 1], sights[:, 1, 2, 1], sights[:, 2, 2, 2], sights[:, 2, 1, 2]
    assert (np.column_stack(sides) == (grid.successors == np.arange(225)[:, None])).all()
    assert (sights[1, :, :-1] == sights[0, :, 1:]).all() and kinds(sights) == 225
    assert sights.sum(axis=0).min() > 1  # no entry names a place
    assert window.observation_shape == (Window.MOST_ENTRIES,)
