"""The devices of this process."""

import os
from typing import NamedTuple

import jax


class Hardware(NamedTuple):
    platform: str  # as programs are lowered for it: cpu, cuda, rocm or tpu
    kind: str
    devices: int
    cores: int

    def __str__(self) -> str:
        if self.platform == "cpu":
            return f"{self.cores} CPU core{'s' if self.cores > 1 else ''}"
        return self.kind if self.devices == 1 else f"{self.devices} × {self.kind}"


def local_hardware() -> Hardware:
    devices = jax.local_devices()
    platform = jax.export.default_export_platform()
    return Hardware(platform, devices[0].device_kind, len(devices), core_count())


def local_worker_count() -> int:
    """One per core if the only device is the CPU. Otherwise one, whose calls fill every device."""
    hardware = local_hardware()
    return hardware.cores if hardware.platform == "cpu" and hardware.devices == 1 else 1


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
