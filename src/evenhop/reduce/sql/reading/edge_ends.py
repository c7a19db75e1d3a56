"""The one pass over an edge list: it replaces the ids by positions, and stores the rows that count."""

from dataclasses import replace
from typing import NamedTuple

from evenhop.reduce.sql.expressions import Sql, count_of
from evenhop.reduce.sql.reading.growing_ids import SqlGrowingIds, distinct_ids, spelt_ids
from evenhop.reduce.sql.reading.ids import SqlIndex, read_ids
from evenhop.reduce.sql.reading.tables import ColumnKind, DatabaseTable, SqlIds
from evenhop.reduce.sql.reading.unknown_ends import SqlUnknownEnds
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeTable, NodeTable
from evenhop.sources.tables import cells
from evenhop.sources.unknown_ends import explain_unknown_ends, tell_of_added_nodes

SOURCE, TARGET = "edge_source", "edge_target"


class JoinedEdges(NamedTuple):
    rows: Rows
    row_count: int
    nodes: SqlGrowingIds
    things: SqlIndex | None


def join_edges(
    edges: EdgeTable[DatabaseTable],
    nodes: NodeTable[DatabaseTable],
    index: SqlIndex,
    is_counted: Sql,
    columns: dict[str, Sql],
    reading: Reading,
) -> JoinedEdges:
    """As `sources.edges.join_edges`. The rows get `SOURCE`, `TARGET` and the named `columns`."""
    reading.mark_used("add_unknown_nodes")
    table, ids, things = edges.table, SqlGrowingIds(index), None
    if reading.options.edges.bipartite:
        read_ids(table, edges.target)
        things = distinct_ids(table.rows, spelt_ids(table, edges.target), is_counted)
    node_columns = [edges.source] if things else [edges.source, edges.target]

    def joined(as_written: bool) -> JoinedEdges | None:
        rows = table.rows.fork()
        ends = [
            _rows_as_written(rows, table, column, index) if as_written else ids.rows_of(rows, table.ids(column))
            for column in node_columns
        ]
        if things:
            ends.append(f"{ids.count} + {things.rows_of(rows, spelt_ids(table, edges.target))[0]}")
        kind = "INTEGER" if ids.count + (things.count if things else 0) < 2**31 else "BIGINT"
        named = {name: f"CAST({end} AS {kind})" for name, end in zip((SOURCE, TARGET), ends, strict=True)}
        name = rows.database.store(rows.select(is_counted, **named, **columns))
        stored = Rows(rows.database, name)
        count, unknown = stored.totals("count(*)", count_of(f"{SOURCE} IS NULL OR {TARGET} IS NULL"))
        if not unknown:
            return JoinedEdges(stored, count, ids, things)
        rows.database.drop(name)
        return None

    # Unless rows are left out, an empty id shows as an unknown one, and the ids need no pass of their own.
    found = joined(as_written=True)
    if found is None or is_counted != "TRUE":
        table.study((), ids=node_columns)
        for column in node_columns:
            read_ids(table, column)
    if found is not None:
        return found
    unknown = SqlUnknownEnds(replace(edges, target=node_columns[-1]), nodes, index, is_counted)
    if unknown.exist():
        explain_unknown_ends(unknown, reading)
        for column in node_columns:
            ids.add(table.rows, spelt_ids(table, column), is_counted)
        tell_of_added_nodes(ids.count - index.count, reading)
    found = joined(as_written=False)
    assert found is not None
    return found


def _rows_as_written(rows: Rows, table: DatabaseTable, column: int, index: SqlIndex) -> Sql:
    """The row of each end that is spelt just as its node is, which is much quicker to find than by its key."""
    kind, cell = table.kinds[column], f"c{column}"
    if kind not in (ColumnKind.INTEGER, ColumnKind.TEXT, ColumnKind.WORDS):
        return index.rows_of(rows, table.ids(column))[0]
    if index.ids.is_text:
        return rows.join(index.rows, f"CAST({cell} AS VARCHAR)", index.ids.values, [POS])[0]
    if kind is not ColumnKind.INTEGER:
        (cell,) = rows.define(f"if({cells.is_plain_integer(cell)}, TRY_CAST({cell} AS BIGINT), NULL)")
    return index.rows_of(rows, SqlIds(cell, is_text=False))[0]
