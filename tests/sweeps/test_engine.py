"""Sweeping a user's own function, in memory."""

import enum
import functools
import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxtv
from jaxtv import InputError, option, sweep
from jaxtv.sweeps.compile import sizing
from jaxtv.sweeps.execute.shipping import PortableProgram


class Sign(enum.IntEnum):
    minus = 0
    plus = 1


@dataclass(frozen=True)
class Bonus:
    learning_rate: float = 0.003
    layers: tuple[int, ...] = (4, 4)


@dataclass(frozen=True)
class Settings:
    size: int = 3
    count: int = option(1, traced=True)
    sign: Sign = option(Sign.plus, traced=True)
    lift: float = option(0.0, applies=lambda config: config.sign == Sign.plus)
    bonus: Bonus = field(default_factory=Bonus)


def nested(key, config):
    scale = (2 * config.sign - 1) * config.count * config.bonus.learning_rate
    return {
        "bits": jax.random.bits(key),
        "value": scale * sum(config.bonus.layers) + config.lift,
        "ramp": jnp.arange(config.size) * scale,
    }


def draw(key, config):
    return {"draw": config["scale"] * jax.random.normal(key)}


@pytest.mark.parametrize("chunk", [None, 1, 3])
def test_a_row_is_its_run_alone_and_traced_axes_share_one_trace(chunk):
    traces = []

    def counted(key, config):
        traces.append(config.size)
        return nested(key, config)

    grid = {"size": [2, 3], "count": [1, 5], "sign": ["minus", "PLUS"]}
    grid["bonus.learning-rate"] = np.float32([0.003, 0.1])
    table = sweep(counted, Settings(), grid=grid, seeds=[7, 2**32 - 1], chunk=chunk)
    assert sorted(traces) == [2, 3] and len(table) == 32
    assert set(table["bonus.learning_rate"]) == {0.003, 0.1}
    for row in table.to_dict("records"):
        bonus = Bonus(row["bonus.learning_rate"])
        config = Settings(row["size"], row["count"], Sign[row["sign"]], bonus=bonus)
        alone = nested(jax.random.key(row["seed"]), config)
        assert row["bits"] == int(alone["bits"])
        assert row["value"] == pytest.approx(float(alone["value"]))
        np.testing.assert_allclose(row["ramp_curve"], alone["ramp"], rtol=1e-6)
        assert row["ramp_curve_x"].tolist() == [1, 2, 3][: row["size"]]


def test_points_are_crossed_with_the_grid_and_what_does_not_apply_multiplies_nothing():
    points = [{"sign": "minus"}, {"sign": "plus", "bonus": {"layers": [1]}}, {"sign": Sign.minus}]
    table = sweep(nested, Settings(), points=points, grid={"lift": [1, 2.0, 1.0]}, seeds=1)
    assert table["sign"].tolist() == ["minus", "plus", "plus"]
    assert table["bonus.layers"].tolist() == ["[4, 4]", "[1]", "[1]"]
    np.testing.assert_array_equal(table["lift"], [np.nan, 1, 2])
    np.testing.assert_allclose(table["value"], [-0.024, 1.003, 2.003], rtol=1e-6)


def test_a_dict_may_nest_and_hold_functions_and_none():
    def run(key, config):
        cap = np.inf if config["net"]["cap"] is None else config["net"]["cap"]
        return {"out": {"y": jnp.minimum(config["net"]["activation"](2.0), cap)}}

    config = {"net": {"activation": jnp.exp, "cap": None}}
    grid = {"net.activation": [jnp.exp, jnp.square], "net.cap": [None, 5.0]}
    table = sweep(run, config, grid=grid, seeds=1)
    assert table["net.activation"].tolist() == ["exp", "exp", "square", "square"]
    np.testing.assert_allclose(table["out.y"], [np.exp(2), 5, 4, 4], rtol=1e-6)
    assert len(jaxtv.summarize(table)) == 4


@pytest.mark.parametrize(
    "use",
    [jnp.zeros, jnp.arange, lambda n: jnp.zeros(1 if n > 1 else 2), lambda n: jnp.ones(9)[:n]],
)
def test_a_traced_field_used_as_a_shape_is_named_with_the_fix(use):
    def run(key, config):
        return {"total": use(config["n"]).size * config["scale"]}

    config = {"n": 2, "scale": 1.0}
    with pytest.raises(InputError, match=r"needs n as a plain value.*static=\['n'\]"):
        sweep(run, config, traced=["n"])
    assert sweep(run, config, seeds=1)["total"].item() == use(2).size


def test_what_post_init_sets_follows_each_point():
    @dataclass
    class Derived:
        rate: float = 1.0

        def __post_init__(self):
            self.step = 2 * self.rate

    table = sweep(lambda key, c: {"y": c.step}, Derived(), grid={"rate": [1, 2, 3]}, seeds=1)
    assert table["y"].tolist() == [2, 4, 6]


def test_a_dict_with_attributes_keeps_them():
    class Attributes(dict):
        def __getattr__(self, name):
            return self[name] if name in self else object.__getattribute__(self, name)

    table = sweep(lambda key, c: {"y": c.a}, Attributes(a=1.0), grid={"a": [2, 3]}, seeds=1)
    assert table["y"].tolist() == [2, 3]


def test_a_traced_float_promotes_as_a_python_float_does():
    def run(key, config):
        return {"bytes": (jnp.ones((), jnp.bfloat16) + config["a"]).dtype.itemsize}

    assert sweep(run, {"a": 1e-3}, seeds=1)["bytes"].item() == 2


def test_a_callback_is_called_once_per_run(tmp_path):
    seen = []

    def run(key, config):
        jax.debug.callback(seen.append, config["a"])
        return {"y": 1.0}

    sweep(run, {"a": 0.5}, seeds=2, out=tmp_path)
    sweep(run, {"a": 0.5}, seeds=3, out=tmp_path)
    assert seen == [0.5] * 3


def test_a_whole_number_and_its_float_stay_apart_and_tuples_can_be_compared():
    def run(key, config):
        return {"y": sum(config["layers"])}

    config, grid = {"high": None, "layers": (1,)}, {"high": [1, 1.0], "layers": [(1,), (2, 3)]}
    table = sweep(run, config, grid=grid, seeds=1)
    result = jaxtv.paired_difference(table, "layers", (2, 3), (1,))
    assert result[["high_option", "estimate"]].to_numpy().tolist() == [["1", 4], ["1.0", 4]]


def test_a_comparison_of_an_unknown_option_is_refused():
    with pytest.raises(InputError, match="did you mean scale"):
        sweep(jaxtv.Experiment("draw", draw, {"scale": 1.0}, compare=("scal", 1, 2)))


def test_a_float_can_be_static():
    def run(key, config):
        return {"length": jnp.ones(int(10 * config["share"])).sum()}

    table = sweep(run, {"share": 0.1}, grid={"share": [0.2, 0.5]}, static=["share"], seeds=1)
    assert table["length"].tolist() == [2, 5]


def test_a_bug_in_run_is_raised_as_it_is():
    with pytest.raises(TypeError, match="reshape"):
        sweep(lambda key, config: {"x": jnp.ones(3).reshape(2)}, {"scale": 1.0})


def test_settings_of_the_calling_thread_reach_the_workers():
    with jax.enable_x64(True):
        table = sweep(draw, {"scale": 0.1}, seeds=1)
        assert table["draw"].item() == pytest.approx(
            0.1 * jax.random.normal(jax.random.key(0)).item(), 1e-12
        )
    assert table["draw"].dtype == np.float64


def test_a_diverged_run_spoils_no_other_in_its_chunk():
    def descend(key, config):
        step = lambda x, _: (x - config["rate"] * 2 * x, x**2)  # noqa: E731
        x, losses = jax.lax.scan(step, jax.random.normal(key), length=5)
        return {
            "loss": losses,
            "positive": x > 0,
            "steps_to_low_loss": jnp.inf,
            "inapplicable": jnp.nan,
        }

    table = sweep(descend, {"rate": 0.1}, grid={"rate": [0.1, 1e30]}, seeds=3, chunk=8)
    assert table["diverged"].tolist() == [False] * 3 + [True] * 3
    pd.testing.assert_frame_equal(table[:3], sweep(descend, {"rate": 0.1}, seeds=3, chunk=8))


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ({"seeds": 10**9}, "from 1 to 10,000,000"),
        ({"seeds": range(10**9)}, "from 1 to 10,000,000"),
        ({"seeds": []}, "from 1"),
        ({"seeds": [-1]}, "from 0"),
        ({"seeds": 2, "first_seed": 2**32 - 1}, "first_seed"),
        ({"seeds": 10**6, "grid": {"scale": range(100)}}, "the limit is 10,000,000"),
        ({"grid": {"scale": range(10**12)}}, "the limit is 1,000,000"),
        ({"grid": {"scael": [1]}}, "did you mean scale"),
        ({"grid": {"scale": []}}, "at least one"),
        ({"grid": {"scale": [1]}, "points": [{"scale": 2}]}, "keep one"),
        ({"points": {"scale": 2}}, "list of one or more dicts"),
        ({"grid": [{"scale": 2}]}, "as points"),
        ({"config": {"f": abs}, "grid": {"f": "tanh"}}, "must be a function"),
        ({"chunk": 0}, "chunk"),
        ({"config": {"seed": 1}}, "own column"),
        ({"config": {"data": np.ones(3)}}, "close over"),
        ({"config": Settings}, "instance"),
        ({"config": {"f": abs}, "grid": {"f": [lambda: 1, lambda: 2]}}, "two different configs"),
    ],
)
def test_bad_requests_are_refused_before_tracing(request_, problem):
    with pytest.raises(InputError, match=problem):
        sweep(lambda key, config: pytest.fail("traced"), **{"config": {"scale": 1.0}} | request_)


@pytest.mark.parametrize(
    ("result", "problem"),
    [
        (1.0, "must return a dict"),
        ({"scale": 1.0}, "a column already"),
        ({"image": np.ones((2, 2))}, "artifacts"),
        ({"name": "text"}, "not real numbers"),
        ({"y": jaxtv.Curve(np.ones(2), np.ones(3))}, "as long as its x"),
    ],
)
def test_bad_results_are_explained(result, problem):
    with pytest.raises(InputError, match=problem):
        sweep(lambda key, config: result, {"scale": 1.0})


def test_a_run_that_cannot_fit_is_refused():
    def run(key, config):
        x = jax.random.normal(key, (10**6, 10**6))
        return {"y": (x @ x)[0, 0]}

    with pytest.raises(InputError, match="GiB"):
        sweep(run)


class SmallDevice(ThreadPoolExecutor):
    """Fails as XLA does for chunks wider than `limit`."""

    def __init__(self, limit):
        super().__init__(2)
        self.limit = limit

    def submit(self, function, *args):
        def exhausted():
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes")

        too_wide = function is PortableProgram.run and args[1] > self.limit
        return super().submit(exhausted if too_wide else functools.partial(function, *args))


def test_running_out_of_memory_halves_the_chunk_and_goes_on():
    with SmallDevice(5) as device, pytest.warns(UserWarning, match="out of memory") as warned:
        table = sweep(draw, {"scale": 1.0}, seeds=37, chunk=16, executor=device)
    assert [str(warning.message)[-1] for warning in warned] == ["8", "4"]
    pd.testing.assert_frame_equal(table, sweep(draw, {"scale": 1.0}, seeds=37, chunk=4))
    with SmallDevice(0) as device, pytest.raises(InputError, match="one run alone"):
        sweep(draw, {"scale": 1.0}, chunk=1, executor=device)


def test_light_runs_go_in_wide_chunks_and_heavy_ones_alone():
    def chunk(steps, size):
        def run(x):
            return jax.lax.scan(lambda x, _: (jnp.tanh(x @ x), None), x, length=steps)[0]

        return sizing.cpu_chunk(sizing.estimate(jax.make_jaxpr(run)(jnp.ones((size, size))).jaxpr))

    assert chunk(1, 2) == 4096 > chunk(1000, 16) > chunk(10_000, 64) == 1
    assert chunk(10**8, 2) == 32  # long, but made of small operations


@pytest.mark.parametrize(("share", "expected"), [(10**6, 512), (100, 100)])
def test_an_accelerator_gets_the_widest_chunk_that_its_memory_analysis_allows(share, expected):
    cost = sizing.Cost(work=1e6, largest_bytes=10, certain_bytes=10, open_ended=False)
    assert sizing.accelerator_chunk(cost, share, 10**6, lambda width: 1500 * width) == expected
    with pytest.raises(InputError, match="one run needs"):
        sizing.accelerator_chunk(cost, share, 10**6, lambda width: 10**7 * width)


def test_finished_programs_free_their_executables_without_waiting_for_the_collector():
    live = jax.extend.backend.get_backend().live_executables
    gc.collect()
    before = len(live())
    gc.disable()
    try:
        sweep(nested, Settings(), grid={"size": list(range(1, 21))}, seeds=1, chunk=1)
        assert len(live()) - before <= 10
    finally:
        gc.enable()
