"""Colours. Within a report, the same runs have the same colour in every figure."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import pandas as pd

from jaxtv.reports.tables import point_text
from jaxtv.stats.summaries import groups_of

# Okabe and Ito's palette, which readers with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")

_REPORT: ContextVar[tuple[list[str], dict[Any, str]]] = ContextVar("palette")


@contextlib.contextmanager
def one_palette(table: pd.DataFrame, axes: list[str]) -> Iterator[None]:
    """For the figures that are drawn meanwhile, of this table's settings."""
    token = _REPORT.set((axes, {}))
    try:
        if has_colour_each(table, axes):
            colours_of([rows for _, rows in groups_of(table, axes)])
        yield
    finally:
        _REPORT.reset(token)


def has_colour_each(table: pd.DataFrame, axes: Sequence[str]) -> bool:
    """Whether there are no more settings than colours."""
    return not axes or len(table[list(axes)].drop_duplicates()) <= len(COLOURS)


def colours_of(groups: Sequence[pd.DataFrame]) -> list[str]:
    """For the groups of runs in one figure. A new group gets a colour that is used the least."""
    if (report := _REPORT.get(None)) is None or len(groups) > len(COLOURS):
        return list(itertools.islice(itertools.cycle(COLOURS), len(groups)))
    axes, known = report
    keys = [_settings_in(rows, axes) for rows in groups]
    chosen: dict[int, str] = {}
    for place, key in sorted(enumerate(keys), key=lambda pair: pair[1] not in known):
        free, uses = [x for x in COLOURS if x not in chosen.values()], Counter(known.values())
        chosen[place] = known[key] if known.get(key) in free else min(free, key=uses.__getitem__)
        known.setdefault(key, chosen[place])
    return [chosen[place] for place in range(len(groups))]


def _settings_in(rows: pd.DataFrame, axes: list[str]) -> frozenset[str]:
    settings = rows.filter(axes).drop_duplicates()
    return frozenset(map(point_text, settings.to_dict("records")))
