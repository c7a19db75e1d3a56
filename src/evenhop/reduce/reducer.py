"""What an engine must do with a table of nodes, or of items: group its rows, and count and add within the groups."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

import numpy as np

from evenhop.graph import Array
from evenhop.graph.distribution import Distribution
from evenhop.graph.groups import Grouping
from evenhop.measures.cells import Cells, ProbeLevels

if TYPE_CHECKING:
    from evenhop.reduce.listing import Listing

C = TypeVar("C")
"""A column, with a value for each row: an array in memory, or a piece of SQL. Only its own reducer computes with it."""
C_contra = TypeVar("C_contra", contravariant=True)


@dataclass(frozen=True, eq=False)
class Key(Generic[C]):
    """A column to group by. Its codes are below `size`, and -1 is for a row without one."""

    codes: C
    size: int


@dataclass(frozen=True, eq=False)
class Named(Key[C]):
    names: tuple[str, ...]
    """One for each code."""


class Drawn(Protocol[C_contra]):
    """Probes, of which each audited node has a side. The reducer of their engine knows how to add those up."""

    def links(self, groups: C_contra | None) -> ProbeLevels: ...


class Reducer(ABC, Generic[C]):
    """`where` is always a column of Booleans, which picks the rows that count."""

    everyone: C
    """True for every row."""
    most_cells: float
    """With more combinations of keys than this, it is cheaper to ask for a few keys at a time."""

    @abstractmethod
    def derive(self, formula: Callable[..., Array], size: int, *keys: Key[C]) -> Key[C]:
        """A key that each row gets from its own codes of a few small keys, by a formula on arrays."""

    @abstractmethod
    def search(self, cuts: Array, numbers: C) -> Key[C]:
        """How many of the rising `cuts` are below each number. A missing number gets -1."""

    @abstractmethod
    def among(self, key: Key[C], codes: Iterable[int]) -> C: ...

    @abstractmethod
    def all_of(self, *masks: C) -> C: ...

    @abstractmethod
    def flag(self, mask: C) -> Key[C]:
        """1 where the mask is true, and 0 elsewhere."""

    @abstractmethod
    def product(self, factors: Iterable[tuple[Key[C], Array]], where: C, numbers: C | None = None) -> C:
        """Each row's number, or else 1, times a factor for each key, and 0 outside `where`. The last is for -1."""

    @abstractmethod
    def difference(self, numbers: C, less: C) -> C: ...

    @abstractmethod
    def either(self, where: C, numbers: C, otherwise: C) -> C:
        """Of two products, as a third."""

    def keep_only(self, product: C) -> None:
        """Say that no other product will be used again, so that a database may drop them."""

    @abstractmethod
    def distribution(self, numbers: C, where: C, *, are_many: bool = False) -> Distribution:
        """`are_many` says that it is no use to look for few different values."""

    @abstractmethod
    def cells(
        self,
        keys: Mapping[str, Key[C]],
        where: C,
        probes: Drawn[C] | None = None,
        most: int | None = None,
        weights: C | None = None,
        values: C | None = None,
    ) -> Cells:
        """With `probes`, only audited nodes may count. A database hands over no more than the `most` cells.

        `values` need `weights`, w, and add three rows to the cells': the sums of w · value, w² · value, w² · value².
        """

    @abstractmethod
    def totals(self, key: Key[C], *numbers: C) -> Array:
        """[column, code]: the sum of each column's known numbers. The last code is for -1."""

    @abstractmethod
    def spelt(self, masks: Mapping[str, C], divider: str) -> Named[C] | C:
        """For a listing, the names of the masks that hold each row. It is empty for a row in none."""

    @abstractmethod
    def listing(self, columns: Mapping[str, Named[C] | C], where: C) -> Listing:
        """The first column holds the ids."""

    def counts(self, where: C, *keys: Key[C]) -> Array:
        """The number of rows, with an axis for each key. On each, the last place is for the code -1."""
        cells = self.cells({str(place): key for place, key in enumerate(keys)}, where)
        counts = np.zeros([key.size + 1 for key in keys], np.int64)
        counts[tuple(cells.keys.values())] = cells.nodes
        return counts

    def weighted_counts(self, where: C, weights: C, *keys: Key[C]) -> Array:
        """As `counts`, after a first axis for the sum of the weights and the sum of their squares."""
        cells = self.cells({str(place): key for place, key in enumerate(keys)}, where, weights=weights)
        assert cells.weights is not None
        sums = np.zeros([*(key.size + 1 for key in keys), 2])
        sums[tuple(cells.keys.values())] = cells.weights.T
        return np.moveaxis(sums, -1, 0)

    def recode(self, key: Key[C], new_codes: Array, size: int) -> Key[C]:
        """`new_codes` has one for each code, and last one for -1."""
        return self.derive(new_codes.astype(np.min_scalar_type(-size - 1)).take, size, key)

    def is_known(self, numbers: C) -> C:
        return self.among(self.search(np.empty(0), numbers), [0])

    def cut(self, numbers: C, grouping: Grouping, missing: int = -1) -> Key[C]:
        """Each row's group, or -1 if it is in none of the ranges. A row without a number gets the code `missing`."""
        bounds, codes = grouping.stretches()
        return self.recode(
            self.search(bounds, numbers), np.append(codes, missing), max(len(grouping.names), missing + 1)
        )
