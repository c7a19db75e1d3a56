"""Edges between ids, as rows of the node table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evenhop.graph import Array
from evenhop.relational.rowwise import is_deferred
from evenhop.relational.tables import keep
from evenhop.sources.ids import GrowingIds, IdIndex, distinct_ids, read_ids
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, EdgeTable, NodeTable
from evenhop.sources.unknown_ends import explain_unknown_ends
from evenhop.support.progress import stage


def join_edges(
    edges: EdgeTable,
    nodes: NodeTable,
    reading: Reading,
    counted: Array | None = None,
    other_columns: Iterable[Array | None] = (),
) -> tuple[EdgeRows, Array]:
    """Replace each edge end's id by its row. Unknown ends are refused, or with `--add-unknown-nodes` added.

    A row outside the mask `counted` is about to be dropped, so its ends need not be nodes, and add none. Where the
    edges' `other_columns` are deferred, they are stored with the ends. Beside the edges come the node table's ids, and
    after them any that were added.
    """
    reading.mark_used("add_unknown_nodes")
    ids = GrowingIds(nodes.index)
    things = thing_numbers = None
    if reading.options.edges.bipartite:
        node_columns = [edges.source]
        things, thing_numbers = _things(edges, counted)
    else:
        node_columns = [edges.source, edges.target]

    def rows_of(column: int) -> Array:
        rows = ids.rows(read_ids(edges.table, column))
        return rows if counted is None else np.where(counted, rows, 0)

    ends = [rows_of(column) for column in node_columns]
    with stage("Joining the edges to the nodes"):
        keep(*ends, thing_numbers, counted, *other_columns, with_positions=False)
    # In a bipartite graph only the sources are nodes, and the first of `ends` is also the last.
    if ((ends[0] < 0) | (ends[-1] < 0)).any():
        explain_unknown_ends(replace(edges, target=node_columns[-1]), nodes, EdgeRows(ends[0], ends[-1]), reading)
        for column in node_columns:
            ids.add(read_ids(edges.table, column)[rows_of(column) < 0])
        reading.note(f"Edge ends that are not in the node table, added as unlabelled nodes: {len(ids) - ids.known:,}.")
        ends = [rows_of(column) for column in node_columns]
        keep(*ends, with_positions=False)
    edges.table.close()
    targets = ends[1] if thing_numbers is None else len(ids) + thing_numbers
    all_ids = nodes.index.ids if len(ids) == ids.known else ids.as_texts()
    return EdgeRows(ends[0], targets, things=things), all_ids


def _things(edges: EdgeTable, counted: Array | None) -> tuple[Array, Array]:
    """The distinct ids of the edges' targets, and each row's number among them."""
    ids = read_ids(edges.table, edges.target)
    if counted is None or not is_deferred(ids):
        return distinct_ids(ids)
    things, _ = distinct_ids(ids[counted])
    return things, IdIndex(things).rows(ids)
