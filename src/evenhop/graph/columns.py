"""A value for each node: numbers (NaN is missing) or categories (-1 is missing)."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol, Self, runtime_checkable

import numpy as np

from evenhop.graph.arrays import Array as Array
from evenhop.graph.arrays import distinct_numbers

FEWEST_TO_STORE = 10
"""A rule or a model stores no category that fewer nodes share. It may be a name, and its weight tells its label."""

_NUMBER = re.compile(r"[+-]?([0-9]{1,40}\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,2})?")
_ZERO_PADDED = re.compile(r"\s*[+-]?0[0-9]+\s*")
_BOOLEANS = {"true": "1", "false": "0"}


def value_key(name: str, keep_zeros: bool = False) -> str:
    """What two spellings of one value share: `1.0`, `1` and `True`; `Yes` and `yes`; both Unicode forms of `é`.

    With `keep_zeros`, `01` is a code of its own and not a spelling of 1.
    """
    if keep_zeros and _ZERO_PADDED.fullmatch(name):
        return name.strip()
    text = unicodedata.normalize("NFC", name.strip().casefold())
    if not _NUMBER.fullmatch(text):
        return _BOOLEANS.get(text, text)
    number = Decimal(text)
    return str(int(number)) if number == number.to_integral_value() else f"{number.normalize():f}"


def zero_padded_twins(names: Collection[str]) -> tuple[str, ...]:
    """The names that only leading zeros tell from another of `names`, such as `01` and `1`."""
    padded = {value_key(name) for name in names if _ZERO_PADDED.fullmatch(name)}
    if not padded:
        return ()
    spellings: dict[str, set[str]] = {}
    for name in names:
        if (key := value_key(name)) in padded:
            spellings.setdefault(key, set()).add(value_key(name, keep_zeros=True))
    return tuple(name for twins in spellings.values() if len(twins) > 1 for name in sorted(twins))


def as_number(name: str) -> float | None:
    """The number that a text spells, or None. `true` and `false` are 1 and 0."""
    key = value_key(name)
    return float(key) if _NUMBER.fullmatch(key) else None


def number_name(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else repr(float(value))


def distinct_values(names: Iterable[str], keep_zeros: bool = False) -> tuple[str, ...]:
    """The shortest spelling of each value, whatever the order given. Numbers come first, by size, and then text."""
    spellings: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (len(name), name)):
        key = value_key(name, keep_zeros)
        is_decimal = "." in name and _NUMBER.fullmatch(key)
        spellings.setdefault(key, key if is_decimal else name.strip())
    spellings.pop("", None)

    def order(key: str) -> tuple[bool, float, str]:
        is_number = _NUMBER.fullmatch(key)
        return not is_number, float(key) if is_number else 0.0, key

    return tuple(spellings[key] for key in sorted(spellings, key=order))


def position_of(name: str, names: Sequence[str]) -> int | None:
    """The place of `name` among `names`, however either is spelt, or None."""
    keep_zeros = bool(zero_padded_twins(names))
    keys, wanted = [value_key(own, keep_zeros) for own in names], value_key(name, keep_zeros)
    return keys.index(wanted) if wanted in keys else None


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of categories. `codes`, [node], holds each node's place in `names`, or -1 for a missing value."""

    codes: Array
    names: tuple[str, ...]

    @classmethod
    def from_numbers(cls, values: Array) -> Categories:
        distinct = distinct_numbers(values)
        codes = np.where(np.isnan(values), -1, distinct.searchsorted(values)).astype(np.int32)
        if distinct.dtype.kind == "f":
            return cls(codes, tuple(map(number_name, distinct)))
        return cls(codes, tuple(map(str, distinct)))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array) -> Categories:
        return Categories(self.codes[rows], self.names)

    @property
    def keeps_zeros(self) -> bool:
        """Whether `01` and `1` are two categories here."""
        return bool(zero_padded_twins(self.names))

    def recoded(self, names: Sequence[str]) -> Categories:
        """The same values, coded by their places in `names`. A value that is not among them becomes missing."""
        return self._recoded(names, self.keeps_zeros or bool(zero_padded_twins(names)))

    def changed(self, change: Callable[[Categories], Categories]) -> Categories:
        """`change` must treat all nodes of a category alike, so that other forms of a column can offer this too."""
        return change(self)

    def merged(self, keep_zeros: bool = False) -> Categories:
        """One sorted category for each value, however it was spelt."""
        return self._recoded(distinct_values(self.names, keep_zeros), keep_zeros)

    def _recoded(self, names: Sequence[str], keep_zeros: bool) -> Categories:
        position = {value_key(name, keep_zeros): code for code, name in enumerate(names)}
        new_codes = [position.get(value_key(name, keep_zeros), -1) for name in self.names]
        lookup = np.array([*new_codes, -1], np.int32)  # Code -1 finds the last entry, and so stays missing.
        return Categories(lookup[self.codes], tuple(names))

    def without(self, codes: Collection[int]) -> Categories:
        """With the nodes of these categories missing."""
        kept = [code for code in range(len(self.names)) if code not in codes]
        lookup = np.full(len(self.names) + 1, -1, np.int32)
        lookup[kept] = np.arange(len(kept))
        return Categories(lookup[self.codes], tuple(self.names[code] for code in kept))

    def without_values(self, values: Iterable[str]) -> Categories:
        """With the nodes that have any of these values missing, however they are spelt."""
        keys = set(map(value_key, values))
        return self.without([code for code, name in enumerate(self.names) if value_key(name) in keys])

    def code_of(self, name: str) -> int | None:
        return position_of(name, self.names)

    def sizes(self) -> Array:
        """[category]: the number of nodes in it."""
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def texts(self) -> Array:
        """An array of objects, of shape `[nodes]`: the name of each node's category, or None if it has none."""
        texts: Array = np.array([*self.names, None], dtype=object)[self.codes]
        return texts


@runtime_checkable
class Classes(Protocol):
    """A column of categories, as `Categories` or in any other form."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def recoded(self, names: Sequence[str]) -> Self: ...

    def changed(self, change: Callable[[Categories], Categories]) -> Self: ...


Column = Array | Categories


def as_categories(column: Column) -> Categories:
    return column if isinstance(column, Categories) else Categories.from_numbers(column)
