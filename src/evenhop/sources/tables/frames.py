"""Tables in memory: pandas, Arrow, polars (lazy too), DuckDB relations, and mappings of columns."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.sources import values
from evenhop.sources.tables.stored_index import stored_index
from evenhop.sources.tables.table import Cast, Table
from evenhop.support.errors import InputError


class MemoryTable(Table):
    def __init__(self, where: str, columns: Sequence[tuple[Any, Any]], index: Sequence[int] = ()) -> None:
        """`columns` are pairs of a name and its values."""
        super().__init__(where, [str(name).strip() for name, _ in columns], index)
        self._values = [column for _, column in columns]
        lengths = {len(column) if isinstance(column, Sized) else None for column in self._values}
        if len(lengths) != 1 or None in lengths:
            raise InputError(f"{where} needs one or more columns, all of the same length.")

    def __len__(self) -> int:
        return len(self._values[0])

    def values(self, column: int) -> Any:
        """As they were given."""
        return self._values[column]

    def ids(self, column: int) -> Array | Categories:
        cells = values.to_vector(self._values[column], self.names[column])
        if cells.dtype.kind in "iu" and np.can_cast(cells.dtype, np.int64):
            return cells.astype(np.int64)
        return values.spellings_of(cells.tolist())

    def spellings(self, column: int) -> Categories:
        return values.to_spellings(self._values[column], self.names[column])

    def cast(self, columns: Sequence[int]) -> list[Cast]:
        return [Cast.of(values.to_column(self._values[column], self.names[column])) for column in columns]

    def lists(self, column: int) -> list[Any]:
        cells = self._values[column]
        return list(cells if isinstance(cells, list | tuple) else values.to_array(cells))

    def iso_dates(self, column: int) -> Array | None:
        cells = self._values[column]
        if getattr(getattr(cells, "dtype", None), "kind", None) != "M":
            return None
        # pandas gives the moments of a column with a zone in UTC.
        moments = np.asarray(cells, dtype="datetime64[us]")
        return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1e6)

    def holds_vectors(self, column: int) -> bool:
        return values.holds_vectors(self._values[column])

    def matrix(self, column: int) -> Array:
        return values.to_matrix(self._values[column], f"The column {self.names[column]!r} of {self.where}")


class CastTable(MemoryTable):
    """The columns of a `Graph`, which were cast when it was made."""

    def cast(self, columns: Sequence[int]) -> list[Cast]:
        return [Cast(self._values[column]) for column in columns]


def is_frame(thing: Any) -> bool:
    # The class is asked, because a lazy frame would run its query to answer for `columns`.
    return any(hasattr(type(thing), name) for name in ("columns", "read_all", "fetchnumpy"))


def frame_table(frame: Any, where: str) -> MemoryTable:
    if isinstance(frame, Mapping):
        return MemoryTable(where, list(frame.items()))
    if hasattr(type(frame), "iloc") and not hasattr(type(frame), "compute"):
        return _pandas_table(frame, where)
    if hasattr(type(frame), "fetchnumpy"):
        return MemoryTable(where, list(frame.fetchnumpy().items()))
    if hasattr(type(frame), "read_all"):
        frame = frame.read_all()
    return _arrow_table(frame, where) if hasattr(type(frame), "replace_schema_metadata") else _other_table(frame, where)


def _pandas_table(frame: Any, where: str) -> MemoryTable:
    columns = list(frame.items())
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    index = range(len(columns), len(columns) + len(levels))
    table = MemoryTable(where, columns + [(name, frame.index.get_level_values(name)) for name in levels], index)
    table.is_reindexed = not levels and not np.array_equal(frame.index, np.arange(len(frame)))
    return table


def _arrow_table(frame: Any, where: str) -> MemoryTable:
    """A table or a record batch. One made from pandas remembers its index."""
    import narwhals

    stored = stored_index((frame.schema.metadata or {}).get(b"pandas"))
    columns = [(series.name, _cells(series)) for series in narwhals.from_arrow(frame, backend="pyarrow").iter_columns()]
    for name, span in stored.spans.items():
        if name not in frame.schema.names and len(span) == len(frame):
            columns.append((name, np.array(span)))
    levels = {*stored.columns, *stored.spans}
    return MemoryTable(where, columns, [column for column, (name, _) in enumerate(columns) if name in levels])


def _other_table(frame: Any, where: str) -> MemoryTable:
    import narwhals

    wrapped = narwhals.from_native(frame, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, narwhals.DataFrame):
        return MemoryTable(where, [(series.name, _cells(series)) for series in wrapped.iter_columns()])
    return MemoryTable(where, [(name, frame[name]) for name in frame.columns])


def _cells(series: Any) -> Column:
    """Through Python objects where NumPy would round whole numbers to make room for a missing one."""
    if series.dtype.is_numeric() and not series.null_count():
        return np.asarray(series.to_numpy())
    if str(series.dtype).startswith(("Categorical", "Enum")):
        return values.spellings_of(series.to_list())
    return np.fromiter(series.to_list(), object, len(series))
