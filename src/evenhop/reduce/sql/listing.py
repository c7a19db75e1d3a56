"""Rows that stay in the database until they are written, or a column is asked for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from evenhop.graph import Categories, Column
from evenhop.reduce.listing import Listing, only_spark_writes
from evenhop.reduce.reducer import Named
from evenhop.reduce.sql.expressions import Sql, count_of, literal, lookup
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.sources.tables.formulas import FORMULA, with_guard
from evenhop.support.progress import stage

if TYPE_CHECKING:
    from evenhop.reduce.sql.databases.on_spark import Spark


class Text(Sql):
    """A column of texts. Any other holds numbers."""

    __slots__ = ()


class SqlListing(Listing):
    def __init__(self, rows: Rows, columns: Mapping[str, Named[Sql] | Sql], where: Sql) -> None:
        self._rows, self._columns, self._where, self.names = rows, columns, where, tuple(columns)

    @cached_property
    def _filled(self) -> dict[str, int]:
        """How many rows have a value in each column."""
        counts = (f"count({each if isinstance(each, Sql) else 1})" for each in self._columns.values())
        return dict(zip(self.names, self._rows.totals(*counts, where=self._where), strict=True))

    def __len__(self) -> int:
        return self._filled[self.names[0]]

    def column(self, name: str) -> Column:
        parts = [part for (part,) in self._parts([name])]
        values = np.concatenate([part.codes if isinstance(part, Categories) else part for part in parts])
        return Categories(values, parts[0].names) if isinstance(parts[0], Categories) else values

    def parts(self) -> Iterator[list[Column]]:
        with stage("Writing a row for each node"):
            yield from self._parts(self.names)

    def _parts(self, names: Sequence[str]) -> Iterator[list[Column]]:
        def as_column(name: str, cells: Sequence[object]) -> Column:
            if isinstance(column := self._columns[name], Named):
                return Categories(np.array(cells), column.names)
            return np.array(cells, object if isinstance(column, Text) else None if is_full[name] else float)

        is_full = {name: self._filled[name] == len(self) for name in names}
        chosen = [each.codes if isinstance(each := self._columns[name], Named) else each for name in names]
        query = self._rows.select(self._where, place=POS, **{f"c{n}": each for n, each in enumerate(chosen)})
        for rows in self._rows.database.stream(f"{query} ORDER BY place"):
            yield list(map(as_column, names, list(zip(*rows, strict=True))[1:]))

    def _needs_quotes(self) -> bool:
        if not isinstance(ids := self._columns[self.names[0]], Text):
            return False
        misleads = f"starts_with({ids}, '#') OR {ids} = {literal(self.names[0])}"
        return bool(self._rows.totals(count_of(misleads), where=self._where)[0])

    def write_to_url(self, url: str, *, replace: bool = False) -> None:
        """The executors write a folder of parts, so that no row passes through the driver."""
        if not self._rows.database.takes_urls:
            raise only_spark_writes(url)
        rows, is_csv = self._rows.fork(), url.lower().endswith(".csv")

        def written(column: Named[Sql] | Sql) -> Sql:
            if isinstance(column, Named):
                column = Text(lookup(np.array([*column.names, None], object), column.codes))
            if not isinstance(column, Text):
                return column
            (text,) = rows.define(f"CAST({column} AS VARCHAR)")  # A column that is all NULL would have no type.
            is_formula = f"regexp_matches({text}, {literal('(?s)^' + FORMULA)})"
            return f"if({is_formula}, {literal(chr(39))} || {text}, {text})" if is_csv else text

        chosen = {f"c{n}": written(each) for n, each in enumerate(self._columns.values())}
        names = [with_guard(name) if is_csv else name for name in self.names]
        cast("Spark", rows.database).write(rows.select(self._where, **chosen), names, url, replace=replace)
