"""A value for each node: numbers (NaN is missing) or categories (-1 is missing)."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_NUMBER = re.compile(r"[+-]?([0-9]{1,40}\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,2})?")
_BOOLEANS = {"true": "1", "false": "0"}


def value_key(name: str) -> str:
    """What two spellings of one value share: `1.0`, `1` and `True`, or `Yes` and `yes`."""
    text = name.strip().casefold()
    if not _NUMBER.fullmatch(text):
        return _BOOLEANS.get(text, text)
    number = Decimal(text)
    return str(int(number)) if number == number.to_integral_value() else f"{number.normalize():f}"


def as_number(name: str) -> float | None:
    key = value_key(name)
    return float(key) if _NUMBER.fullmatch(key) else None


def number_name(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else repr(float(value))


def distinct_values(names: Iterable[str]) -> tuple[str, ...]:
    """One spelling of each value, whatever the order given: numbers by size, then text."""
    spellings: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (len(name), name)):
        key, text = value_key(name), name.strip()
        spellings.setdefault(key, key if "." in text and as_number(text) is not None else text)
    spellings.pop("", None)

    def order(key: str) -> tuple[bool, float, str]:
        number = as_number(key)
        return number is None, number or 0.0, key

    return tuple(spellings[key] for key in sorted(spellings, key=order))


@dataclass(frozen=True, eq=False)
class Categories:
    codes: Array
    names: tuple[str, ...]

    @classmethod
    def from_numbers(cls, values: Array) -> Categories:
        known = ~np.isnan(values)
        distinct, inverse = np.unique(values[known], return_inverse=True)
        codes = np.full(len(values), -1, np.int32)
        codes[known] = inverse
        if distinct.dtype.kind == "f":
            return cls(codes, tuple(map(number_name, distinct)))
        return cls(codes, tuple(map(str, distinct)))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array) -> Categories:
        return Categories(self.codes[rows], self.names)

    def recoded(self, names: Sequence[str]) -> Categories:
        """The same values under other names. A value that is not among them becomes missing."""
        position = {value_key(name): code for code, name in enumerate(names)}
        lookup = np.array([*(position.get(value_key(name), -1) for name in self.names), -1], np.int32)
        return Categories(lookup[self.codes], tuple(names))

    def merged(self) -> Categories:
        """One sorted category for each value, however it was spelt."""
        return self.recoded(distinct_values(self.names))

    def code_of(self, name: str) -> int | None:
        keys = [value_key(own) for own in self.names]
        return keys.index(value_key(name)) if value_key(name) in keys else None

    def sizes(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def texts(self) -> Array:
        return np.array([*self.names, None], dtype=object)[self.codes]


Column = Array | Categories


def as_categories(column: Column) -> Categories:
    return column if isinstance(column, Categories) else Categories.from_numbers(column)
