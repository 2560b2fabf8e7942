"""Compiling for an H100 that is not there, and reading the kernels off the result."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jax._src import xla_bridge  # the public way to a topology needs a device

BYTES_PER_SECOND = 3.35e12
ASSUMED_TRIPS = 10  # of a loop whose length depends on its data

# The SXM card, as XLA's own table of devices has it.
_DEVICE = {
    "threads_per_block_limit": 1024,
    "threads_per_warp": 32,
    "threads_per_core_limit": 2048,
    "shared_memory_per_block": 49_152,
    "shared_memory_per_core": 233_472,
    "shared_memory_per_block_optin": 232_448,
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "cuda_compute_capability": "{ major: 9 }",
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 65_535,
    "block_dim_limit_z": 65_535,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 52_428_800,
    "device_memory_size": 84_942_979_072,
    "registers_per_core_limit": 65_536,
    "registers_per_block_limit": 65_536,
}
_LAUNCHED = {"fusion", "custom-call", "copy", "sort", "fft"}
_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) \(.*?\{\n(.*?)^\}", re.S | re.M)
_INSTRUCTION = re.compile(r"^\s*(?:ROOT )?%(\S+) = (\(.*?\)|\S+) ([\w-]+)\((.*?)\)(,.*)?$", re.M)


class Kernel(NamedTuple):
    name: str
    shape: str
    moves: int  # bytes of its operands and results, in one launch
    launches: int = 1
    is_guessed: bool = False  # it is in a loop of unknown length, or in a branch

    @property
    def total(self) -> int:
        return self.launches * self.moves


class _Instruction(NamedTuple):
    name: str
    shape: str
    kind: str
    operands: str
    details: str


def device() -> Any:
    """A stand-in that can be compiled for, and cannot run anything."""
    xla_bridge._discover_and_register_pjrt_plugins()
    if "cuda" not in xla_bridge._topology_factories:
        raise SystemExit("this needs JAX's CUDA plugin, which `make gpu-cost` installs")
    target = (
        f"gpu_device_info {{ {' '.join(f'{name}: {value}' for name, value in _DEVICE.items())} }} "
        'platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3" '
        "dnn_version_info { major: 9 minor: 7 } runtime_version { major: 12 minor: 8 }"
    )
    topology = xla_bridge._topology_factories["cuda"]("", target_config=target, topology="1x1x1")
    return topology._make_compile_only_devices()[0]


def kernels(compiled_text: str) -> list[Kernel]:
    """Every kernel of a compiled program, with its loops multiplied out."""
    found = _COMPUTATION.findall(compiled_text)
    bodies = {
        name: [_Instruction(*parts) for parts in _INSTRUCTION.findall(body)]
        for _, name, body in found
    }
    return list(_walk(bodies, next(name for is_entry, name, _ in found if is_entry)))


def _walk(bodies: dict[str, list[_Instruction]], name: str) -> Iterator[Kernel]:
    sizes = {instruction.name: _bytes(instruction.shape) for instruction in bodies[name]}
    for label, shape, kind, operands, details in bodies[name]:
        inner = re.search(r"(?:body|to_apply|calls)=%([\w.-]+)", details)
        if kind in ("while", "call"):
            known = re.search(r'known_trip_count":\{"n":"(\d+)"', details)
            is_open = kind == "while" and not known
            trips = int(known[1]) if known else ASSUMED_TRIPS if is_open else 1
            for kernel in _walk(bodies, inner[1]):
                yield kernel._replace(
                    launches=trips * kernel.launches, is_guessed=is_open or kernel.is_guessed
                )
        elif kind == "conditional":
            branches = [[*_walk(bodies, branch)] for branch in re.findall(r"%([\w.-]+)", details)]
            dearest = max(branches, key=lambda branch: sum(kernel.total for kernel in branch))
            yield from (kernel._replace(is_guessed=True) for kernel in dearest)
        elif kind in _LAUNCHED:
            holds = {instruction.kind for instruction in bodies[inner[1]]} if inner else set()
            read = [sizes[operand] for operand in re.findall(r"%([\w.-]+)", operands)]
            if kind == "fusion":
                shares = _shares_read(bodies[inner[1]])
                read = [round(size * share) for size, share in zip(read, shares, strict=True)]
            yield Kernel(label, shape, _moved(holds, read, sizes[label]))


def _shares_read(body: list[_Instruction]) -> list[float]:
    """Of each operand of a fusion. What only feeds slices is read only that far."""
    elements = {each.name: _elements(each.shape) for each in body}
    shares = dict.fromkeys(elements, 0.0) | {body[-1].name: 1.0}
    for user in reversed(body):
        for name in set(re.findall(r"%([\w.-]+)", user.operands)):
            if user.kind == "slice":
                shares[name] += elements[user.name] / elements[name]
            else:
                is_elementwise = elements[user.name] == elements[name] and user.kind != "tuple"
                shares[name] += shares[user.name] if is_elementwise else 1
    parameters = {int(each.operands): each.name for each in body if each.kind == "parameter"}
    return [min(shares[parameters[place]], 1) for place in sorted(parameters)]


def _elements(shape: str) -> int:
    axes = re.search(r"\[([\d,]*)\]", shape)[1]
    return math.prod(map(int, filter(None, axes.split(","))))


def _moved(holds: set[str], read: list[int], written: int) -> int:
    if holds & {"dynamic-slice", "gather"}:  # it reads no more of an array than it writes
        read = [min(size, written) for size in read]
    if holds & {"dynamic-update-slice", "scatter"}:  # it leaves its largest array in place
        return sum(size for size in read if size < max(read))
    return written + sum(read)


def _bytes(shape: str) -> int:
    return sum(
        (int(bits) // 8 if bits else 1) * math.prod(map(int, filter(None, axes.split(","))))
        for bits, axes in re.findall(r"[a-z](\d*)\[([\d,]*)\]", shape)
    )
