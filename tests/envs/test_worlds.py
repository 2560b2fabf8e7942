import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv import InputError
from jaxtv.envs import Arm, Corridor, Pixels, WithTV, rollout, room
from jaxtv.envs.abilities import HasCells, HasMap, HasUnseenLevels, NumbersStates, ResetsCheaply

KEY = jax.random.key(0)
PRESS, CELLS = 2, 8


@jax.jit
def long_walk(env):
    return rollout(KEY, env, 6000)


def screen_changed(walk):
    return np.asarray((walk.obs != walk.next_obs)[:, CELLS:].any(axis=1))


def test_the_corridor_moves_one_cell_and_stops_at_walls():
    walk = long_walk(WithTV(Corridor()))
    before, after = (np.argmax(obs[:, :CELLS], axis=1) for obs in (walk.obs, walk.next_obs))
    np.testing.assert_array_equal(after, np.clip(before + np.array([-1, 1, 0])[walk.action], 0, 7))
    np.testing.assert_array_equal(np.flatnonzero(walk.truncated), np.arange(99, 6000, 100))
    np.testing.assert_allclose(np.bincount(walk.action) / 6000, 1 / 3, atol=0.025)


@pytest.mark.parametrize("arm", Arm)
def test_each_arm_redraws_on_its_trigger_alone(arm):
    walk = long_walk(WithTV(Corridor(), arm.name.upper()))
    expected = {Arm.slot: walk.action == PRESS, Arm.flicker: True}.get(arm, False)
    np.testing.assert_array_equal(screen_changed(walk), expected)
    assert walk.obs[:, CELLS:].any() == (arm != Arm.blank)


@pytest.mark.parametrize(("bits", "redraw"), [(32, 0.0), (32, 0.3), (1, 1.0), (2, 0.5)])
def test_a_press_shows_as_often_as_the_dose_and_the_bits_allow(bits, redraw):
    walk = long_walk(WithTV(Corridor(), "slot", bits, redraw))
    shown = screen_changed(walk)[walk.action == PRESS]
    chance = redraw * (1 - 0.5**bits)
    assert abs(shown.mean() - chance) <= 4 * np.sqrt(chance * (1 - chance) / len(shown))


@pytest.mark.parametrize("bits", [1, 33, 256])
def test_a_reset_draws_a_uniform_position_and_fair_independent_bits(bits):
    env = WithTV(Corridor(), bits=bits)
    _, obs = jax.jit(jax.vmap(env.reset))(jax.random.split(KEY, 10_000))
    assert obs.shape[1:] == env.observation_shape == (CELLS + bits,)
    np.testing.assert_allclose(obs[:, :CELLS].mean(axis=0), 1 / CELLS, atol=0.015)
    signs = 2 * np.asarray(obs[:, CELLS:]) - 1
    np.testing.assert_allclose(signs.mean(axis=0), 0, atol=0.05)
    np.testing.assert_allclose(signs.T @ signs / len(signs), np.eye(bits), atol=0.055)


def test_the_arm_is_a_traced_value():
    def changes(code):
        walk = rollout(KEY, WithTV(Corridor(), code), 30)
        return (walk.obs != walk.next_obs)[:, CELLS:].any(axis=1).sum(), (
            walk.action == PRESS
        ).sum()

    counts, presses = jax.jit(jax.vmap(changes))(jnp.arange(4))
    assert counts.tolist() == [0, presses[1], 30, 0]


def test_a_rollout_resets_between_pairs_and_never_within_one():
    walk = long_walk(WithTV(Corridor(episode_length=5), "frozen"))
    continues = np.asarray((walk.next_obs[:-1] == walk.obs[1:]).all(axis=1))
    np.testing.assert_array_equal(continues, ~walk.truncated[:-1])
    assert not screen_changed(walk).any()


def test_a_policy_sees_the_observation():
    walk = rollout(KEY, Corridor(), 20, lambda key, obs: (obs.argmax() < 5).astype(int))
    assert set(walk.obs[-6:].argmax(axis=1).tolist()) == {4, 5}


def test_redraw_changes_the_screen_alone():
    env = WithTV(Corridor(), "frozen", redraw=0.0)
    state, obs = env.reset(KEY)
    redrawn = env.redraw(jax.random.key(1), state)
    assert env.state_id(redrawn) == env.state_id(state) == obs[:CELLS].argmax()
    assert (env.screen(redrawn) != env.screen(state)).any()


def test_a_world_that_cannot_wait_takes_the_named_action():
    class Foreign:
        action_spec, observation_shape = Corridor().action_spec, (CELLS,)
        reset, step, observe = Corridor().reset, Corridor().step, Corridor().observe

    with pytest.raises(InputError, match="during_press"):
        WithTV(Foreign())
    env = WithTV(Foreign(), during_press=1)
    walk = rollout(KEY, env, 10, lambda key, obs: jnp.int32(PRESS))
    assert walk.next_obs[-1, :CELLS].argmax() == 7
    assert not hasattr(env, "state_id")


@pytest.mark.parametrize(
    "bad", [{"tv": "slots"}, {"tv": 4}, {"bits": 0}, {"redraw": 1.5}, {"during_press": 2}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        WithTV(Corridor(), **bad)


def test_wrappers_have_just_the_abilities_of_the_world_inside():
    grid, line = room(3), Corridor(3)
    for world in (grid, line):
        wrapped = WithTV(Pixels(world))
        for ability in (HasMap, NumbersStates, HasCells, HasUnseenLevels, ResetsCheaply):
            assert isinstance(wrapped, ability) == isinstance(world, ability)
        assert wrapped.unwrapped is world
    assert isinstance(grid, HasMap) and not isinstance(line, HasMap)
    env = WithTV(Pixels(grid))
    assert env.state_id(env.moved_to(env.reset(jax.random.key(0))[0], 7)) == 7
