"""Tables as LaTeX and as Markdown. A cell is printed as it is, but for a label's maths."""

import re

from jaxtv.reports.fitting import pieces
from jaxtv.reports.labels import with_maths
from jaxtv.reports.tables import MATHS, MISSING, Cell, TextTable

_PAGE_POINTS, _PAGE_LINES = 345, 40  # of LaTeX's article, the narrowest common style
_GAP, _SMALL, _LINE = 12, 0.8, 12  # points between columns, small print's width, and characters
_NUMBER = r"-?(?:\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?|inf)"
_ESTIMATE = re.compile(rf"{_NUMBER}|\[{_NUMBER}, {_NUMBER}\]")
_IN_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # which would bind to what precedes
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "−": "$-$",
        MISSING: r"\textendash{}",
    }
)


def as_latex(table: TextTable) -> str:
    """A `tabular`, which needs the package booktabs, or several where one would not fit a page.

    A wide table first gets its intervals under their estimates, and its long names wrapped.
    """
    is_stacked = len(pieces(table, _inline_points, _PAGE_POINTS)) > 1
    blocks = pieces(table, _stacked_points, _PAGE_POINTS) if is_stacked else [table]
    height = max((len(_stack(cell)) for row in table.rows for cell in row), default=1)
    count = max(_PAGE_LINES // height, 1) if is_stacked else _PAGE_LINES
    tabulars = [
        _tabular(block._replace(rows=block.rows[first : first + count]), is_stacked)
        for block in blocks
        for first in range(0, max(len(block.rows), 1), count)
    ]
    comments = [f"% {_one_line(text)}\n" for text in (table.title, table.note) if text]
    return "".join(comments) + "\\par\\medskip\\noindent\n".join(tabulars)


def _tabular(table: TextTable, is_stacked: bool) -> str:
    alignment = "l" * len(table.labels) + "r" * len(table.metrics)

    def line(cells: list[Cell]) -> str:
        sides = zip(cells, alignment, strict=True)
        return " & ".join(_latex_cell(cell, side, is_stacked) for cell, side in sides) + r" \\"

    header = line([Cell(name) for name in (*table.labels, *table.metrics)])
    lines = r"\toprule", header, r"\midrule", *map(line, table.rows), r"\bottomrule"
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, "\\end{tabular}\n"])


def _points(text: str) -> float:
    """About its width at 10 points in Computer Modern."""
    text = re.sub(rf"\\[a-zA-Z]+(?=[^{MATHS}]*{MATHS})", "x", text).replace(MATHS, "")
    return sum(
        3.2 if x in " .,:[]()-fijlt" else 8.4 if x in "mw=±" or x.isupper() else 5.1 for x in text
    )


def _inline_points(cell: Cell) -> float:
    return (
        _GAP
        + _value_points(cell.value, cell)
        + sum(_SMALL * _points(f" {x}") for x in cell.details)
    )


def _stacked_points(cell: Cell) -> float:
    widths = [_value_points(line, cell) for line in _wrapped(cell.value)]
    return _GAP + max(widths + [_SMALL * _points(line) for line in cell.details])


def _value_points(text: str, cell: Cell) -> float:
    return _points(text) * (1.15 if cell.is_bold else 1)


def _stack(cell: Cell) -> list[str]:
    return [*_wrapped(cell.value), *cell.details]


def _wrapped(text: str) -> list[str]:
    """A name breaks after a space or a mark that joins its words."""
    if MATHS in text or "±" in text or _ESTIMATE.fullmatch(text):
        return [text]
    lines = [""]
    for word in re.findall(rf"[^ _.:-]{{1,{_LINE}}}[ _.:-]*|.", text):
        lines += [""] if lines[-1] and len(lines[-1] + word.rstrip()) > _LINE else []
        lines[-1] += word
    return [line.rstrip() for line in lines]


def as_markdown(table: TextTable) -> str:
    def line(cells: list[Cell]) -> str:
        return f"| {' | '.join(map(_markdown_cell, cells))} |"

    header = line([Cell(name) for name in (*table.labels, *table.metrics)])
    rule = "|" + "---|" * len(table.labels) + "--:|" * len(table.metrics)
    body = "\n".join([header, rule, *map(line, table.rows)])
    title = table.title and f"## {_markdown(table.title)}"
    return "\n\n".join(filter(None, [title, body, _markdown(table.note)])) + "\n"


def _set_off(detail: str) -> str:
    """Markdown has no small print to tell a count from the figure before it."""
    return detail if detail.startswith("[") else f"({detail})"


def _markdown_cell(cell: Cell) -> str:
    value = f"**{_markdown(cell.value)}**" if cell.is_bold else _markdown(cell.value)
    return " ".join([value, *(_markdown(_set_off(detail)) for detail in cell.details)])


def _latex_cell(cell: Cell, side: str, is_stacked: bool) -> str:
    parts = [_latex(line) for line in (_wrapped(cell.value) if is_stacked else [cell.value])]
    parts = [rf"\textbf{{\boldmath {part}}}" if cell.is_bold else part for part in parts]
    parts += [rf"{{\scriptsize {_latex(text)}}}" for text in cell.details]
    if not (is_stacked and parts[1:]):
        return " ".join(parts)
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + r"\\".join(parts) + r"\end{tabular}"


def _latex(text: str) -> str:
    if MATHS in text:
        return with_maths(text, _latex)
    if " ± " in text:
        return r" $\pm$ ".join(map(_latex, text.split(" ± ")))
    if _ESTIMATE.fullmatch(text) and not text.startswith("["):
        return re.sub(r"(?<!e)-", "$-$", text).replace("inf", r"$\infty$").replace("$$", "")
    if _ESTIMATE.fullmatch(text):
        return "{[}" + ", ".join(map(_latex, text[1:-1].split(", "))) + "]"
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_IN_LATEX))


def _markdown(text: str) -> str:
    if MATHS in text:  # a bar would end the cell
        return re.sub(r"(?<!\\)\|", r"\\vert ", with_maths(text, _markdown))
    if _ESTIMATE.fullmatch(text):
        return text
    # An underscore inside a word is no emphasis, and names are full of them.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
