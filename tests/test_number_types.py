"""The same numbers in another type give the same result, and no seed depends on x64."""

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxtv
from jaxtv import InputError, agents, curiosity, envs, learning, probes, vsa
from jaxtv.curiosity import pair_up, score, start_scoring
from jaxtv.experiments import BUILT_IN, find
from jaxtv.tallies import Tally, repeat_and_record
from jaxtv.types import Continuous, Discrete, Transition

KEY = jax.random.key(0)
TYPES = [np.uint8, np.int8, np.int64, np.float16, jnp.bfloat16, np.float64]
ROWS, WIDTH = 24, 6


def applied(model, *arguments, **method):
    return model.apply(model.init(KEY, *arguments, **method), *arguments, **method)


def remembered(kind, *sizes):
    def use(x, y):
        memory = kind.empty(WIDTH, *sizes, dtype=x.dtype).bulk_load(x[:8]).write(x[0])
        reads = memory.familiarity(x), memory.fast_read(x), memory.iterative_read(x, iterations=2)
        return reads, memory.load

    return use


def encoded(x, y):
    encoder = vsa.CoordinateEncoder.draw(KEY, WIDTH, 16, length_scale=x[0] + 1, dtype=x.dtype)
    return encoder(x), encoder.expected_similarity(x), encoder.lattice(*x[:WIDTH, :1])


def paid(bonus):
    @jax.jit
    def cycle(steps):
        state = bonus.init(KEY, steps.obs[0, 0], Discrete(2))
        state, _ = bonus.update(KEY, state, steps)
        return score(bonus, state, start_scoring(bonus, state, steps.obs[0]), steps, "none")[1]

    def use(x, y):
        obs, flags = x.reshape(-1, 2, WIDTH), y.reshape(-1, 2)
        never, ids = np.zeros_like(flags), {"next_state_id": flags}
        return cycle(Transition(obs, flags, obs[::-1], never, never, flags[::-1], ids))

    return use


def fitted(x, y):
    def losses(weight, batch):
        return (weight * batch[:, 0] - batch[:, 1]) ** 2

    start = jnp.float32(1)
    return learning.fit(KEY, start, losses, x, optax.sgd(1e-5), epochs=1, batch_size=8)[0]


ENCODER = learning.Encoder(2, hidden=4)
QUICK = {
    "bind": lambda x, y: vsa.bind(x, x[::-1]),
    "unbind": lambda x, y: vsa.unbind(x, x[::-1]),
    "bundle": lambda x, y: vsa.bundle(x, x, x[::-1]),
    "power": lambda x, y: vsa.power(x, y),
    "normalize": lambda x, y: vsa.normalize(x),
    "similarity": lambda x, y: vsa.similarity(x, x[::-1]),
    "clean_up": lambda x, y: vsa.clean_up(x[:4], x[4:]),
    "sensitivity": lambda x, y: probes.sensitivity(x[:8], x[8:16], x[16:], y[:8]),
    "BundleMemory": remembered(vsa.BundleMemory),
    "Features": lambda x, y: curiosity.Features("raw").encode({}, Discrete(2), x),
    "worth_storing": lambda x, y: agents.worth_storing(x, x[::-1], 2000),
}
SLOW = {
    "CoordinateEncoder": encoded,
    "ExactMemory": remembered(vsa.ExactMemory, 12),
    "CompetitiveMemory": remembered(vsa.CompetitiveMemory, 12),
    "logistic_probe": lambda x, y: probes.logistic_probe(x, y),
    "mlp_probe": lambda x, y: probes.mlp_probe(KEY, x, y, hidden=(4,), steps=2),
    "pair_probe": lambda x, y: probes.pair_probe(KEY, x, x[::-1], y, hidden=(4,), steps=2),
    "MLP": lambda x, y: applied(learning.MLP((4,), 2), x),
    "Encoder": lambda x, y: applied(ENCODER, x),
    "Autoencoder": lambda x, y: applied(curiosity.Autoencoder(ENCODER), x, y, x, method="losses"),
    "InverseModel": lambda x, y: applied(
        curiosity.InverseModel(ENCODER, Discrete(2)), x, y, x[::-1], method="losses"
    ),
    "ForwardModel": lambda x, y: applied(curiosity.ForwardModel(Continuous((2,)), 2), x, x[:, :2]),
    "pair_up": lambda x, y: pair_up(x.reshape(-1, 2, WIDTH), *[y.reshape(-1, 2)] * 2, x[:2]),
    "surprise": lambda x, y: agents.surprise(y),
    "StoppingRule": lambda x, y: agents.StoppingRule(x[0], 400).pays(y[:WIDTH], np.arange(WIDTH)),
    "StateVectors": lambda x, y: agents.StateVectors(x, x[:4])(agents.Sensation(3, y[:4])),
    "from_walls": lambda x, y: envs.Grid.from_walls(y[:2].reshape(1, 2), y[2:4, None]).successors,
    "fit": fitted,
    "Count": paid(curiosity.Count(2)),
    **{
        name: paid(getattr(curiosity, name)(epochs=1))
        for name in ("ICM", "RND", "Disagreement", "Aleatoric", "RIDE", "E3B", "Familiarity")
    },
}


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.long) for name in SLOW)]
)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32 - 1))
def test_the_same_numbers_in_another_type_give_the_same_result(name, seed):
    """Every type holds these numbers exactly, but not their products, sums or differences."""
    use, random = (QUICK | SLOW)[name], np.random.default_rng(seed)
    x, y = random.integers(0, 127, (ROWS, WIDTH)), random.permutation(ROWS) % 2
    expected = jax.tree.leaves(use(x.astype(np.float32), y.astype(np.float32)))
    for kind in TYPES:
        found = jax.tree.leaves(use(x.astype(kind), y.astype(kind)))
        for got, wanted in zip(found, expected, strict=True):
            got, wanted = np.asarray(got, float), np.asarray(wanted, float)
            scale = np.abs(np.nan_to_num(wanted)).max()
            np.testing.assert_allclose(got, wanted, 1e-4, 1e-5 * scale, err_msg=str(kind))


def test_numbers_beyond_32_bits_are_kept_or_refused():
    large = np.array([[2**32, 0], [2**33, 2**32]])
    np.testing.assert_allclose(vsa.similarity(*large), 2 / 5**0.5, 1e-6)
    with pytest.raises(InputError, match="4,294,967,296, too large for int32"):
        pair_up(large, large * 0, large * 0)
    with pytest.raises(InputError, match="too large for float32"):
        vsa.normalize(np.array([1e300, 1]))
    labels = np.arange(60) % 2
    column = labels[:, None]
    for features in (10**12 + column, (1e12 + column).tolist(), jnp.asarray(10**9 + column)):
        assert probes.logistic_probe(features, labels).accuracy == 1


@pytest.mark.parametrize("kind", [np.float16, jnp.bfloat16])
def test_a_unit_vector_in_half_precision_is_the_rounded_one(kind):
    for make in (lambda t: vsa.unitary(KEY, 16, dtype=t), lambda t: vsa.named("a", 16, t)):
        np.testing.assert_array_equal(make(kind), make(np.float32).astype(kind))
    with pytest.raises(InputError, match="floating"):
        vsa.named("a", 16, np.int32)


def bit_widths(jaxpr):
    for eqn in jaxpr.eqns:
        if eqn.primitive.name == "random_bits":
            yield eqn.params["bit_width"]
        for inner in jax.extend.core.jaxprs_in_params(eqn.params):
            yield from bit_widths(inner)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("stopping", {"recurrence": "estimated"}),
        *(pytest.param(name, {}, marks=pytest.mark.long) for name in BUILT_IN),
        pytest.param("explore", {"world": "maze", "policy": "planner"}, marks=pytest.mark.long),
        pytest.param("closed-loop", {"bonus": "disagreement"}, marks=pytest.mark.long),
    ],
    ids=str,
)
def test_x64_changes_no_draw(name, settings):
    experiment = find(name)
    config = type(experiment.config)(**settings)
    with jax.enable_x64(True):
        jaxpr = jax.make_jaxpr(lambda key: experiment.run(key, config))(KEY)
    assert set(bit_widths(jaxpr.jaxpr)) == {32}


def test_a_long_curve_loses_no_digits_to_its_sums():
    def kernel(state, index):
        return state, {"level": jnp.float32(0.1), "rate": Tally(1000.1, 1001)}

    record = repeat_and_record(kernel, (), 1_000_000)[1]
    np.testing.assert_allclose(record.curves["level"], np.full(100, 0.1), rtol=1e-6)
    assert record.final["rate"] == pytest.approx(1000.1 / 1001, rel=1e-6)


@pytest.mark.parametrize("rate", [1e-40, -1e-50])
def test_a_setting_that_float32_would_turn_to_zero_is_refused(rate):
    with pytest.raises(InputError, match="would be 0"):
        jaxtv.sweep(lambda key, config: {"x": config["rate"]}, {"rate": 1.0}, grid={"rate": rate})
    with pytest.raises(InputError, match="learning_rate"):
        agents.PPO(learning_rate=rate)
