"""The reducer of a table in a database. A key is an expression, and only counts and sums are fetched."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from evenhop.graph import Array
from evenhop.graph.distribution import Distribution
from evenhop.measures.cells import Cells
from evenhop.reduce.listing import Listing
from evenhop.reduce.reducer import Drawn, Key, Named, Reducer
from evenhop.reduce.sql import ordering
from evenhop.reduce.sql.cells import sides_of, sum_by
from evenhop.reduce.sql.expressions import Sql, choose, literal, literals, lookup, search
from evenhop.reduce.sql.graph import SqlCategories
from evenhop.reduce.sql.listing import SqlListing, Text
from evenhop.reduce.sql.rows import Rows

_MOST_PRODUCTS = 16
"""Until they are stored, every query spells them all out."""


class SqlReducer(Reducer[Sql]):
    everyone, most_cells = "TRUE", 50_000

    def __init__(self, rows: Rows) -> None:
        self.rows, self._products = rows, list[Sql]()

    def derive(self, formula: Callable[..., Array], size: int, *keys: Key[Sql]) -> Key[Sql]:
        """NumPy works the formula out for every combination of codes, and each row looks its own up."""
        shape = [key.size + 1 for key in keys]
        table = formula(*(np.indices(shape).reshape(len(keys), -1) - 1)).astype(np.int64)
        if (table == table[0]).all():
            return Key(f"CAST({table[0]} AS INTEGER)", size)
        if len(keys) == 1:
            return Key(lookup(np.roll(table, -1), keys[0].codes), size)
        place = "0"
        for key, codes in zip(keys, shape, strict=True):
            place = f"({place} * {codes} + CAST({key.codes} AS INTEGER) + 1)"
        return Key(choose(list(map(literal, table)), place), size)

    def search(self, cuts: Array, numbers: Sql) -> Key[Sql]:
        return Key(f"if({numbers} IS NULL, -1, {search(cuts, numbers)})", len(cuts) + 1)

    def among(self, key: Key[Sql], codes: Iterable[int]) -> Sql:
        return f"({key.codes} IN ({wanted}))" if (wanted := literals(codes)) else "FALSE"

    def all_of(self, *masks: Sql) -> Sql:
        return f"({' AND '.join(masks)})"

    def flag(self, mask: Sql) -> Key[Sql]:
        return Key(f"if({mask}, 1, 0)", 2)

    def product(self, factors: Iterable[tuple[Key[Sql], Array]], where: Sql, numbers: Sql | None = None) -> Sql:
        terms = [f"coalesce({numbers or 1}, 1e0)", *(lookup(by_code, key.codes) for key, by_code in factors)]
        self._products += self.rows.keep(f"if({where}, {' * '.join(terms)}, 0e0)")
        return self._products[-1]

    def difference(self, numbers: Sql, less: Sql) -> Sql:
        return f"({numbers} - {less})"

    def either(self, where: Sql, numbers: Sql, otherwise: Sql) -> Sql:
        self._products += self.rows.keep(f"if({where}, {numbers}, {otherwise})")
        return self._products[-1]

    def keep_only(self, product: Sql) -> None:
        if len(self._products) > _MOST_PRODUCTS:
            self.rows.forget(*(each for each in self._products if each != product))
            self.rows.store()
            self._products = [product]

    def distribution(self, numbers: Sql, where: Sql, *, are_many: bool = False) -> Distribution:
        return (ordering.ManyValues if are_many else ordering.distribution)(self.rows, numbers, where)

    def cells(
        self,
        keys: Mapping[str, Key[Sql]],
        where: Sql,
        probes: Drawn[Sql] | None = None,
        most: int | None = None,
        weights: Sql | None = None,
        values: Sql | None = None,
    ) -> Cells:
        columns = ["1"] if weights is None else ["1", weights, f"{weights} * {weights}"]
        if values is not None:
            columns += [weighted := f"{weights} * {values}", f"{weights} * {weighted}", f"{weighted} * {weighted}"]
        codes = [key.codes for key in keys.values()]
        found = sum_by(self.rows, codes, columns, where, sides_of(probes), signed=1, most=most)
        sizes = {name: key.size for name, key in keys.items()}
        nodes, sides = found.totals[0].astype(np.int64), found.on_sides[0].astype(np.int64)
        powers = None if weights is None else found.totals[1:]
        return Cells(dict(zip(keys, found.keys, strict=True)), sizes, nodes, sides, powers)

    def totals(self, key: Key[Sql], *numbers: Sql) -> Array:
        return sum_by(self.rows, [key.codes], numbers, self.everyone).dense(key.size + 1)[0]

    def spelt(self, masks: Mapping[str, Sql], divider: str) -> Sql:
        names = (f"if({mask}, {literal(divider + name)}, '')" for name, mask in masks.items())
        return Text(f"nullif(substr({' || '.join(names) or literal('')}, {len(divider) + 1}), '')")

    def listing(self, columns: Mapping[str, Named[Sql] | Sql], where: Sql) -> Listing:
        return SqlListing(self.rows, columns, where)


def named(column: SqlCategories) -> Named[Sql]:
    return Named(column.codes, len(column.names), column.names)
