"""`jaxtv report`, whole or as one figure or table for print, and `jaxtv inspect`."""

import argparse
import io
import sys
from pathlib import Path
from typing import Any

import jaxtv
from jaxtv._util.files import OwnFiles
from jaxtv.cli.arguments import flag
from jaxtv.errors import InputError, OptionError

_SHARED = "pool", "tasks", "normalize", "statistic", "math"
_OWN = {
    "figure": ("x", "color", "panels", "size", "share_y", "smooth"),
    "table": ("rows", "columns", "digits", "error", "bold", "best"),
}
_SUFFIXES = {"figure": (".pdf", ".png", ".svg"), "table": (".tex", ".md")}
_PNG_DPI = 300
_RECORD = ".printed-by-jaxtv"  # apart from a report's, which must not replace these


def write_report(
    folder: str, experiment: "jaxtv.Experiment | None", out: str | None = None
) -> None:
    print(jaxtv.report(folder, experiment, out=out))
    page = OwnFiles(Path(out or folder).expanduser()).path_of("report.html")
    print(f"\nwrote {page}", file=sys.stderr)


def write_inspection(parsed: argparse.Namespace) -> None:
    from jaxtv.cli.cache import compilation_cache  # which loads JAX

    given = {name: value for name, value in vars(parsed).items() if value is not None}
    own = {name: given[name] for name in ("seed", "runs", "out") if name in given}
    with compilation_cache(not parsed.no_cache):
        page = jaxtv.inspect(parsed.folder, where=_where(given), **own)
    print(f"wrote {page}", file=sys.stderr)


def wants_print(parsed: argparse.Namespace) -> bool:
    names = *_OWN, *_OWN["figure"], *_OWN["table"], *_SHARED, "metric", "where", "label"
    return any(getattr(parsed, name) is not None for name in names)


def write_for_print(parsed: argparse.Namespace) -> None:
    given = {name: value for name, value in vars(parsed).items() if value is not None}
    paths = {kind: _checked_path(kind, given) for kind in _OWN}
    if not any(paths.values()) or "metric" not in given or given.keys() & {"out", "experiment"}:
        needed = "--metric, and --figure FILE or --table FILE"
        raise InputError(f"for print, give {needed}, but no --out or --experiment")
    shared = {name: given[name] for name in _SHARED if name in given}
    shared |= {"where": _where(given)}
    labels = _pairs("label", given)
    own = {kind: {n: given[n] for n in names if n in given} for kind, names in _OWN.items()}
    from jaxtv.reports.labels import typed_labels

    table, contents = _with_metrics(parsed.folder, parsed.metric), {}
    shared["labels"] = typed_labels(table, labels)
    if path := paths["figure"]:
        buffer, figure = io.BytesIO(), jaxtv.plot(table, parsed.metric, **shared, **own["figure"])
        figure.savefig(buffer, format=path.suffix[1:].lower(), dpi=_PNG_DPI)
        contents[path] = buffer.getvalue()
    if path := paths["table"]:
        shared["format"] = "latex" if path.suffix.lower() == ".tex" else "markdown"
        contents[path] = jaxtv.tabulate(table, parsed.metric, **shared, **own["table"]).encode()
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        OwnFiles(path.parent, _RECORD).write(path.name, content)
        print(f"wrote {path}", file=sys.stderr)


def _with_metrics(folder: str, metrics: list[str]) -> Any:
    """Its runs, or a gauntlet's scores if they are asked for."""
    from jaxtv.sweeps.store.folder import Folder

    table, name = jaxtv.load(folder), Folder(folder).read_manifest().experiment["name"]
    if name != "gauntlet" or "score" not in metrics:
        return table
    from jaxtv.experiments.gauntlet import scores

    return scores(table)


def _checked_path(kind: str, given: dict[str, Any]) -> Path | None:
    if kind not in given:
        for name in (name for name in _OWN[kind] if name in given):
            raise InputError(f"{flag(name)} goes with --{kind} FILE")
        return None
    path = Path(given[kind]).expanduser()
    if path.suffix.lower() not in _SUFFIXES[kind]:
        raise OptionError(kind, given[kind], f"must end in {' or '.join(_SUFFIXES[kind])}")
    if not OwnFiles(path.parent, _RECORD).may_write(path.name):
        problem = "is not as this command left it: move it, or choose another name"
        raise OptionError(kind, given[kind], problem)
    return path


def _where(given: dict[str, Any]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for name, value in _pairs("where", given):
        where.setdefault(name, []).append(value)
    return where


def _pairs(name: str, given: dict[str, Any]) -> list[tuple[str, str]]:
    for text in given.get(name, ()):
        if "=" not in text:
            raise OptionError(name, text, "must be a name, an equals sign and a value")
    return [text.partition("=")[::2] for text in given.get(name, ())]
