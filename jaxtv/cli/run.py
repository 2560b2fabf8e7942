"""`jaxtv run`."""

import contextlib
import dataclasses
import importlib
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxtv import experiments
from jaxtv.cli.arguments import (
    OPTION_PREFIX,
    add_options,
    add_part_options,
    default_text,
    flag,
    run_parser,
    typed_value,
)
from jaxtv.cli.outside import cluster
from jaxtv.cli.printing import write_report
from jaxtv.config.parts import Fields, part_of
from jaxtv.config.references import look_first_in
from jaxtv.config.schema import Schema, by_option, leaves, part_fields, spelled
from jaxtv.errors import InputError, OptionError, unknown_name
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import read_axes
from jaxtv.sweeps.request.reading import read_request
from jaxtv.sweeps.request.sweep_files import read_sweep_file

_ASKED = "seeds", "first_seed", "points", "search"
_CHOICE = "confirm", "maximize", "minimize", "across"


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
    with _naming(path if is_file else None, arguments):
        choice, winners = _choice_of_winners(arguments, schema), None
        if choice.pop("is_asked"):
            from jaxtv.sweeps.confirming import find_winners  # which loads pandas

            winners = find_winners(experiment, **choice)
        if winners and "search" in written:  # the search's own file only names the experiment
            written = {"options": {}}
        naming_parts = written | ({"points": winners.points} if winners else {})
        flags, typed = _parse(target, arguments, experiment, schema, naming_parts)
        flags = {name: value for name, value in flags.items() if name not in _CHOICE}

    if flags.pop("quick", False) and experiment.quick:
        experiment = experiment.quick
        written.pop("seeds", None)
    name = path.stem if is_file else re.sub(r"[^\w-]+", "_", experiment.name)
    out = flags.pop("out", choice["out"] if winners else str(Path("results", name)))
    address = flags.pop("scheduler", None)
    asked = {key: written[key] for key in _ASKED if key in written}
    if "points" in asked:  # a flag overrides the points too
        asked["points"] = [_left_by(typed, schema, point) for point in asked["points"]]
    dry_run = flags.pop("dry_run", False)
    use_cache = not flags.pop("no_cache", False)
    with _naming(path if is_file else None, arguments):
        grid = _left_by(typed, schema, written["options"]) | typed
        read = winners.request if winners else read_request
        request = read(experiment, grid=grid, **asked | flags)
        # Only now that the request is known to be good are JAX and pandas worth their seconds.
        from jaxtv.cli import cache
        from jaxtv.sweeps.engine import carry_out

        with cache.compilation_cache(use_cache), cluster(None if dry_run else address) as executor:
            table = carry_out(request, out, executor, dry_run, meanwhile=_load_reports)

    if dry_run:
        print(_plan_text(table))
        return
    del table  # the report reads the whole folder
    write_report(out, experiment)


def _choice_of_winners(arguments: list[str], schema: Schema) -> dict[str, Any]:
    """What `find_winners` needs. It comes first, since the winners' parts bring flags too."""
    known = [each for each in arguments if each not in ("-h", "--help")]
    given = vars(run_parser(fields=schema.options).parse_known_args(known)[0])
    choice = {name: given.get(name) for name in _CHOICE}
    choice["across"] = choice["across"] and list(map(spelled, choice["across"]))
    searched = Path(choice["confirm"] or "").expanduser().absolute()
    out = given["out"] or os.path.relpath(f"{os.path.normpath(searched)}-confirmed")
    return choice | {"out": out, "is_asked": any(value is not None for value in choice.values())}


@contextlib.contextmanager
def _naming(file: Path | None, arguments: list[str]) -> Iterator[None]:
    """Blames the sweep file for a bad value that no flag gave."""
    try:
        yield
    except OptionError as error:
        typed = {"--out", *(argument.partition("=")[0] for argument in arguments)}
        if file and flag(error.name) not in typed:
            raise InputError(f"{file}: {error}") from None
        raise


def _left_by(typed: dict[str, Any], schema: Schema, written: dict[str, Any]) -> dict[str, Any]:
    """A file's settings, without those that flags replace or whose part they replace."""
    known = set(map(spelled, schema.part_options))
    kept = dict(leaves(written))
    for name in list(kept):
        if (choice := part_of(spelled(name), schema.parts)) in typed and spelled(name) not in known:
            warnings.warn(f"{name} is no option of this {choice}, and is left out", stacklevel=1)
            del kept[name]
    return {
        name: x for name, x in by_option(schema, kept).items() if not schema.overlaps(name, typed)
    }


def _load_reports() -> None:
    for module in ("jaxtv.reports", "matplotlib.backends.backend_pdf", "scipy.special"):
        importlib.import_module(module)


def _parse(
    target: str, arguments: list[str], experiment: Experiment, schema: Schema, written: Any
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The command's own flags and the experiment's options, as far as they were given."""
    parser = run_parser(target, experiment.question, schema.options)
    if experiment.quick:
        parser.add_argument("--quick", action="store_true", help="run a small part, for a look")
    defaults: dict[str, Any] = {name: [value] for name, value in leaves(experiment.config)}
    defaults |= read_axes(schema, schema.default_axes(experiment.grid))
    shown = {name: " ".join(map(default_text, defaults[name])) for name in schema.options}
    title = "options of the experiment; several values make an axis"
    add_options(parser, title, schema.options, shown)
    if schema.parts:  # which further flags exist depends on these
        early = parser.parse_known_args([a for a in arguments if a not in ("-h", "--help")])[0]
        named = {choice: getattr(early, OPTION_PREFIX + choice) for choice in schema.parts}
        grid = {choice: names for choice, names in named.items() if names}
        grid |= {n: x for n, x in leaves(written["options"]) if spelled(n) not in grid}
        offered = schema.offer_parts(experiment.grid, grid, written.get("points") or [{}])
        usual = _usual_fields(schema, offered) if {"-h", "--help"} & set(arguments) else {}
        for choice, fields in offered.items():
            add_part_options(parser, choice, fields, usual)
        short = {
            name: dataclasses.replace(option, help=f"sets each {ending} of the {choice}")
            for name, (choice, (ending, option)) in schema.short_names.items()
        }
        add_options(parser, "short names for options of the parts", short, {})
    parsed, unknown = parser.parse_known_args(arguments)
    if unknown:
        known = [flag(name.removeprefix(OPTION_PREFIX)) for name in vars(parsed)]
        if (name := unknown[0].partition("=")[0]).startswith("-"):
            if owner := part_of(name, list(map(flag, schema.parts))):
                owned = [each for each in known if each.startswith(f"{owner}.")]
                raise unknown_name(f"option of the chosen {owner[2:]}:", name, owned)
            raise unknown_name("option", name, known)
        parser.error(f"{unknown[0]!r} follows a flag that takes no further value")
    given = {name: value for name, value in vars(parsed).items() if value is not None}
    typed = {
        name: [typed_value(name, declared, text) for text in given.pop(OPTION_PREFIX + name)]
        or [True]
        for name, declared in schema.typed_options.items()
        if OPTION_PREFIX + name in given
    }
    return given, typed


def _usual_fields(schema: Schema, offered: dict[str, dict[Any, Fields]]) -> Fields:
    """With the defaults that the parts have together, if one world and one agent are named."""
    if all(len(offered.get(choice, ())) <= 1 for choice in ("world", "agent", "task")):
        with contextlib.suppress(InputError):
            first = {choice: next(iter(names)) for choice, names in offered.items()}
            return part_fields(schema.resolve(first)[0])
    return {}


def _plan_text(programs: Any) -> str:
    to_do, saved = programs["runs_to_do"], programs["checkpointed"].sum()
    shown = programs if saved else programs.drop(columns="checkpointed")
    resumed = f", of which {saved:,} go on from checkpoints" if saved else ""
    return (
        f"{shown.to_string(index=False)}\n\nruns to do: {to_do.sum():,} of "
        f"{programs['runs'].sum():,}{resumed}\nprograms to compile: {(to_do > 0).sum():,}"
    )
