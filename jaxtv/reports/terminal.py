"""Summary tables as plain text."""

import itertools

from rich.cells import cell_len

from jaxtv.reports.fitting import pieces
from jaxtv.reports.tables import Cell, TextTable

_GAP = "  "


def as_text(table: TextTable, width: int) -> str:
    """Metrics that do not fit in `width` go on in a further block."""
    blocks = pieces(table, lambda cell: _width(cell) + len(_GAP), width + len(_GAP))
    return "\n\n".join(filter(None, [_printable(table.title), *map(_text, blocks), table.note]))


def _text(table: TextTable) -> str:
    rows = [[Cell(name) for name in (*table.labels, *table.metrics)], *table.rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = [
        _GAP.join(
            " " * (room - cell_len(part)) + part for room, part in zip(widths, parts, strict=True)
        )
        for row in rows
        for parts in itertools.zip_longest(*map(_lines, row), fillvalue="")
    ]
    lines.insert(1, _GAP.join("-" * room for room in widths))
    return "\n".join(line.rstrip() for line in lines)


def _width(cell: Cell) -> int:
    return max(map(cell_len, _lines(cell)))


def _lines(cell: Cell) -> list[str]:
    return [_printable(line) for line in (cell.value, *cell.details)]


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
