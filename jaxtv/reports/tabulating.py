"""Tables for print."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from jaxtv.config.options import Option
from jaxtv.errors import InputError
from jaxtv.reports.estimated import select
from jaxtv.reports.markup import as_latex, as_markdown
from jaxtv.reports.selecting import Estimate, Selection
from jaxtv.reports.tables import MISSING, Cell, TextTable, estimate_cell, point_text, to_places
from jaxtv.stats.aggregates import Names, Normalize
from jaxtv.stats.summaries import groups_of, is_cost

Format = Literal["latex", "markdown"]
Error = Literal["interval", "se"]
Bold = Literal["column", "row"]
Best = Literal["highest", "lowest"]


class Style(NamedTuple):
    digits: int | None
    error: Error = "interval"
    bold: Bold | None = None
    best: Best | None = None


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
    math: bool = False,
    digits: int | None = None,
    error: Error = "interval",
    bold: Bold | None = None,
    best: Best | None = None,
) -> str:
    r"""A table of some metrics with their 95% intervals, as text.

    >>> runs = pd.DataFrame({"bonus": ["mine", "none"], "score": [0.75, 0.5]})
    >>> print(tabulate(runs, "score", format="markdown", digits=2), end="")
    | bonus | score |
    |---|--:|
    | mine | 0.75 |
    | none | 0.50 |

    Args:
        table: As in `plot`, and so are `where`, `pool`, `tasks`, `normalize`, `statistic`,
            `labels` and `math`.
        metric: One column or several.
        rows: The options that lead each row. Any that has no place is added here.
        columns: The options that have a column for each of their values.
        format: "latex" gives a `tabular`, which needs `\usepackage{booktabs}`. In both formats
            every name and label is escaped. LaTeX that would not fit a page comes in pieces.
        digits: Decimal places. By default a column's largest number has three digits, and no
            number has fewer than two.
        error: "interval", or "se" for the mean ± its standard error over seeds.
        bold: "column" or "row": in each, the best is bold, with those that cannot be told from it.
        best: "highest" or "lowest". By default it is the lowest for a loss or another known cost.
    """
    write = as_latex if Option(Format).read("format", format) == "latex" else as_markdown
    style = Style(
        Option(int | None, minimum=0, maximum=12).read("digits", digits),
        Option(Error).read("error", error),
        Option(Bold | None).read("bold", bold),
        Option(Best | None).read("best", best),
    )
    if style.best and not style.bold:
        raise InputError("best goes with bold, which is column or row")
    chosen = select(table, where, labels, pool, tasks, normalize, statistic, math)
    if not (metrics := chosen.columns(metric)):
        raise InputError("a table needs a metric")
    return write(text_table(chosen, metrics, chosen.columns(rows), chosen.columns(columns), style))


def text_table(
    chosen: Selection, metrics: list[str], rows: list[str], columns: list[str], style: Style
) -> TextTable:
    rows = [*rows, *chosen.other_axes([*rows, *columns])]
    heads, tops = ([point for point, _ in groups_of(chosen.table, by)] for by in (rows, columns))
    body = [[Cell(chosen.label(value, name)) for name, value in head.items()] for head in heads]
    headers, by = [], [*rows, *columns]
    for metric in metrics:
        found = {point_text(each.point): each for each in chosen.estimates(by, metric)}
        errors = chosen.standard_errors(by, metric) if style.error == "se" else []
        error_of = dict(zip(found, errors, strict=False))
        grid = [[point_text(head | top) for head in heads] for top in tops]
        lines = {"column": grid, "row": zip(*grid, strict=True), None: []}[style.bold]
        sign = -1 if _lowest_is_best(chosen, metric, style.best) else 1
        bold = {
            key for line in lines for key in _best({k: found[k] for k in line if k in found}, sign)
        }
        for top, keys in zip(tops, grid, strict=True):
            is_named = len(metrics) > 1 or not columns
            parts = [chosen.metric_label(metric) if is_named else "", chosen.label.of_point(top)]
            headers.append(", ".join(filter(None, parts)) or MISSING)
            usual = _places_for([found[key].mark.value for key in keys if key in found], 3)
            for key, line in zip(keys, body, strict=True):
                cell = _cell(found.get(key), error_of.get(key), usual, style.digits)
                line.append(cell._replace(is_bold=key in bold))
    return TextTable("", list(map(chosen.label, rows)), headers, body)


def _lowest_is_best(chosen: Selection, metric: str, best: Best | None) -> bool:
    is_gap = chosen.statistic_of(metric) == "optimality_gap"
    is_time = chosen.table[metric].isin([np.inf]).any()  # to a threshold that some never reached
    return best == "lowest" if best else is_gap or is_time or is_cost(chosen.table, metric)


def _best(rivals: dict[str, Estimate], sign: int) -> list[str]:
    """The best, and each whose gap to it has an interval that holds 0.

    That interval is made from the two half-intervals that face each other, added in squares.
    """
    merits = {key: sign * x.mark.value for key, x in rivals.items() if not np.isnan(x.mark.value)}
    if len(merits) < 2:
        return []

    def reach(key: str, direction: int) -> float:
        mark = rivals[key].mark
        if np.isnan(end := mark.high if direction > 0 else mark.low):
            return 0 if rivals[key].is_exact else np.inf
        return 0 if end == mark.value else abs(end - mark.value)  # both may be infinite

    leader = max(merits, key=merits.__getitem__)
    return [
        key
        for key, merit in merits.items()
        if merit == merits[leader]
        or (
            np.isfinite(gap := merits[leader] - merit)
            and gap <= np.hypot(reach(leader, -sign), reach(key, sign))
        )
    ]


def _places_for(numbers: Sequence[float], significant: int) -> int:
    largest = max((abs(number) for number in numbers if np.isfinite(number)), default=0)
    return min(max(significant - 1 - int(np.floor(np.log10(largest))), 0), 12) if largest else 0


def _cell(estimate: Estimate | None, error: float | None, usual: int, digits: int | None) -> Cell:
    if estimate is None:
        return Cell(MISSING)
    ends = estimate.mark[:3] if error is None else (estimate.mark.value, np.nan, np.nan)
    needed = max(usual, _places_for(ends, significant=2), _places_for([error or 0], significant=1))
    text = to_places(needed if digits is None else digits)
    cell = estimate_cell(
        ends, text, *[f"{estimate.diverged:,} diverged"] if estimate.diverged else []
    )
    if error is None or np.isnan([error, ends[0]]).any():
        return cell
    return cell._replace(value=f"{cell.value} ± {text(error)}")
