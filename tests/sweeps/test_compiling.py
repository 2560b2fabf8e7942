import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxtv
from jaxtv.sweeps.compile.programs import Inputs, Program, Recipe
from jaxtv.sweeps.execute.ahead import Ahead
from jaxtv.sweeps.execute.slices import runner_for
from jaxtv.sweeps.request.grids import Resolver


def heavy_kernel(key, config):
    table = jax.random.normal(key, (config["drawn"],))
    return lambda x, index: (jnp.sin(x * jnp.arange(10_000.0) + table[index]).mean(), {})


def start(key, config):
    return jaxtv.Start(jnp.float32(0), config["calls"])


HEAVY = jaxtv.Stages(start, heavy_kernel, lambda key, config, x, record: {"x": x})


@pytest.mark.parametrize("calls", [2, 10**6])
@pytest.mark.parametrize("drawn", [4, 10_000])
def test_a_stage_goes_unoptimised_only_if_it_is_slight_beside_one_call(calls, drawn):
    point = Resolver(jaxtv.Experiment("heavy", HEAVY, {"calls": calls, "drawn": drawn}))({})
    stages = Program(Recipe.of(HEAVY, point)).lower_stages(1, jax.devices()[:1])
    assert [is_slight for _, is_slight in stages][:3] == [False, True, drawn == 4]


def test_a_chunk_is_set_up_once_however_many_slices_it_takes():
    point = Resolver(jaxtv.Experiment("heavy", HEAVY, {"calls": 5, "drawn": 4}))({})
    runner, inputs = runner_for(Program(Recipe.of(HEAVY, point))), Inputs(np.uint32([0]), {})
    first = runner.advance(1, inputs, [], None, 0).paused
    second = runner.advance(1, inputs, [], first, 0).paused
    assert (first.calls, second.calls) == (1, 2)
    assert jax.tree.leaves(second.prepared)[0] is jax.tree.leaves(first.prepared)[0]


@pytest.mark.parametrize("chunk", [1, 3])
def test_what_a_kernel_closes_over_reaches_it_as_in_a_plain_call(chunk):
    def advance(key, config):
        own_key, table, weak = jax.random.fold_in(key, 7), jnp.arange(5.0) ** 2, 2 * config["rate"]
        drawn, is_fast = jax.random.normal(key, (5,)), config["rate"] > 1

        def kernel(x, index):
            noise = jax.random.normal(jax.random.fold_in(own_key, index))
            return x + table[index] * drawn[index] + noise * is_fast + weak, {}

        return kernel

    def init(key, config):
        return jaxtv.Start(jnp.float32(0), 5)

    run = jaxtv.Stages(init, advance, lambda key, config, x, record: {"x": x})
    table = jaxtv.sweep(run, {"rate": 1.0}, grid={"rate": [0.3, 1.7]}, seeds=2, chunk=chunk)
    expected = [
        run(jax.random.key(row.seed), {"rate": row.rate})["x"] for row in table.itertuples()
    ]
    np.testing.assert_allclose(table["x"], expected, rtol=1e-5)


def test_programs_compile_ahead_in_their_order_and_only_a_few_wait():
    prepared, news = [], threading.Semaphore(0)

    class Noting:
        def lower_first(self, width):
            assert width == 0

        def prepare(self, width):
            prepared.append(width)
            news.release()

    ahead, programs = Ahead(), [Noting() for _ in range(6)]
    for width, program in enumerate(programs):
        ahead.add(program, width)
    ahead.note_done()
    assert all(news.acquire(timeout=60) for _ in range(4))
    assert not news.acquire(timeout=0.1)
    assert prepared == [0, 1, 2, 3]
    ahead.close()
