import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


@pytest.mark.parametrize(
    ("listing", "settings", "expected"),
    [
        ("GPU 0: NVIDIA H100 80GB HBM3", [], "--editable '.[cuda]'"),
        ("NVIDIA-SMI has failed to reach the driver", [], "--editable '.'"),
        ("GPU 0: NVIDIA H100 80GB HBM3", ["ACCELERATOR=cpu"], "--editable '.'"),
        ("", ["ACCELERATOR=tpu"], "--editable '.[tpu]'"),
        ("", ["ACCELERATOR=gpu"], "ACCELERATOR=gpu: choose from cpu, cuda, tpu"),
    ],
)
def test_make_run_installs_for_the_accelerator(listing, settings, expected, tmp_path):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {listing}")
    (tmp_path / "nvidia-smi").chmod(0o755)
    plan = subprocess.run(
        ["make", "--dry-run", "run", f"VENV={tmp_path}/venv", *settings],
        cwd=Path(__file__).parents[1],
        env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert expected in plan.stdout + plan.stderr
