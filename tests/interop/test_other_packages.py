import jax
import numpy as np
import pytest
import xminigrid

from jaxtv.cli import main
from jaxtv.envs import WithTV, collect
from jaxtv.envs.abilities import ResetsCheaply
from jaxtv.experiments.closed_loop import ClosedLoopConfig, world_of
from jaxtv.interop import from_xminigrid
from jaxtv.testing import check_world

KEY = jax.random.key(0)


def test_an_xminigrid_world_follows_its_package_and_tells_the_two_ends_apart():
    env, params = xminigrid.make("MiniGrid-Empty-5x5", max_steps=6)
    world = from_xminigrid(env, params)
    step, their_step = jax.jit(world.step), jax.jit(env.step)
    for actions, ends in [([0, 0, 1, 0, 0], (True, False)), ([1] * 6, (False, True))]:
        (state, _), theirs = world.reset(KEY), env.reset(params, KEY)
        for action in actions:
            (state, ours), theirs = step(KEY, state, action), their_step(params, theirs, action)
            assert ours.reward == theirs.reward and ours.obs.sum() == 2 * 49
            tiles = ours.obs.reshape(7, 7, -1)[..., : xminigrid.core.constants.NUM_TILES]
            np.testing.assert_array_equal(tiles.argmax(2), theirs.observation[..., 0])
        assert (ours.terminated, ours.truncated) == ends


@pytest.mark.long
def test_an_xminigrid_world_keeps_the_contract():
    check_world(WithTV(from_xminigrid(*xminigrid.make("MiniGrid-Empty-5x5"))), steps=2)


@pytest.mark.long
def test_craftax_takes_its_options_and_is_known_to_reset_slowly():
    config = ClosedLoopConfig(world="craftax:classic", world_options={"max_timesteps": 3}, tv=None)
    assert config.world == "craftax:Craftax-Classic-Symbolic-v1"
    env = world_of(KEY, config)
    assert not isinstance(env, ResetsCheaply)
    taken = jax.jit(lambda key: collect(key, env, 3, resets=False))(KEY)
    assert taken.truncated.tolist() == [False, False, True] and not taken.terminated.any()


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ("craftax:Craftax-Clasic-Symbolic-v1", "did you mean Craftax-Classic-Symbolic-v1?"),
        ("xminigrid:DoorKey-7x7", "did you mean MiniGrid-DoorKey-"),
        ("xminigrid:XLand-MiniGrid-R1-9x9", "without a ruleset"),
    ],
)
def test_a_world_that_cannot_be_had_is_refused(world, message, capsys):
    assert main(["run", "closed-loop", "--world", world]) == 2
    assert message in capsys.readouterr().err
