"""Asking a table for an option by the short name that it was typed under, such as `d`."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from jaxtv.config.parts import named_by
from jaxtv.errors import InputError


def stored_columns(table: pd.DataFrame, names: str | Iterable[str]) -> list[str]:
    """`names`, with the columns that each short one stands for in its place."""
    short, found = table.attrs.get("short_names", {}), []
    for name in [names] if isinstance(names, str) else names:
        is_short = name in short and name not in table
        found += (is_short and named_by(short[name], map(str, table))) or [name]
    return found


def with_short_names(table: pd.DataFrame, *asked: Any) -> pd.DataFrame:
    """With one column for each short name among those `asked` for, in place of its own."""
    for name in [
        n for names in asked for n in ([names] if isinstance(names, str) else names or ())
    ]:
        if (columns := stored_columns(table, [name])) == [name]:
            continue
        if (table[columns].nunique(axis=1) > 1).any():
            raise InputError(f"{name} stands for {' and '.join(columns)}, which differ: name one")
        values = table[columns].astype(object).bfill(axis=1).iloc[:, 0].infer_objects()
        table = table.drop(columns=columns).assign(**{name: values})
        options, part = table.attrs["options"], table.attrs["short_names"][name][0]
        table.attrs["options"] = list(dict.fromkeys(name if n in columns else n for n in options))
        for sources in table.attrs.get("follows", {}).values():
            sources += [name] if part in sources else []
    return table
