"""The reducer of arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import compress

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.graph.arrays import all_of, distinct_rows
from evenhop.graph.distribution import Distribution, distribution_of
from evenhop.measures.cells import Cells
from evenhop.reduce.grouping import group_by
from evenhop.reduce.listing import Listing
from evenhop.reduce.memory.probes import sides_at
from evenhop.reduce.reducer import Drawn, Key, Named, Reducer
from evenhop.sources.write import in_parts, needs_quotes


class MemoryReducer(Reducer[Array]):
    most_cells = np.inf

    def __init__(self, rows: int) -> None:
        self.everyone = np.ones(rows, bool)

    def derive(self, formula: Callable[..., Array], size: int, *keys: Key[Array]) -> Key[Array]:
        return Key(formula(*(key.codes for key in keys)), size)

    def search(self, cuts: Array, numbers: Array) -> Key[Array]:
        return Key(np.where(np.isnan(numbers), -1, cuts.searchsorted(numbers)), len(cuts) + 1)

    def among(self, key: Key[Array], codes: Iterable[int]) -> Array:
        is_wanted = np.zeros(key.size + 1, bool)
        is_wanted[list(codes)] = True
        return is_wanted.take(key.codes)

    def all_of(self, *masks: Array) -> Array:
        return all_of(masks)

    def flag(self, mask: Array) -> Key[Array]:
        return Key(mask.view(np.int8), 2)

    def product(self, factors: Iterable[tuple[Key[Array], Array]], where: Array, numbers: Array | None = None) -> Array:
        product = np.where(where, 1.0 if numbers is None else np.where(np.isnan(numbers), 1, numbers), 0.0)
        for key, by_code in factors:
            product *= by_code.take(key.codes)
        return product

    def difference(self, numbers: Array, less: Array) -> Array:
        return np.asarray(numbers - less)

    def either(self, where: Array, numbers: Array, otherwise: Array) -> Array:
        return np.where(where, numbers, otherwise)

    def distribution(self, numbers: Array, where: Array, *, are_many: bool = False) -> Distribution:
        return distribution_of(numbers[where])

    def cells(
        self,
        keys: Mapping[str, Key[Array]],
        where: Array,
        probes: Drawn[Array] | None = None,
        most: int | None = None,
        weights: Array | None = None,
        values: Array | None = None,
    ) -> Cells:
        rows = np.flatnonzero(where)
        columns = {name: key.codes[rows] for name, key in keys.items()}
        powers = None if weights is None else np.array([own := weights[rows], own * own])
        if powers is not None and values is not None:
            powers = np.vstack([powers, weighted := own * values[rows], own * weighted, weighted * weighted])
        return group_by(columns, {name: key.size for name, key in keys.items()}, sides_at(probes, rows), None, powers)

    def totals(self, key: Key[Array], *numbers: Array) -> Array:
        code = np.where(key.codes < 0, key.size, key.codes)
        return np.array([np.bincount(code, np.where(np.isnan(each), 0, each), key.size + 1) for each in numbers])

    def spelt(self, masks: Mapping[str, Array], divider: str) -> Named[Array]:
        sets, codes = distinct_rows(np.column_stack([~self.everyone, *masks.values()]))
        found = Categories(codes, tuple(divider.join(compress(masks, members[1:])) for members in sets))
        return named(found.without(np.flatnonzero(~sets.any(axis=1)).tolist()))

    def listing(self, columns: Mapping[str, Named[Array] | Array], where: Array) -> Listing:
        plain = {
            name: Categories(each.codes, each.names) if isinstance(each, Named) else each
            for name, each in columns.items()
        }
        return MemoryListing({name: column[where] for name, column in plain.items()})


def named(column: Categories) -> Named[Array]:
    return Named(column.codes, len(column.names), column.names)


class MemoryListing(Listing):
    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._columns, self.names = columns, tuple(columns)

    def __len__(self) -> int:
        return len(self._columns[self.names[0]])

    def column(self, name: str) -> Column:
        return self._columns[name]

    def parts(self) -> Iterator[list[Column]]:
        return in_parts(self._columns)

    def _needs_quotes(self) -> bool:
        return needs_quotes(self._columns)

    def first_rows(self, count: int) -> list[Column]:
        return [column[np.arange(min(len(self), count))] for column in self._columns.values()]
