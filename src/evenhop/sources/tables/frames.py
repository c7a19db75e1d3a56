"""Tables in memory: pandas, Arrow, polars (lazy too), DuckDB relations, and mappings of columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.sources import values
from evenhop.sources.foreign import DataFrame, PandasObject, Values, dtype_kind, is_sparse, is_tensor
from evenhop.sources.tables.pandas_index import pandas_index
from evenhop.sources.tables.sql import is_whole_decimal
from evenhop.sources.tables.table import MISSING_MARKS, CastColumn, Table
from evenhop.support.errors import InputError

if TYPE_CHECKING:
    import duckdb
    import narwhals
    import pyarrow


class MemoryTable(Table):
    def __init__(self, where: str, columns: Sequence[tuple[object, Values]], index: Sequence[int] = ()) -> None:
        """`columns` are pairs of a name and its values."""
        super().__init__(where, [str(name).strip() for name, _ in columns], index)
        self._values = [column for _, column in columns]
        lengths = {len(column) if isinstance(column, Sized) else None for column in self._values}
        if len(lengths) != 1 or None in lengths:
            raise InputError(f"{where} needs one or more columns, all of the same length.")

    def __len__(self) -> int:
        return len(self._values[0])

    def values(self, column: int) -> Values:
        """A column as it was given."""
        return self._values[column]

    def ids(self, column: int) -> Array | Categories:
        cells = values.to_vector(self._values[column], self.names[column])
        if cells.dtype.kind in "iu" and np.can_cast(cells.dtype, np.int64):
            return cells.astype(np.int64)
        return values.spellings_of(cells.tolist())

    def spellings(self, column: int) -> Categories:
        return values.to_spellings(self._values[column], self.names[column])

    def cast(self, columns: Sequence[int]) -> list[CastColumn]:
        return [CastColumn.of(values.to_column(self._values[column], self.names[column])) for column in columns]

    def lists(self, column: int) -> list[Values]:
        cells = self._values[column]
        return list(cells if isinstance(cells, list | tuple) else values.to_array(cells))

    def iso_dates(self, column: int) -> Array | None:
        cells = self._values[column]
        if dtype_kind(cells) != "M":
            return None
        # pandas gives the moments of a column with a zone in UTC.
        moments = np.asarray(cells, dtype="datetime64[us]")
        return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1e6)

    def holds_vectors(self, column: int) -> bool:
        return values.holds_vectors(self._values[column])

    def first_cell(self, column: int) -> Values:
        cells = self._values[column]
        if isinstance(cells, Categories):
            return next((name for name in cells.names if name.lower() not in MISSING_MARKS), None)
        is_a_matrix = len(getattr(cells, "shape", ())) > 1
        if is_a_matrix or is_tensor(cells) or not isinstance(cells, Iterable) or dtype_kind(cells) in tuple("biufM"):
            return None
        return next((cell for cell in cells if cell is not np.ma.masked and not values.is_missing(cell)), None)

    def first_cells(self, column: int) -> Values:
        cells = self._values[column]
        return cells.names if isinstance(cells, Categories) else cells

    def matrix(self, column: int) -> Array:
        return values.to_matrix(self._values[column], self.where_column(column))


class CastTable(MemoryTable):
    """The columns of a `Graph`, which were cast when it was made."""

    def cast(self, columns: Sequence[int]) -> list[CastColumn]:
        return [CastColumn(self._values[column]) for column in columns]


def one_column(cells: Values, where: str, name: str) -> MemoryTable:
    """The values as a table of one column. A matrix or a data frame becomes a column of vectors."""
    # A sparse matrix has no length, which a table needs.
    return MemoryTable(where, [(name, values.to_array(cells) if is_sparse(cells) else cells)])


def frame_table(frame: DataFrame | Mapping[str, Values], where: str) -> MemoryTable:
    """A data frame of any library, or a mapping from name to column, as a table."""
    kind = type(frame)  # A frame itself may answer any name with a column.
    if isinstance(frame, Mapping):
        return MemoryTable(where, list(frame.items()))
    if hasattr(kind, "iloc") and not hasattr(kind, "compute"):  # Dask has `compute`.
        return _pandas_table(frame, where)
    if hasattr(kind, "fetchnumpy"):
        return _duckdb_table(frame, where)
    if hasattr(kind, "read_all"):
        return _arrow_table(frame.read_all(), where)
    if hasattr(kind, "replace_schema_metadata"):
        return _arrow_table(frame, where)
    return _other_table(frame, where)


def _duckdb_table(relation: duckdb.DuckDBPyRelation, where: str) -> MemoryTable:
    import duckdb

    # DuckDB gives NumPy its long integers as floats, which would round an id.
    kinds = [str(kind) for kind in relation.types]
    is_long = [kind.endswith("HUGEINT") or is_whole_decimal(kind) for kind in kinds]
    chosen = (
        duckdb.SQLExpression(f"#{place + 1}{'::VARCHAR' * long}").alias(f"c{place}")
        for place, long in enumerate(is_long)
    )
    # In the same query, since a relation may be costly, or give other rows each time.
    row = ", ".join(f"#{place + 1}" for place in range(len(kinds)))
    *fetched, hashes = relation.select(*chosen, duckdb.SQLExpression(f"hash(hash({row}))")).fetchnumpy().values()
    columns = [_integers(cells) if long else cells for cells, long in zip(fetched, is_long, strict=True)]
    table = MemoryTable(where, list(zip(relation.columns, columns, strict=True)))
    table.sum_of_hashes = int(np.sum(hashes))
    return table


def _integers(texts: Values) -> Array:
    return np.array([None if text is None else int(text) for text in texts.tolist()], object)


def _pandas_table(frame: PandasObject, where: str) -> MemoryTable:
    columns = list(frame.items())
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    index = range(len(columns), len(columns) + len(levels))
    table = MemoryTable(where, columns + [(name, frame.index.get_level_values(name)) for name in levels], index)
    table.is_reindexed = not levels and not np.array_equal(frame.index, np.arange(len(frame)))
    return table


def _arrow_table(frame: pyarrow.Table | pyarrow.RecordBatch, where: str) -> MemoryTable:
    """Arrow's columns, with the index that it remembers if it was made from pandas."""
    import narwhals

    stored = pandas_index((frame.schema.metadata or {}).get(b"pandas"))
    columns = [(series.name, _cells(series)) for series in narwhals.from_arrow(frame, backend="pyarrow").iter_columns()]
    for name, span in stored.ranges.items():
        if name not in frame.schema.names and len(span) == len(frame):
            columns.append((name, np.array(span)))
    levels = {*stored.columns, *stored.ranges}
    return MemoryTable(where, columns, [column for column, (name, _) in enumerate(columns) if name in levels])


def _other_table(frame: DataFrame, where: str) -> MemoryTable:
    """A frame that Narwhals knows, such as polars' or Dask's, or anything else that has `columns`."""
    import narwhals

    wrapped = narwhals.from_native(frame, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, narwhals.DataFrame):
        return MemoryTable(where, [(series.name, _cells(series)) for series in wrapped.iter_columns()])
    return MemoryTable(where, [(name, frame[name]) for name in frame.columns])


def _cells(series: narwhals.Series[Any]) -> Column:
    """A column's values. They go through Python objects where NumPy would round integers to make room for a gap."""
    kind = str(series.dtype)
    is_long = "128" in kind or kind.startswith("Decimal")
    if series.dtype.is_float() or (series.dtype.is_numeric() and not is_long and not series.null_count()):
        return np.asarray(series.to_numpy())
    if kind.startswith(("List(Float32", "Array(Float32")):
        vectors = (None if cell is None else np.array(cell, np.float32) for cell in series.to_list())
        return np.fromiter(vectors, object, len(series))
    if kind.startswith(("Categorical", "Enum")):
        return values.spellings_of(series.to_list())
    return np.fromiter(series.to_list(), object, len(series))
