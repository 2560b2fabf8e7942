"""`main`, which turns errors into one line and a status, and the short commands."""

import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import jaxtv
from jaxtv import experiments
from jaxtv.cli.arguments import flag, main_parser, respelled, run_parser
from jaxtv.cli.outside import outside_cause
from jaxtv.cli.printing import wants_print, write_for_print, write_inspection, write_report
from jaxtv.errors import InputError, OptionError

_RESUME = "Finished runs and checkpoints are kept, and the same command does the rest."
_UNCHANGED = "No stored run is lost."


def main(argv: Sequence[str] | None = None) -> int:
    # Collecting garbage would take a second of importing and tracing, and another of the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # as on standard error, where γ has no code
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = [respelled(argument) for argument in (sys.argv[1:] if argv is None else argv)]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _dispatch(arguments)
    except OptionError as error:
        return _fail(2, f"{flag(error.name)} {error.value}: {error.problem}")
    except InputError as error:
        return _fail(2, str(error))
    except Exception as error:
        if (cause := outside_cause(error)) is None:
            raise
        return _fail(1, f"{cause}. {_RESUME if arguments[0] == 'run' else _UNCHANGED}")
    except KeyboardInterrupt:
        _fail(130, f"interrupted. {_RESUME}")
        os._exit(130)  # a normal exit would wait for the chunks under way
    return 0


def _dispatch(arguments: list[str]) -> None:
    if arguments[:1] == ["run"]:
        if len(arguments) == 1 or arguments[1].startswith("-"):
            run_parser().parse_known_args(arguments[1:])  # answers --help
            run_parser().error("name an experiment or a sweep file first")
        from jaxtv.cli.run import run

        run(arguments[1], arguments[2:])
    elif (parsed := main_parser().parse_args(arguments)).command == "list":
        width = max(map(len, experiments.BUILT_IN))
        for name in experiments.BUILT_IN:
            print(f"{name:{width}}  {experiments.find(name).question}")
    elif parsed.command == "report" and wants_print(parsed):
        write_for_print(parsed)
    elif parsed.command == "report":
        write_report(parsed.folder, _experiment_of(parsed.folder, parsed.experiment), parsed.out)
    elif parsed.command == "inspect":
        write_inspection(parsed)
    elif parsed.command == "merge":
        table = jaxtv.merge(
            parsed.folders,
            parsed.out,
            experiment=_experiment_of(parsed.folders[0], parsed.experiment),
            allow_mixed_code=parsed.allow_mixed_code,
        )
        print(f"{parsed.out} holds {len(table):,} runs; `jaxtv report {parsed.out}` sums them up")
    else:
        print(_with_flags(jaxtv.repair(parsed.folder)))


def _experiment_of(folder: str, reference: str | None) -> "jaxtv.Experiment | None":
    from jaxtv.sweeps.store.folder import Folder

    # Only built-in names are followed: opening a colleague's results must not import their code.
    stored = Folder(folder).read_manifest().experiment
    if reference is None and stored["has_figures"] and stored["name"] in experiments.BUILT_IN:
        reference = stored["name"]
    return experiments.find(reference) if reference else None


def _with_flags(message: str) -> str:
    return re.sub("allow_mixed_code|rerun_changed", lambda name: flag(name[0]), message)


def _fail(status: int, message: str) -> int:
    print("jaxtv:", *_with_flags(message).splitlines(), file=sys.stderr, flush=True)
    return status


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"jaxtv: warning: {_with_flags(str(message))}", file=sys.stderr)
