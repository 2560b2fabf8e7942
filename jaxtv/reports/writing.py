"""Everything that is derived from a folder of results."""

import io
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from typing import Any
from warnings import warn

import matplotlib
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from jaxtv._util.files import OwnFiles, file_stem
from jaxtv.errors import InputError
from jaxtv.reports.drawing import STYLE, Plot, add_note, label_every_axis
from jaxtv.reports.exports import export
from jaxtv.reports.figures import curve_figures, metric_figures
from jaxtv.reports.markup import as_latex, as_markdown
from jaxtv.reports.over_worlds import over_worlds
from jaxtv.reports.pages import embedded, output_folder, render, writing_into
from jaxtv.reports.palette import one_palette
from jaxtv.reports.tables import TextTable, difference_table, summary_table, value_text
from jaxtv.reports.terminal import as_text
from jaxtv.stats.summaries import axes_of, metrics_of
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.store.folder import Folder, load
from jaxtv.sweeps.store.manifest import Manifest
from jaxtv.sweeps.store.migrations import set_aside_unrecorded_report

_DEFAULT_HEADLINE_COUNT = 8
_PNG_DPI = 160


def report(
    folder: str | os.PathLike[str],
    experiment: Experiment | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
) -> str:
    """Writes report.html, the figures, the tables and the runs, and returns the summary as text.

    Args:
        folder: Where a sweep wrote, or is writing.
        experiment: The one that ran there, for its own figures. The rest needs no code.
        out: Where the files go, if not into `folder`, which is then only read.
    """
    source = Folder(folder)
    manifest = source.read_manifest()
    if experiment and experiment.name != manifest.experiment["name"]:
        raise InputError(
            f"{source.path} holds {manifest.experiment['name']}, not {experiment.name}"
        )
    if experiment is None and manifest.experiment["has_figures"]:
        warn(
            "pass the experiment (--experiment MODULE:ATTRIBUTE) for its own figures", stacklevel=2
        )
    table = load(source.path)
    if table.empty:
        raise InputError(f"{source.path} is partial: no run has finished yet")
    target = output_folder(source, out)
    files = OwnFiles(target)
    with writing_into(target):
        target.mkdir(parents=True, exist_ok=True)
        if source.path.samefile(target) and not files.record.exists():
            set_aside_unrecorded_report(target)
        export(table, files)

    axes = axes_of(table)
    metrics = [name for name in metrics_of(table) if table[name].notna().any()]
    headline = [name for name in manifest.experiment["headline"] if name in metrics]
    if manifest.experiment["headline"] and not headline:
        warn(
            f"no run returned any of the headline metrics {manifest.experiment['headline']}",
            stacklevel=2,
        )
    headline = headline or metrics[:_DEFAULT_HEADLINE_COUNT]
    others = [name for name in metrics if name not in headline]
    compare = manifest.experiment["compare"]
    tables = [
        summary_table("Means over seeds", table, axes, headline, manifest.curve_labels),
        *filter(None, [difference_table(table, axes, headline, compare)]),
    ]
    details = [summary_table("Other metrics", table, axes, others, manifest.curve_labels)]
    details = details if others else []
    warnings = list(_warnings(table, manifest))

    with matplotlib.rc_context(STYLE), one_palette(table, axes):
        lead, general = [], metric_figures(table, axes, headline)
        if experiment and experiment.summary:
            summary = list(experiment.summary(table))
            details = [*tables, *details]
            tables = [each for each in summary if isinstance(each, TextTable)]
            lead, general = [each for each in summary if isinstance(each, Plot)], iter(())
        else:
            pooled = list(over_worlds(table, axes, headline))
            tables += [each for each in pooled if isinstance(each, TextTable)]
            general = itertools.chain((each for each in pooled if isinstance(each, Plot)), general)
        lead += experiment.lead(table, source.path) if experiment and experiment.lead else ()
        draw = experiment.figures if experiment else None
        own = (
            draw(table, source.path) if draw else curve_figures(table, axes, manifest.curve_labels)
        )
        plots = itertools.chain(lead, _with_note(itertools.chain(own, general), " ".join(warnings)))
        pictures = list(_save(plots, files))
    for name, write in {"tables.tex": as_latex, "tables.md": as_markdown}.items():
        files.write(name, "\n".join(map(write, [*tables, *details])).encode())
    page = render(
        "report.html",
        name=manifest.experiment["name"],
        question=manifest.experiment["question"],
        runs=f"{len(table):,}",
        warnings=warnings,
        headline=tables,
        lead=pictures[: len(lead)],
        pictures=pictures[len(lead) :],
        details=details,
        sections={"Settings": _fixed_settings(table, axes), "Provenance": _provenance(manifest)},
    )
    files.write("report.html", page)
    return _summary_text(tables, warnings)


def _summary_text(tables: list[TextTable], warnings: list[str]) -> str:
    width = shutil.get_terminal_size((160, 24)).columns
    return "\n\n".join([*(as_text(table, width) for table in tables), *warnings])


def _warnings(table: pd.DataFrame, manifest: Manifest) -> Iterator[str]:
    if missing := table.attrs["missing_runs"]:
        asked = len(table) + missing
        yield f"These results are partial: {missing:,} of {asked:,} runs are missing."
    if diverged := table["diverged"].sum():
        yield f"{diverged:,} of {len(table):,} runs diverged, and are left out of the means."
    if "code_version" in table:
        count = table["code_version"].nunique()
        yield f"These rows come from {count} versions of the code: see the column code_version."


def _with_note(plots: Iterable[Plot], note: str) -> Iterator[Plot]:
    for plot in plots:
        add_note(plot.figure, note)
        yield plot


def _save(plots: Iterable[Plot], files: OwnFiles) -> Iterator[dict[str, Any]]:
    used: set[str] = set()
    for plot in plots:
        stem = file_stem(plot.name)
        stem += f"_{len(used)}" if stem.lower() in used else ""
        used.add(stem.lower())
        png, pdf = io.BytesIO(), io.BytesIO()
        _fix_layout(plot.figure)
        plot.figure.savefig(png, format="png", dpi=_PNG_DPI)
        plot.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        files.write(f"{stem}.png", png.getbuffer())
        files.write(f"{stem}.pdf", pdf.getbuffer())
        yield {"name": plot.name, "caption": plot.caption, **embedded(plot.figure, png)}


def _fix_layout(figure: Figure) -> None:
    """Lays a figure out once. While it has an engine, even an idle one, each save draws twice."""
    FigureCanvasAgg(figure)
    label_every_axis(figure)
    figure.set_dpi(_PNG_DPI)  # so that text is measured once, for the layout and the picture
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    with matplotlib.rc_context(
        {"figure.autolayout": False, "figure.constrained_layout.use": False}
    ):
        figure.set_layout_engine(None)


def _fixed_settings(table: pd.DataFrame, axes: list[str]) -> dict[str, str]:
    fixed = [name for name in table.attrs["options"] if name not in axes]
    values = {name: table[name].dropna().unique() for name in fixed}  # several, among parts
    return {name: ", ".join(map(value_text, each)) for name, each in values.items() if len(each)}


def _provenance(manifest: Manifest) -> dict[str, str]:
    launches, code = manifest.launches, manifest.code[-1]
    versions = [launch["versions"] for launch in launches]
    seconds = {
        what: sum(launch[f"{what}_seconds"] for launch in launches) for what in ("chunk", "compile")
    }
    return {
        "revision": code["revision"],
        **{
            package: ", ".join(dict.fromkeys(each[package] for each in versions if package in each))
            for package in dict.fromkeys(name for each in versions for name in each)
        },
        **code["settings"],
        "devices": ", ".join(sorted({name for launch in launches for name in launch["devices"]})),
        "time over all workers": "{chunk:,.0f} s running, {compile:,.0f} s compiling".format(
            **seconds
        ),
    }
