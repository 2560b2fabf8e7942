"""The command line's grammar. Nothing here loads JAX, so help answers at once."""

import argparse
import ast
import dataclasses
import enum
import re
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import jaxtv
from jaxtv.config.options import Option, plain
from jaxtv.config.parts import Fields
from jaxtv.errors import InputError, OptionError

OPTION_PREFIX = "option:"  # keeps an experiment's options apart from the command's own
# A config field of the same name wins over any of these.
_RUN_FLAGS: dict[str, dict[str, Any]] = {
    "--artifacts": {
        "metavar": "{auto,first,all,none}",
        "help": "seeds whose parameters and arrays are kept; auto is all that fit in 2 GB",
    },
    "--chunk": {"metavar": "N", "help": "runs per device and call (default: sized for it)"},
    "--scheduler": {"metavar": "ADDRESS", "help": "run on the Dask cluster at this address"},
    "--dry-run": {"action": "store_true", "help": "only count the runs to do, and the programs"},
    "--rerun-changed": {"action": "store_true", "help": "run edited code's stored settings again"},
    "--allow-mixed-code": {"action": "store_true", "help": "add to rows that came from other code"},
    "--deterministic": {"action": "store_true", "help": "have a GPU give the same bits each time"},
    "--no-cache": {"action": "store_true", "help": "neither read nor write the compile cache"},
    "--search": {"metavar": "N", "help": "draw N settings from ranges, such as 1e-4:1e-2:log"},
    "--confirm": {"metavar": "DIR", "help": "run the best settings of this search on fresh seeds"},
    "--maximize": {"metavar": "METRIC", "help": "with --confirm: what the best has most of"},
    "--minimize": {"metavar": "METRIC", "help": "or least of"},
    "--across": {
        "metavar": "OPTION",
        "nargs": "*",
        "help": "with --confirm: the axes that share one best setting (default: world)",
    },
    "--checkpoint-seconds": {"metavar": "S", "help": "between saves, or none (default: 60)"},
    "--tensorboard": {"action": "store_true", "help": "write growing curves to DIR/tensorboard"},
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation would break as soon as a later option shared it.
        super().__init__(allow_abbrev=False, **settings)
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")  # with -1e-3

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def flag(name: str) -> str:
    return "--" + name.lower().replace("_", "-")


def respelled(argument: str) -> str:
    """A flag in its one spelling; anything else as it is."""
    name, equals, value = argument.partition("=")
    return flag(name[2:]) + equals + value if name.startswith("--") else argument


def main_parser() -> Parser:
    parser = Parser(prog="jaxtv", description="Curiosity research in JAX.")
    parser.add_argument("--version", action="version", version=f"jaxtv {jaxtv.__version__}")
    commands = parser.add_subparsers(
        dest="command", required=True, metavar="{list,run,report,inspect,merge,repair}"
    )
    commands.add_parser("list", help="the experiments, and what each asks")
    commands.add_parser("run", help="sweep an experiment or a sweep file", add_help=False)
    report = commands.add_parser("report", help="tables and figures again, from stored results")
    report.add_argument("folder", metavar="DIR")
    report.add_argument(
        "--experiment", metavar="MODULE:ATTRIBUTE", help="your own experiment, for its figures"
    )
    report.add_argument("--out", metavar="DIR", help="where to write (default: beside the results)")
    _add_print_options(report)
    _add_inspect(
        commands.add_parser("inspect", help="where agents went, and what their bonus paid")
    )
    merge = commands.add_parser("merge", help="join folders whose rows came from the same code")
    merge.add_argument("folders", metavar="DIR", nargs="+")
    merge.add_argument("--out", metavar="DIR", required=True, help="a new folder, or one to add to")
    merge.add_argument(
        "--experiment",
        metavar="MODULE:ATTRIBUTE",
        help="your own experiment, to compare folders that ran different programs",
    )
    merge.add_argument(
        "--allow-mixed-code", action="store_true", help="take rows of other code too"
    )
    repair = commands.add_parser("repair", help="save every sound row of a damaged folder")
    repair.add_argument("folder", metavar="DIR")
    return parser


def _add_inspect(parser: argparse.ArgumentParser) -> None:
    add, several = parser.add_argument, dict[str, Any](nargs="+", action="extend")
    add("folder", metavar="DIR", help="of the closed loop or the gauntlet")
    add("--where", metavar="OPTION=VALUE", **several, help="keep only these runs")
    add("--seed", metavar="K", **several, help="(default: each setting's median and worst)")
    add("--runs", metavar="N", help="the most that are shown (default: 8)")
    add("--out", metavar="DIR", help="where to write (default: beside the results)")
    add("--no-cache", **_RUN_FLAGS["--no-cache"])


def _add_print_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "one figure or table for print, in place of the report"
    ).add_argument
    add("--figure", metavar="FILE", help="draw the metrics into this .pdf, .png or .svg")
    add("--table", metavar="FILE", help="write them into this .tex or .md")
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--metric", metavar="NAME", **several, help="columns; a NAME_curve is drawn over time")
    add("--x", metavar="OPTION", help="the figure's horizontal axis")
    for name, meaning in {
        "color": "what the figure's colours show",
        "panels": "what has a panel for each value",
        "rows": "what the table's rows show",
        "columns": "what has a column for each value",
        "pool": "what to average over",
        "tasks": "what to aggregate over, such as world",
    }.items():
        add(f"--{name}", metavar="OPTION", **several, help=meaning)
    add(
        "--normalize",
        action=argparse.BooleanOptionalAction,
        help="scale each task to its range (default: with several tasks)",
    )
    add("--statistic", metavar="NAME", help="mean, median or iqm; with --tasks also optimality_gap")
    add("--where", metavar="OPTION=VALUE", **several, help="keep only these runs")
    add("--label", metavar="NAME=TEXT", **several, help="for a column, a value or OPTION=VALUE")
    add("--math", action="store_true", default=None, help="a label's $…$ is LaTeX maths")
    add("--size", metavar=("WIDTH", "HEIGHT"), nargs=2, help="of the figure, in inches")
    add("--share-y", metavar="{true,false}", help="whether panels have one scale (default: true)")
    add("--smooth", metavar="N", help="draw a curve's moving mean over this odd number of points")
    add("--digits", metavar="N", help="decimal places in the table")
    add("--error", metavar="{interval,se}", help="what follows a mean in the table")
    add("--bold", metavar="{column,row}", help="in each, the best and those as good")
    add("--best", metavar="{highest,lowest}", help="(default: lowest only for a known cost)")


def run_parser(
    target: str = "EXPERIMENT", description: str = "", fields: Iterable[str] = ()
) -> Parser:
    parser = Parser(
        prog=f"jaxtv run {target}".replace("%", "%%"),
        usage="%(prog)s [--OPTION VALUE [VALUE ...]] [--seeds N] [--first-seed K] [--out DIR]",
        description=description
        or "EXPERIMENT is a name from `jaxtv list`, your own MODULE:ATTRIBUTE, or a SWEEP.toml. "
        "Name it before --help to see its options.",
    )
    add = parser.add_argument
    add("--seeds", metavar="N", help="how many seeds to run at each point")
    add("--first-seed", metavar="K", help="where the seeds start (default: 0)")
    add(
        "--out", metavar="DIR", help="the folder to write, resume or extend (default: results/NAME)"
    )
    taken = set(map(flag, fields))
    for name, settings in _RUN_FLAGS.items():
        if name not in taken:
            add(name, **settings)
    return parser


def add_options(
    parser: Parser, title: str, options: Mapping[str, Option], defaults: Mapping[str, str]
) -> None:
    group = parser.add_argument_group(title)
    for name, declared in options.items():
        default = f" (default: {defaults[name]})" if name in defaults else ""
        try:
            group.add_argument(
                flag(name),
                dest=OPTION_PREFIX + name,
                nargs="*" if "true" in declared.choices else "+",  # alone, a switch is on
                action="extend",
                metavar="{" + ",".join(declared.words) + "}" if declared.offers_words else "V",
                help=(declared.help + default).strip().replace("%", "%%"),
            )
        except argparse.ArgumentError:
            problem = f"the field {name!r} has the name of the flag {flag(name)}"
            raise InputError(f"{problem}: rename it") from None


def add_part_options(
    parser: Parser, choice: str, offered: Mapping[Any, Fields], usual: Fields
) -> None:
    """Those of each chosen part, by its name. `usual` has the defaults that follow another."""
    options: dict[str, Option] = {}
    defaults: dict[str, list[str]] = {}
    for part, fields in offered.items():
        for name, field in fields.items():
            options.setdefault(name, field.option)
            is_usual = field.follows or len(offered) == 1
            text = default_text((usual.get(name, field) if is_usual else field).value)
            text += (
                f", as it follows the {field.follows.partition('.')[0]}" if field.follows else ""
            )
            is_shared = all(each.get(name) == field for each in offered.values())
            text += "" if is_shared else f" for {default_text(part)}"
            defaults.setdefault(name, []).append(text)
    if options:
        names = " ".join(map(default_text, offered))
        title = f"options of {flag(choice)} {names}; name another to see its own"
        shown = {name: "; ".join(dict.fromkeys(texts)) for name, texts in defaults.items()}
        add_options(parser, title.replace("%", "%%"), options, shown)


def default_text(value: Any) -> str:
    if value is dataclasses.MISSING:
        return "must be given"
    value = plain(value)
    if isinstance(value, enum.Enum):
        return value.name
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def typed_value(name: str, declared: Option, text: str) -> Any:
    """Text for the engine to read, or a Python literal where the field's type does not say how."""
    if declared.reads_text:
        return text
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        if declared.is_tuple:
            raise OptionError(name, text, "must be values with commas, such as 64,64") from None
        return text
    return (value,) if declared.is_tuple and isinstance(value, int | float | str) else value
