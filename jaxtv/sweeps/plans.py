"""What a dry run says of each program."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from jaxtv.sweeps.configs import Schema, leaves
from jaxtv.sweeps.grids import Point

_MOST_LISTED = 4


def describe_programs(groups: Sequence[Sequence[Point]], schema: Schema) -> pd.DataFrame:
    """A row of text for the points of each program, in the fields that set programs apart."""
    statics = [
        {
            name: repr(value)
            for name, value in leaves(points[0].config)
            if name not in points[0].traced
        }
        for points in groups
    ]
    names = [name for name, _ in leaves(groups[0][0].config)]
    telling = [name for name in names if len({static.get(name) for static in statics}) > 1]
    rows = [{name: _values_text(name, points, schema) for name in telling} for points in groups]
    return pd.DataFrame(rows, index=range(len(rows)))


def _values_text(name: str, points: Sequence[Point], schema: Schema) -> str:
    def text(point: Point) -> str:
        value: Any = (dict(leaves(point.config)) | json.loads(point.identity)).get(name)
        if value is None:
            return "–" if name in schema.options and schema.options[name].applies else "none"
        return str(value)

    texts = list(dict.fromkeys(map(text, points if name in points[0].traced else points[:1])))
    return " ".join(texts) if len(texts) <= _MOST_LISTED else f"{len(texts):,} values"
