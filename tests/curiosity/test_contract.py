from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
import pytest

from jaxtv import InputError
from jaxtv.curiosity import E3B, ICM, Bonus, Count, Features
from jaxtv.experiments.closed_loop.bonuses import BONUSES, default_bonus
from jaxtv.testing import check_bonus
from jaxtv.types import Continuous, Discrete


@pytest.mark.parametrize(
    "name",
    [n if n in ("rnd", "count") else pytest.param(n, marks=pytest.mark.long) for n in BONUSES],
)
def test_every_bonus_keeps_the_contract_on_vectors_and_discrete_actions(name):
    check_bonus(default_bonus(name, 2))


@pytest.mark.parametrize("name", BONUSES)
@pytest.mark.long
def test_every_bonus_keeps_the_contract_on_images_and_continuous_actions(name):
    check_bonus(default_bonus(name, 2), (4, 5, 2), Continuous((2,)))


@pytest.mark.parametrize("bonus", [E3B("raw"), ICM("raw"), Count(2, episodic=True)], ids=repr)
def test_other_choices_keep_it_too(bonus):
    check_bonus(bonus)


@dataclass(frozen=True)
class Broadcasts(Bonus):
    def reward(self, state, memory, transition):
        return memory, transition.next_obs[:1]


@dataclass(frozen=True)
class ForgetsItsMemory(Bonus):
    def reward(self, state, memory, transition):
        return transition.next_obs.sum()


@dataclass(frozen=True)
class LearnsFromAll(Bonus):
    def init(self, key, obs, action_spec):
        return jnp.float32(0)

    def reward(self, state, memory, transition):
        return memory, state

    def update(self, key, state, transitions):
        return transitions.next_obs.mean(), {}


@dataclass(frozen=True)
class Grows(LearnsFromAll):
    def update(self, key, state, transitions):
        return state.astype(jnp.int32), {}


@pytest.mark.parametrize(
    ("bonus", "message"),
    [
        (Broadcasts(), "scalar"),
        (ForgetsItsMemory(), "the pair"),
        (LearnsFromAll(), "invalid pair"),
        (Grows(), "keeps its type"),
    ],
)
def test_a_faulty_bonus_is_caught(bonus, message):
    with pytest.raises(AssertionError, match=message):
        check_bonus(bonus)


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="raw, random, inverse"):
        ICM("pixels")
    with pytest.raises(InputError, match="beta"):
        ICM(beta=2)


def test_features_take_any_flax_module():
    bonus = ICM(Features(module=nn.Sequential([nn.Dense(7), nn.tanh, nn.Dense(3)])))
    check_bonus(bonus)
    state = bonus.init(jax.random.key(0), jnp.zeros(5), Discrete(2))
    assert bonus.encode(state, jnp.zeros((4, 5))).shape == (4, 3)
