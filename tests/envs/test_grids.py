import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from jaxtv import InputError
from jaxtv._util import draws
from jaxtv.envs import ForagingLine, Grid, WithTV, four_rooms, maze, rollout, room
from jaxtv.testing import check_world

KEY = jax.random.key(0)


def passages(grid):
    adjacent = np.zeros((grid.state_count,) * 2, bool)
    adjacent[np.arange(grid.state_count)[:, None], np.asarray(grid.successors)] = True
    np.fill_diagonal(adjacent, False)
    assert (adjacent == adjacent.T).all()
    return adjacent


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda: WithTV(maze(KEY, 3, episode_length=4)), marks=pytest.mark.long),
        lambda: ForagingLine(5, 2, 4),
    ],
)
def test_the_worlds_keep_the_contract(build):
    check_world(build())


def test_a_room_moves_down_up_right_and_left_from_its_centre():
    grid = room(6)
    state, _ = grid.reset(KEY)
    cells = [divmod(int(grid.step(KEY, state, action)[0].position), 6) for action in range(4)]
    assert cells == [(4, 3), (2, 3), (3, 4), (3, 2)]
    assert room(2, start=(0, 0)).successors.tolist()[0] == [2, 0, 1, 0]


@pytest.mark.parametrize("size", [2, 3, 9])
def test_every_layout_is_connected_with_the_right_number_of_passages(size):
    full = 2 * size * (size - 1)
    layouts = {full: room(size), full - 2 * size + 4: four_rooms(size)}
    for expected, grid in (
        *layouts.items(),
        (size**2 - 1, jax.jit(maze, static_argnums=1)(KEY, size)),
    ):
        adjacent = passages(grid)
        assert adjacent.sum() == 2 * expected
        distances = shortest_path(adjacent, unweighted=True, indices=int(grid.start))
        assert np.isfinite(distances).all()
        np.testing.assert_array_equal(grid.distances(), distances)


def test_each_key_has_its_own_maze():
    mazes = jax.vmap(lambda key: maze(key, 6))(jax.random.split(KEY, 20))
    assert len(np.unique(mazes.successors, axis=0)) == 20


def test_walls_may_shut_cells_off_in_any_rectangle():
    grid = Grid.from_walls(np.zeros((0, 3)), [[False, True]], start=(0, 0))
    assert grid.distances().tolist() == [0, 1, np.inf]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: room(1), "size=1"),
        (lambda: room(3, start=(3, 0)), "3 by 3"),
        (lambda: Grid.from_walls(np.zeros((3, 3)), np.zeros((3, 3))), "rows - 1"),
        (lambda: ForagingLine(cells=3), "food=4"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize(
    ("food", "energies", "starved_at"),
    [(0, [*range(11, 0, -1), 12, 11], [11]), (6, [16] * 13, [])],
)
def test_energy_drains_is_capped_and_is_restored(food, energies, starved_at):
    life = rollout(KEY, ForagingLine(6, food), 13)
    assert life.next_obs[:, -2].tolist() == energies
    assert np.flatnonzero(life.extras["reward"] == -1).tolist() == starved_at


def test_a_meal_gives_eight_and_saves_a_starving_agent():
    env = ForagingLine(food=4)
    state, _ = env.reset(KEY)
    assert state.food.sum() == 4 and state.position == 15
    state = state._replace(energy=jnp.int32(1), food=jnp.arange(30) == 16)
    state, step = env.step(KEY, state, 1)
    assert (state.energy, step.reward, step.obs[-1]) == (8, 0, 1)


def test_a_goal_pays_once_per_episode_and_says_so():
    grid = room(2, start=(0, 0), goal=(0, 1), episode_length=4)
    walk = rollout(KEY, grid, 8, lambda key, obs: jnp.where(obs[0] > 0, 2, 3))  # to and fro
    assert walk.extras["reward"].tolist() == [1, 0, 0, 0] * 2 and not walk.terminated.any()
    assert walk.obs[:, -1].tolist() == [0, 1, 1, 1] * 2


def test_a_nearby_tv_shows_and_obeys_only_beside_it():
    env = WithTV(room(2), "slot", visible_from=[True, False, False, False])
    walk = rollout(KEY, env, 190)
    beside = walk.extras["state_id"] == 0
    np.testing.assert_array_equal(walk.obs[:, 4:].any(axis=1), beside)
    redrawn = (walk.extras["state"].tv != walk.extras["next_state"].tv)[:, 0]
    np.testing.assert_array_equal(redrawn, beside & (walk.action == env.press))
    assert redrawn.any()


@pytest.mark.parametrize("key", [KEY, jax.random.PRNGKey(2**31 - 1), jax.random.key(1, impl="rbg")])
def test_a_steps_draws_are_those_of_jax(key):
    np.testing.assert_array_equal(draws.bits(key, 9), jax.random.bits(key, (9,)))
    np.testing.assert_array_equal(
        *map(jax.random.key_data, (draws.split(key, 3), jax.random.split(key, 3)))
    )
    np.testing.assert_array_equal(
        *map(
            jax.random.key_data, (draws.fold_in(key, 2**31 - 1), jax.random.fold_in(key, 2**31 - 1))
        )
    )
