"""A table that stays in the database. Of its cells, only the different values of a column are ever fetched."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.columns import as_number, number_name, zero_padded_twins
from evenhop.graph.label_sets import DIVIDER
from evenhop.reduce.sql.expressions import Sql, count_of, floor
from evenhop.reduce.sql.graph import SqlCategories, SqlColumn
from evenhop.reduce.sql.rows import POS, Rows, united
from evenhop.sources.foreign import Values
from evenhop.sources.tables import cells
from evenhop.sources.tables.frames import MemoryTable
from evenhop.sources.tables.table import BaseTable
from evenhop.sources.values import numbers_of
from evenhop.sources.vectors import holds_lists, vectors_in
from evenhop.support.errors import InputError, NeedsMemoryError

MOST_VALUES = 200_000
"""The most different values of one column that are fetched."""
_FEW_VALUES = 300
"""With about so many at most, a column's values are fetched before they are asked for."""
_LONGEST_VECTOR = 1000


class ColumnKind(Enum):
    INTEGER = auto()
    NUMBER = auto()
    TEXT = auto()
    """It is numbers if every cell spells one."""
    WORDS = auto()
    """Text that a data frame holds as text."""
    MOMENT = auto()
    """Text, with its seconds since 1970 beside it: m3 for c3."""
    NUMBERS = auto()
    """A list of numbers in each cell."""
    TEXTS = auto()
    """A list of texts in each cell."""
    OTHER = auto()
    """Values that only the memory engine reads."""


@dataclass(frozen=True)
class Profile:
    """What one pass shows of a column."""

    filled: int
    are_integers: bool
    """Whether every cell is one, as an id would be written."""
    about_distinct: int
    traits: cells.CellTraits


class SqlIds(NamedTuple):
    values: Sql
    is_text: bool


class DatabaseTable(BaseTable):
    """Its `rows` have the columns c0, c1, …, and every `Sql` that it gives is over them.

    Name the columns to `study` together. Any other column takes passes of its own when it is first asked for.
    """

    def __init__(self, original: BaseTable, rows: Rows, kinds: Sequence[ColumnKind]) -> None:
        super().__init__(original.where, original.names, original.index)
        self.headerless, self.header_in_doubt = original.headerless, original.header_in_doubt
        self.partitions, self.is_reindexed = original.partitions, original.is_reindexed
        self._original, self.rows, self.kinds = original, rows, kinds
        self.spark_vectors: Collection[int] = ()
        """The columns of `NUMBERS` that Spark stored as vectors, and not as lists."""
        self._cells = rows.fork()
        self._length: int | None = None
        self._profiles: dict[int, Profile] = {}
        self._distinct: dict[int, tuple[Array, Array]] = {}

    def __len__(self) -> int:
        if self._length is None:
            (self._length,) = self._cells.totals("count(*)")
        return self._length

    @property
    def original(self) -> BaseTable:
        return self._original

    def locate(self, row: int) -> str:
        return self._original.locate(row)

    def empty_among_rows(self) -> int:
        return self._original.empty_among_rows()

    def study(self, columns: Iterable[int | None], ids: Iterable[int | None] = ()) -> None:
        """Profile the columns in one pass, and fetch the values of those with few in a second. `ids` need less."""
        wanted = dict.fromkeys(ids, False) | dict.fromkeys(columns, True)
        new = {each: in_full for each, in_full in wanted.items() if each is not None and each not in self._profiles}
        if not new:
            return
        rows = self._cells.fork()
        named = rows.define(*map(self._cell, new))
        numbers = rows.define(*(cells.as_number(f"CAST({cell} AS VARCHAR)") for cell in named))
        aggregates = [
            each for parts in zip(new, new.values(), named, numbers, strict=True) for each in self._aggregates(*parts)
        ]
        self._length, *found = rows.totals("count(*)", *aggregates)
        for place, column in enumerate(new):
            filled, integers, about_distinct, traits = found[4 * place : 4 * place + 4]
            self._profiles[column] = Profile(filled, integers == len(self), about_distinct, cells.CellTraits(traits))
        self._fetch_distinct([column for column in new if 0 <= self._profiles[column].about_distinct <= _FEW_VALUES])

    def profile(self, column: int) -> Profile:
        if column in self._profiles and self._profiles[column].about_distinct < 0:
            del self._profiles[column]  # It was studied as ids.
        self.study([column])
        return self._profiles[column]

    def _aggregates(self, column: int, in_full: bool, cell: Sql, number: Sql) -> list[str]:
        kind = self.kinds[column]
        is_integer = {
            ColumnKind.INTEGER: f"{cell} IS NOT NULL",
            ColumnKind.NUMBER: f"{cell} = {floor(cell)} AND abs({cell}) < {2**53}",
        }.get(kind, cells.is_plain_integer(cell))
        has_traits = in_full and kind is ColumnKind.TEXT
        return [
            f"count({cell})",
            count_of(is_integer),
            f"approx_count_distinct({cell})" if in_full else "-1",
            f"coalesce(bit_or({cells.traits_of(cell, number)}), 0)" if has_traits else "0",
        ]

    def _fetch_distinct(self, columns: Sequence[int]) -> None:
        """Each column's different cells in order, without the empty one, and how many rows have each."""

        def counted(column: int) -> str:
            cell, is_number = self._cell(column), self.kinds[column] is ColumnKind.NUMBER
            text, number = ("NULL", cell) if is_number else (cell, "NULL")
            chosen = {"place": str(column), "text": f"CAST({text} AS VARCHAR)", "number": f"CAST({number} AS DOUBLE)"}
            rows = self._cells.select(f"{cell} IS NOT NULL", **chosen, size="count(*)")
            return f"{rows} GROUP BY {cell} LIMIT {MOST_VALUES + 1}"

        if not columns:
            return
        place, text, number, size = self.rows.database.fetch(united(map(counted, columns)))
        for column in columns:
            values = (number if self.kinds[column] is ColumnKind.NUMBER else text)[place == column]
            if self.kinds[column] is ColumnKind.INTEGER:
                values = values.astype(np.int64)
            order = np.argsort(values)
            self._distinct[column] = values[order], size[place == column][order]

    def distinct(self, column: int) -> tuple[Array, Array]:
        """The column's different cells in order, without the empty one, and how many rows have each."""
        if column not in self._distinct:
            self._fetch_distinct([column])
        if len(self._distinct[column][0]) > MOST_VALUES:
            raise NeedsMemoryError(f"the column {self.names[column]!r}, with more than {MOST_VALUES:,} different texts")
        return self._distinct[column]

    def ids(self, column: int) -> SqlIds:
        """Exact values: integers if all are plain ones, else text. An empty one is NULL."""
        self.study((), ids=[column])
        if self._profiles[column].are_integers:
            return SqlIds(f"TRY_CAST({self._cell(column)} AS BIGINT)", is_text=False)
        return SqlIds(self.text(column), is_text=True)

    def has_empty_cells(self, column: int) -> bool:
        self.study((), ids=[column])
        return self._profiles[column].filled < len(self)

    def could_be_ids(self, column: int) -> bool:
        if self.holds_vectors(column) or self.kinds[column] is ColumnKind.NUMBER:
            return False
        ids = self.ids(column)
        if ids.is_text and self.holds_numbers(column):
            return False
        different, filled = self._cells.totals(f"count(DISTINCT {ids.values})", f"count({ids.values})")
        return bool(different == filled >= len(self) - 1)

    def integer_range(self, column: int) -> tuple[int, int] | None:
        if (ids := self.ids(column)).is_text or not len(self):
            return None
        least, most = self._cells.totals(f"min({ids.values})", f"max({ids.values})")
        return least, most

    def counts_rows(self, column: int) -> bool:
        ids = self.ids(column)
        return not ids.is_text and not self._cells.totals(count_of(f"{ids.values} <> {POS}"))[0]

    def spellings(self, column: int) -> SqlCategories:
        """A category for each way in which a value is written, in the order of `distinct`. A list is spelt `a|b`."""
        values, _ = self.distinct(column)
        names = list(map(number_name if self.kinds[column] is ColumnKind.NUMBER else str, values.tolist()))
        (cell,) = self.rows.define(self._cell(column))
        (place,) = self.rows.define(self.rows.place_among(cell, values))
        spellings = SqlCategories.of(place, names)
        return spellings.changed(cells.with_points) if self._original.has_decimal_commas else spellings

    def categories(self, column: int) -> SqlCategories:
        return self.spellings(column).changed(Categories.merged)

    def holds_numbers(self, column: int) -> bool:
        if self.kinds[column] is ColumnKind.TEXT:
            return self.profile(column).traits.are_numbers(self._original.has_decimal_commas)
        return self.kinds[column] in (ColumnKind.INTEGER, ColumnKind.NUMBER)

    def cast_values(self, column: int) -> SqlColumn:
        """Numbers where every cell is a number or marks a missing one, else categories."""
        if not self.holds_numbers(column):
            return self.categories(column)
        if self.kinds[column] is ColumnKind.TEXT:
            (text,) = self.rows.define(self.text(column))
            return _without_nan(*self.rows.define(cells.as_number(text)))
        return f"CAST({self._cell(column)} AS DOUBLE)"

    def merged_twins(self, column: int) -> tuple[str, ...]:
        """The spellings that `cast_values` merges, and that only leading zeros told apart."""
        profile = self.profile(column)
        may_have_twins = cells.CellTraits.LEADING_ZERO in profile.traits and profile.about_distinct < MOST_VALUES / 2
        if self.holds_numbers(column) and not may_have_twins:
            return ()
        return zero_padded_twins(self.distinct(column)[0].tolist())

    def numbers(self, column: int) -> Sql:
        values = self.cast_values(column)
        if isinstance(values, SqlCategories) and values.names:
            raise self.not_numbers(column, values.names)
        return "CAST(NULL AS DOUBLE)" if isinstance(values, SqlCategories) else values

    def plain_numbers(self, column: int, way_out: str = "Correct the cell") -> Sql:
        """As `numbers`, but text that spells a number is one, and a refusal names the row."""
        values = self.cast_values(column)
        return self.as_numbers(column, values, way_out) if isinstance(values, SqlCategories) else values

    def as_numbers(self, column: int, values: SqlCategories, way_out: str) -> Sql:
        """The numbers that the column's categories spell."""
        if (numbers := numbers_of(values.values)) is not None:
            return self.spread(values, numbers[:, None])[0]
        is_word = np.array([*(as_number(name) is None for name in values.names), False])[values.values.codes]
        (row,), (code,) = self.rows.first(values.spread(is_word), values.codes)
        raise self.not_a_number(column, values.names[code], int(row), way_out)

    def spread(self, cells: SqlCategories, by_cell: Array) -> list[Sql]:
        """A column for each column of a matrix that has a row for each of `cells.values`."""
        if by_cell.size <= _FEW_VALUES:
            return self.rows.define(*map(cells.spread, by_cell.T))
        columns = {f"v{n}": each for n, each in enumerate(by_cell.T)}
        known = self.rows.database.upload({"place": np.append(np.arange(len(by_cell) - 1), -1), **columns})
        return self.rows.join(Rows(self.rows.database, known), cells.place, "place", list(columns))

    def in_miniature(self, column: int, cells: SqlCategories) -> MemoryTable:
        """The column alone, with a row for each of its `spellings`, for the code that reads tables in memory."""
        values: Values = cells.values
        if self.holds_vectors(column):
            entry = float if self.kinds[column] is ColumnKind.NUMBERS else str
            values = [*([entry(each) for each in name.split(DIVIDER) if each] for name in cells.names), None]
        return MemoryTable(self.where, [(self.names[column], values)])

    def vectors(self, column: int) -> list[Sql] | None:
        """As `matrix`, but the vectors may have been saved as text. None for a column of single values."""
        if self.holds_vectors(column):
            return self.matrix(column)
        if self.holds_numbers(column) or not holds_lists(self, column):
            return None
        cells = self.spellings(column)
        matrix = vectors_in(self.in_miniature(column, cells), 0)
        return None if matrix is None else self.spread(cells, matrix)

    def iso_dates(self, column: int) -> Sql | None:
        """Seconds since 1970, where every cell is a date with the year first."""
        if self.kinds[column] is ColumnKind.MOMENT:
            return f"m{column}"
        if self.kinds[column] not in (ColumnKind.TEXT, ColumnKind.WORDS):
            return None
        (text,) = self.rows.define(self.text(column))
        # Written out in full, with a zone, so that the session's own zone plays no part.
        full = f"""CASE WHEN length({text}) = 10 THEN {text} || ' 00:00:00Z' WHEN length({text}) = 16
            THEN {text} || ':00Z' WHEN regexp_matches({text}, ':.*[Z+-]') THEN {text} ELSE {text} || 'Z' END"""
        is_iso = f"regexp_matches({text}, '^({cells.ISO_DATE})$')"
        (seconds,) = self.rows.define(f"if({is_iso}, unix_micros(TRY_CAST({full} AS TIMESTAMPTZ)) / 1e6, NULL)")
        dates, filled = self.rows.totals(f"count({seconds})", f"count({text})")
        return seconds if 0 < dates == filled else None

    def holds_vectors(self, column: int) -> bool:
        return self.kinds[column] in (ColumnKind.NUMBERS, ColumnKind.TEXTS, ColumnKind.OTHER)

    def first_cell(self, column: int) -> Values:
        cell = self._cell(column)
        if self.kinds[column] not in (ColumnKind.TEXT, ColumnKind.WORDS) or self.holds_numbers(column):
            return None
        return next(iter(self._cells.first(f"{cell} IS NOT NULL", cell)[1]), None)

    def matrix(self, column: int) -> list[Sql]:
        """A column of vectors, as a column for each entry."""
        self._cell(column)
        is_given, width = f"c{column} IS NOT NULL", f"array_length(c{column})"
        least, most = self._cells.totals(f"min({width})", f"max({width})", where=is_given)
        if self.kinds[column] is not ColumnKind.NUMBERS or least != most:
            raise InputError(f"{self.where_column(column)} must be numbers, in rows of one length.")
        if most > _LONGEST_VECTOR:
            raise NeedsMemoryError(f"vectors of more than {_LONGEST_VECTOR:,} numbers")
        entries = (f"CAST(try_element_at(c{column}, {place + 1}) AS DOUBLE)" for place in range(most))
        return self.rows.define(*map(_without_nan, entries))

    def is_throughout(self, column: int, text: str) -> bool:
        return self._cells.totals(f"min({self.text(column)})", f"max({self.text(column)})") == [text, text]

    def text(self, column: int) -> Sql:
        """The cells as they are written."""
        return cells.trimmed(f"c{column}")

    def _cell(self, column: int) -> Sql:
        """A number or a text, which is NULL where the cell is empty."""
        kind, name = self.kinds[column], f"c{column}"
        if kind is ColumnKind.OTHER:
            raise NeedsMemoryError(f"the kind of values in the column {self.names[column]!r}")
        if self.holds_vectors(column):
            spelt = f"array_to_string(CAST({name} AS VARCHAR[]), '{DIVIDER}')"
            return f"if(array_length({name}) = 0, '{DIVIDER}', {spelt})"
        if kind is ColumnKind.NUMBER:
            return _without_nan(f"CAST({name} AS DOUBLE)")
        return name if kind is ColumnKind.INTEGER else self.text(column)


def _without_nan(numbers: Sql) -> Sql:
    return f"if(isnan({numbers}), NULL, {numbers})"
