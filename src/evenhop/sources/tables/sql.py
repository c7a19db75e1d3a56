"""A table that DuckDB holds, and the casting of its cells."""

import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.columns import zero_padded_twins
from evenhop.sources.foreign import Values
from evenhop.sources.tables.cells import (
    ISO_DATE,
    CellTraits,
    as_number,
    is_plain_integer,
    traits_of,
    trimmed,
    with_points,
)
from evenhop.sources.tables.table import CastColumn, Table
from evenhop.sources.values import to_matrix, widened
from evenhop.support.errors import InputError, disk_is_full

if TYPE_CHECKING:
    import duckdb

_CELLS_AT_ONCE = 1 << 21
_ROWS_TO_PROBE = 100
_MOST_SPELLINGS = 100
INTEGER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
FLOAT_TYPES = ("FLOAT", "DOUBLE", "DECIMAL")


def is_nested_type(sql_type: str) -> bool:
    """Whether a DuckDB type is a list or a record."""
    return sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "TUPLE"))


def is_whole_decimal(sql_type: str) -> bool:
    """Warehouses keep long ids as these, and a float would round them."""
    return sql_type.startswith("DECIMAL") and sql_type.endswith(",0)")


def is_literal_path(path: Path) -> bool:
    """Whether DuckDB takes this path as it is, and not for a pattern."""
    return not set("*?[") & set(f"{path.absolute()}{path.resolve()}")


class SqlTable(Table):
    """The columns are c0, c1, … of `cells`, so no name from a file is ever part of a query."""

    def __init__(
        self,
        where: str,
        names: Sequence[str],
        types: Sequence[str],
        database: "duckdb.DuckDBPyConnection",
        index: Sequence[int] = (),
    ) -> None:
        super().__init__(where, [name.strip() for name in names], index)
        self.types = types
        self.database = database
        self._loaded = False

    @abstractmethod
    def _load(self) -> None:
        """Create `cells`."""

    def relation(self) -> str:
        """`cells`, as any connection to its database calls it."""
        return f"{self._fetch('SELECT current_schema()')[0][0]}.cells"

    def close(self) -> None:
        self.database.close()

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def _rows(self) -> int:
        return int(self._fetch("SELECT count(*) FROM cells")[0][0])

    def ids(self, column: int) -> Array | Categories:
        if self.types[column] in INTEGER_TYPES:
            cell, is_plain = f"c{column}", f"c{column} IS NOT NULL"
        else:
            cell = trimmed(f"c{column}")
            is_plain = is_plain_integer(cell)
        if self._holds_for_all(is_plain):
            return self._fetch(f"SELECT {cell}::BIGINT FROM cells")[0]
        return self._texts([column])[0]

    def spellings(self, column: int) -> Categories:
        if self.types[column] in INTEGER_TYPES and self._holds_for_all(f"c{column} IS NOT NULL"):
            return Categories.from_numbers(self._fetch(f"SELECT c{column} FROM cells")[0])
        if self.types[column].startswith(FLOAT_TYPES) and not is_whole_decimal(self.types[column]):
            return Categories.from_numbers(self.numbers(column))
        return self._with_points(self._texts([column])[0])

    def cast(self, columns: Sequence[int]) -> list[CastColumn]:
        """Many columns go in each query: planning one costs more than reading a short column."""
        numeric = {column for column in columns if self.types[column].startswith((*INTEGER_TYPES, *FLOAT_TYPES))}
        cast: dict[int, CastColumn] = {}
        for batch in self._batches(sorted(numeric)):
            kinds = {column: "FLOAT" if self.types[column] == "FLOAT" else "DOUBLE" for column in batch}
            select = ", ".join(f"coalesce(c{column}::{kinds[column]}, 'nan') AS c{column}" for column in batch)
            for column, numbers in zip(batch, self._fetch(f"SELECT {select} FROM cells"), strict=True):
                cast[column] = CastColumn(widened(numbers))
        for batch in self._batches([column for column in columns if column not in numeric]):
            cast |= self._numbers_in_text(batch)
            if texts := [column for column in batch if column not in cast]:
                for column, spellings in zip(texts, self._texts(texts), strict=True):
                    # A moment has one spelling, and to look for others among millions is slow.
                    is_time = self.types[column].startswith("TIMESTAMP")
                    cast[column] = CastColumn(spellings) if is_time else CastColumn.of(self._with_points(spellings))
        return [cast[column] for column in columns]

    def few_categories(self, columns: Sequence[int], most: int) -> list[Categories | None]:
        """A rough count rules out ids and times before their cells are fetched."""
        counts = ", ".join(f"approx_count_distinct(c{column}) AS c{column}" for column in columns)
        distinct = self._fetch(f"SELECT {counts} FROM cells") if columns else []
        tried = [column for column, count in zip(columns, distinct, strict=True) if count[0] <= _MOST_SPELLINGS * most]
        few = dict(zip(tried, super().few_categories(tried, most), strict=True))
        return [few.get(column) for column in columns]

    def iso_dates(self, column: int) -> Array | None:
        self._run("SET TimeZone = 'UTC'")
        cell = trimmed(f"c{column}")
        moment = f"TRY_CAST({cell} AS TIMESTAMPTZ)"
        if not self._holds_for_all(f"coalesce(regexp_full_match({cell}, '{ISO_DATE}') AND {moment} NOTNULL, false)"):
            return None
        return self._fetch(f"SELECT epoch({moment}) FROM cells")[0] if len(self) else None

    def holds_vectors(self, column: int) -> bool:
        return is_nested_type(self.types[column])

    def first_cell(self, column: int) -> Values:
        if self.types[column] != "VARCHAR" and not self.holds_vectors(column):
            return None
        cell = f"c{column}" if self.holds_vectors(column) else trimmed(f"c{column}")
        return next(iter(self._fetch(f"SELECT {cell} FROM cells WHERE {cell} NOTNULL LIMIT 1", True)[0]), None)

    def first_cells(self, column: int) -> Array:
        return self._fetch(f"SELECT CAST(c{column} AS VARCHAR) FROM cells WHERE c{column} NOTNULL LIMIT 1000", True)[0]

    def matrix(self, column: int) -> Array:
        cells = self._fetch(f"SELECT c{column} FROM cells", keep_masks=True)[0]
        return to_matrix(cells, self.where_column(column))

    def lists(self, column: int) -> list[Values]:
        cells = self._fetch(f"SELECT c{column} FROM cells", keep_masks=True)[0]
        return [None if cell is np.ma.masked else cell for cell in cells]

    def _batches(self, columns: list[int]) -> Iterator[list[int]]:
        size = max(1, _CELLS_AT_ONCE // max(1, len(self)))
        return (columns[start : start + size] for start in range(0, len(columns), size))

    def _numbers_in_text(self, columns: list[int]) -> dict[int, CastColumn]:
        """Those of these text columns that spell numbers. The first rows rule out most others cheaply."""
        if len(self) > 10 * _ROWS_TO_PROBE:
            _, all_traits = self._try_as_numbers(columns, f"(FROM cells LIMIT {_ROWS_TO_PROBE})")
            columns = [
                column for column, traits in zip(columns, all_traits, strict=True) if CellTraits.TEXT not in traits
            ]
        if not columns:
            return {}
        all_numbers, all_traits = self._try_as_numbers(columns, "cells")
        cast = {}
        for column, numbers, traits in zip(columns, all_numbers, all_traits, strict=True):
            if traits.are_numbers(self.has_decimal_commas):
                twins = zero_padded_twins(self._texts([column])[0].names) if CellTraits.LEADING_ZERO in traits else ()
                cast[column] = CastColumn(np.ascontiguousarray(numbers), twins)
        return cast

    def _try_as_numbers(self, columns: list[int], rows: str) -> tuple[Array, list[CellTraits]]:
        """The cells as numbers, in [column, row], and the traits of each column."""
        tried = f"SELECT cell, {as_number('cell')} AS number FROM ({_cell_by_cell(columns, rows)})"
        numbers, seen = self._fetch(
            f"SELECT coalesce(number, 'nan') AS value, {traits_of('cell', 'number')} AS seen FROM ({tried})"
        )
        by_column = np.bitwise_or.reduce(seen.reshape(-1, len(columns)), axis=0)
        return numbers.reshape(-1, len(columns)).T, [CellTraits(flags) for flags in by_column.tolist()]

    def _texts(self, columns: list[int]) -> list[Categories]:
        """The spellings of each column. DuckDB numbers them with an ENUM, so each text is fetched only once."""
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
        return with_points(texts) if self.has_decimal_commas else texts

    def _holds_for_all(self, condition: str, rows: str = "cells") -> bool:
        return not len(self._fetch(f"SELECT 1 FROM {rows} WHERE NOT ({condition}) LIMIT 1")[0])

    def _fetch(self, query: str, keep_masks: bool = False) -> list[Array]:
        columns = self._run(query).values()
        return list(columns) if keep_masks else [np.asarray(column) for column in columns]

    def _run(self, query: str) -> dict[str, Values]:
        try:
            if not self._loaded:
                self._load()
                self._loaded = True
            return self.database.execute(query).fetchnumpy()
        except read_errors() as error:
            if "No space left" in str(error):
                raise disk_is_full(tempfile.gettempdir()) from error
            raise unreadable(self.where, error) from error


def unreadable(where: str, error: Exception) -> InputError:
    return InputError(f"Cannot read {where}: {str(error).splitlines()[0]}")


def _cell_by_cell(columns: list[int], rows: str) -> str:
    """A query with one `cell` for each row and column, row by row."""
    if len(columns) == 1:
        return f"SELECT {trimmed(f'c{columns[0]}')} AS cell FROM {rows}"
    cells = ", ".join(f"c{column}::VARCHAR" for column in columns)
    return f"SELECT {trimmed('raw')} AS cell FROM (SELECT unnest([{cells}]) AS raw FROM {rows})"


def _own_names(codes: Array, shared_names: Array) -> Categories:
    """One column's categories, out of those that several columns were numbered with."""
    used = np.unique(codes[codes >= 0])
    return Categories(np.where(codes < 0, -1, used.searchsorted(codes)).astype(np.int32), tuple(shared_names[used]))


def read_errors() -> tuple[type[Exception], ...]:
    """DuckDB is imported only to read a file, so that a scorer of arrays does without it."""
    import duckdb

    return duckdb.InvalidInputException, duckdb.IOException, duckdb.ConversionException
