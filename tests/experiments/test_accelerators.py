"""Each experiment lowers for accelerators, at their chunk width. No device is needed for that."""

import jax
import pytest

from jaxtv.experiments import BUILT_IN, find
from jaxtv.experiments.parts.bonuses import BONUSES
from jaxtv.sweeps.compile.programs import Program, Recipe
from jaxtv.sweeps.request.grids import Resolver

WIDTH = 1024
VARIANTS = [
    *(("closed-loop", {"bonus": name, "tv_range": "nearby", "goal": True}) for name in BONUSES),
    ("closed-loop", {"observation": "pixels", "convnet": "icm", "world": "maze"}),
    ("closed-loop", {"world": "minigrid:Unlock", "world.levels": 9, "world.unseen_levels": 3}),
    ("closed-loop", {"world": "gymnax:CartPole-v1", "network": "recurrent", "bonus": "none"}),
    ("closed-loop", {"screen": "gaussian", "tv_mixing": True, "bonus": "none"}),
    ("noisy-tv", {"observation": "pixels", "objective": "reconstruct"}),
    ("explore", {"policy": "planner", "world": "maze", "tv": "slot", "stop": True}),
]
CASES = [
    *((name, {}) for name in BUILT_IN),
    *(pytest.param(*case, marks=pytest.mark.long) for case in VARIANTS),
]


@pytest.mark.parametrize(("name", "settings"), CASES, ids=str)
def test_it_lowers_for_cuda_and_tpu_without_a_float64(name, settings):
    experiment = find(name)
    program = Program(Recipe.of(experiment.run, Resolver(experiment)(settings)))
    exporter = jax.export.export(jax.jit(jax.vmap(program._one_run)), platforms=["cuda", "tpu"])
    chunk = jax.tree.map(lambda one: one.update(shape=(WIDTH,)), program._shapes())
    text = exporter(chunk).mlir_module()
    assert f"tensor<{WIDTH}xf32>" in text and "f64>" not in text
