import dataclasses
import functools
import itertools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv import InputError, vsa
from jaxtv.agents import (
    CountExplorer,
    CuriousExplorer,
    Planner,
    RandomExplorer,
    StateVectors,
    StoppingRule,
    explore,
    surprise,
)
from jaxtv.agents.explorers.ties import break_tie, lowest
from jaxtv.envs import Corridor, Grid, Step, WithTV, maze, room
from jaxtv.types import Discrete

KEY = jax.random.key(0)
DIM = 256
walk_of = jax.jit(explore, static_argnums=3)


@functools.cache
def vectors(size, encoding="sum", length_scale=1.0, dim=DIM):
    encode = vsa.CoordinateEncoder.draw(KEY, 2, dim, encoding=encoding, length_scale=length_scale)
    return StateVectors(encode.lattice(range(size), range(size)).reshape(-1, dim))


def empty(size, dim=DIM):
    return vsa.ExactMemory.empty(dim, size * size)


def planner(size, **settings):
    return Planner.create(vectors(size), empty(size), 4, **settings)


def test_a_lot_picks_each_tied_action_equally_often():
    lots, tied = jnp.arange(300) / 300 + 1e-4, jnp.array([False, True, True, False, True])
    picks = jax.vmap(lambda lot: break_tie(tied, lot))(lots)
    assert np.bincount(picks).tolist() == [0, 100, 100, 0, 100]
    assert [break_tie(tied, lot) for lot in (0.0, np.nextafter(np.float32(1), 0))] == [1, 4]
    assert break_tie(tied, 0.9, "first") == 1
    assert break_tie(tied, 0.9, "recurrence", jnp.array([0, 3, 2, 0, 2])) == 2


def test_rounding_does_not_break_a_tie():
    scores = jnp.array([1.0, 1 - 3e-7, 1.001, 0.0])
    assert lowest(scores, jnp.arange(4) < 3).tolist() == [True, True, False, False]


@pytest.mark.parametrize("encoding", ["sum", "product"])
def test_every_step_is_the_least_familiar_by_an_independent_reading(encoding):
    grid, states = room(5), vectors(5, encoding, 2.0)
    walk = walk_of(KEY, grid, CuriousExplorer(states, empty(5)), 60)
    table, path = np.asarray(states.place_vectors, float), np.asarray(walk.sensed.place)
    for time, (here, there) in enumerate(itertools.pairwise(path)):
        options = [cell for cell in grid.successors[here].tolist() if cell != here]
        scores = {cell: (table[path[: time + 1]] @ table[cell]).max() for cell in options}
        assert scores[there] <= min(scores.values()) + 2e-5
        assert walk.familiarity[time] == pytest.approx(scores[there], abs=1e-5)
    assert walk.coverage.tolist() == [len(set(path[: time + 1])) for time in range(61)]
    np.testing.assert_array_equal(walk.visits, np.bincount(path, minlength=25))
    assert walk.agent.memory.load == pytest.approx(walk.coverage[-1] / 25)


def test_the_curious_agent_goes_by_its_memory_and_not_by_its_visits():
    states = vectors(5)
    for neighbour in room(5).successors[12]:
        known = empty(5).bulk_load(jnp.delete(states.place_vectors, neighbour, axis=0))
        assert walk_of(KEY, room(5), CuriousExplorer(states, known), 1).sensed.place[1] == neighbour


def test_a_random_explorer_never_bumps_and_visits_cells_by_their_degree():
    walk = walk_of(KEY, room(3), RandomExplorer(), 24_000)
    assert (np.diff(walk.sensed.place) != 0).all()
    np.testing.assert_allclose(walk.visits / 1000, [2, 3, 2, 3, 4, 3, 2, 3, 2], atol=0.2)


def test_an_explorer_takes_any_world_that_numbers_its_states():
    assert walk_of(KEY, Corridor(8), CountExplorer(), 14).coverage[-1] == 8
    with pytest.raises(InputError, match="state_id"):
        explore(KEY, object(), CountExplorer(), 1)


def test_a_look_ahead_does_not_show_what_a_press_will_draw():
    env = WithTV(room(3), "slot")
    states = StateVectors(vectors(3).place_vectors, vsa.unitary(KEY, DIM, (32,)), 10.0)
    walk = walk_of(KEY, env, CuriousExplorer(states, vsa.ExactMemory.empty(DIM, 64)), 40)
    seen = np.asarray(states(walk.sensed))
    real = np.array([(seen[: time + 1] @ seen[time + 1]).max() for time in range(40)])
    assert (walk.action == env.press).all()
    assert np.median(np.abs(real - walk.familiarity)) > 0.02


@pytest.mark.parametrize("seed", range(3))
def test_the_planner_maps_a_maze_within_two_passes_and_stops(seed):
    grid = jax.jit(maze, static_argnums=1)(jax.random.key(seed), 6)
    walk = walk_of(KEY, grid, planner(6), 100)
    # It stops the moment that the last cell is entered, and no passage is walked over twice.
    assert walk.stopped_at == np.argmax(walk.coverage == 36) <= 2 * 35
    assert (walk.action[int(walk.stopped_at) :] == -1).all()
    assert walk.visits.sum() == walk.agent.memory.writes.sum() == walk.stopped_at + 1


def test_the_planner_always_takes_a_shortest_known_path_to_an_unvisited_cell():
    grid = room(6)
    walk = walk_of(KEY, grid, planner(6), 100)
    path, successors = walk.sensed.place.tolist(), grid.successors.tolist()

    def distance(start, visited):
        layer, steps = {start}, 0
        while layer <= visited:
            layer, steps = {onward for cell in layer for onward in successors[cell]}, steps + 1
        return steps

    steps = range(int(walk.stopped_at))
    distances = [[distance(cell, set(path[: t + 1])) for cell in path[t : t + 2]] for t in steps]
    assert all(after == before - 1 for before, after in distances) and max(distances)[0] > 2


def test_the_planner_cannot_know_walls_that_it_has_not_stood_beside():
    path = np.asarray(walk_of(KEY, room(6), planner(6), 100).sensed.place[:13])
    unseen = ~np.isin(np.arange(36), path).reshape(6, 6)
    walled = Grid.from_walls(unseen[:-1] & unseen[1:], unseen[:, :-1] & unseen[:, 1:])
    other = walk_of(KEY, walled, planner(6), 100).sensed.place
    np.testing.assert_array_equal(other[:13], path)


def test_the_planner_finds_novelty_in_its_memory_alone():
    mapped = dataclasses.replace(planner(6), memory=empty(6).bulk_load(vectors(6).place_vectors))
    assert walk_of(KEY, room(6), mapped, 100).stopped_at == 0


def test_the_planner_reads_a_distant_goal_again_before_it_walks_there():
    # Cell 0 is novel from cell 1, but is stored as a twin of cell 4, which is entered later.
    line = Grid.from_walls(np.zeros((0, 5)), np.zeros((1, 4)), start=(0, 1))
    states = StateVectors(jnp.eye(4)[np.array([0, 1, 2, 3, 0])])
    walk = walk_of(
        KEY, line, Planner.create(states, vsa.ExactMemory.empty(4, 5), 4, ties="first"), 9
    )
    assert walk.stopped_at == 3


def test_surprise_runs_from_zero_to_eight_bits():
    np.testing.assert_allclose(surprise(jnp.array([2, 1, 0.25, 0, -1])), [0, 0, 2, 8, 8], atol=1e-6)


@pytest.mark.long
def test_with_uneven_recurrence_only_cells_that_pay_are_entered():
    pays = np.tile(np.arange(6) >= 2, 6)
    rule, states = StoppingRule(jnp.where(pays, 40.0, 5.0)), vectors(6, dim=1024)
    local = walk_of(KEY, room(6), CuriousExplorer(states, empty(6, 1024), rule), 200)
    planned = walk_of(KEY, room(6), Planner.create(states, empty(6, 1024), 4, rule=rule), 200)
    assert 0 < local.stopped_at <= planned.stopped_at < 200
    assert not local.visits[~pays].any() and local.coverage[-1] == local.stopped_at + 1
    np.testing.assert_array_equal(planned.visits > 0, pays)


def test_past_visits_as_the_recurrence_stop_the_agent_at_once():
    agent = CuriousExplorer(vectors(6), empty(6), StoppingRule(jnp.zeros(36).at[21].set(1)))
    assert walk_of(KEY, room(6), agent, 10).stopped_at == 0


@pytest.mark.long
def test_vmap_x64_and_strict_ranks_change_no_walk():
    env, keys = WithTV(room(3), "flicker", bits=4), jax.random.split(KEY, 2)
    states = StateVectors(vectors(3).place_vectors, vsa.unitary(KEY, DIM, (4,)), 0.1)
    agent = Planner.create(states, vsa.ExactMemory.empty(DIM, 32), 5, rule=StoppingRule(50.0))
    alone = walk_of(keys[1], env, agent, 20)
    with jax.enable_x64(True), jax.numpy_rank_promotion("raise"):
        both = jax.jit(jax.vmap(lambda key: explore(key, env, agent, 20)))(keys)
    chex.assert_trees_all_equal(
        jax.tree.map(lambda leaf: leaf[1], (both.sensed, both.stopped_at)),
        (alone.sensed, alone.stopped_at),
    )


@pytest.mark.parametrize("memory", [vsa.ExactMemory, vsa.CompetitiveMemory])
@pytest.mark.long
def test_rotating_the_vectors_to_their_span_changes_no_walk(memory):
    env = WithTV(room(4), "slot", bits=6)
    full = StateVectors(vectors(4).place_vectors, vsa.unitary(KEY, DIM, (6,)), 0.5)
    short = full.in_own_span(jnp.array([0, 1, 2, 3, 4, 8, 12]))
    assert short.place_vectors.shape == (16, 7 + 6)
    first, second = (
        walk_of(KEY, env, CuriousExplorer(each, memory.empty(each.place_vectors.shape[1], 64)), 60)
        for each in (full, short)
    )
    np.testing.assert_array_equal(first.action, second.action)
    np.testing.assert_allclose(first.familiarity, second.familiarity, atol=1e-5)


@pytest.mark.parametrize("length_scale", [1.0, 5.0, 1e9])
def test_rotating_keeps_the_cosines_of_nearly_or_wholly_dependent_vectors(length_scale):
    full = vectors(5, "product", length_scale)
    short, long = full.in_own_span().place_vectors, full.place_vectors
    np.testing.assert_allclose(short @ short.T, long @ long.T, atol=2e-6)


def test_an_agent_that_was_made_for_another_world_is_refused():
    misfits = {
        "place_vectors": (room(6), CuriousExplorer(vectors(4), empty(4))),
        "recurrence": (room(4), planner(4, rule=StoppingRule(jnp.ones((4, 4))))),
        "actions": (WithTV(room(4)), planner(4)),
    }
    for message, (env, agent) in misfits.items():
        with pytest.raises(InputError, match=message):
            explore(KEY, env, agent, 5)


@jax.tree_util.register_static
class SlipperyLine:
    action_spec, observation_shape, state_count = Discrete(2), (1,), 12

    def reset(self, key):
        return jnp.int32(0), jnp.zeros(1)

    def step(self, key, cell, action):
        cell = jnp.clip(cell + jax.random.bernoulli(key, 0.6) * (2 * action - 1), 0, 11)
        return cell, Step(self.observe(cell), jnp.float32(0), jnp.array(False), jnp.array(False))

    def observe(self, cell):
        return jnp.float32(cell[None])

    def state_id(self, cell):
        return cell


def test_the_planner_maps_a_world_whose_moves_often_fail():
    places = StateVectors(vsa.unitary(KEY, DIM, (12,)))
    planner = Planner.create(places, vsa.ExactMemory.empty(DIM, 12), actions=2)
    walks = jax.vmap(lambda key: explore(key, SlipperyLine(), planner, 150))(
        jax.random.split(KEY, 8)
    )
    assert (walks.coverage[:, -1] == 12).all()
