"""What a dry run says of each program."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from jaxtv.config.schema import Schema, leaves
from jaxtv.sweeps.request.grids import Point

_MOST_LISTED = 4


def describe_programs(groups: Sequence[Sequence[Point]], schema: Schema) -> pd.DataFrame:
    """A row of text for the points of each program, in the fields that set programs apart."""
    statics = [
        {
            name: repr(value)
            for name, value in _values(points[0]).items()
            if name not in points[0].traced
        }
        for points in groups
    ]
    names = dict.fromkeys(name for points in groups for name in _values(points[0]))
    telling: list[str] = []
    for name in names:
        # A part's option mostly follows from the choice of the part, and then tells nothing.
        known = telling if name in schema.part_options or name in schema.follows else []
        if _kinds(statics, [*known, name]) > _kinds(statics, known):
            telling.append(name)
    rows = [{name: _values_text(name, points, schema) for name in telling} for points in groups]
    return pd.DataFrame(rows, index=range(len(rows)))


def join_dry_runs(stages: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """With a first column that names each program's stage, and the counts last."""
    joined = pd.concat(stages, names=["stage"]).reset_index("stage").reset_index(drop=True)
    counts = ["points", "runs", "runs_to_do", "checkpointed"]
    return joined[[*joined.columns.drop(counts), *counts]].fillna("")


def _values(point: Point) -> dict[str, Any]:
    own = dict(leaves(point.config))
    return own | {name: x for name, x in json.loads(point.identity).items() if name not in own}


def _kinds(statics: list[dict[str, str]], names: list[str]) -> int:
    return len({tuple(map(static.get, names)) for static in statics})


def _values_text(name: str, points: Sequence[Point], schema: Schema) -> str:
    def text(point: Point) -> str:
        value: Any = (dict(leaves(point.config)) | json.loads(point.identity)).get(name, "–")
        if value is None:
            return "–" if name in schema.options and schema.options[name].applies else "none"
        return str(value)

    texts = list(dict.fromkeys(map(text, points if name in points[0].traced else points[:1])))
    return " ".join(texts) if len(texts) <= _MOST_LISTED else f"{len(texts):,} values"
