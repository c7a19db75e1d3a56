"""A table whose columns are cast by the role they play, never by a guess from the first rows."""

import hashlib
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.graph.arrays import repeated
from evenhop.graph.columns import as_categories, as_number, zero_padded_twins
from evenhop.graph.label_sets import DIVIDER
from evenhop.sources.foreign import Values
from evenhop.sources.values import is_missing, numbers_of, spellings_of
from evenhop.support.errors import InputError, listing
from evenhop.support.options.option import Option

MISSING_MARKS = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>", "?", "\\n")
_ERROR_CELL = re.compile(r"#(DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC|N/A|FORMULA|ERROR)!|#NAME\?")
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__|Unnamed: 0(\.\d+)*")


@dataclass(frozen=True, eq=False)
class CastColumn:
    """A column as numbers, or as one category for each value."""

    values: Column
    merged_twins: tuple[str, ...] = ()
    """Spellings that only leading zeros told apart, such as `01` and `1`."""

    @classmethod
    def of(cls, column: Column) -> Self:
        if isinstance(column, Categories):
            return cls(column.merged(), zero_padded_twins(column.names))
        return cls(column)


def name_key(name: str) -> str:
    """Column names match in any case and Unicode form."""
    return unicodedata.normalize("NFC", name.casefold())


def is_column_number(name: str) -> bool:
    return name.isascii() and name.isdigit()


def is_unnamed_index(name: str) -> bool:
    """What pandas and Dask call the row numbers that they store."""
    return bool(_UNNAMED_INDEX.fullmatch(name))


def refuse_error_cells(names: Iterable[str], where: str, option: Option[Any] | None = None) -> None:
    """A spreadsheet's error is neither a value nor an empty cell. `option` can say that it means no value."""
    if error := next(filter(_ERROR_CELL.fullmatch, names), None):
        way_out = "" if option is None else f" If they mean no value, pass {option(error)}."
        raise InputError(
            f"{where} has the spreadsheet error {error!r}. Correct those cells, and have the spreadsheet calculate "
            f"and save them.{way_out}"
        )


def _spelt_list(cell: Values) -> str | None:
    if is_missing(cell):
        return None
    entries = (str(entry.item() if hasattr(entry, "item") else entry) for entry in cell)
    return DIVIDER.join(entries) or DIVIDER


def if_few(values: Column, most: int) -> Categories | None:
    if not isinstance(values, Categories):
        known = values[~np.isnan(values)]
        if not len(known) or not np.isfinite(known).all() or (known != np.floor(known)).any():
            return None
    categories = as_categories(values)
    return categories if len(categories.names) <= most else None


class BaseTable(ABC):
    """A table's names, and the few facts about its cells that decide the columns' roles.

    A column is given by its position, from 0. `where` names the table in messages.
    """

    def __init__(self, where: str, names: Sequence[str], index: Sequence[int] = ()) -> None:
        self.where = where
        self.names = tuple(names)
        self.index = tuple(index)
        """The columns that were a data frame's named index."""
        self.unnamed_index = tuple(column for column, name in enumerate(names) if is_unnamed_index(name))
        self.headerless = False
        """Whether the names are only the columns' numbers."""
        self.header_in_doubt = False
        """Whether the names could as well be a first row."""
        self.partitions: tuple[int, ...] = ()
        """The columns that `key=value` folders stand for."""
        self.is_reindexed = False
        """Whether this is a data frame whose index has no name, and is not its row numbers."""
        self.has_decimal_commas = False
        self.sum_of_hashes: int | None = None
        """Of its rows, where they are in a database and so have no order."""
        self._columns_called: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            self._columns_called.setdefault(name_key(name), []).append(column)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def holds_vectors(self, column: int) -> bool: ...

    @abstractmethod
    def first_cell(self, column: int) -> Values:
        """The first that is not empty, which shows what kind the others are. It may be None for numbers."""

    @property
    def original(self) -> "BaseTable":
        """The file or data frame that this is, or that it was made from."""
        return self

    @property
    def checksum(self) -> str | None:
        """The names count as one more row."""
        names = int.from_bytes(hashlib.sha256(ascii(self.names).encode()).digest())
        return None if self.sum_of_hashes is None else f"{(self.sum_of_hashes + names) % 2**64:016x}"

    def first_cells(self, column: int) -> Iterable[Values]:
        """Its cells from the top, or at least the first hundreds. A table in a database gives none."""
        return ()

    def locate(self, row: int) -> str:
        """Where a user finds the row, which is counted from 0 here."""
        return f"data row {row + 1:,}"

    def empty_among_rows(self) -> int:
        """How many empty lines between the rows of a file were left out."""
        return 0

    def close(self) -> None:  # noqa: B027  (a table in memory has nothing to release)
        """Give back the memory that its cells took."""

    def where_column(self, column: int) -> str:
        """The column, as a message starts with it."""
        return f"The column {self.names[column]!r} of {self.where}"

    @abstractmethod
    def holds_numbers(self, column: int) -> bool: ...

    @abstractmethod
    def could_be_ids(self, column: int) -> bool:
        """Whether it holds whole numbers or text, with none repeated."""

    @abstractmethod
    def integer_range(self, column: int) -> tuple[int, int] | None:
        """The least and the greatest cell, or None unless all are plain integers."""

    @abstractmethod
    def counts_rows(self, column: int) -> bool:
        """Whether its cells are 0, 1, 2, … in that order."""

    @abstractmethod
    def is_throughout(self, column: int, text: str) -> bool:
        """Whether it has cells, and all are spelt so."""

    def named(self, *names: str) -> int | None:
        """The first of `names` that is a column, in any case."""
        for name in names:
            alike = self._columns_called.get(name_key(name), [])
            matches = [column for column in alike if self.names[column] == name] or alike
            if len(matches) > 1:
                raise InputError(f"{self.where} has {len(matches)} columns called {name!r}. Rename all but one.")
            if matches:
                return matches[0]
        return None

    def find(self, name: str) -> int | None:
        """A column by its name, or by its number from 1 where no name is a number."""
        column = self.named(name)
        if column is not None or not is_column_number(name):
            return column
        if self.headerless and len(self.names) == 1 and name == "0":
            return 0
        if 1 <= int(name) <= len(self.names) and not any(map(is_column_number, self.names)):
            return int(name) - 1
        return None

    def require(self, name: str, way_out: str) -> int:
        column = self.find(name)
        if column is None:
            raise self.lacks(name, way_out)
        return column

    def lacks(self, name: str, way_out: str) -> InputError:
        """The error to raise for a column that is not here."""
        if self.headerless:
            found = f"It has no header, so its columns go by number, from 1 to {len(self.names)}."
        else:
            found = f"It has {listing(self.names, 30)}."
        return InputError(f"{self.where} has no column {name!r}. {found} {way_out}")

    def require_rows(self) -> None:
        if not len(self):
            raise InputError(f"{self.where} has a header and no rows.")

    def not_numbers(self, column: int, values: Sequence[str]) -> InputError:
        return InputError(
            f"{self.where_column(column)} must hold plain numbers, without units or thousands separators, and has "
            f"{listing(reversed(values), 3)}."
        )

    def not_a_number(self, column: int, cell: str, row: int, way_out: str) -> InputError:
        return InputError(
            f"{self.where_column(column)} has {cell!r} on {self.locate(row)}. It must hold plain numbers, without "
            f"units or thousands separators. {way_out}."
        )


class Table(BaseTable):
    """A table whose cells are read into memory when they are asked for."""

    @abstractmethod
    def ids(self, column: int) -> Array | Categories:
        """Exact values: int64 if all are plain integers, else text."""

    @abstractmethod
    def spellings(self, column: int) -> Categories:
        """A category for each way in which a value is written."""

    @abstractmethod
    def cast(self, columns: Sequence[int]) -> list[CastColumn]:
        """Numbers where every cell is a number or marks a missing one, else categories."""

    @abstractmethod
    def matrix(self, column: int) -> Array:
        """A column of vectors, with a row for each."""

    @abstractmethod
    def lists(self, column: int) -> list[Values]:
        """A column of vectors, cell by cell."""

    def spelt_lists(self, column: int) -> Categories:
        """A column of lists, each as `a|b`. The empty one is a lone divider."""
        return spellings_of([_spelt_list(cell) for cell in self.lists(column)])

    def row_numbers(self) -> Array:
        return np.arange(len(self))

    def iso_dates(self, column: int) -> Array | None:
        """Seconds since 1970, where the table itself can read every cell as a date with the year first."""
        return None

    def cast_values(self, column: int) -> Column:
        return self.cast([column])[0].values

    def holds_numbers(self, column: int) -> bool:
        return not isinstance(self.cast_values(column), Categories)

    def could_be_ids(self, column: int) -> bool:
        if self.holds_vectors(column):
            return False
        ids = self.ids(column)
        if isinstance(ids, Categories):
            return not self.holds_numbers(column) and not len(repeated(ids.codes))
        return not len(repeated(ids))

    def integer_range(self, column: int) -> tuple[int, int] | None:
        ids = self.ids(column)
        return None if isinstance(ids, Categories) or not len(ids) else (int(ids.min()), int(ids.max()))

    def counts_rows(self, column: int) -> bool:
        ids = self.ids(column)
        return not isinstance(ids, Categories) and np.array_equal(ids, self.row_numbers())

    def categories(self, column: int) -> Categories:
        """A category for each value, however it is spelt."""
        return self.spellings(column).merged()

    def few_categories(self, columns: Sequence[int], most: int) -> list[Categories | None]:
        """For each column, its categories, or None if it has more than `most` or holds fractions."""
        return [if_few(each.values, most) for each in self.cast(columns)]

    def is_throughout(self, column: int, text: str) -> bool:
        return self.spellings(column).names == (text,)

    def numbers(self, column: int) -> Array:
        values = self.cast_values(column)
        if not isinstance(values, Categories):
            return values
        if not values.names:
            return np.full(len(values.codes), np.nan)
        raise self.not_numbers(column, values.names)

    def plain_numbers(self, column: int, way_out: str = "Correct the cell") -> Array:
        """As `numbers`, but text that spells a number is one, and a refusal names the row."""
        cells = self.cast_values(column)
        if not isinstance(cells, Categories):
            return cells
        if (numbers := numbers_of(cells)) is not None:
            return numbers
        words = [code for code, name in enumerate(cells.names) if as_number(name) is None]
        row = int(np.isin(cells.codes, words).argmax())
        raise self.not_a_number(column, cells.names[cells.codes[row]], row, way_out)
