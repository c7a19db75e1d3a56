"""The facts by which `sources.unknown_ends` explains edge ends that are no nodes."""

from collections.abc import Iterable
from functools import cached_property

from evenhop.graph.columns import as_number
from evenhop.reduce.sql.expressions import Sql, count_of, literal
from evenhop.reduce.sql.reading.growing_ids import require_known, spelt_ids
from evenhop.reduce.sql.reading.ids import SqlIndex, id_keys
from evenhop.reduce.sql.reading.tables import DatabaseTable, SqlIds
from evenhop.reduce.sql.rows import POS, Rows, united
from evenhop.sources.source import EdgeTable, NodeTable
from evenhop.sources.tables import cells
from evenhop.sources.unknown_ends import PLAIN_INTEGER, UnknownEnds


class SqlUnknownEnds(UnknownEnds[DatabaseTable]):
    def __init__(
        self, edges: EdgeTable[DatabaseTable], nodes: NodeTable[DatabaseTable], index: SqlIndex, is_counted: Sql
    ) -> None:
        super().__init__(edges, nodes)
        self._table, self._index = edges.table, index
        self._ids = {column: spelt_ids(self._table, column) for column in (edges.source, edges.target)}
        self._are_texts = any(ids.is_text for ids in self._ids.values())
        self._rows = self._table.rows.fork()
        self._is_unknown = {
            column: f"({is_counted} AND {index.rows_of(self._rows, ids)[0]} IS NULL)"
            for column, ids in self._ids.items()
        }

    @cached_property
    def _ends(self) -> Rows:
        """Each `id` that is an edge end, once."""
        rows, kind = self._table.rows.fork(), "VARCHAR" if self._are_texts else "BIGINT"
        keys = [f"CAST({id_keys(rows, ids)} AS {kind})" for ids in self._ids.values()]
        return Rows.stored(
            rows.database, f"SELECT DISTINCT id FROM ({united(rows.select(id=key) for key in keys)}) AS ends"
        )

    def _share_in(self, index: SqlIndex) -> float:
        ends = self._ends.fork()
        known, count = ends.totals(f"count({index.rows_of(ends, SqlIds('id', self._are_texts))[0]})", "count(*)")
        return float(known / count)

    def exist(self, where: Sql = "TRUE") -> bool:
        return bool(self._rows.totals(count_of(f"{where} AND ({' OR '.join(self._is_unknown.values())})"))[0])

    def first_column_counts_rows(self) -> bool:
        first, second, third = map(self._table.ids, range(3))
        if first.is_text or second.is_text != third.is_text:
            return False
        matches = self._table.rows.totals(*(count_of(f"{first.values} = {POS} + {start}") for start in (0, 1)))
        return len(self._table) in matches

    def known_share(self) -> float:
        return self._share_in(self._index)

    def integer_range(self) -> tuple[int, int] | None:
        is_text = f"NOT regexp_matches(id, '^({PLAIN_INTEGER.pattern})$')" if self._are_texts else "FALSE"
        number = "TRY_CAST(id AS BIGINT)"
        texts, least, most = self._ends.totals(count_of(is_text), f"min({number})", f"max({number})")
        return None if texts else (least, most)

    def held_by(self, columns: list[int]) -> list[int]:
        # A column takes a join, so one pass first rules out those that lack one of the ends.
        table, end = self.nodes.table, str(self._ends.totals("max(id)")[0])
        is_end = (
            f"{text} = {literal(end)} OR {cells.as_number(text)} = {literal(as_number(end))}"
            for text in map(table.text, columns)
        )
        count, *found = table.rows.totals("count(*)", *map(count_of, is_end))

        def holds_all(ids: SqlIds) -> bool:
            different, filled = table.rows.totals(f"count(DISTINCT {ids.values})", f"count({ids.values})")
            return different == filled >= count - 1 and self._share_in(SqlIndex(table.rows, ids, count)) == 1

        return [column for column, times in zip(columns, found, strict=True) if times and holds_all(table.ids(column))]

    def nodes_count_from(self, first: int) -> bool:
        rows = self._index.rows.fork()
        (row,) = self._index.rows_of(rows, SqlIds(f"({POS} + {first})", is_text=False))
        return not rows.totals(count_of(f"{row} IS NULL"))[0]

    def first_node_ids(self) -> Iterable[object]:
        return self._index.examples()

    def are_all_in_first_row(self) -> bool:
        return not self.exist(f"{POS} > 0")

    def refuse(self, advice: str) -> None:
        for column, is_unknown in self._is_unknown.items():
            require_known(self._rows, is_unknown, self._table, column, advice, rows="edges")
