"""`jaxtv run`."""

import contextlib
import importlib
import re
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import jaxtv
from jaxtv import experiments
from jaxtv.cli.arguments import OPTION_PREFIX, add_options, flag, run_parser, typed_value
from jaxtv.errors import InputError, OptionError, unknown_name
from jaxtv.references import look_first_in
from jaxtv.sweeps import Experiment
from jaxtv.sweeps.configs import Schema, by_option, leaves
from jaxtv.sweeps.grids import read_axes
from jaxtv.sweeps.requests import read_request
from jaxtv.sweeps.sweep_files import read_sweep_file

_CONNECT_SECONDS = 10


def run(target: str, arguments: list[str]) -> None:
    path = Path(target).expanduser()
    is_file = path.suffix.lower() == ".toml"
    written: dict[str, Any] = {"experiment": target, "options": {}}
    if is_file:
        written = read_sweep_file(path)
        for folder in (Path(), path.parent):  # for the bonuses and worlds that it names
            look_first_in(folder)
    experiment = experiments.find(written["experiment"], path.parent if is_file else Path())
    schema = Schema(experiment.config)
    flags, typed = _parse(target, arguments, experiment, schema)

    name = path.stem if is_file else re.sub(r"[^\w-]+", "_", experiment.name)
    out = flags.pop("out", str(Path("results", name)))
    address = flags.pop("scheduler", None)
    asked = {key: written[key] for key in ("seeds", "first_seed", "points") if key in written}
    if "points" in asked:  # a flag overrides the points too
        points = [by_option(schema, point) for point in asked["points"]]
        asked["points"] = [{k: v for k, v in point.items() if k not in typed} for point in points]
    dry_run, mixed = flags.pop("dry_run"), flags.pop("allow_mixed_code")
    use_cache = not flags.pop("no_cache", False)
    try:
        grid = by_option(schema, written["options"]) | typed
        request = read_request(experiment, grid=grid, **asked | flags)
        # Only now that the request is known to be good are JAX and pandas worth their seconds.
        from jaxtv.cli import cache
        from jaxtv.sweeps.engine import carry_out

        with cache.compilation_cache(use_cache), _cluster(None if dry_run else address) as executor:
            table = carry_out(request, out, executor, mixed, dry_run, meanwhile=_load_reports)
    except OptionError as error:
        if is_file and error.name not in (*typed, *flags, "out", "scheduler"):
            raise InputError(f"{path}: {error}") from None
        raise

    if dry_run:
        print(_plan_text(table))
        return
    del table  # the report reads the whole folder
    print(jaxtv.report(out, experiment))
    print(f"\nwrote {Path(out) / 'report.html'}", file=sys.stderr)


def _load_reports() -> None:
    for module in ("jaxtv.reports", "matplotlib.backends.backend_pdf", "scipy.special"):
        importlib.import_module(module)


def _parse(
    target: str, arguments: list[str], experiment: Experiment, schema: Schema
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The command's own flags and the experiment's options, as far as they were given."""
    parser = run_parser(target, experiment.question, schema.options)
    defaults = {name: [value] for name, value in leaves(experiment.config)}
    add_options(parser, schema.options, defaults | read_axes(schema, experiment.grid))
    parsed, unknown = parser.parse_known_args(arguments)
    if unknown:
        known = [flag(name.removeprefix(OPTION_PREFIX)) for name in vars(parsed)]
        if unknown[0].startswith("-"):
            raise unknown_name("option", unknown[0].partition("=")[0], known)
        parser.error(f"{unknown[0]!r} follows a flag that takes no further value")
    given = {name: value for name, value in vars(parsed).items() if value is not None}
    typed = {
        name: [typed_value(name, declared, text) for text in given.pop(OPTION_PREFIX + name)]
        or [True]
        for name, declared in schema.options.items()
        if OPTION_PREFIX + name in given
    }
    return given, typed


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        problem = "needs Dask: install jaxtv with its cluster extra, pip install '.[cluster]'"
        raise OptionError("scheduler", address, problem) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        problem = "no Dask scheduler answers there; give the address that `dask scheduler` printed"
        raise OptionError("scheduler", address, problem) from None
    with client:
        if not client.nthreads():
            print("waiting for a worker to join the cluster", file=sys.stderr)
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise InputError("one chunk keeps killing its workers: try a smaller --chunk") from None


def _plan_text(programs: Any) -> str:
    to_do = programs["runs_to_do"]
    return (
        f"{programs.to_string(index=False)}\n\nruns to do: {to_do.sum():,} of "
        f"{programs['runs'].sum():,}\nprograms to compile: {(to_do > 0).sum():,}"
    )
