"""Edges between ids, as rows of the node table."""

from dataclasses import replace

import numpy as np

from evenhop.graph import Array
from evenhop.sources.ids import GrowingIds, distinct_ids, read_ids
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, EdgeTable, NodeTable
from evenhop.sources.unknown_ends import UnknownEndsInMemory, explain_unknown_ends, tell_of_added_nodes


def join_edges(
    edges: EdgeTable,
    nodes: NodeTable,
    reading: Reading,
    counted: Array | None = None,
) -> tuple[EdgeRows, Array]:
    """Replace each edge end's id by its row. Unknown ends are refused, or with `--add-unknown-nodes` added.

    A row outside the mask `counted` is about to be dropped, so its ends need not be nodes, and add none. Beside the
    edges come the node table's ids, and after them any that were added.
    """
    reading.mark_used("add_unknown_nodes")
    ids = GrowingIds(nodes.index)
    things = thing_numbers = None
    if reading.options.edges.bipartite:
        node_columns = [edges.source]
        things, thing_numbers = distinct_ids(read_ids(edges.table, edges.target))
    else:
        node_columns = [edges.source, edges.target]

    def rows_of(column: int) -> Array:
        rows = ids.rows(read_ids(edges.table, column))
        return rows if counted is None else np.where(counted, rows, 0)

    ends = [rows_of(column) for column in node_columns]
    # In a bipartite graph only the sources are nodes, and the first of `ends` is also the last.
    if ((ends[0] < 0) | (ends[-1] < 0)).any():
        unknown = UnknownEndsInMemory(replace(edges, target=node_columns[-1]), nodes, EdgeRows(ends[0], ends[-1]))
        explain_unknown_ends(unknown, reading)
        for column in node_columns:
            ids.add(read_ids(edges.table, column)[rows_of(column) < 0])
        tell_of_added_nodes(len(ids) - ids.known, reading)
        ends = [rows_of(column) for column in node_columns]
    if counted is not None and reading.options.edges.as_of is not None:
        ends = [ids.rows(read_ids(edges.table, column)) for column in node_columns]  # Later nodes see later edges.
    len(edges.table)  # A table keeps its length, which the provenance needs, but cannot count once it is closed.
    edges.table.close()
    targets = ends[1] if thing_numbers is None else len(ids) + thing_numbers
    all_ids = nodes.index.ids if len(ids) == ids.known else ids.as_texts()
    return EdgeRows(ends[0], targets, things=things), all_ids
