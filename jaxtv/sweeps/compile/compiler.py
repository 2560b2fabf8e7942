"""How hard XLA is asked to work on a program. These options set nothing global."""

from typing import Any

import jax

from jaxtv.sweeps.compile.sizing import Cost

_CPU_OPTIONS = {
    "xla_llvm_disable_expensive_passes": True,
    "xla_cpu_prefer_vector_width": 512,
    # The default order lets a run's operations overlap, which only costs when every core is busy.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}
_WORTH_SPLITTING = 100_000  # elements in an average operation, to share it among cores


def compiler_options(
    platform: str, run: Cost, width: int, deterministic: bool = False, is_slight: bool = False
) -> dict[str, Any]:
    """For a chunk of `width` runs. A stage that `is_slight` may run ten times slower, unnoticed."""
    if platform != "cpu":
        # It leaves out atomic sums, and autotuning, whose choice of kernels depends on timings.
        return {"xla_gpu_deterministic_ops": True} if deterministic and platform == "gpu" else {}
    options = dict(_CPU_OPTIONS)
    if width * run.work / run.operations < _WORTH_SPLITTING:
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    is_optimized = not (is_slight or jax.config.values["jax_disable_most_optimizations"])
    if jax.__version_info__ < (0, 11):  # its older emitters take half the time, for slower code
        options["xla_cpu_use_fusion_emitters"] = is_optimized
    return options | {"xla_backend_optimization_level": int(is_optimized)}


def compile_lightly(lowered: jax.stages.Lowered) -> jax.stages.Compiled:
    """For a program that runs a few times, briefly."""
    is_cpu, has_old_emitters = jax.default_backend() == "cpu", jax.__version_info__ < (0, 11)
    options: Any = {"xla_backend_optimization_level": 0, "xla_llvm_disable_expensive_passes": True}
    options |= {"xla_cpu_use_fusion_emitters": False} if has_old_emitters else {}
    return lowered.compile(options if is_cpu else {})
