"""From an edge list in the database to the edges that count, as `sources.counted_edges` gives them in memory."""

from evenhop.reduce.sql.expressions import count_of
from evenhop.reduce.sql.graph import SqlEdges
from evenhop.reduce.sql.reading.ids import SqlIndex, read_ids
from evenhop.reduce.sql.reading.tables import DatabaseTable
from evenhop.reduce.sql.rows import Rows
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeTable, Source
from evenhop.support.errors import InputError


def counted_edges(source: Source, index: SqlIndex, reading: Reading) -> tuple[SqlEdges | None, tuple[Rows, int] | None]:
    """The edges that the options select, and any unknown ends that become nodes: (`POS` from 0, `id`), and how many.

    Their ids are text. An `as_of` for each node is over the node table's `rows`, so the caller must `keep` it.
    """
    edges = source.edges
    if not isinstance(edges, EdgeTable):
        return None, None
    table = edges.table
    assert isinstance(table, DatabaseTable)
    reading.mark_used("add_unknown_nodes")
    table.study((), ids=(edges.source, edges.target))
    rows = table.rows.fork()
    ends = rows.keep(*(index.rows_of(rows, read_ids(table, each))[0] for each in (edges.source, edges.target)))
    rows.store(numbered=False)
    if rows.totals(count_of(f"{ends[0]} IS NULL OR {ends[1]} IS NULL"))[0]:
        raise InputError(f"{table.where} has ends that are not among the nodes.")
    return SqlEdges(rows=rows, source=ends[0], target=ends[1], count=len(table), directed=source.directed), None
