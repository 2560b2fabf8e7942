"""Cutting a table into pieces that each fit a page. Every piece repeats the leading columns."""

from collections.abc import Callable

from jaxtv.reports.tables import Cell, TextTable

_HTML_CHARACTERS, _HTML_GAP = 125, 3


def pieces(table: TextTable, width_of: Callable[[Cell], float], room: float) -> list[TextTable]:
    """`width_of` a cell includes the gap beside it."""
    header = [Cell(name) for name in (*table.labels, *table.metrics)]
    widths = [max(map(width_of, column)) for column in zip(header, *table.rows, strict=True)]
    labels = list(range(len(table.labels)))
    blocks = [list(labels)]
    for column in range(len(labels), len(widths)):
        if blocks[-1] != labels and sum(widths[index] for index in (*blocks[-1], column)) > room:
            blocks.append(list(labels))
        blocks[-1].append(column)
    return [
        table._replace(
            metrics=[header[index].value for index in block[len(labels) :]],
            rows=[[row[index] for index in block] for row in table.rows],
        )
        for block in blocks
    ]


def html_pieces(table: TextTable) -> list[TextTable]:
    def width_of(cell: Cell) -> int:
        return max(map(len, (cell.value, *cell.details))) + _HTML_GAP

    return pieces(table, width_of, _HTML_CHARACTERS)
