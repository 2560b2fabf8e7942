"""The table of runs as files for other programs."""

import io

import pandas as pd

from jaxtv._util.files import OwnFiles
from jaxtv.stats.columns import CURVE, CURVE_X, NONE

_FORMULA = r"\s*[=+\-@]|[\t\r]"


def export(table: pd.DataFrame, files: OwnFiles) -> None:
    """runs.parquet has everything; runs.csv has the options and the scalars."""
    options = table.attrs.get("options", ())
    # Parquet has one type to a column, so numbers beside a `none` become text.
    mixed = [name for name in options if table[name].dtype == object and table[name].eq(NONE).any()]
    as_stored = table.assign(**{name: table[name].map(str, na_action="ignore") for name in mixed})
    files.write("runs.parquet", as_stored.to_parquet(index=False))
    scalars = table[[n for n in table if n in options or not n.endswith((CURVE, CURVE_X))]]
    texts = [name for name in scalars if isinstance(scalars[name].dtype, pd.StringDtype)]
    scalars = scalars.assign(**{name: _as_text(scalars[name]) for name in texts})
    buffer = io.BytesIO()
    scalars.to_csv(buffer, index=False, header=list(_as_text(pd.Series(scalars.columns))))
    files.write("runs.csv", buffer.getbuffer())


def _as_text(values: pd.Series) -> pd.Series:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return values.mask(values.str.match(_FORMULA, na=False), "'" + values)
