import dataclasses
import itertools

import jax
import numpy as np

import jaxtv
from jaxtv import vsa
from jaxtv._util.pytrees import map_where, register_dataclass
from jaxtv.agents import PPO
from jaxtv.config.hyperparameters import Hyperparameters
from jaxtv.sweeps.request.grids import Resolver


def test_classes_with_the_same_fields_have_different_structures():
    """`jit` finds a compiled program by comparing them."""

    @dataclasses.dataclass(frozen=True)
    class OtherPPO(PPO):
        pass

    @jax.tree_util.register_dataclass
    @dataclasses.dataclass(frozen=True)
    class OtherMemory(vsa.ExactMemory):
        pass

    memories = [kind.empty(4, 4) for kind in (vsa.ExactMemory, vsa.CompetitiveMemory, OtherMemory)]
    structures = map(jax.tree.structure, [*memories, PPO(), OtherPPO()])
    assert all(first != second for first, second in itertools.combinations(structures, 2))


def test_static_fields_stay_and_the_others_are_named_leaves():
    @register_dataclass
    @dataclasses.dataclass(frozen=True)
    class Pair:
        first: int
        label: str = dataclasses.field(metadata={"static": True})
        second: int

    named = jax.tree.map_with_path(lambda path, x: (path[0].name, x), Pair(1, "kept", 2))
    assert named == Pair(("first", 1), "kept", ("second", 2))


def test_sweeps_and_pytrees_trace_the_same_fields():
    @dataclasses.dataclass(frozen=True)
    class Nested:
        rate: float = 0.25
        layers: int = 2

    @dataclasses.dataclass(frozen=True)
    class Settings(Hyperparameters):
        limit: float | None = 1.0
        absent: float | None = None
        fixed: float = jaxtv.option(2.0, traced=False)
        count: int = jaxtv.option(3, traced=True)
        nested: Nested = Nested()

    point = Resolver(jaxtv.Experiment("any", print, Settings()))({})
    assert sorted(point.traced.values()) == sorted(jax.tree.leaves(Settings())) == [0.25, 1, 3]
    batch = jax.tree.map(lambda x: x * jax.numpy.arange(2), Settings())
    axes = jax.tree.map(lambda _: 0, batch)
    result = jax.vmap(lambda s: s.nested.rate * s.nested.layers + s.limit, (axes,))(batch)
    assert result.tolist() == [0, 1.5]


def test_map_where_equals_select():
    rng = np.random.default_rng(0)
    fill = jax.jit(lambda where, x: map_where(where, lambda x: 2 * x, x, -x, block=3))
    for share in (0, 0.2, 0.7, 1):
        where, x = rng.random(10) < share, rng.random((10, 2), np.float32)
        np.testing.assert_array_equal(fill(where, x), np.where(where[:, None], 2 * x, -x))
