"""A table that DuckDB holds, and the casting of its cells."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from enum import IntFlag
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.columns import zero_padded_twins
from evenhop.sources.tables.table import MISSING_MARKS, Cast, Table
from evenhop.sources.values import to_matrix
from evenhop.support.errors import InputError

_CELLS_AT_ONCE = 1 << 21
_ROWS_TO_PROBE = 100
_INTEGER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
_FLOAT_TYPES = ("FLOAT", "DOUBLE", "DECIMAL")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_ISO_DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?(Z|[+-]\d\d(:\d\d)?)?)?)?"
READ_ERRORS = (duckdb.InvalidInputException, duckdb.IOException, duckdb.ConversionException)


class _Seen(IntFlag):
    """What the cells of a column show, when each is tried as a number."""

    TEXT = 1
    NUMBER = 2
    POINT = 4
    COMMA_OR_THOUSANDS = 8
    DECIMAL_COMMA = 16
    LEADING_ZERO = 32


_AS_NUMBER = "CASE WHEN NOT contains(cell, '_') THEN TRY_CAST(replace(replace(cell, '−', '-'), ',', '.') AS DOUBLE) END"
_MARKS = ", ".join(f"'{mark}'" for mark in MISSING_MARKS)
_SEEN = f"""CASE
    WHEN number IS NULL THEN
        CASE WHEN cell IS NULL OR lower(cell) IN ({_MARKS}) THEN 0 ELSE {_Seen.TEXT:d} END
    ELSE {_Seen.NUMBER:d} + CASE
        WHEN contains(cell, '.') THEN {_Seen.POINT:d}
        WHEN contains(cell, ',') THEN CASE WHEN regexp_full_match(cell, '[+-]?[1-9]\\d{{0,2}},\\d{{3}}')
            THEN {_Seen.COMMA_OR_THOUSANDS:d} ELSE {_Seen.DECIMAL_COMMA:d} END
        WHEN starts_with(cell, '0') AND cell != '0' THEN {_Seen.LEADING_ZERO:d}
        ELSE 0 END
    END::TINYINT"""


def connect(spill_folder: Path) -> duckdb.DuckDBPyConnection:
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "memory_limit": "2GB"}
    database = duckdb.connect(config={**settings, "temp_directory": str(spill_folder)})
    database.execute("SET enable_progress_bar = false")
    return database


def is_literal(path: Path) -> bool:
    """Whether DuckDB takes this path as it is, and not for a pattern."""
    return not set("*?[") & set(f"{path.absolute()}{path.resolve()}")


class SqlTable(Table):
    """The columns are c0, c1, … of `cells`, so no name from a file is ever part of a query."""

    def __init__(
        self,
        where: str,
        names: Sequence[str],
        types: Sequence[str],
        database: duckdb.DuckDBPyConnection,
        *,
        index: Sequence[int] = (),
        decimal_comma: bool = False,
    ) -> None:
        super().__init__(where, [name.strip() for name in names], index)
        self._types, self._database, self._decimal_comma = types, database, decimal_comma
        self._loaded = False

    @abstractmethod
    def _load(self) -> None:
        """Create `cells`."""

    def close(self) -> None:
        self._database.close()

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def _rows(self) -> int:
        return int(self._fetch("SELECT count(*) FROM cells")[0][0])

    def ids(self, column: int) -> Array | Categories:
        if self._types[column] in _INTEGER_TYPES:
            cell, is_plain = f"c{column}", f"c{column} IS NOT NULL"
        else:
            cell = _trimmed(f"c{column}")
            is_plain = f"coalesce(TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell}, false)"
        if self._holds_for_all(is_plain):
            return self._fetch(f"SELECT {cell}::BIGINT FROM cells")[0]
        return self._texts([column])[0]

    def spellings(self, column: int) -> Categories:
        if self._types[column] in _INTEGER_TYPES and self._holds_for_all(f"c{column} IS NOT NULL"):
            return Categories.from_numbers(self._fetch(f"SELECT c{column} FROM cells")[0])
        if self._types[column].startswith(_FLOAT_TYPES):
            return Categories.from_numbers(self.numbers(column))
        return self._with_points(self._texts([column])[0])

    def cast(self, columns: Sequence[int]) -> list[Cast]:
        """Many columns go in each query: planning one costs more than reading a short column."""
        numeric = {column for column in columns if self._types[column].startswith((*_INTEGER_TYPES, *_FLOAT_TYPES))}
        cast: dict[int, Cast] = {}
        for batch in self._batches(sorted(numeric)):
            select = ", ".join(f"coalesce(c{column}::DOUBLE, 'nan') AS c{column}" for column in batch)
            cast |= zip(batch, map(Cast, self._fetch(f"SELECT {select} FROM cells")), strict=True)
        for batch in self._batches([column for column in columns if column not in numeric]):
            cast |= self._numbers_in_text(batch)
            if texts := [column for column in batch if column not in cast]:
                cast |= zip(texts, (Cast.of(self._with_points(each)) for each in self._texts(texts)), strict=True)
        return [cast[column] for column in columns]

    def iso_dates(self, column: int) -> Array | None:
        self._run("SET TimeZone = 'UTC'")
        cell = _trimmed(f"c{column}")
        moment = f"TRY_CAST({cell} AS TIMESTAMPTZ)"
        if not self._holds_for_all(f"coalesce(regexp_full_match({cell}, '{_ISO_DATE}') AND {moment} NOTNULL, false)"):
            return None
        return self._fetch(f"SELECT epoch({moment}) FROM cells")[0] if len(self) else None

    def holds_vectors(self, column: int) -> bool:
        return self._types[column].endswith("]") or self._types[column].startswith(("STRUCT", "MAP", "TUPLE"))

    def matrix(self, column: int) -> Array:
        cells = self._fetch(f"SELECT c{column} FROM cells", keep_masks=True)[0]
        return to_matrix(cells, f"The column {self.names[column]!r} of {self.where}")

    def lists(self, column: int) -> list[Any]:
        cells = self._fetch(f"SELECT c{column} FROM cells", keep_masks=True)[0]
        return [None if cell is np.ma.masked else cell for cell in cells]

    def _batches(self, columns: list[int]) -> Iterator[list[int]]:
        size = max(1, _CELLS_AT_ONCE // max(1, len(self)))
        return (columns[start : start + size] for start in range(0, len(columns), size))

    def _numbers_in_text(self, columns: list[int]) -> dict[int, Cast]:
        """Those of these columns that are numbers."""
        if len(self) > 10 * _ROWS_TO_PROBE:
            _, seen = self._try_as_numbers(columns, f"(FROM cells LIMIT {_ROWS_TO_PROBE})")
            columns = [column for column, flags in zip(columns, seen, strict=True) if _Seen.TEXT not in flags]
        if not columns:
            return {}
        cast = {}
        for column, numbers, flags in zip(columns, *self._try_as_numbers(columns, "cells"), strict=True):
            if self._are_numbers(flags):
                twins = zero_padded_twins(self._texts([column])[0].names) if _Seen.LEADING_ZERO in flags else ()
                cast[column] = Cast(np.ascontiguousarray(numbers), twins)
        return cast

    def _try_as_numbers(self, columns: list[int], rows: str) -> tuple[Array, list[_Seen]]:
        tried = f"SELECT cell, {_AS_NUMBER} AS number FROM ({_cell_by_cell(columns, rows)})"
        numbers, seen = self._fetch(f"SELECT coalesce(number, 'nan') AS value, {_SEEN} AS seen FROM ({tried})")
        by_column = np.bitwise_or.reduce(seen.reshape(-1, len(columns)), axis=0)
        return numbers.reshape(-1, len(columns)).T, [_Seen(flags) for flags in by_column.tolist()]

    def _are_numbers(self, seen: _Seen) -> bool:
        if _Seen.TEXT in seen or _Seen.NUMBER not in seen:
            return False
        if not seen & (_Seen.COMMA_OR_THOUSANDS | _Seen.DECIMAL_COMMA):
            return True
        # Outside a `;` file, 1,234 may be a thousand and more, unless another cell shows a decimal comma.
        return _Seen.POINT not in seen and (self._decimal_comma or _Seen.DECIMAL_COMMA in seen)

    def _texts(self, columns: list[int]) -> list[Categories]:
        cells = _cell_by_cell(columns, "cells")
        if self._holds_for_all("cell IS NULL", f"({cells})"):
            return [Categories(np.full(len(self), -1, np.int32), ()) for _ in columns]
        distinct = f"SELECT DISTINCT cell FROM ({cells}) WHERE cell NOTNULL ORDER BY cell"
        self._run(f"CREATE OR REPLACE TYPE spelling AS ENUM ({distinct})")
        names = self._fetch("SELECT unnest(enum_range(NULL::spelling))")[0]
        codes = self._fetch(f"SELECT coalesce(enum_code(cell::spelling)::INTEGER, -1) FROM ({cells})")[0]
        if len(columns) == 1:
            return [Categories(codes, tuple(names))]
        return [_own_names(column, names) for column in codes.reshape(-1, len(columns)).T]

    def _with_points(self, texts: Categories) -> Categories:
        if not self._decimal_comma:
            return texts
        names = (name.replace(",", ".") if _DECIMAL_COMMA.fullmatch(name) else name for name in texts.names)
        return Categories(texts.codes, tuple(names))

    def _holds_for_all(self, condition: str, rows: str = "cells") -> bool:
        return not len(self._fetch(f"SELECT 1 FROM {rows} WHERE NOT ({condition}) LIMIT 1")[0])

    def _fetch(self, query: str, keep_masks: bool = False) -> list[Array]:
        columns = self._run(query).values()
        return list(columns) if keep_masks else [np.asarray(column) for column in columns]

    def _run(self, query: str) -> dict[str, Any]:
        try:
            if not self._loaded:
                self._load()
                self._loaded = True
            return self._database.execute(query).fetchnumpy()
        except READ_ERRORS as error:
            raise unreadable(self.where, error) from error


def unreadable(where: str, error: Exception) -> InputError:
    return InputError(f"Cannot read {where}: {str(error).splitlines()[0]}")


def _trimmed(cell: str) -> str:
    return f"nullif(trim({cell}::VARCHAR, ' \t\u00a0'), '')"


def _cell_by_cell(columns: list[int], rows: str) -> str:
    """A query with one `cell` for each row and column, row by row."""
    if len(columns) == 1:
        return f"SELECT {_trimmed(f'c{columns[0]}')} AS cell FROM {rows}"
    cells = ", ".join(f"c{column}::VARCHAR" for column in columns)
    return f"SELECT {_trimmed('raw')} AS cell FROM (SELECT unnest([{cells}]) AS raw FROM {rows})"


def _own_names(codes: Array, shared_names: Array) -> Categories:
    used = np.unique(codes[codes >= 0])
    return Categories(np.where(codes < 0, -1, used.searchsorted(codes)).astype(np.int32), tuple(shared_names[used]))
