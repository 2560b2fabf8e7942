import dataclasses
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import jax
import numpy as np
import pandas as pd
import pytest

import jaxtv
from jaxtv import InputError
from jaxtv.sweeps.execute.slices import StagedRunner

WALK = """
import jax, jax.numpy as jnp, jaxtv

def init(key, config):
    state = {"key": key, "place": 0.0, "coarse": jnp.ones(2, jnp.bfloat16), "odd": False}
    return jaxtv.Start(state | {"nothing": jnp.zeros(0)}, config["calls"], steps_per_call=4)

def advance(key, config):
    drift = config["drift"] * jax.random.uniform(key)

    def kernel(state, index):
        key, step_key = jax.random.split(state["key"])
        place = state["place"] + drift + SPREAD * jax.random.normal(step_key)
        state = state | {"key": key, "place": place, "odd": ~state["odd"]}
        state["coarse"] = state["coarse"] * 1.01
        return state, {"place": place, "index": index, "even": (index * state["odd"], state["odd"])}

    return kernel

def finish(key, config, state, record):
    curves = {f"{name}_curve": jaxtv.Curve(x, record.steps) for name, x in record.curves.items()}
    coarse = state["coarse"].sum().astype("float32")
    return {"place": state["place"], "late": record.final["index"], "coarse": coarse, **curves}

SPREAD = 1.0
run = jaxtv.Stages(init, advance, finish)
experiment = jaxtv.Experiment(
    "walk", run, {"drift": 0.5, "calls": 200}, seeds=3
)
"""


def walk(source=WALK):
    exec(source, scope := {"__name__": "__main__"})
    return scope["experiment"]


class Stop(Exception):
    pass


def interrupted(experiment, folder, after, **more):
    """Stops at the first point from step `after` on."""

    def stop(progress):
        if progress.steps >= after:
            raise Stop

    with pytest.raises(Stop):
        jaxtv.sweep(experiment, out=folder, checkpoint_seconds=0, on_progress=stop, **more)
    return sorted((folder / "checkpoints").glob("*.npz"))


def first_step(experiment, folder, **more):
    seen = []
    table = jaxtv.sweep(experiment, out=folder, on_progress=seen.append, **more)
    return table, min(each.steps for each in seen)


@pytest.fixture(scope="module")
def whole():
    return jaxtv.sweep(walk(), chunk=2)


def test_stages_give_what_one_call_of_them_does(whole):
    alone = jax.jit(lambda key: walk().run(key, walk().config))(jax.random.key(1))
    row = whole.iloc[1]
    assert row["place"] == pytest.approx(float(alone["place"]), 1e-5) and row["late"] == 189.5
    assert row["index_curve"].tolist() == (np.arange(100) * 2 + 0.5).tolist()
    assert row["even_curve"].tolist() == list(range(0, 200, 2))
    assert row["place_curve_x"].tolist() == list(range(8, 801, 8))


@pytest.mark.parametrize("chunk", [2, 1])
def test_an_interrupted_sweep_goes_on_from_where_it_was(whole, tmp_path, chunk):
    assert interrupted(walk(), tmp_path, 400, chunk=2, seeds=2)
    planned = jaxtv.sweep(walk(), out=tmp_path, dry_run=True)
    assert planned[["runs_to_do", "checkpointed"]].to_numpy().tolist() == [[3, 2]]
    seen = []
    table = jaxtv.sweep(walk(), out=tmp_path, chunk=chunk, on_progress=seen.append)
    pd.testing.assert_frame_equal(table, whole, check_exact=chunk == 2, atol=1e-3)
    assert max(min(p.steps for p in seen if p.seed == seed) for seed in range(3)) >= 400
    assert not list((tmp_path / "checkpoints").iterdir())


def test_a_checkpoint_waits_for_its_runs_while_others_are_done(whole, tmp_path):
    saved = interrupted(walk(), tmp_path, 400, chunk=2, seeds=2)
    assert first_step(walk(), tmp_path, seeds=[1], chunk=2)[1] >= 400 and saved[0].exists()
    assert first_step(walk(), tmp_path, seeds=[0], chunk=2)[1] >= 400 and not saved[0].exists()
    pd.testing.assert_frame_equal(jaxtv.load(tmp_path), whole[:2], check_exact=True)


@pytest.mark.parametrize(
    "other",
    [
        lambda: walk(WALK.replace("SPREAD = 1.0", "SPREAD = 2.0")),
        lambda: walk(WALK.replace('"place": 0.0', '"place": 1.0')),
        lambda: dataclasses.replace(walk(), revision=2),
        lambda: dataclasses.replace(walk(), run=lambda key, config: {"place": 0.0}),
    ],
)
def test_a_checkpoint_from_other_code_is_refused_and_kept(tmp_path, other):
    (saved,) = interrupted(walk(), tmp_path, 400, seeds=1)
    before = saved.read_bytes(), (tmp_path / "manifest.json").read_bytes()
    with pytest.raises(InputError, match="checkpoint from other code"):
        jaxtv.sweep(other(), seeds=1, out=tmp_path)
    assert (saved.read_bytes(), (tmp_path / "manifest.json").read_bytes()) == before
    assert not jaxtv.sweep(other(), seeds=1, out=tmp_path, dry_run=True)["checkpointed"].any()
    with pytest.warns(UserWarning, match="start again"):
        table = jaxtv.sweep(other(), seeds=1, out=tmp_path, allow_mixed_code=True)
    pd.testing.assert_frame_equal(table, jaxtv.sweep(other(), seeds=1), check_exact=True)


def test_a_value_that_is_worked_out_in_a_new_way_is_other_code(tmp_path):
    def config_with(factor):
        @dataclasses.dataclass
        class Config:
            drift: float = dataclasses.field(init=False, default=factor)

            def __getitem__(self, name):
                return self.drift if name == "drift" else 200

        return Config()

    interrupted(walk(), tmp_path, 400, seeds=1, config=config_with(0.5))
    with pytest.raises(InputError, match="checkpoint from other code"):
        jaxtv.sweep(walk(), config_with(0.6), seeds=1, out=tmp_path)


@pytest.mark.parametrize("place", [0.02, 0.5, None])
def test_a_damaged_checkpoint_starts_again(whole, tmp_path, place):
    (saved,) = interrupted(walk(), tmp_path, 400, chunk=2, seeds=2)
    contents = bytearray(saved.read_bytes())
    if place:
        contents[int(place * len(contents))] ^= 1
    saved.write_bytes(contents if place else contents[:-30])
    with pytest.warns(UserWarning, match="is damaged"):
        table, step = first_step(walk(), tmp_path, seeds=2, chunk=2)
    pd.testing.assert_frame_equal(table, whole[:2], check_exact=True)
    assert step == 8


class Distant(ThreadPoolExecutor):
    """Copies everything that goes to a worker or comes back, as a cluster does."""

    def submit(self, function, *arguments):
        def copied(value):
            return cloudpickle.loads(cloudpickle.dumps(value))

        sent = copied(arguments)
        return super().submit(lambda: copied(function(*sent)))


def test_a_state_travels_to_workers_and_survives_a_narrower_chunk(whole, tmp_path, monkeypatch):
    advance = StagedRunner.advance

    def cramped(self, width, inputs, keep, paused, seconds):
        if width > 1 and paused and paused.calls > 150:
            raise MemoryError
        return advance(self, width, inputs, keep, paused, seconds)

    with Distant(2) as executor:
        interrupted(walk(), tmp_path, 400, chunk=4, executor=executor)
        monkeypatch.setattr(StagedRunner, "advance", cramped)
        with pytest.warns(UserWarning, match="out of memory"):
            table, step = first_step(walk(), tmp_path, executor=executor, checkpoint_seconds=0)
    pd.testing.assert_frame_equal(table, whole, atol=1e-3)
    assert step >= 400 and not list((tmp_path / "checkpoints").iterdir())


def test_progress_gives_each_point_once_and_then_the_row(whole):
    for experiment in (walk(), dataclasses.replace(walk(), run=lambda *given: walk().run(*given))):
        seen = []
        jaxtv.sweep(experiment, seeds=[2], chunk=2, on_progress=seen.append)
        *points, last = seen
        assert [(p.steps, p.total_steps) for p in points] == [(n, 800) for n in range(8, 801, 8)]
        places = [each.metrics["place"] for each in points]
        np.testing.assert_allclose(places, whole["place_curve"][2], atol=1e-3)
        assert last.is_final and last.metrics["late"] == 189.5 and last.seed == 2
        assert last.options == {"calls": 200, "drift": 0.5}
        assert (last.steps_per_second > 0) == isinstance(experiment.run, jaxtv.Stages)


def test_the_log_moves_within_a_run(monkeypatch, capsys):
    monkeypatch.setattr("jaxtv.sweeps.execute.progress_bar._SECONDS_BETWEEN_LINES", -1)
    jaxtv.sweep(dataclasses.replace(walk(), headline=["index"]), seeds=1, checkpoint_seconds=0)
    (line,) = (x for x in capsys.readouterr().err.splitlines() if "index 98.5 at 50%" in x)
    assert line.startswith("0/1 runs, ") and " steps/s, " in line


def scalars_in(folder):
    """By tag and step, as TensorBoard reads them: a record is framed by 12 and 4 bytes."""
    from tensorboardX.proto.event_pb2 import Event

    found = {}
    for path in folder.iterdir():
        rest = path.read_bytes()
        while rest:
            size = int.from_bytes(rest[:8], "little")
            event, rest = Event.FromString(rest[12 : 12 + size]), rest[16 + size :]
            found |= {(each.tag, event.step): each.simple_value for each in event.summary.value}
    return found


def test_tensorboard_gets_the_curves_as_they_grow(tmp_path, monkeypatch):
    writing = pytest.importorskip("tensorboardX.event_file_writer")
    # Both launches fall within one second, which is all that a file's name tells.
    monkeypatch.setattr(writing, "time", SimpleNamespace(time=lambda: 2e9))
    given = {"grid": {"drift": [1, 2]}, "seeds": 1, "tensorboard": True}
    interrupted(walk(), tmp_path, 400, **given)
    (folder,) = tmp_path.glob("tensorboard/drift=2.0,*/seed=0")
    assert ("place", 392) in scalars_in(folder) and ("place", 800) not in scalars_in(folder)
    row = jaxtv.sweep(walk(), out=tmp_path, **given).iloc[1]
    found = scalars_in(folder)
    assert [found["place", step] for step in row["place_curve_x"]] == row["place_curve"].tolist()
    assert found["final/place", 800] == row["place"]
    with pytest.raises(InputError, match="give out"):
        jaxtv.sweep(walk(), **given)


@pytest.mark.parametrize(
    "old, new, message",
    [
        (
            "return jaxtv.Start(",
            "return dict(state=state) or jaxtv.Start(",
            "must return jaxtv.Start",
        ),
        ('config["calls"],', 'config["drift"] * 8,', "needs drift as a plain value"),
        ('config["calls"],', "0,", "init returns calls=0"),
        ("    return kernel", "    return None", "must return a function"),
        ("return state, {", "return state or {", "must return a function"),
        ("* 1.01", "* jnp.float32(2)", r"state\['coarse'\] was bfloat16\[2\] and became float32"),
        ('"key": key, "place": place,', '"more": key,', "a state like that of init"),
        (
            '{"place": place, "index"',
            '{"place": state["coarse"], "index"',
            "'place' must be a number",
        ),
    ],
)
def test_a_mistake_in_the_stages_is_named(old, new, message):
    assert old in WALK
    with pytest.raises(InputError, match=message):
        jaxtv.sweep(walk(WALK.replace(old, new)))


def command(*arguments, cwd, before="", **environment):
    code = f"{before}\nfrom jaxtv.cli import main\nraise SystemExit(main())"
    return subprocess.Popen(
        [sys.executable, "-c", code, "run", *arguments],
        cwd=cwd,
        env=os.environ | environment,
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
    )


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def calls_saved(folder):

    files = (np.load(path) for path in Path(folder).glob("checkpoints/[!.]*.npz"))
    return [json.loads(file["header"].tobytes())["calls"] for file in files]


@pytest.mark.long
def test_sigterm_saves_at_once_and_several_devices_go_on_from_there(tmp_path):
    (tmp_path / "walk.py").write_text(WALK)
    given = "walk.py:experiment", "--calls", "500000000", "--chunk", "1", "--out", "out"
    given += "--seeds", "2", "--checkpoint-seconds", "1000"
    talkative = "import jaxtv.sweeps.execute.progress_bar as p; p._SECONDS_BETWEEN_LINES = 0"
    reached = [0]
    for devices in "1", "2", "1":
        process = command(*given, cwd=tmp_path, before=talkative, JAX_NUM_CPU_DEVICES=devices)
        lines = (line for line in process.stderr if "steps/s" in line)
        assert [next(lines) for _ in range(4)]
        process.terminate()
        assert "the runs under way are saved" in process.communicate()[1]
        assert process.returncode == -signal.SIGTERM
        reached.append(max(calls_saved(tmp_path / "out")))
    assert reached == sorted(set(reached))


@pytest.mark.long
def test_a_command_on_dask_is_killed_and_goes_on(whole, tmp_path):
    from distributed import LocalCluster

    (tmp_path / "walk.py").write_text(WALK)
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **local) as cluster:
        given = "walk.py:experiment", "--chunk", "2", "--seeds", "2", "--out", "out"
        given += "--scheduler", cluster.scheduler_address
        process = command(*given, "--checkpoint-seconds", "0", cwd=tmp_path)
        wait_for(lambda: max(calls_saved(tmp_path / "out"), default=0) > 20, process)
        process.kill()
        process.communicate()
        process = command(*given, cwd=tmp_path, before=QUIET)
        assert "going on from the checkpoints of 2 runs" in process.communicate()[1]
    pd.testing.assert_frame_equal(jaxtv.load(tmp_path / "out"), whole[:2], check_exact=True)


QUIET = "import jaxtv; jaxtv.report = lambda *_, **__: ''"
DIES_WHILE_SAVING = """
import os, signal
fsync, saves = os.fsync, []
def half_written(file):
    if "checkpoints" in os.readlink(f"/proc/self/fd/{file}") and not saves.append(1) and saves[2:]:
        os.ftruncate(file, os.fstat(file).st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    fsync(file)
os.fsync = half_written
"""


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_closed_loop_that_is_killed_ten_times_ends_with_the_same_row(tmp_path):
    given = ["closed-loop", "--bonus", "count", "--tv", "none", "--size", "3", "--hidden", "8"]
    given += ["--steps", "64000", "--environments", "2", "--rollout-length", "32", "--seeds", "1"]
    given += ["--batch-size", "32", "--episode-length", "7", "--chunk", "1"]
    assert command(*given, "--out", "whole", cwd=tmp_path, before=QUIET).wait() == 0
    folder, reached = tmp_path / "killed", [0]
    given += ["--out", "killed", "--checkpoint-seconds", "0"]
    for kill, more in enumerate(np.random.default_rng(0).integers(5, 60, 10)):
        while_saving = kill % 3 == 2
        process = command(*given, cwd=tmp_path, before=DIES_WHILE_SAVING * while_saving)
        if not while_saving:
            goal = reached[-1] + more
            wait_for(lambda goal=goal: max(calls_saved(folder), default=0) >= goal, process)
            process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        assert not while_saving or list(folder.glob("checkpoints/.*"))
        reached += calls_saved(folder)
    assert reached == sorted(set(reached)) and len(reached) == 11
    assert command(*given, cwd=tmp_path, before=QUIET).wait() == 0
    table, expected = jaxtv.load(folder), jaxtv.load(tmp_path / "whole")
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    kept = (jaxtv.load_artifacts(each, table.iloc[0]) for each in (folder, tmp_path / "whole"))
    jax.tree.map(np.testing.assert_array_equal, *kept)
