"""Compiles the main programs for an H100 and prints what they would cost. It needs no GPU.

This is a model, not a timing: the kernels are XLA's own, but nothing runs, nothing is autotuned,
and every operand counts as read from the card's memory, though some would be in its cache.
"""

import argparse
import os
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"

import jax

from jaxtv.experiments import find
from jaxtv.sweeps.compile.compiler import compiler_options
from jaxtv.sweeps.compile.programs import Program, Recipe
from jaxtv.sweeps.execute.memory import memory_needed
from jaxtv.sweeps.request.grids import Resolver
from scripts.benchmarks import cartpole, h100

PROGRAMS = {
    "training": ("noisy-tv", {"d": 2, "probes": "none"}),
    "with-probes": ("noisy-tv", {"d": 2}),
    "explorer": ("explore", {}),
    "closed-loop": ("closed-loop", {}),
    "cartpole": ("scripts.benchmarks.cartpole:experiment", {}),
    "rejax": ("", {}),
}


def compiled(name: str, width: int, deterministic: bool) -> Any:
    if name == "rejax":
        on_device = jax.sharding.make_single_device_sharding(h100.device())
        seeds = jax.ShapeDtypeStruct((width,), "uint32", sharding=on_device)
        train = jax.vmap(lambda seed: cartpole.rejax_ppo().train(jax.random.key(seed)))
        return jax.jit(train).lower(seeds).compile()
    experiment_name, settings = PROGRAMS[name]
    experiment = find(experiment_name)
    program = Program(Recipe.of(experiment.run, Resolver(experiment)(settings)))
    return program.lower(width, [h100.device()]).compile(
        compiler_options("gpu", program.cost, width, deterministic)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--width", type=int, default=1024, help="runs in a chunk")
    parser.add_argument("--kernels", type=int, default=0, help="list this many of the dearest")
    parser.add_argument("--deterministic", action="store_true")
    options = parser.parse_args()
    width = options.width
    print(f"A model of an H100, not a timing: JAX {jax.__version__}, chunks of {width:,} runs\n")
    print(f"{'':14}{'launches':>12}{'GB moved':>12}{'MB of memory':>14}{'ms at 3.35 TB/s':>17}")
    print(f"{'':14}{'per chunk':>12}{'per run':>12}{'per run':>14}{'per run':>17}")
    for name in options.only:
        executable = compiled(name, width, options.deterministic)
        kernels = h100.kernels(executable.as_text())
        moved = sum(kernel.total for kernel in kernels) / width
        print(
            f"{name:14}{sum(kernel.launches for kernel in kernels):12,}{moved / 1e9:12.4g}"
            f"{memory_needed(executable) / width / 1e6:14.3g}"
            f"{1e3 * moved / h100.BYTES_PER_SECOND:17.3g}",
            flush=True,
        )
        for kernel in sorted(kernels, key=lambda kernel: -kernel.total)[: options.kernels]:
            print(
                f"{kernel.launches:26,}{kernel.total / width / 1e9:12.4g}"
                f"  {kernel.name} {kernel.shape[:60]}{' (guessed)' if kernel.is_guessed else ''}"
            )
    print(
        f"\nA loop whose length depends on its data counts {h100.ASSUMED_TRIPS} times, and a "
        "branch counts as its dearest side."
    )


if __name__ == "__main__":
    main()
