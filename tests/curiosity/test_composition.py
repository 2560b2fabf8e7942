from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv import InputError
from jaxtv.curiosity import (
    E3B,
    ICM,
    RIDE,
    RND,
    Bonus,
    Count,
    Ellipse,
    Episodic,
    Nearest,
    NoBonus,
    Normalized,
    Product,
    Sum,
    Visits,
    rewards_along,
    score,
    start_scoring,
)
from jaxtv.testing import check_bonus
from tests.curiosity.episodes import KEY, flat, fresh, path, raw

WALK = [[0], [3], [1], [3], [7]]


@dataclass(frozen=True)
class Height(Bonus):
    def reward(self, state, memory, transition):
        return memory, transition.next_obs[0]


NEAREST = Episodic("raw", Nearest())


@pytest.mark.parametrize(
    ("bonus", "expected"),
    [
        (NEAREST, [3, 1, 0, 4]),
        (Episodic("raw", Nearest(capacity=1)), [3, 2, 2, 4]),
        (Visits(), [1, 1, 2**-0.5, 1]),
        (Visits(first_only=True), [1, 1, 0, 1]),
        (Visits(first_only=True, capacity=1), [1, 1, 1, 1]),
        (Sum(NEAREST, Height(), weight=-2), [-3, -1, -6, -10]),
        (Product(Height(), Height()), [9, 1, 9, 49]),
        (Product(Sum(Height(), NEAREST), Visits(first_only=True)), [6, 2, 0, 11]),
    ],
)
def test_parts_and_their_compositions_on_paper(bonus, expected):
    np.testing.assert_allclose(rewards_along(bonus, WALK), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("bonus", "expected"),
    [
        (Normalized(Height()), [1.5, 0.5, 1.5, 3.5]),  # after 2 and 6
        (Normalized(Height(), mean=1, minimum=0, maximum=2), [0.5, 0, 0.5, 2]),
        (Normalized(NEAREST, mean=0), [0, -2, -3, 1]),  # after 2 and 4
    ],
)
def test_normalized_uses_the_rewards_of_earlier_updates(bonus, expected):
    found = rewards_along(bonus, WALK, after=[[0], [2], [6]])
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_rewards_without_a_scale_set_none():
    bonus, steps = Sum(NoBonus(), Normalized(RND(epochs=1))), path([0, 0], [1, 2], [5, 1])
    state, found = fresh(bonus), []
    for _ in range(3):
        found.append(bool(bonus.has_scale(state)))
        state, logs = jax.jit(bonus.update)(KEY, state, steps)
    assert found == [False, False, True] and logs["loss"] == logs["second_bonus_loss"] > 0


def test_e3b_is_features_and_an_ellipse():
    own, points = E3B(), np.random.default_rng(0).normal(size=(6, 3))
    composed = Episodic(own.features, Ellipse(), learning_rate=1e-4, epochs=1)
    np.testing.assert_allclose(*(rewards_along(b, points, points) for b in (own, composed)), 1e-5)


def test_a_composition_offers_the_features_of_its_first_part_that_has_any():
    bonus = Sum(Count(2), Normalized(ICM()))
    assert bonus.encode(fresh(bonus), jnp.zeros((3, 2))).shape == (3, 8)
    assert not hasattr(Sum(Count(2), Height()), "encode")


def test_the_floats_of_parts_vmap():
    def first_reward(ridge, weight):
        return rewards_along(Sum(Height(), E3B("raw", ridge), weight=weight), [[0], [1]])[0]

    found = jax.vmap(first_reward)(jnp.array([0.5, 0.1]), jnp.array([1.0, 2]))
    np.testing.assert_allclose(found, [3, 21], rtol=1e-6)


def test_a_subclass_that_overrides_reward_is_obeyed_also_as_a_part():
    @dataclass(frozen=True)
    class Halved(RIDE):
        def reward(self, state, memory, transition):
            halved = transition._replace(obs=transition.obs / 2, next_obs=transition.next_obs / 2)
            return super().reward(state, memory, halved)

    for bonus in (Halved("raw"), Sum(NoBonus(), Halved("raw"))):
        np.testing.assert_allclose(rewards_along(bonus, WALK), [1.5, 1, 2**-0.5, 2], rtol=1e-6)
        assert not bonus.reads_codes
    assert Sum(NoBonus(), RIDE()).reads_codes


def test_one_step_at_a_time_and_in_place_give_the_same_rewards():
    bonus, steps = Product(NEAREST, Sum(Visits(), Height())), path(*WALK)
    state = fresh(bonus, 1)
    memory = bonus.begin_episode(state, steps.obs[0, 0])
    single = jax.lax.scan(
        lambda memory, step: bonus.reward(state, memory, step), memory, flat(steps)
    )
    known_valid = steps._replace(valid=np.ones((4, 1), bool))
    in_place = score(bonus, state, start_scoring(bonus, state, steps.obs[0]), known_valid, "none")
    np.testing.assert_allclose([single[1], in_place[1][:, 0]], [raw(bonus, state, steps)] * 2)


@pytest.mark.long
def test_a_composition_keeps_the_contract():
    check_bonus(Sum(Normalized(Episodic("random", Nearest(4)), mean=0), Product(Visits(), RND())))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sum(RND, ICM()), "first.*an instance of a bonus"),
        (lambda: Normalized("rnd"), "an instance of a bonus"),
        (lambda: Normalized(RND(), minimum=2, maximum=1), "at most the maximum"),
        (lambda: Episodic("raw", Ellipse), "an instance of an EpisodicMemory"),
        (lambda: rewards_along(RND(), [[1, 2]]), "two or more"),
    ],
)
def test_bad_parts_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(("ridge", "unit"), [(0.1, 1), (1e-6, 1), (0.1, 300)])
def test_an_ellipse_keeps_its_closed_form_through_a_long_episode(ridge, unit):
    random = np.random.default_rng(0)
    states = np.float32(unit * random.normal(size=(10, 16)))
    path, memory = states[random.integers(0, 10, 5000)].astype(float), Ellipse(ridge=ridge)
    paid = jax.lax.scan(memory.visit, memory.start(jnp.float32(path[0]), 1.0), path[1:])[1]
    right = path[-1] @ np.linalg.solve(ridge * np.eye(16) + path[:-1].T @ path[:-1], path[-1])
    assert paid[-1] == pytest.approx(right, rel=0.01)
