"""Tables as LaTeX and as Markdown. Whatever a cell holds is printed, and never interpreted."""

import re

from jaxtv.reports.tables import MISSING, Cell, TextTable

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
    """A `tabular`, which needs the package booktabs."""

    def line(cells: list[Cell]) -> str:
        return " & ".join(map(_latex_cell, cells)) + r" \\"

    header = line([Cell(name) for name in (*table.labels, *table.metrics)])
    alignment = "l" * len(table.labels) + "r" * len(table.metrics)
    return "\n".join(
        [
            *(f"% {_one_line(text)}" for text in (table.title, table.note) if text),
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", header, r"\midrule", *map(line, table.rows), r"\bottomrule"),
            "\\end{tabular}\n",
        ]
    )


def as_markdown(table: TextTable) -> str:
    def line(cells: list[Cell]) -> str:
        texts = (
            " ".join(map(_markdown, (cell.value, *map(_set_off, cell.details)))) for cell in cells
        )
        return f"| {' | '.join(texts)} |"

    header = line([Cell(name) for name in (*table.labels, *table.metrics)])
    rule = "|" + "---|" * len(table.labels) + "--:|" * len(table.metrics)
    body = "\n".join([header, rule, *map(line, table.rows)])
    title = table.title and f"## {_markdown(table.title)}"
    return "\n\n".join(filter(None, [title, body, _markdown(table.note)])) + "\n"


def _set_off(detail: str) -> str:
    """Markdown has no small print to tell a count from the figure before it."""
    return detail if detail.startswith("[") else f"({detail})"


def _latex_cell(cell: Cell) -> str:
    details = (rf"{{\scriptsize {_latex(text)}}}" for text in cell.details)
    return " ".join([_latex(cell.value), *details])


def _latex(text: str) -> str:
    if _ESTIMATE.fullmatch(text) and not text.startswith("["):
        return re.sub(r"(?<!e)-", "$-$", text).replace("inf", r"$\infty$").replace("$$", "")
    if _ESTIMATE.fullmatch(text):
        return "{[}" + ", ".join(map(_latex, text[1:-1].split(", "))) + "]"
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_IN_LATEX))


def _markdown(text: str) -> str:
    if _ESTIMATE.fullmatch(text):
        return text
    # An underscore inside a word is no emphasis, and names are full of them.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
