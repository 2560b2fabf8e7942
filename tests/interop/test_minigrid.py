import collections
import dataclasses
import functools

import gymnasium
import jax
import numpy as np
import pytest
from minigrid.core.grid import Grid
from minigrid.core.world_object import Ball, Box, Door, Floor, Goal, Key, Lava, Wall
from minigrid.envs import DoorKeyEnv, EmptyEnv
from minigrid.wrappers import OneHotPartialObsWrapper

from jaxtv import InputError
from jaxtv.envs import Pixels, WithTV, collect, render_frames
from jaxtv.envs.minigrid.world import DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from jaxtv.interop import from_minigrid
from jaxtv.interop.minigrid_in import cache
from jaxtv.interop.minigrid_in.names import make_environment, spelled_name
from jaxtv.sweeps.compile.sizing import estimate
from jaxtv.testing import check_world

KEY = jax.random.key(0)
TASKS = [
    "Empty-8x8",
    "Empty-Random-6x6",
    "FourRooms",
    "DoorKey-8x8",
    "LavaCrossingS9N2",
    "Unlock",
    "UnlockPickup",
    "KeyCorridorS3R3",
    "MultiRoom-N7-S4",
    "MultiRoom-N7-S8",
]
STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def routes(env):
    """The actions that lead to facing each cell in reach, nearest first."""
    start = (*map(int, env.agent_pos), int(env.agent_dir))
    queue, known, found = collections.deque([(start, [])]), {start}, {}
    while queue:
        (x, y, facing), path = queue.popleft()
        front = x + STEPS[facing][0], y + STEPS[facing][1]
        found.setdefault(front, path)
        moves = {LEFT: (x, y, (facing - 1) % 4), RIGHT: (x, y, (facing + 1) % 4)}
        if (thing := env.grid.get(*front)) is None or (thing.type == "door" and thing.is_open):
            moves[FORWARD] = (*front, facing)
        for action, state in moves.items():
            if state not in known:
                known.add(state)
                queue.append((state, [*path, action]))
    return [(env.grid.get(*cell), path) for cell, path in found.items()]


def solving(env, rng):
    """Goes for the goal if it can, and else for a door or a key."""

    def next_errand():
        reach, target = routes(env), getattr(env, "obj", None)
        for thing, path in reach:
            if thing and thing.type == "goal":
                return [*path, FORWARD]
            if thing and thing is target and env.carrying:
                return [*next(path for thing, path in reach if thing is None), DROP]
            if thing and thing is target:
                return [*path, PICKUP]
        for thing, path in reach:
            if thing and thing.type == "door" and not thing.is_open:
                if not thing.is_locked or env.carrying:
                    return [*path, TOGGLE]
            elif thing and thing.type == "key":
                return [*path, PICKUP]

    while True:
        yield from next_errand()


def random(env, rng):
    while True:
        yield rng.choice([0, 1, 2, 2, 2, 3, 4, 5, 5, 6])


def compare(env, levels, policy, most_steps=10_000):
    """Plays each level in Farama's package and then here, and gives the last reward of each."""
    world, rng, played = from_minigrid(env, range(levels)), np.random.default_rng(0), []
    for seed in range(levels):
        steps = [(6, env.reset(seed=seed)[0]["image"], 0, False, False)]
        for action in policy(env, rng):
            obs, *outcome, _ = env.step(action)
            steps.append((action, obs["image"], *outcome))
            if any(outcome[1:]) or len(steps) > most_steps:
                break
        played.append(list(map(np.array, zip(*steps, strict=True))))

    def replay(level, actions):
        def advance(state, action):
            state, step = world.step(KEY, state, action)
            return state, (world.view(state), *step[1:])

        first, _ = world.start_level(level)
        return world.view(first), jax.lax.scan(advance, first, actions)[1]

    longest = max(len(each[0]) for each in played)
    actions = np.array([np.resize(each[0][1:], longest) for each in played], np.int32)
    first, ours = jax.device_get(jax.jit(jax.vmap(replay))(np.arange(levels), actions))
    for level, (_, views, rewards, *ends) in enumerate(played):
        view, reward, *our_ends = (each[level, : len(views) - 1] for each in ours)
        np.testing.assert_array_equal([first[level], *view], views, strict=True)
        np.testing.assert_allclose(reward, rewards[1:], atol=1e-6)
        np.testing.assert_array_equal(our_ends, np.array(ends)[:, 1:])
    return np.array([each[2][-1] for each in played])


@pytest.mark.long
@pytest.mark.parametrize("name", TASKS)
def test_a_hundred_levels_play_exactly_as_in_faramas_package(name):
    env = make_environment(name).unwrapped
    compare(env, 100, random)
    assert (compare(env, 100, solving) > 0).all()


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        "BlockedUnlockPickup",
        "DistShift1",
        "LavaGapS7",
        "LockedRoom",
        "ObstructedMaze-1Dlhb",
        "SimpleCrossingS9N1",
    ],
)
def test_the_further_tasks_of_the_manual_follow_faramas_package(name):
    compare(make_environment(name).unwrapped, 20, random)


@pytest.mark.parametrize("name", ["KeyCorridorS3R3", "Unlock", "Empty-5x5"])
def test_each_kind_of_success_pays_as_in_faramas_package(name):
    assert (compare(make_environment(name).unwrapped, 5, solving) > 0).all()


class Clutter(EmptyEnv):
    """Every kind of object, at random, on a map that is not square."""

    def __init__(self, view):
        super().__init__(max_steps=60, agent_view_size=view)
        self.width, self.height, self.see_through_walls = 9, 6, False

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        colour = functools.partial(self._rand_elem, ["red", "blue"])
        things = [Goal(), Lava(), Floor(colour()), Wall(), Wall("red"), Wall(), Ball(colour())]
        things += [Key("red"), Key("blue"), Box(colour(), Box(colour(), Key(colour()))), Box("red")]
        things += [Door(colour(), is_locked=True), Door(colour(), is_locked=True), Door(colour())]
        for thing in things:
            self.place_obj(thing)
        self.place_agent()


@pytest.mark.parametrize("view", [7, *(pytest.param(n, marks=pytest.mark.long) for n in (3, 11))])
def test_every_object_behaves_as_in_faramas_package(view):
    compare(Clutter(view), 150, random)


def test_the_observation_is_faramas_one_hot_and_its_codes_spell_it():
    env = Clutter(7)
    world, expected = from_minigrid(env, [4]), OneHotPartialObsWrapper(env).reset(seed=4)[0]
    np.testing.assert_array_equal(world.reset(KEY)[1], expected["image"].ravel())
    assert dataclasses.replace(world, flat=False).reset(KEY)[1].shape == (7, 7, 20)

    tv = WithTV(world, "flicker")
    states = collect(KEY, tv, 300).state
    spelled = jax.vmap(tv.observe_codes)(states).spelled()
    np.testing.assert_array_equal(spelled, jax.vmap(tv.observe)(states))


@pytest.mark.long
def test_it_keeps_the_contract_of_a_world():
    check_world(WithTV(from_minigrid("Unlock", range(3)), range="nearby"), steps=3)


def test_a_reset_draws_every_level_and_never_an_unseen_one():
    world = from_minigrid("DoorKey-8x8", range(4), unseen_seeds=[9])
    levels = jax.vmap(world.reset)(jax.random.split(KEY, 400))[0].level
    assert (abs(np.bincount(levels) - 100) < 30).all()
    unseen = WithTV(world).unseen().world
    np.testing.assert_array_equal(
        unseen.view(unseen.reset(KEY)[0]), DoorKeyEnv().reset(seed=9)[0]["image"]
    )


def test_a_true_state_is_the_position_the_load_and_the_doors():
    world = from_minigrid("DoorKey-5x5", [0])
    states = collect(KEY, world, 20_000).next_state
    ids, (door, key) = jax.vmap(world.state_id)(states), np.argsort(world.levels.tiles[0])
    parts = states.position, states.places[:, key] < 0, states.tiles[:, door]
    truths = set(zip(*(part.tolist() for part in parts), strict=True))
    pairs = set(zip(*(part.tolist() for part in (ids, *parts)), strict=True))
    assert len(truths) == len(pairs) == len(set(ids.tolist())) > 15


def test_environments_with_a_tv_share_one_table_of_levels():
    env = WithTV(from_minigrid("DoorKey-8x8", range(100)))
    keys = jax.random.split(KEY, 64)
    states = jax.eval_shape(jax.vmap(env.reset), keys)[0]
    steps = jax.make_jaxpr(jax.vmap(env.step))(keys, states, np.zeros(64, np.int32))
    assert estimate(steps.jaxpr).largest_bytes < 64 * 100 * 8 * 8


def test_a_press_only_advances_the_clock_and_a_nearby_tv_stands_at_the_start():
    env = WithTV(from_minigrid("Empty-8x8", [0]), range="nearby")
    state, _ = env.reset(KEY)
    pressed, _ = env.step(jax.random.key(1), state, env.press)
    assert jax.tree.all(jax.tree.map(np.array_equal, pressed.world, state.world._replace(time=1)))
    shows = []
    for _ in range(3):
        shows.append(bool(env.screen(state).any()))
        state, _ = env.step(KEY, state, FORWARD)
    assert shows == [True, True, False]


def test_a_picture_has_the_map_the_right_way_round():
    env = Clutter(7)
    world = from_minigrid(env, [0])
    env.reset(seed=0)
    tv = WithTV(world)
    (frame,) = render_frames(tv, collect(KEY, tv, 1).state, scale=5)
    assert frame.shape == Pixels(world, 5).observation_shape == (30, 45, 3)
    x, y = env.agent_pos
    assert frame[5 * y + 2, 5 * x + 2].tolist() == [1, 1, 1]
    y, x = divmod([type(thing) for thing in env.grid.grid].index(Goal), 9)
    assert frame[5 * y + 2, 5 * x + 2].argmax() == 1


def test_levels_are_generated_once_for_each_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    generate, counts = cache.generate, []
    monkeypatch.setattr(
        cache, "generate", lambda env, seeds: counts.append(len(seeds)) or generate(env, seeds)
    )
    first = from_minigrid(DoorKeyEnv(6), range(60))
    again = from_minigrid(gymnasium.make("MiniGrid-DoorKey-6x6-v0", max_steps=5), range(60))
    assert counts.count(60) == 1 and again.episode_length == 5
    (path,) = tmp_path.rglob("*.npz")
    path.write_bytes(path.read_bytes()[:-30])
    mended = from_minigrid("doorkey-6x6", range(60))
    for world in (again, mended):
        assert jax.tree.all(jax.tree.map(np.array_equal, first.levels, world.levels))
    from_minigrid(DoorKeyEnv(6), range(1, 61)), from_minigrid(DoorKeyEnv(7), range(60))
    assert counts.count(60) == 4


def test_multiroom_has_exactly_the_rooms_that_its_name_says():
    assert spelled_name(" MiniGrid-multiroom-n4-s5 ") == "MultiRoom-N4-S5"
    assert from_minigrid("MultiRoom-N4-S5", range(20)).levels.places.shape == (20, 3)


class Hurried(DoorKeyEnv):
    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.max_steps = self._rand_int(30, 50)


class Equipped(DoorKeyEnv):
    def reset(self, **arguments):
        super().reset(**arguments)
        self.carrying = Key("yellow")


@pytest.mark.parametrize(
    ("env", "problem"),
    [
        (Hurried(), "sets max_steps anew in a level"),
        (Equipped(), "has its own reset"),
        ("MultiRoom-N60-S4", "finds no layout that fits"),
        ("MultiRoom-N2-S3", "cannot generate MultiRoom-N2-S3"),
        ("MultiRoom-N4-S5-v0", "has six rooms"),
        ("DoorKey-4x4", "cannot generate a level of this size"),
        ("DoorKey-9999x9999", "at most 64"),
        ("KeyCorridorS40R3", "the limit is 64 a side"),
        ("LavaCrossingS9N7", "from 1 to S − 3 crossings"),
        ("Dynamic-Obstacles-5x5", "the rules of DynamicObstaclesEnv are not implemented"),
        ("DoorKey", "did you mean DoorKey-"),
        (OneHotPartialObsWrapper(DoorKeyEnv()), "wrapper OneHotPartialObsWrapper"),
        (3, "takes a MiniGridEnv"),
    ],
)
def test_what_cannot_be_played_exactly_is_refused(env, problem):
    with pytest.raises(InputError, match=problem):
        from_minigrid(env)


def test_an_unseen_level_never_repeats_one_of_the_training():
    def layouts(seeds):
        env = DoorKeyEnv(size=5)
        return [env.reset(seed=seed) and env.pprint_grid() for seed in seeds]

    seen, others = layouts(range(20)), layouts(range(100, 140))
    new = sum(layout not in seen for layout in others)
    world = from_minigrid("DoorKey-5x5", range(20), unseen_seeds=range(100, 140))
    assert 0 < len(world.unseen().levels.start) == new < 40
    assert not hasattr(from_minigrid("Empty-5x5", range(2), unseen_seeds=[9]), "unseen")
