"""A table that stays in the database, and gains columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.sql.databases.database import Database
from evenhop.reduce.sql.expressions import Sql, choose, literal, search, total

POS = "pos"
"""A row's number, from 0. Numbering takes time, so only a query that names it gets it."""
_NAMES_POS = re.compile(rf"\b{POS}\b")
_LONGEST_CASE = 128
_numbers = count()


class Rows:
    """Its columns are those of `table`, and those that were added since. Until `store`, every query computes them."""

    def __init__(self, database: Database, table: str, *, is_numbered: bool = False) -> None:
        """`table` is a name, or a query in brackets. `is_numbered` says that it has the column `POS`."""
        self.database, self._table = database, table
        self._numbered: Callable[[], str] = (lambda: table) if is_numbered else cache(lambda: database.numbered(table))
        self._steps: tuple[tuple[str, str], ...] = ()
        """Each is the columns that it adds, and any join."""
        self._kept: tuple[str, ...] = ()

    @classmethod
    def stored(cls, database: Database, query: str, *, is_numbered: bool = False) -> Rows:
        return cls(database, database.store(query), is_numbered=is_numbered)

    def fork(self) -> Rows:
        """The same rows. Columns that are added to it cost the queries of the original nothing."""
        return copy(self)

    def define(self, *expressions: Sql) -> list[Sql]:
        """Add columns, and give their names. Name what would otherwise be written out many times."""
        names = [f"x{next(_numbers)}" for _ in expressions]
        if names:
            self._steps += ((", ".join(map("{} AS {}".format, expressions, names)), ""),)
        return names

    def keep(self, *expressions: Sql) -> list[Sql]:
        """As `define`, for columns that outlast `store`."""
        names = self.define(*expressions)
        self._kept += tuple(names)
        return names

    def forget(self, *names: Sql) -> None:
        """These kept columns will go at the next `store`."""
        self._kept = tuple(name for name in self._kept if name not in names)

    def join(self, other: Rows, own_key: Sql, their_key: Sql, columns: Sequence[Sql], where: Sql = "TRUE") -> list[Sql]:
        """Add these `columns` of the one row of `other` that has the same key. Without such a row, they are NULL."""
        key, *names = (f"x{next(_numbers)}" for _ in (their_key, *columns))
        theirs = other.select(where, **dict(zip((key, *names), (their_key, *columns), strict=True)))
        self._steps += ((", ".join(names), f" LEFT JOIN ({theirs}) AS theirs ON {key} = {own_key}"),)
        return names

    def place_among(self, values: Sql, known: Array) -> Sql:
        """The place of each row's value among the `known` ones, or -1. Many of them are joined as a table."""
        if len(known) > _LONGEST_CASE:
            table = Rows(self.database, self.database.upload({"known": known, "place": np.arange(len(known))}))
            return f"coalesce({self.join(table, values, 'known', ['place'])[0]}, -1)"
        cases = " ".join(f"WHEN {values} = {literal(each)} THEN {place}" for place, each in enumerate(known))
        return f"(CASE {cases} ELSE -1 END)" if cases else "(-1)"

    def look_up(self, table: Array, codes: Sql) -> list[Sql]:
        """Add the columns of `table[codes]`, for codes from 0. A long table is joined."""
        if len(table) <= _LONGEST_CASE:
            return self.define(*(choose(list(map(literal, column)), codes) for column in table.T))
        columns = {f"column{place}": column for place, column in enumerate(table.T)}
        uploaded = Rows(self.database, self.database.upload({"code": np.arange(len(table))} | columns))
        return self.join(uploaded, codes, "code", list(columns))

    def search(self, cuts: Array, values: Sql) -> Sql:
        """As `expressions.search`, for any number of cuts. Every so many of them narrow it to a row of a table."""
        if len(cuts) <= _LONGEST_CASE:
            return self.define(search(cuts, values))[0]
        stride = _LONGEST_CASE // 4
        block = self.search(cuts[stride - 1 :: stride], values)
        table = np.pad(cuts, (0, stride - len(cuts) % stride), constant_values=np.inf).reshape(-1, stride)
        passed = total(f"if({values} <= {cut}, 0, 1)" for cut in self.look_up(table, block))
        return self.define(f"least({block} * {stride} + {passed}, {len(cuts)})")[0]

    def store(self, *, numbered: bool = True) -> None:
        """Compute the columns of `keep` once. All others go, but for `POS` if the rows are to be `numbered`."""
        names = (POS, *self._kept) if numbered else self._kept
        table = self.database.store(self.select(**{name: name for name in names}))
        self._table, self._numbered, self._steps = table, lambda: table, ()

    def select(self, where: Sql = "TRUE", /, **columns: Sql) -> str:
        """A query for these columns, of the rows that meet the condition."""
        chosen = ", ".join(f"{expression} AS {name}" for name, expression in columns.items())
        is_pos_read = _NAMES_POS.search(f"{chosen} {where} {self._named_in_steps}")
        steps = [f"s0 AS (SELECT * FROM {self._numbered() if is_pos_read else self._table} AS source)"]
        steps += [
            f"s{n + 1} AS (SELECT s{n}.*, {added} FROM s{n}{join})" for n, (added, join) in enumerate(self._steps)
        ]
        return f"WITH {', '.join(steps)} SELECT {chosen} FROM s{len(steps) - 1} WHERE {where}"

    @property
    def _named_in_steps(self) -> str:
        return " ".join(f"{added} {join.rpartition(' AS theirs ON ')[2]}" for added, join in self._steps)

    def totals(self, *aggregates: str, where: Sql = "TRUE") -> list[Any]:
        """The value of each aggregate, such as `max(x)`, from one pass. A NULL number is NaN."""
        return [column.tolist()[0] for column in self.grouped((), aggregates, where)]

    def grouped(
        self, keys: Sequence[Sql], aggregates: Iterable[str], where: Sql = "TRUE", most: int | None = None
    ) -> list[Array]:
        """A `GROUP BY`, as an array for each key and then each aggregate. At most `most` + 1 groups are fetched."""
        query = self.select(where, **{f"g{n}": each for n, each in enumerate((*keys, *aggregates))})
        if keys:
            query += f" GROUP BY {', '.join(str(n + 1) for n in range(len(keys)))}"
        return self.database.fetch(query if most is None else f"{query} LIMIT {most + 1}")

    def first(self, where: Sql, *columns: Sql, rows: int = 1) -> list[Array]:
        """`POS` and these columns, of the first rows that meet the condition. It is for a message's examples."""
        named = {f"v{n}": each for n, each in enumerate((POS, *columns))}
        return self.database.fetch(f"{self.select(where, **named)} ORDER BY v0 LIMIT {rows}")


def united(queries: Iterable[str]) -> str:
    """One query for the rows of all these."""
    return " UNION ALL ".join(f"SELECT * FROM ({query}) AS part" for query in queries)
