"""The table of runs as files for other programs."""

import io
from pathlib import Path

import pandas as pd

from jaxtv.files import write_atomically
from jaxtv.sweeps.outputs import CURVE, CURVE_X

_FORMULA = r"\s*[=+\-@]|[\t\r]"


def export(table: pd.DataFrame, folder: Path) -> None:
    """runs.parquet has everything; runs.csv has the options and the scalars."""
    write_atomically(folder / "runs.parquet", table.to_parquet(index=False))
    options = table.attrs.get("options", ())
    scalars = table[[n for n in table if n in options or not n.endswith((CURVE, CURVE_X))]]
    texts = [name for name in scalars if isinstance(scalars[name].dtype, pd.StringDtype)]
    scalars = scalars.assign(**{name: _as_text(scalars[name]) for name in texts})
    buffer = io.BytesIO()
    scalars.to_csv(buffer, index=False, header=list(_as_text(pd.Series(scalars.columns))))
    write_atomically(folder / "runs.csv", buffer.getbuffer())


def _as_text(values: pd.Series) -> pd.Series:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return values.mask(values.str.match(_FORMULA, na=False), "'" + values)
