"""Matching ids in the database, as `sources.ids` does in memory."""

import re
from functools import cached_property
from typing import NamedTuple

from evenhop.reduce.sql.expressions import Sql, count_of, literal
from evenhop.reduce.sql.reading.tables import ColumnKind, DatabaseTable, SqlIds
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.sources.ids import (
    LARGEST_EXACT_FLOAT,
    WRITTEN_AS_FLOAT,
    WRITTEN_AS_NUMBER,
    empty_id,
    id_key,
    ids_in_two_spellings,
    repeated_ids,
    unknown_ids,
)

EXAMPLES = 6
"""A message lists five, and says if there are more."""


def read_ids(table: DatabaseTable, column: int) -> SqlIds:
    """An empty id is refused."""
    ids = table.ids(column)
    if table.has_empty_cells(column):
        raise empty_id(table, column, int(table.rows.first(f"{ids.values} IS NULL")[0][0]))
    return ids


def id_keys(rows: Rows, ids: SqlIds, form: str = WRITTEN_AS_FLOAT) -> Sql:
    """The `id_key` of each id. Integers are their own keys."""
    if not ids.is_text:
        return ids.values
    (text,) = rows.define(ids.values)
    as_decimal = f"TRY_CAST(replace({text}, ',', '.') AS DECIMAL(38, 20))"
    # A colon sorts after every digit, so most words are spared the pattern.
    (number,) = rows.define(f"if({text} >= ':', NULL, if(regexp_matches({text}, '^({form})$'), {as_decimal}, NULL))")
    is_whole = f"abs({number}) < {LARGEST_EXACT_FLOAT} AND {number} = floor({number})"
    return f"if({is_whole}, CAST(TRY_CAST({number} AS BIGINT) AS VARCHAR), {text})"


def require_once(rows: Rows, ids: SqlIds, where: str) -> None:
    rows = rows.fork()
    twice = f"{rows.select(id=id_keys(rows, ids))} GROUP BY 1 HAVING count(*) > 1"
    if count := rows.database.fetch(f"SELECT count(*) FROM ({twice}) AS twice")[0][0]:
        raise repeated_ids(where, count, rows.database.fetch(f"{twice} ORDER BY 1 LIMIT {EXAMPLES}")[0].tolist())


def node_index(table: DatabaseTable, column: int | None) -> "SqlIndex":
    """The ids of a node table, or its row numbers. An empty or repeated id is refused."""
    table.require_rows()
    ids = SqlIds(POS, is_text=False) if column is None else read_ids(table, column)
    if column is not None and table.kinds[column] is ColumnKind.WORDS:
        ids = SqlIds(table.text(column), is_text=True)
    index = SqlIndex(table.rows, ids, len(table))
    if ids.is_text or not index.rises:
        require_once(table.rows, ids, table.where)
    return index


def _sort_key(ids: SqlIds) -> Sql:
    """Text goes by its length first."""
    return f"(CAST({10**9} + length({ids.values}) AS VARCHAR) || {ids.values})" if ids.is_text else ids.values


class IdOrder(NamedTuple):
    starts_with_least: bool
    first: int | None
    """The first id, if each of the others is one more than the one before."""
    last: int | str


class SqlIndex:
    """From id to row. `ids` are over `rows`, and none of them is repeated."""

    def __init__(self, rows: Rows, ids: SqlIds, count: int) -> None:
        self.rows, self.ids, self.count = rows.fork(), ids, count

    @cached_property
    def order(self) -> IdOrder:
        if self.ids.values == POS:
            return IdOrder(True, 0, self.count - 1)
        key, lowest = _sort_key(self.ids), -(2**62)
        offset = "0" if self.ids.is_text else f"greatest({key}, {lowest}) - {POS}"  # It cannot overflow.
        starts_with_least, least, most, last = self.rows.totals(
            f"min({key}) = min({key}) FILTER (WHERE {POS} = 0)",
            f"min({offset})",
            f"max({offset})",
            f"min({self.ids.values}) FILTER (WHERE {POS} = {self.count - 1})",
        )
        are_consecutive = not self.ids.is_text and lowest < least == most
        return IdOrder(starts_with_least, least if are_consecutive else None, last)

    @cached_property
    def rises(self) -> bool:
        if self.order.first is not None or not self.order.starts_with_least:
            return self.order.starts_with_least
        key, rows = _sort_key(self.ids), self.rows.fork()
        (before,) = rows.join(self.rows, POS, f"{POS} + 1", [key])
        return not rows.totals(count_of(f"{before} >= {key}"))[0]

    def ranks(self, rows: Rows) -> Sql:
        """Add `Graph.id_ranks` to `rows`, which are numbered as these are."""
        if self.rises:
            return POS
        keys = self.rows.select(node=POS, sort_key=_sort_key(self.ids))
        in_order = Rows(rows.database, rows.database.numbered(f"({keys})", "sort_key"), is_numbered=True)
        return rows.join(in_order, POS, "node", [POS])[0]

    @cached_property
    def _form(self) -> str:
        """The spellings that stand for a whole number, among these ids."""
        if not self.ids.is_text:
            return WRITTEN_AS_NUMBER
        if self.rows.totals(count_of(f"NOT regexp_matches({self.ids.values}, '^({WRITTEN_AS_NUMBER})$')"))[0]:
            return WRITTEN_AS_FLOAT
        rows = self.rows.fork()
        (keys,) = rows.totals(f"count(DISTINCT {id_keys(rows, self.ids, WRITTEN_AS_NUMBER)})")
        return WRITTEN_AS_NUMBER if keys == self.count else WRITTEN_AS_FLOAT

    def keys(self, *sides: tuple[Rows, SqlIds]) -> list[Sql]:
        """For each side's ids, a column that is equal where they name the same node."""
        keys = [id_keys(rows, ids, self._form) for rows, ids in sides]
        return [f"CAST({key} AS VARCHAR)" for key in keys] if len({ids.is_text for _, ids in sides}) > 1 else keys

    def rows_of(self, rows: Rows, ids: SqlIds, *columns: Sql) -> list[Sql]:
        """Add to `rows` the `POS` here of each of its `ids`, and these `columns`. An unknown id gets NULL."""
        kind = "INTEGER" if self.count < 2**31 else "BIGINT"
        if not (columns or ids.is_text or self.ids.is_text) and (first := self.order.first) is not None:
            is_known = f"{ids.values} BETWEEN {first} AND {self.order.last}"
            return rows.define(f"if({is_known}, TRY_CAST({ids.values} - ({first}) AS {kind}), NULL)")
        own = self.rows.fork()
        keys = self.keys((rows, ids), (own, self.ids))
        return rows.join(own, keys[0], keys[1], [f"CAST({POS} AS {kind})", *columns])

    def join(self, table: DatabaseTable, column: int, *columns: Sql) -> list[Sql]:
        """As `rows_of`, for a table that may name a node once at most. An unknown or repeated id is refused."""
        ids = read_ids(table, column)
        row, *joined = self.rows_of(table.rows, ids, *columns)
        known, different = table.rows.totals(f"count({row})", f"count(DISTINCT {row})")
        if known < len(table):
            _, examples = table.rows.first(f"{row} IS NULL", ids.values, rows=EXAMPLES)
            raise unknown_ids(table.where, len(table) - known, examples.tolist(), self.examples())
        if different < known:
            require_once(table.rows, ids, table.where)
            twice = f"{table.rows.select(node=row)} GROUP BY 1 HAVING count(*) > 1"
            raise ids_in_two_spellings(table.where, Rows(self.rows.database, f"({twice})").totals("count(*)")[0])
        return [row, *joined]

    def examples(self) -> list[object]:
        """The first three ids."""
        return list(self.rows.first(f"{POS} < 3", self.ids.values, rows=3)[1].tolist())

    def __contains__(self, text: object) -> bool:
        key, rows = id_key(str(text), self._form), self.rows.fork()
        if self.ids.is_text:
            return bool(rows.totals(count_of(f"{id_keys(rows, self.ids, self._form)} = {literal(key)}"))[0])
        is_integer = re.fullmatch(r"0|-?[1-9]\d{0,18}", key) and abs(int(key)) < 2**63
        return bool(is_integer and rows.totals(count_of(f"{self.ids.values} = {key}"))[0])
