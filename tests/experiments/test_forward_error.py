import jax
import numpy as np
import pytest

import jaxtv
from jaxtv.envs.tvs.wrapper import TVState
from jaxtv.experiments.forward_error import ForwardErrorConfig, experiment
from jaxtv.experiments.noisy_tv import make_model
from jaxtv.experiments.noisy_tv.data import make_world

SMALL = {"d": 8, "bits": 3}  # at d = 2 one seed says little: seeds fall into two groups


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forward")
    grid = SMALL | {"redraw": [0.5, 1]}
    return jaxtv.sweep(experiment, grid=grid, seeds=1, out=folder, progress=False), folder


@pytest.mark.optimized
def test_the_floor_is_the_variance_over_every_screen_that_a_press_can_bring(swept):
    table, folder = swept
    for _, row in table.iterrows():
        config = ForwardErrorConfig(**SMALL)
        env = make_world(config)
        position, screen = np.indices((8, 8)).reshape(2, -1)
        world = env.reset(jax.random.key(0))[0].world._replace(position=position, time=position)
        obs = jax.vmap(env.observe)(TVState(world, screen.astype(np.uint32)[:, None]))
        params = jaxtv.load_artifacts(folder, row)["params"]
        phi = np.asarray(make_model(config).apply(params, obs, method="encode")).reshape(8, 8, -1)
        dose = 0 if row["tv"] == "frozen" else row["redraw"]
        follows = dose / 8 + (1 - dose) * np.eye(8)
        variance = (follows @ phi**2 - (follows @ phi) ** 2).sum(axis=-1).mean()
        expected = variance / phi.var(axis=(0, 1)).sum()
        assert row["irreducible_press_error"] == pytest.approx(expected, rel=0.15, abs=1e-6)


@pytest.mark.optimized
def test_no_model_beats_the_floor_and_only_the_button_pays(swept):
    table = swept[0]
    assert (table["press_error"] >= 0.97 * table["irreducible_press_error"]).all()
    ratios = table[table["redraw"] != 0.5].set_index("tv")["press_ratio"]
    assert ratios["slot"] > 1 > ratios["frozen"]


@pytest.mark.optimized
def test_the_report_draws_the_ratio(swept):
    jaxtv.report(swept[1], experiment)
    assert {"press_ratio", "press_ratio_by_epoch"} <= {path.stem for path in swept[1].glob("*.png")}
