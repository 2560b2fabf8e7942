"""How much memory a worker may use, and what running out of it looks like."""

import contextlib
import ctypes
import os
import platform
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from jaxtv.errors import InputError

_USABLE_SHARE = 0.8
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The autotuner drops each kernel that it has no room to try, and then finds none left.
_NO_KERNEL_LEFT = "autotuning failed|no valid config|all configs failed"
_OUT_OF_MEMORY = re.compile(
    "RESOURCE_EXHAUSTED|out.of.memory|failed to allocate|ALLOC_FAILED|MemoryAllocation"
    f"|cuFFT.*(work area|scratch)|{_NO_KERNEL_LEFT}",
    re.IGNORECASE,
)


def usable_memory(device: Any) -> int:
    """In bytes. A CPU has what the machine, its container, Slurm and Dask all allow."""
    limit = (device.memory_stats() or {}).get("bytes_limit") or min(
        [psutil.virtual_memory().total, *_cgroup_limits(), *_slurm_limits(), *_dask_limits()]
    )
    return int(_USABLE_SHARE * limit)


def _cgroup_limits() -> Iterator[int]:
    """Of this process's control group and of each above it, in versions 1 and 2."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name, group = "memory.limit_in_bytes" if controllers else "memory.max", Path(path[1:])
        for folder in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
                yield int((_CGROUP_ROOT / controllers / folder / name).read_text())


def _slurm_limits() -> Iterator[int]:
    """A site may enforce these by polling, with no control group. Zero means the whole node."""
    per_node, per_core, cores = (
        int(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_core * cores:
        yield megabytes * 2**20


def _dask_limits() -> Iterator[int]:
    if distributed := sys.modules.get("distributed"):
        with contextlib.suppress(ValueError):  # this thread is not a worker's
            if limit := distributed.get_worker().memory_manager.memory_limit:
                yield limit


def memory_needed(executable: Any) -> int:
    """By one call, on each of its devices."""
    used = executable.memory_analysis()
    return used.argument_size_in_bytes + used.output_size_in_bytes + used.temp_size_in_bytes


def check_fits(needed: int, memory: int) -> None:
    if needed > memory:
        raise InputError(
            f"one run needs at least {needed / 2**30:,.1f} GiB and the device offers "
            f"{memory / 2**30:,.1f} GiB: make the run smaller"
        )


def is_out_of_memory(error: BaseException) -> bool:
    from_xla = isinstance(error, RuntimeError | ValueError) and not isinstance(error, InputError)
    return isinstance(error, MemoryError) or (from_xla and bool(_OUT_OF_MEMORY.search(str(error))))


def failed_alone(error: BaseException) -> InputError:
    """For one run that `is_out_of_memory`. A broken driver can look the same to the autotuner."""
    cause = str(error).partition("\n")[0]
    if re.search(_NO_KERNEL_LEFT, cause, re.IGNORECASE):
        return InputError(
            f"XLA found no kernel for one run alone ({cause}): check the GPU's set-up"
        )
    return InputError(f"one run alone is out of memory ({cause}): make it smaller")


def release_freed_memory() -> None:
    """glibc would keep the half gigabyte that each compile frees, in heaps that runs do not use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
