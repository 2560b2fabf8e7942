"""Finished runs in memory: from a chunk's arrays to the user's table."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxtv.stats.columns import NONE

POINT = "__point__"
_TABLES_PER_MERGE = 256  # a table of one row costs kilobytes of bookkeeping


def run_ids(points: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """One int64 for a point's number and a seed, so that sets of runs are plain arrays."""
    return (points.astype(np.int64) << 32) | seeds.astype(np.int64)


def point_of(ids: np.ndarray) -> np.ndarray:
    return ids >> 32


def seed_of(ids: np.ndarray) -> np.ndarray:
    return ids & 0xFFFFFFFF


class Rows:
    """Chunks, with their points numbered in the order in which they were first named."""

    def __init__(self) -> None:
        self.identities: list[str] = []
        self.origins: dict[int, set[Any]] = {}  # of the chunks that were read, by code version
        self.left_out = 0  # runs in chunks from other code
        self._numbers: dict[str, int] = {}
        self._merged: list[pa.Table] = []
        self._recent: list[pa.Table] = []

    def number(self, identities: Iterable[str]) -> np.ndarray:
        numbers = []
        for identity in identities:
            numbers.append(self._numbers.setdefault(identity, len(self.identities)))
            if numbers[-1] == len(self.identities):
                self.identities.append(identity)
        return np.array(numbers, np.int64)

    def chunk(self, ids: np.ndarray, columns: Mapping[str, np.ndarray], code: int) -> pa.Table:
        """The stored form of some finished runs."""
        numbers, places = np.unique(point_of(ids), return_inverse=True)
        names = pa.array([self.identities[number] for number in numbers])
        return pa.table(
            {
                POINT: pa.DictionaryArray.from_arrays(places.astype(np.int32), names),
                "seed": seed_of(ids),
                "code_version": np.full(len(ids), code, np.int32),
                **{name: _arrow_column(values) for name, values in columns.items()},
            }
        )

    def add(self, chunk: pa.Table, upgrades: Mapping[str, str]) -> np.ndarray:
        """Returns the ids of its runs."""
        points = chunk[POINT].combine_chunks().dictionary_encode()
        numbers = self.number(upgrades.get(name, name) for name in points.dictionary.to_pylist())
        ids = run_ids(numbers[points.indices.to_numpy()], chunk["seed"].to_numpy())
        self._recent.append(chunk.drop_columns([POINT, "seed"]).append_column(POINT, pa.array(ids)))
        if len(self._recent) == _TABLES_PER_MERGE:
            self._merged.append(_concatenate(self._recent).combine_chunks())
            self._recent = []
        return ids

    def points_of(self, code_version: int) -> set[str]:
        """The identities that have a row from this version of the code."""
        ids = self.ids()[self.versions() == code_version]
        return {self.identities[number] for number in np.unique(point_of(ids))}

    def runs(self) -> set[tuple[str, int]]:
        """Each as its identity and its seed."""
        ids = self.ids()
        identities = (self.identities[number] for number in point_of(ids))
        return set(zip(identities, seed_of(ids).tolist(), strict=True))

    def versions(self) -> np.ndarray:
        """Of the code, for each of `ids`."""
        versions = [table["code_version"].to_numpy() for table in (*self._merged, *self._recent)]
        return np.concatenate([np.empty(0, np.int32), *versions])

    def ids(self) -> np.ndarray:
        tables = (*self._merged, *self._recent)
        return np.concatenate([np.empty(0, np.int64), *(t[POINT].to_numpy() for t in tables)])

    def frame(
        self,
        options: Sequence[str],
        metrics: Sequence[str],
        wanted: np.ndarray | None = None,
        may_be_none: Sequence[str] = (),
    ) -> pd.DataFrame:
        """One row per run: those `wanted`, in that order, or else all, by point and seed."""
        tables = [*self._merged, *self._recent]
        if not tables:
            return pd.DataFrame(columns=["seed", *options, "diverged"])
        table = _concatenate(tables)
        # A run done twice, for its artifacts, keeps the row of the code that made them.
        by_age = np.argsort(-table["code_version"].to_numpy(), kind="stable")
        ids, first = np.unique(self.ids()[by_age], return_index=True)
        if wanted is not None:
            ids, first = wanted, first[np.searchsorted(ids, wanted)]
        table = table.take(by_age[first])

        numbers, places = np.unique(point_of(ids), return_inverse=True)
        points = [json.loads(self.identities[number]) for number in numbers]
        stored = set(table.column_names)
        columns = {name: table[name] for name in metrics if name in stored}
        columns["diverged"] = table["diverged"]
        if len(table["code_version"].unique()) > 1:
            columns["code_version"] = table["code_version"]
        settings = {"seed": pd.Series(seed_of(ids))}
        for name in options:
            column = _option_column(points, name, name in may_be_none)
            settings[name] = column.take(places).reset_index(drop=True)
        frame = pd.concat([pd.DataFrame(settings), pa.table(columns).to_pandas()], axis=1)
        frame.attrs["options"] = list(options)
        return frame


def _arrow_column(values: np.ndarray) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values, from_pandas=True)  # NaN is missing
    offsets = np.arange(len(values) + 1) * values.shape[1]
    return pa.LargeListArray.from_arrays(offsets, values.ravel())


def _option_column(points: list[dict[str, Any]], name: str, may_be_none: bool) -> pd.Series:
    """Missing where the option does not apply."""
    values = [point.get(name) for point in points]
    is_none = np.array([may_be_none and point.get(name, "") is None for point in points], bool)
    column = _values_column(values, {NONE} if is_none.any() else set()).to_pandas()
    if not is_none.any():
        return column
    is_text = pd.api.types.is_string_dtype(column.dropna())
    return (
        (column if is_text else pd.Series(values, dtype=object)).mask(is_none, NONE).infer_objects()
    )


def _values_column(values: list[Any], taken: set[str]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    fits = all(abs(value) < 2**63 for value in values if type(value) is int)
    # 1 is static and 1.0 traced, so where a field allows both they must not look alike.
    distinct = kinds != {int, float} or len(set(values)) == len(set(map(repr, values)))
    distinct &= taken.isdisjoint(value for value in values if isinstance(value, str))
    if fits and distinct and (kinds <= {int, float} or kinds in ({str}, {bool})):
        return pa.array(values, None if kinds else pa.float64())
    # Text keeps its quotes where it would look like another value, as "1" does beside 1.
    others = taken | {json.dumps(value) for value in values if not isinstance(value, str | None)}
    is_bare = others.isdisjoint(value for value in values if isinstance(value, str))
    return pa.array(
        [v if v is None or (is_bare and isinstance(v, str)) else json.dumps(v) for v in values]
    )


def _concatenate(tables: list[pa.Table]) -> pa.Table:
    """Programs may differ in their columns, and in whether one holds booleans or numbers."""
    schemas = {table.schema.remove_metadata() for table in tables}
    kinds: dict[str, set[pa.DataType]] = {}
    for column in (column for schema in schemas for column in schema):
        kinds.setdefault(column.name, set()).add(column.type)
    mixed = {name for name, types in kinds.items() if len(types) > 1}

    def widened(column: pa.Field) -> pa.Field:
        is_curve = pa.types.is_large_list(column.type)
        wide = pa.large_list(pa.float64()) if is_curve else pa.float64()
        return column.with_type(wide) if column.name in mixed else column

    if mixed:
        tables = [t.cast(pa.schema(map(widened, t.schema)), safe=False) for t in tables]
    return pa.concat_tables(tables, promote_options="default")
