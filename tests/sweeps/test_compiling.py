import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxtv
from jaxtv.sweeps.compile.compiler import compiler_options
from jaxtv.sweeps.compile.sizing import Cost
from jaxtv.sweeps.execute.ahead import Ahead


@pytest.mark.optimized
def test_only_a_stage_that_is_a_slight_part_of_its_run_goes_unoptimised():
    def level(stage):
        options = compiler_options("cpu", Cost(1e9, 1, 1, False), 1, stage=stage)
        return options["xla_backend_optimization_level"]

    assert level(None) == level(Cost(1e8, 1, 1, False)) == level(Cost(1e6, 1, 1, True)) == 1
    assert level(Cost(1e6, 1, 1, False)) == 0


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

    class Program:
        def prepare(self, width):
            prepared.append(width)
            news.release()

    ahead, programs = Ahead(), [Program() for _ in range(6)]
    for width, program in enumerate(programs):
        ahead.add(program, width)
    ahead.note_done()
    assert all(news.acquire(timeout=60) for _ in range(4))
    assert not news.acquire(timeout=0.1)
    assert prepared == [0, 1, 2, 3]
    ahead.close()
