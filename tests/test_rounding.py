"""The emulation behind `make precision`. It changes its process for good, so it gets its own."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = """
import sys, jax, numpy as np
jax.config.update("jax_platforms", "cpu")
from scripts.findings.rounding import emulate
emulate(sys.argv[1])
kept, x, eye = 1 + 2.0 ** -int(sys.argv[2]), np.full((2, 2), 1, "f"), np.eye(2, dtype="f")
finer = x * (kept + (kept - 1) / 4)
assert (jax.jit(jax.numpy.matmul)(finer, eye) == kept).all()
assert (jax.numpy.matmul(finer, eye, precision="highest") == finer).all()
assert (jax.grad(lambda w: (jax.numpy.matmul(w, eye) * finer).sum())(eye) == kept).all()
assert jax.lax.platform_dependent(cpu=lambda: 0, default=lambda: 1) == 1
"""


@pytest.mark.parametrize(("name", "mantissa_bits"), [("tf32", "10"), ("bfloat16", "7")])
def test_products_and_their_gradients_keep_the_format_s_bits(name, mantissa_bits):
    command = [sys.executable, "-c", CHECK, name, mantissa_bits]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
