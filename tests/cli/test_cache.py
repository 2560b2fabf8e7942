import os
import subprocess
import sys

from jaxtv.cli.cache import prune

STUDY = """
import jaxtv
study = jaxtv.Experiment("one", lambda key, config: {"y": 2 * config["x"]}, {"x": 1.0})
"""
COUNTING = """
import sys, collections, jax, jaxtv
from jaxtv.cli import main, run
jaxtv.report = run._load_reports = lambda *_, **__: ""
events = collections.Counter()
jax.monitoring.register_event_listener(lambda name, **_: events.update([name.split("/")[-1]]))
assert main(["run", "one:study", *sys.argv[1:]]) == 0
print(events["cache_hits"])
"""


def test_the_cache_can_be_off_is_used_again_and_replaces_a_damaged_entry(tmp_path):
    (tmp_path / "one.py").write_text(STUDY)
    cache = tmp_path / "jaxtv"

    def hits_and_errors(out, *flags):
        process = subprocess.run(
            [sys.executable, "-c", COUNTING, "--out", out, *flags],
            cwd=tmp_path,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stderr
        return int(process.stdout.split()[-1]), process.stderr

    assert hits_and_errors("off", "--no-cache")[0] == 0 and not cache.exists()
    assert hits_and_errors("cold")[0] == 0
    (entry,) = cache.glob("*-cache")
    entry.write_bytes(entry.read_bytes()[:100])
    (neighbour := entry.with_name(entry.name.replace("-", "-0", 1))).write_bytes(b"another program")
    hits, errors = hits_and_errors("damaged")
    assert hits == 0 and "was damaged" in errors and neighbour.exists()
    hits, errors = hits_and_errors("mended")
    assert hits == 1 and "damaged" not in errors


def test_pruning_keeps_the_entries_that_were_used_last(tmp_path):
    read_and_written = {"a-cache": (9, 1), "b-cache": (2, 2), "c-cache": (3, 8), "notes": (0, 0)}
    for name, times in read_and_written.items():
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, times)
    prune(tmp_path, 29)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-cache", "c-cache", "notes"]
