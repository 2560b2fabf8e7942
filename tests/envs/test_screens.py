import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

from jaxtv import InputError
from jaxtv._util import draws
from jaxtv.envs import Corridor, Pixels, WithTV, rollout, room
from jaxtv.envs.abilities import ObservesCodes
from jaxtv.envs.tvs.mixing import rotated
from jaxtv.experiments.closed_loop import ClosedLoopConfig, world_of
from jaxtv.testing import check_world

KEY = jax.random.key(0)
PRESS, CELLS = 2, 8


@jax.jit
def walk_in(env):
    return rollout(KEY, env, 4000)


def screens(walk):
    return np.asarray(walk.obs)[:, CELLS:], np.asarray(walk.next_obs)[:, CELLS:]


@pytest.mark.parametrize(("screen", "differs"), [("bits", 0.5), ("gaussian", 1)])
def test_a_redraw_resamples_each_entry_with_the_share_as_its_chance(screen, differs):
    for tv, share in [("flicker", 1 / 16), ("slot", 0.25), ("flicker", 0.0), ("slot", 1.0)]:
        walk = walk_in(WithTV(Corridor(), tv, 40, redraw_share=share, screen=screen))
        changed = np.not_equal(*screens(walk))
        triggered = np.asarray(walk.action == PRESS) | (tv == "flicker")
        assert not changed[~triggered].any()
        changed, chance = changed[triggered], share * differs
        spread = np.sqrt(chance * (1 - chance) / len(changed))
        np.testing.assert_allclose(changed.mean(axis=0), chance, atol=4.5 * spread)
        # Independent entries: the number that change is binomial.
        assert changed.sum(axis=1).var() == pytest.approx(40 * chance * (1 - chance), rel=0.15)


def test_a_traced_share_of_one_draws_what_the_default_does():
    env = WithTV(Corridor(), "flicker", 40, 0.5)
    constant = jax.jit(lambda: rollout(KEY, env, 4000))()
    np.testing.assert_array_equal(walk_in(env).obs, constant.obs)


def test_the_third_key_is_one_that_splitting_in_two_does_not_give():
    keys = draws.fold_in(KEY, 2), jax.random.fold_in(KEY, 2), *draws.split(KEY)
    third, folded, *pair = (tuple(jax.random.key_data(key).tolist()) for key in keys)
    assert third == folded and third not in pair


@pytest.mark.parametrize(("bits", "count"), [(2, 4), (40, 8)])
def test_channels_are_the_same_few_pictures_for_every_key_and_equally_likely(bits, count):
    env = WithTV(Corridor(), "flicker", bits, screen="channels")
    pictures, shown = np.unique(screens(walk_in(env))[1], axis=0, return_counts=True)
    assert len(pictures) == count and scipy.stats.chisquare(shown).pvalue > 0.001
    first = jax.vmap(env.reset)(jax.random.split(jax.random.key(1), 200))[1][:, CELLS:]
    np.testing.assert_array_equal(np.unique(first, axis=0), pictures)


def test_a_gaussian_screen_is_standard_normal_and_dark_where_it_does_not_show():
    lit = np.arange(CELLS) < 4
    walk = walk_in(WithTV(Corridor(), "flicker", 40, screen="gaussian", visible_from=lit))
    shows, screen = lit[np.argmax(walk.next_obs[:, :CELLS], axis=1)], screens(walk)[1]
    assert not screen[~shows].any()
    assert scipy.stats.kstest(screen[shows].ravel(), "norm").pvalue > 0.001
    np.testing.assert_allclose(np.cov(screen[shows].T), np.eye(40), atol=0.15)


@pytest.mark.parametrize("size", [3, 4, 40, 153])
def test_mixing_is_a_rotation_that_puts_every_input_into_every_output(size):
    matrix = np.asarray(jax.jit(jax.vmap(rotated))(jnp.eye(size)), float)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(size), atol=1e-5)
    assert np.linalg.det(matrix) == pytest.approx(1, abs=1e-3) and (abs(matrix) > 1e-6).all()
    if size == 153:  # four rooms with 32 bits: no entry is mostly place, or mostly screen
        from_screen = np.square(matrix[-32:]).sum(axis=0)
        assert from_screen.min() > 0.05 and from_screen.max() < 0.5


@pytest.mark.parametrize("world", [Corridor(), Pixels(room(3))], ids=["vector", "image"])
def test_a_mixed_world_shows_the_rotation_of_the_same_steps(world):
    plain, mixed = (walk_in(WithTV(world, mixing=mixing)) for mixing in (False, True))
    np.testing.assert_allclose(mixed.next_obs, jax.vmap(rotated)(plain.next_obs), atol=1e-5)
    assert mixed.obs.shape == plain.obs.shape


@pytest.mark.long
def test_minigrid_takes_each_kind_and_hides_its_codes_when_mixed():
    settings = {"world": "minigrid:Empty-5x5", "world_options": {"levels": 2, "unseen_levels": 2}}
    settings |= {"tv": "slot", "screen": "gaussian", "redraw_share": 0.5}
    plain, mixed = (world_of(KEY, ClosedLoopConfig(**settings, tv_mixing=x)) for x in (False, True))
    assert isinstance(plain, ObservesCodes) and not isinstance(mixed, ObservesCodes)
    state, obs = plain.reset(KEY)
    np.testing.assert_array_equal(plain.observe_codes(state).spelled(), obs)
    np.testing.assert_allclose(mixed.observe(state), rotated(obs), atol=1e-5)
    check_world(mixed)


@pytest.mark.parametrize("wrong", [{"redraw_share": 1.5}, {"screen": "snow"}, {"mixing": "some"}])
def test_a_wrong_kind_of_tv_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        WithTV(Corridor(), **wrong)
