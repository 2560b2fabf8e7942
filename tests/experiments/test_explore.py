import sys

import numpy as np
import pandas as pd
import pytest

import jaxtv
from jaxtv.cli import main
from jaxtv.experiments.explore import experiment
from jaxtv.experiments.explore.failures import VERDICTS

FAULTS = [
    {"ties": "first"},
    {"memory": "competitive"},
    {"capacity": 4},
    {"encoding": "product"},
    {"stop": True},
]


def sweep(seeds, out=None, points=None, **grid):
    grid = grid if points else {"policy": "curious"} | grid
    return jaxtv.sweep(experiment, grid=grid, points=points, seeds=seeds, out=out, progress=False)


@pytest.fixture(scope="module")
def published():
    return dict(list(jaxtv.sweep(experiment, seeds=1000, progress=False).groupby("policy")))


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    table = sweep(200, folder, FAULTS, policy="curious")
    by_fault = {
        name: table[table[name].astype(str) == str(value)]
        for fault in FAULTS
        for name, value in fault.items()
    }
    return by_fault, folder


def curves(rows):
    return np.stack(rows["coverage_curve"])


def test_a_random_walk_covers_what_its_markov_chain_says(published):
    cells = np.indices((6, 6)).reshape(2, -1).T
    adjacent = np.abs(cells[:, None] - cells[None, :]).sum(axis=-1) == 1
    moves = adjacent / adjacent.sum(axis=1, keepdims=True)
    measured = curves(published["random"])
    for steps in (20, 80, 200):
        avoiding = [moves * (np.arange(36) != cell) for cell in range(36) if cell != 21]
        unseen = sum(np.linalg.matrix_power(chain, steps)[21].sum() for chain in avoiding)
        at = measured[:, steps - 1]
        assert abs(at.mean() - (36 - unseen)) < 4 * at.std() / len(at) ** 0.5


def test_the_curious_agent_covers_what_an_independent_prototype_did(published):
    means = curves(published["curious"]).mean(axis=0)
    np.testing.assert_allclose(means[[19, 79, 199]], [20.4, 34.7, 35.9], atol=0.5)


def test_thresholds_are_read_off_the_curve(published):
    rows = published["random"]
    for column, cells in (("steps_to_50", 18), ("steps_to_90", 33)):
        reached = curves(rows) >= cells
        first = np.where(reached.any(axis=1), reached.argmax(axis=1) + 1, np.inf)
        np.testing.assert_array_equal(rows[column], first)
    assert rows[["stopped_at", "memory_load", "encoding"]].isna().all(axis=None)


def test_first_ties_stall_and_competitive_writes_lose_to_a_random_walk(published, faulty):
    stalled = curves(faulty[0]["ties"]).mean(axis=0)
    assert stalled[79] == pytest.approx(stalled[199], abs=0.1) and stalled[199] < 30
    assert faulty[0]["memory"]["coverage"].mean() < published["random"]["coverage"].mean() - 1


def test_each_fault_gets_its_own_verdict(published, faulty):
    cases = {"sound": published["curious"], **faulty[0]}
    shares = pd.DataFrame(
        {
            name: rows.reindex(columns=[*VERDICTS]).astype(float).mean()
            for name, rows in cases.items()
        }
    )
    faults = {
        "orbiting": {"ties"},
        "saturated": {"capacity"},
        "unlearned": {"memory", "capacity"},
        "unrelated": {"encoding"},
    }
    for verdict, causes in faults.items():
        assert set(shares.columns[shares.loc[verdict] > 0.5]) == causes
    assert (shares.loc[[*faults], ["sound", "stop"]] == 0).all(axis=None)
    assert shares.loc[["mapped", "endless"], "sound"].min() > 0.9
    assert shares.loc[["mapped", "endless"], "stop"].max() == 0


def test_the_rule_ends_a_walk_inside_the_cells_that_pay(faulty):
    rows = faulty[0]["stop"]
    assert rows["stopped_at"].between(1, 12).all()
    # 13 cells are within two steps of the start; at three, 10 encounters do not repay one bit.
    assert (rows["coverage"] == rows["stopped_at"] + 1).all() and rows["coverage"].max() <= 13


def test_the_report_draws_every_figure(faulty):
    jaxtv.report(faulty[1], experiment)
    drawn = {path.stem for path in faulty[1].glob("*.png")}
    assert {"coverage", "walk", "kernel", "failure_modes"} <= drawn


@pytest.mark.long
def test_only_a_weighty_slot_captures_the_explorer(tmp_path):
    table = sweep(16, tmp_path, tv=["frozen", "slot", "flicker"], tv_weight=[0, 4], dim=256)
    means = table.groupby(["tv", "tv_weight"])[["press_rate", "coverage"]].mean()
    assert means.loc[("slot", 4), "press_rate"] > 0.9 and means.loc[("slot", 4), "coverage"] < 10
    assert means["press_rate"].drop(("slot", 4)).max() < 0.3
    assert table.query("tv_weight == 0").groupby("seed")["press_rate"].nunique().max() == 1
    assert (table["trapped"] == table.eval("tv == 'slot' and tv_weight == 4")).all()
    assert not table["unlearned"].any()  # a new screen is no failure to learn
    jaxtv.report(tmp_path, experiment)
    assert (tmp_path / "capture.png").exists()


@pytest.mark.long
def test_the_planner_beats_counting_in_mazes_and_stops():
    table = sweep(32, policy=["planner", "count"], world="maze", size=8, steps=2000, dim=256)
    difference = jaxtv.paired_difference(table, "policy", "planner", "count", "steps_to_90")
    assert difference["high"].item() < 0
    planned = table[table["policy"] == "planner"]
    assert planned["mapped"].all() and planned["stopped_at"].max() <= 2 * 63
    assert table["coverage_curve_x"][0].tolist() == list(range(2, 2001, 2))


@pytest.mark.long
def test_the_planner_crosses_a_large_room_with_few_spare_steps_or_says_why_not():
    table = sweep(32, policy="planner", size=16, steps=400, length_scale=[1, 20])
    sharp, blurred = (table[table["length_scale"] == scale] for scale in (1, 20))
    assert sharp["steps_to_90"].min() >= 230 and sharp["steps_to_90"].mean() <= 300
    assert not sharp["saturated"].any()
    assert (blurred["stopped_at"] == 0).all() and blurred["saturated"].all()


@pytest.mark.long
def test_a_users_world_is_mapped_as_far_as_it_can_be_reached(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_lanes.py").write_text(
        "from jaxtv.envs import Grid\n"
        "def lanes(key, size):\n"
        "    return Grid.from_walls([[True] * size], [[False] * (size - 1)] * 2)\n"
    )
    command = "run explore --world own_lanes:lanes --policy planner --seeds 2 --dim 64 --stop"
    assert main([*command.split(), "--recurrence-decay", "1"]) == 0
    table = jaxtv.load("results/explore")
    assert table["stop"].all() and table["mapped"].all() and (table["reachable_cells"] == 6).all()
    assert not table["frontier"].any()
