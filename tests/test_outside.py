import jax
import pytest

from jaxtv.cli.outside import outside_cause


@pytest.mark.parametrize(
    ("error", "named"),
    [
        (MemoryError(), "memory"),
        (OSError(28, "No space left on device"), "space"),
        (jax.errors.JaxRuntimeError("INTERNAL: CUDA_ERROR_ECC_UNCORRECTABLE\nmore"), "ECC"),
    ],
)
def test_a_failure_outside_is_named_in_one_line(error, named):
    assert named in outside_cause(error) and "\n" not in outside_cause(error)


@pytest.mark.parametrize(
    "error", [KeyError("x"), jax.errors.JaxRuntimeError("INTERNAL: CpuCallback error")]
)
def test_a_fault_in_some_code_keeps_its_traceback(error):
    assert outside_cause(error) is None
