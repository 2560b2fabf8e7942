"""Tables for print."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from jaxtv.config.options import Option
from jaxtv.errors import InputError
from jaxtv.reports.markup import as_latex, as_markdown
from jaxtv.reports.selecting import Estimate, Selection
from jaxtv.reports.tables import MISSING, Cell, TextTable, estimate_cell, point_text, to_places
from jaxtv.stats.aggregates import Names, Normalize
from jaxtv.stats.summaries import groups_of

Format = Literal["latex", "markdown"]


def tabulate(
    table: pd.DataFrame,
    metric: Names,
    *,
    rows: Names | None = None,
    columns: Names | None = None,
    format: Format = "latex",
    where: Mapping[str, Any] | None = None,
    pool: Names | None = None,
    tasks: Names | None = None,
    normalize: Normalize = None,
    statistic: str | None = None,
    labels: Mapping[Any, str] | None = None,
    digits: int | None = None,
) -> str:
    r"""A table of some metrics with their 95% intervals, as text.

    >>> runs = pd.DataFrame({"bonus": ["mine", "none"], "score": [0.75, 0.5]})
    >>> print(tabulate(runs, "score", format="markdown", digits=2), end="")
    | bonus | score |
    |---|--:|
    | mine | 0.75 |
    | none | 0.50 |

    Args:
        table: As in `plot`, and so are `where`, `pool`, `tasks`, `normalize`, `statistic` and
            `labels`.
        metric: One column or several.
        rows: The options that lead each row. Any that has no place is added here.
        columns: The options that have a column for each of their values.
        format: "latex" gives a `tabular`, which needs `\usepackage{booktabs}`. In both formats
            every name and label is escaped.
        digits: Decimal places. By default a column's largest number has three digits, and no
            number has fewer than two.
    """
    write = as_latex if Option(Format).read("format", format) == "latex" else as_markdown
    digits = Option(int | None, minimum=0, maximum=12).read("digits", digits)
    chosen = Selection(table, where, labels, pool, tasks, normalize, statistic)
    if not (metrics := chosen.columns(metric)):
        raise InputError("a table needs a metric")
    return write(text_table(chosen, metrics, chosen.columns(rows), chosen.columns(columns), digits))


def text_table(
    chosen: Selection, metrics: list[str], rows: list[str], columns: list[str], digits: int | None
) -> TextTable:
    rows = [*rows, *chosen.other_axes([*rows, *columns])]
    heads = [point for point, _ in groups_of(chosen.table, rows)]
    body, headers = [[Cell(chosen.label(value)) for value in head.values()] for head in heads], []
    for metric in metrics:
        found = {
            point_text(each.point): each for each in chosen.estimates([*rows, *columns], metric)
        }
        for column, _ in groups_of(chosen.table, columns):
            is_named = len(metrics) > 1 or not columns
            parts = [chosen.metric_label(metric) if is_named else "", chosen.point_label(column)]
            headers.append(", ".join(filter(None, parts)) or MISSING)
            own = [found.get(point_text(head | column)) for head in heads]
            usual = _places_for([each.mark.value for each in own if each], significant=3)
            for estimate, line in zip(own, body, strict=True):
                line.append(_cell(estimate, usual, digits))
    return TextTable("", list(map(chosen.label, rows)), headers, body)


def _places_for(numbers: Sequence[float], significant: int) -> int:
    largest = max((abs(number) for number in numbers if math.isfinite(number)), default=0)
    return min(max(significant - 1 - math.floor(math.log10(largest)), 0), 12) if largest else 0


def _cell(estimate: Estimate | None, usual: int, digits: int | None) -> Cell:
    if estimate is None:
        return Cell(MISSING)
    ends = estimate.mark[:3]
    places = max(usual, _places_for(ends, significant=2)) if digits is None else digits
    failed = [f"{estimate.diverged:,} diverged"] if estimate.diverged else []
    return estimate_cell(ends, to_places(places), *failed)
