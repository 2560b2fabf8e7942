from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
import pytest

from jaxtv import InputError
from jaxtv.curiosity import (
    E3B,
    ICM,
    BatchedBonus,
    Bonus,
    Count,
    Features,
    NoBonus,
    Reachability,
    Sum,
)
from jaxtv.experiments.parts.bonuses import BONUS_KIND, BONUSES
from jaxtv.testing import check_bonus
from jaxtv.types import Continuous, Discrete


@pytest.mark.parametrize(
    "name",
    [n if n in ("rnd", "count") else pytest.param(n, marks=pytest.mark.long) for n in BONUSES],
)
def test_every_bonus_keeps_the_contract_on_vectors_and_discrete_actions(name):
    check_bonus(BONUS_KIND.build(name, {}, {"world.state_count": 2}))


@pytest.mark.parametrize("name", BONUSES)
@pytest.mark.long
def test_every_bonus_keeps_the_contract_on_images_and_continuous_actions(name):
    check_bonus(BONUS_KIND.build(name, {}, {"world.state_count": 2}), (4, 5, 2), Continuous((2,)))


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


@dataclass(frozen=True)
class Appends(Bonus):
    def begin_episode(self, state, obs):
        return {"seen": obs[None]}

    def reward(self, state, memory, transition):
        return {"seen": jnp.concatenate([memory["seen"], transition.next_obs[None]])}, 0.0


@dataclass(frozen=True)
class NeverBegins(Bonus):
    def reward(self, state, memory, transition):
        return transition.next_obs, 0.0


@dataclass(frozen=True)
class Branches(Bonus):
    def reward(self, state, memory, transition):
        return memory, 1.0 if transition.action == 0 else 0.0


@dataclass(frozen=True)
class Masks(LearnsFromAll):
    def update(self, key, state, transitions):
        return transitions.next_obs[transitions.valid].mean(), {}


@dataclass(frozen=True)
class Converts(Bonus):
    def reward(self, state, memory, transition):
        return memory, float(transition.next_obs.sum())


@dataclass(frozen=True)
class MixesRows(BatchedBonus):
    def read_batch(self, state, batch):
        return batch.next_obs[:, 0] - batch.next_obs.mean()


@dataclass(frozen=True)
class LogsAll(LearnsFromAll):
    def update(self, key, state, transitions):
        return state, {"valid": transitions.valid}


@dataclass(frozen=True)
class LogsNothing(LearnsFromAll):
    def update(self, key, state, transitions):
        return state


@pytest.mark.parametrize(
    ("bonus", "message"),
    [
        (Broadcasts(), r"Broadcasts.reward must give a scalar, not shape \[1\].* sum over"),
        (Appends(), r"from float32\[1, 5\] to float32\[2, 5\] at \['seen'\].*begin_episode"),
        (NeverBegins(), r"changes its memory from nothing to float32\[5\].*begin_episode"),
        (Branches(), r"reward \(test_contract.py, line \d+\) branches in Python.*jnp.where"),
        (Sum(NoBonus(), Branches()), r"reward \(test_contract.py, line \d+\) branches"),
        (Masks(), r"update \(test_contract.py.* a traced mask"),
        (MixesRows(), "read_batch mixes"),
        (Sum(NoBonus(), LearnsFromAll()), "LearnsFromAll.update learns"),
        (Branches, "takes an instance"),
        (Converts(), "without float"),
        (LogsAll(), "log its mean"),
        (LogsNothing(), r"the pair \(state, logs\)"),
        (ForgetsItsMemory(), "the pair"),
        (LearnsFromAll(), "learns from an invalid pair.*transitions.valid"),
        (Grows(), "keeps its type"),
    ],
)
def test_a_mistake_is_explained_in_one_line(bonus, message):
    with pytest.raises(AssertionError, match=message) as caught:
        check_bonus(bonus)
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 200


@pytest.mark.long
@pytest.mark.parametrize(
    "bonus",
    [Reachability(near=1, far=1), Reachability(near=1, far=1, warm_up=1), ICM("multistep")],
    ids=type,
)
def test_it_is_kept_by_those_that_learn_from_pairs_some_steps_apart(bonus):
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
