"""A table that stays in DuckDB or Spark. Its columns are deferred, and only their different values are fetched."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
from numpy.typing import DTypeLike

from evenhop.graph import Categories
from evenhop.graph.columns import zero_padded_twins
from evenhop.graph.label_sets import DIVIDER
from evenhop.relational import Deferred
from evenhop.relational.frame import POSITION, Frame
from evenhop.relational.rowwise import MOST_VALUES, codes_of, few_values
from evenhop.relational.terms import column as column_called
from evenhop.relational.terms import term
from evenhop.sources.foreign import Values
from evenhop.sources.stored_ids import DeferredArray
from evenhop.sources.tables import cells
from evenhop.sources.tables.table import CastColumn, Table
from evenhop.support.errors import InputError, NeedsMemoryError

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


class StoredTable(Table):
    """The frame has the columns c0, c1, …. All else is as in the table that it was made from."""

    def __init__(self, original: Table, frame: Frame, kinds: Sequence[ColumnKind]) -> None:
        super().__init__(original.where, original.names, original.index)
        self.headerless, self.header_in_doubt = original.headerless, original.header_in_doubt
        self.partitions, self.is_reindexed = original.partitions, original.is_reindexed
        self._original = original
        self._frame = frame
        self._kinds = kinds

    def __len__(self) -> int:
        return self._frame.size()

    @property
    def original(self) -> Table:
        return self._original

    def row_numbers(self) -> DeferredArray:
        return Deferred(self._frame, (POSITION,), np.dtype(np.int64))

    def locate(self, row: int) -> str:
        return self._original.locate(row)

    def empty_among_rows(self) -> int:
        return self._original.empty_among_rows()

    def ids(self, column: int) -> DeferredArray:
        """Text stays a deferred column, since it has as many values as rows."""
        if self._kinds[column] is ColumnKind.INTEGER and self._is_filled(column):
            return self._column(column, np.int64)
        text = self.text(column)
        if text.sql(cells.is_plain_integer("$0"), bool).all():
            return text.sql("TRY_CAST($0 AS BIGINT)", np.int64)
        if self._kinds[column] is ColumnKind.NUMBER:
            numbers = self._numbers(column)
            if ((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all():
                return numbers.astype(np.int64)
        return text

    def spellings(self, column: int) -> Categories:
        if self._kinds[column] is ColumnKind.NUMBER:
            return Categories.from_numbers(self._numbers(column))
        if self._kinds[column] is ColumnKind.INTEGER and self._is_filled(column):
            return Categories.from_numbers(self._column(column, np.int64))
        texts = self._categories(self.text(column), column)
        return cells.with_points(texts) if self._original.has_decimal_commas else texts

    def cast(self, columns: Sequence[int]) -> list[CastColumn]:
        return [self._cast(column) for column in columns]

    def _cast(self, column: int) -> CastColumn:
        if not self.holds_numbers(column):
            return CastColumn.of(self.spellings(column))
        if self._kinds[column] is not ColumnKind.TEXT:
            return CastColumn(self._numbers(column))
        text = self.text(column)
        spellings = few_values(text) if cells.CellTraits.LEADING_ZERO in self._traits_of(column) else None
        twins = () if spellings is None else zero_padded_twins(spellings.tolist())
        return CastColumn(_without_nan(text.sql(cells.as_number("$0"), float)), twins)

    def holds_numbers(self, column: int) -> bool:
        if self._kinds[column] is ColumnKind.TEXT:
            return self._traits_of(column).are_numbers(self._original.has_decimal_commas)
        return self._kinds[column] in (ColumnKind.INTEGER, ColumnKind.NUMBER)

    def _traits_of(self, column: int) -> cells.CellTraits:
        text = self.text(column)
        flags = term(cells.traits_of("$0", "$1"), text.term, text.sql(cells.as_number("$0"), float).term)
        return cells.CellTraits(int(self._frame.totals((), [("coalesce(bit_or({}), 0)", flags)], text.where)[0][0]))

    def iso_dates(self, column: int) -> DeferredArray:
        if self._kinds[column] is ColumnKind.MOMENT:
            return Deferred(self._frame, (column_called(f"m{column}"),), np.dtype(float))
        if self._kinds[column] not in (ColumnKind.TEXT, ColumnKind.WORDS):
            return None
        # Written out in full, with a zone, so that the session's own zone plays no part.
        full = """CASE WHEN length($0) = 10 THEN $0 || ' 00:00:00Z' WHEN length($0) = 16 THEN $0 || ':00Z'
            WHEN regexp_matches($0, ':.*[Z+-]') THEN $0 ELSE $0 || 'Z' END"""
        text = self.text(column)
        is_iso = f"regexp_matches($0, '^({cells.ISO_DATE})$')"
        seconds = text.sql(f"CASE WHEN {is_iso} THEN unix_micros(TRY_CAST({full} AS TIMESTAMPTZ)) / 1e6 END", float)
        is_date = ~np.isnan(seconds)
        return seconds if is_date.any() and (is_date | text.sql("$0 IS NULL", bool)).all() else None

    def holds_vectors(self, column: int) -> bool:
        return self._kinds[column] in (ColumnKind.NUMBERS, ColumnKind.TEXTS, ColumnKind.OTHER)

    def first_cell(self, column: int) -> Values:
        if self._kinds[column] is ColumnKind.OTHER:
            self._vectors(column)
        if self._kinds[column] not in (ColumnKind.TEXT, ColumnKind.WORDS):
            return None
        text = self.text(column)
        given = text[text.sql("$0 IS NOT NULL", bool)]
        return given[0] if len(given) else None

    def few_categories(self, columns: Sequence[int], most: int) -> list[Categories | None]:
        few = [column for column in columns if few_values(self.text(column), most) is not None]
        found = dict(zip(few, super().few_categories(few, most), strict=True))
        return [found.get(column) for column in columns]

    def matrix(self, column: int) -> DeferredArray:
        vectors = self._vectors(column)
        widths = few_values(vectors.sql("CASE WHEN $0 IS NOT NULL THEN array_length($0) END", int), 1)
        if self._kinds[column] is not ColumnKind.NUMBERS or widths is None or not len(widths):
            raise InputError(
                f"The column {self.names[column]!r} of {self.where} must be numbers, in rows of one length."
            )
        if widths[0] > _LONGEST_VECTOR:
            raise NeedsMemoryError(f"vectors of more than {_LONGEST_VECTOR:,} numbers")
        entries = [term(f"CAST(try_element_at($0, {place + 1}) AS DOUBLE)", vectors.term) for place in range(widths[0])]
        return _without_nan(vectors.having(entries, float))

    def lists(self, column: int) -> list[Values]:
        """Each different list once, and not one for each row: callers ask only what kind of lists they are."""
        entry = float if self._kinds[column] is ColumnKind.NUMBERS else str
        if self._kinds[column] is ColumnKind.NUMBERS and few_values(self._spelt_lists(column)) is None:
            return [[0.5] * len(self.matrix(column).terms)]  # So many different rows are scores.
        spelt = self.spelt_lists(column).names
        return [[entry(part) for part in name.split(DIVIDER) if part] for name in spelt]

    def spelt_lists(self, column: int) -> Categories:
        return self._categories(self._spelt_lists(column), column)

    def text(self, column: int) -> DeferredArray:
        """The cells as they are written. Nothing is read."""
        return self._column(column, object).sql(cells.trimmed("$0"), object)

    def _spelt_lists(self, column: int) -> DeferredArray:
        joined = f"array_to_string(CAST($0 AS VARCHAR[]), '{DIVIDER}')"
        return self._vectors(column).sql(f"CASE WHEN array_length($0) = 0 THEN '{DIVIDER}' ELSE {joined} END", object)

    def _vectors(self, column: int) -> DeferredArray:
        if self._kinds[column] is ColumnKind.OTHER:
            raise NeedsMemoryError(f"the kind of values in the column {self.names[column]!r}")
        return self._column(column, object)

    def _categories(self, text: Deferred, column: int) -> Categories:
        if (names := few_values(text)) is None:
            raise NeedsMemoryError(f"the column {self.names[column]!r}, with more than {MOST_VALUES:,} different texts")
        return Categories(codes_of(text, names), tuple(names))

    def _column(self, column: int, dtype: DTypeLike) -> DeferredArray:
        return Deferred(self._frame, (column_called(f"c{column}"),), np.dtype(dtype))

    def _numbers(self, column: int) -> DeferredArray:
        return _without_nan(self._column(column, object).sql("CAST($0 AS DOUBLE)", float))

    def _is_filled(self, column: int) -> bool:
        return bool(self._column(column, object).sql("$0 IS NOT NULL", bool).all())


def _without_nan(numbers: Deferred) -> DeferredArray:
    return numbers.sql("CASE WHEN NOT isnan($0) THEN $0 END", float)
