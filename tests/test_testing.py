"""`check_world` passes our worlds, and catches each kind of fault."""

import jax
import jax.numpy as jnp
import pytest

from jaxtv.envs import Corridor, WithTV
from jaxtv.testing import check_tv, check_world
from tests.experiments.own_parts import Dial


@pytest.mark.parametrize(
    "env",
    [
        Corridor(episode_length=3),
        WithTV(Corridor(episode_length=3), "slot", bits=33, redraw=0.5),
        WithTV(Corridor(cells=2), "flicker", bits=1, during_press=0),
    ],
    ids=["corridor", "slot", "flicker"],
)
@pytest.mark.long
def test_our_worlds_keep_the_contract(env):
    check_world(env)


class WeakType(Corridor):
    def reset(self, key):
        state = super().reset(key)[0]._replace(position=jnp.asarray(0))
        return state, self.observe(state)


class Branches(Corridor):
    def step(self, key, state, action):
        return super().step(key, state, 1 if action else 0)


class PromotesRank(Corridor):
    def observe(self, state):
        return (super().observe(state) + jnp.zeros((1, self.cells), jnp.float32))[0]


class NeedsTypedKeys(Corridor):
    def reset(self, key):
        return super().reset(key.reshape(()))


class WidensUnderX64(Corridor):
    def step(self, key, state, action):
        return super().step(key, state._replace(time=state.time + jnp.arange(1)[0]), action)


class WrongShape(Corridor):
    observation_shape = (3,)


@pytest.mark.parametrize(
    ("faulty", "claim"),
    [
        (WeakType, "without tracing again"),
        (Branches, "jit changes nothing"),
        (PromotesRank, "rank"),
        (NeedsTypedKeys, "legacy keys"),
        (WidensUnderX64, "x64 on"),
        (WrongShape, "agree in shape"),
    ],
)
def test_a_fault_is_named(faulty, claim):
    with pytest.raises(AssertionError, match=claim):
        check_world(jax.tree_util.register_static(faulty)())


def test_a_world_must_be_a_pytree():
    with pytest.raises(AssertionError, match="pytree"):
        check_world(type("Unregistered", (Corridor,), {})())


def test_check_tv_passes_sound_tvs_and_names_what_a_faulty_one_breaks():
    class Growing(Dial):
        def step(self, key, state, action, pressed):
            return jnp.append(state, 1)

    class Branching(Dial):
        def step(self, key, state, action, pressed):
            return state + 1 if pressed else state

    check_tv(Dial(), steps=2)
    with pytest.raises(AssertionError, match="keeps the state's shapes"):
        check_tv(Growing())
    with pytest.raises(AssertionError, match="jit changes nothing"):
        check_tv(Branching(), steps=2)
    with pytest.raises(AssertionError, match="is no instance"):
        check_tv(Dial)
