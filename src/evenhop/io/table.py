"""A table whose columns are cast by the role they play, never by a guess from the first rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.io.arrays import to_categories, to_column, to_vector
from evenhop.support.errors import InputError, listing

MISSING_MARKS = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>", "?", "\\n")


class Table(ABC):
    def __init__(self, where: str, names: Sequence[str]) -> None:
        self.where = where
        self.names = tuple(names)

    @abstractmethod
    def ids(self, column: int) -> Array | Categories:
        """Exact values: int64 if all are plain integers, else text."""

    @abstractmethod
    def categories(self, column: int) -> Categories: ...

    @abstractmethod
    def column(self, column: int) -> Column:
        """Numbers if every cell is a number or marks a missing one, else categories."""

    def numbers(self, column: int) -> Array:
        values = self.column(column)
        if not isinstance(values, Categories):
            return values
        if not values.names:
            return np.full(len(values), np.nan)
        raise InputError(
            f"The column {self.names[column]!r} of {self.where} must hold plain numbers, without units or "
            f"thousands separators, and has {listing(reversed(values.names), 3)}."
        )

    def find(self, *names: str) -> int | None:
        """The first of `names` that is a column, in any case."""
        for name in names:
            matches = [i for i, own in enumerate(self.names) if own == name]
            matches = matches or [i for i, own in enumerate(self.names) if own.casefold() == name.casefold()]
            if len(matches) > 1:
                raise InputError(f"{self.where} has {len(matches)} columns called {name!r}. Rename all but one.")
            if matches:
                return matches[0]
        return None

    def require(self, name: str, way_out: str) -> int:
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.where} has no column {name!r}. It has {listing(self.names, 30)}. {way_out}")
        return column

    def optional(self, given: str | None, default: str, flag: str) -> int | None:
        """The column that `flag` names, which must exist, or else the default one if it does."""
        if given is None:
            return self.find(default)
        return None if given == "none" else self.require(given, f"Check {flag}.")


class FrameTable(Table):
    """A data frame, or a mapping from names to columns."""

    def __init__(self, frame: Any, where: str) -> None:
        keys = list(frame.columns if hasattr(frame, "columns") else frame)
        self._values = [frame[key] for key in keys]
        if getattr(getattr(frame, "index", None), "name", None) not in (None, *keys):
            keys.append(frame.index.name)
            self._values.append(frame.index)
        if len({len(values) for values in self._values}) != 1:
            raise InputError(f"{where} needs one or more columns, all of the same length.")
        super().__init__(where, [str(key).strip() for key in keys])

    def ids(self, column: int) -> Array | Categories:
        values = to_vector(self._values[column], self.names[column])
        if values.dtype.kind in "iu" and np.can_cast(values.dtype, np.int64):
            return values.astype(np.int64)
        texts = ["" if value is None or value != value else str(value).strip() for value in values.tolist()]
        names, codes = np.unique(np.array(["", *texts], dtype=object), return_inverse=True)
        return Categories(codes[1:] - 1, tuple(names[1:]))

    def categories(self, column: int) -> Categories:
        return to_categories(self._values[column], self.names[column])

    def column(self, column: int) -> Column:
        return to_column(self._values[column], self.names[column])
