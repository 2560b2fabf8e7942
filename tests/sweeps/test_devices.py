"""What the engine does for accelerators, as far as it shows without one."""

import json
import types
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
import psutil
import pytest
from jax.interpreters import batching, mlir

from jaxtv import InputError, sweep
from jaxtv.sweeps.compile.compiler import compiler_options
from jaxtv.sweeps.compile.programs import Program, Recipe, _constants_left_out
from jaxtv.sweeps.compile.sizing import Cost
from jaxtv.sweeps.execute import memory
from jaxtv.sweeps.execute.hardware import Hardware, local_hardware

GIB = 2**30
CPU = types.SimpleNamespace(memory_stats=lambda: None)


class ClaimsAGPU(ThreadPoolExecutor):
    """Says that it has a GPU, and runs on what there is."""

    def submit(self, function, *arguments):
        if function is local_hardware:
            return super().submit(Hardware, "cuda", "NVIDIA H100", 2, 8)
        return super().submit(function, *arguments)


def program_of(function):
    return Program(Recipe(lambda key, config: {"y": function(key)}, {}, {}, {}, False))


def test_every_sweep_names_its_device(capsys):
    sweep(lambda key, config: {"y": 1.0})
    assert capsys.readouterr().err == f"running on {local_hardware()}\n"
    with ClaimsAGPU() as workers:
        sweep(lambda key, config: {"y": 1.0}, executor=workers)
    assert capsys.readouterr().err == "running on workers with 2 × NVIDIA H100\n"
    sweep(lambda key, config: {"y": 1.0}, progress=False)
    assert not capsys.readouterr().err


def test_a_kernel_that_only_a_gpu_has_gets_a_fingerprint():
    kernel = jax.extend.core.Primitive("only_on_cuda")
    kernel.def_abstract_eval(lambda x: x)
    batching.defvectorized(kernel)
    mlir.register_lowering(kernel, mlir.lower_fun(jnp.sin, multiple_results=False), platform="cuda")
    program = program_of(lambda key: kernel.bind(jax.random.normal(key)))
    assert len(program.lowering("cuda").fingerprint) == 16
    with pytest.raises((NotImplementedError, InputError), match="only_on_cuda"):
        program.lowering("cpu")


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="this machine could lower it")
def test_a_callback_on_workers_of_another_kind_is_explained():
    def run(key, config):
        jax.debug.print("drawn")
        return {"y": 1.0}

    with ClaimsAGPU() as workers, pytest.raises(InputError, match="on one with that device"):
        sweep(run, executor=workers)


def test_an_edit_to_the_branch_that_ran_is_noticed_from_any_machine(tmp_path):
    def with_branch(on_gpu):
        def run(key, config):
            x = jax.random.normal(key)
            return {"y": jax.lax.platform_dependent(x, cpu=jnp.sin, default=on_gpu)}

        return run

    with ClaimsAGPU() as workers:
        sweep(with_branch(jnp.sin), seeds=2, out=tmp_path, executor=workers, deterministic=True)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert manifest["code"][0]["programs"][0]["platform"] == "cuda"
    assert manifest["launches"][0]["deterministic"] is True
    with pytest.raises(InputError, match="the code was edited"):
        sweep(with_branch(jnp.cos), seeds=3, out=tmp_path)
    assert len(sweep(with_branch(jnp.sin), seeds=3, out=tmp_path)) == 3


def test_one_entry_of_a_large_constant_changes_the_fingerprint():
    def fingerprint(table):
        program = program_of(lambda key: jnp.asarray(table)[jax.random.randint(key, (), 0, 9)])
        return program.lowering("cpu").fingerprint

    table = np.arange(100_000, dtype=np.float32)
    assert (
        fingerprint(table)
        == fingerprint(table.copy())
        != fingerprint(np.where(table == 5e4, 0, table))
    )


@pytest.mark.parametrize("inside", [{}, {"const_args": []}])
def test_a_jax_that_hides_its_constants_is_refused(inside):
    lowered = types.SimpleNamespace(_lowering=types.SimpleNamespace(**inside))
    with pytest.raises(InputError, match="hides a program's constants"):
        _constants_left_out(lowered, "func @main(%arg0: tensor<9xf32> {jax.const = true}) {\n")


def test_deterministic_operations_are_asked_of_a_gpu_with_an_option_that_xla_knows():
    options = compiler_options("gpu", Cost(1, 1, 1, False), 1, deterministic=True)
    assert options and not compiler_options("gpu", Cost(1, 1, 1, False), 1)
    assert jax.jit(jnp.sin).lower(0.0).compile(options)(0.0) == 0
    with pytest.raises(Exception, match="No such compile option"):
        jax.jit(jnp.cos).lower(0.0).compile({f"{name}_x": True for name in options})


@pytest.mark.parametrize(
    ("groups", "files", "variables", "expected"),
    [
        ("0::/", {"memory.max": "max"}, {}, 100),
        ("0::/", {"memory.max": 5 * GIB}, {}, 5),
        ("0::/job/step", {"job/memory.max": 10 * GIB, "job/step/memory.max": "max"}, {}, 10),
        ("5:cpu:/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 20 * GIB}, {}, 20),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, {}, 100),
        ("", {}, {"SLURM_MEM_PER_NODE": 30 * 1024}, 30),
        ("", {}, {"SLURM_MEM_PER_CPU": 10 * 1024, "SLURM_CPUS_ON_NODE": 4}, 40),
        ("", {}, {"SLURM_MEM_PER_NODE": 0}, 100),
    ],
)
def test_a_cpu_has_the_least_memory_that_anything_allows(
    groups, files, variables, expected, tmp_path, monkeypatch
):
    for name, text in {**files, "own": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory.os, "environ", {name: str(x) for name, x in variables.items()})
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(total=100 * GIB))
    assert memory.usable_memory(CPU) == 0.8 * expected * GIB
    gpu = types.SimpleNamespace(memory_stats=lambda: {"bytes_limit": 60 * GIB})
    assert memory.usable_memory(gpu) == 48 * GIB


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8.00GiB", True),
        ("INTERNAL: Failed to allocate 1073741824 bytes for new constant", True),
        ("INTERNAL: Failed to load in-memory CUBIN: CUDA_ERROR_OUT_OF_MEMORY", True),
        ("INTERNAL: failed to create cublas handle: CUBLAS_STATUS_ALLOC_FAILED", True),
        ("INTERNAL: Autotuning failed for HLO: %gemm_fusion_dot with error: NOT_FOUND", True),
        ("NOT_FOUND: No valid config found!", True),
        ("INTERNAL: Failed to create cuFFT batched plan with scratch allocator", True),
        ("INVALID_ARGUMENT: Executable expected shape f32[3]", False),
        ("INTERNAL: CUDA_ERROR_ILLEGAL_ADDRESS: an illegal memory access was encountered", False),
    ],
)
def test_xla_s_ways_of_running_out_of_memory_are_told_from_other_errors(message, expected):
    assert memory.is_out_of_memory(jax.errors.JaxRuntimeError(message)) == expected


def test_a_deterministic_launch_points_out_earlier_runs_that_were_not(tmp_path):
    def run(key, config):
        return {"y": 1.0}

    sweep(run, seeds=1, out=tmp_path)
    with pytest.warns(UserWarning, match="runs that were not deterministic"):
        sweep(run, seeds=1, out=tmp_path, deterministic=True)


def test_an_autotuner_that_fails_on_one_run_is_not_blamed_on_its_size():
    assert "smaller" in str(memory.failed_alone(RuntimeError("RESOURCE_EXHAUSTED")))
    assert "set-up" in str(memory.failed_alone(RuntimeError("NOT_FOUND: No valid config found!")))
