"""Edges between ids, as rows of the node table."""

from dataclasses import dataclass, replace

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.sources.ids import distinct_ids, id_key, read_ids
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, EdgeTable, NodeTable
from evenhop.sources.unknown_ends import explain_unknown_ends


@dataclass(frozen=True, eq=False)
class JoinedEdges:
    rows: EdgeRows
    ids: Array
    """The node table's, and after them any edge ends that it lacks."""


def join_edges(edges: EdgeTable, nodes: NodeTable, reading: Reading, counted: Array | None = None) -> JoinedEdges:
    """A row outside the mask `counted` is about to be dropped, so its ends need not be nodes, and add none."""
    reading.honour("add_unknown_nodes")
    ids, is_bipartite = nodes.index.ids, reading.options.edges.bipartite
    columns = (edges.source,) if is_bipartite else (edges.source, edges.target)
    ends = [nodes.index.rows(read_ids(edges.table, column)) for column in columns]
    if counted is not None:
        ends = [np.where(counted, rows, 0) for rows in ends]
    if min(rows.min(initial=0) for rows in ends) < 0:
        explain_unknown_ends(replace(edges, target=columns[-1]), nodes, EdgeRows(ends[0], ends[-1]), reading)
        added: dict[str, int] = {}
        for column, rows in zip(columns, ends, strict=True):
            rows[rows < 0] = len(ids) + _numbers_of_new_nodes(read_ids(edges.table, column)[rows < 0], added)
        reading.note(f"Edge ends that are not in the node table, added as unlabelled nodes: {len(added):,}.")
        ids = np.concatenate([ids.astype(str).astype(object), np.array(list(added), dtype=object)])
    things = None
    if is_bipartite:
        things, numbers = distinct_ids(read_ids(edges.table, edges.target))
        ends.append(len(ids) + numbers)
    edges.table.close()
    return JoinedEdges(EdgeRows(ends[0], ends[1], things=things), ids)


def _numbers_of_new_nodes(ends: Array | Categories, added: dict[str, int]) -> Array:
    distinct = ends if isinstance(ends, Categories) else Categories.from_numbers(ends)
    numbers = np.zeros(len(distinct.names), np.int32)
    for code in np.unique(distinct.codes):
        numbers[code] = added.setdefault(id_key(distinct.names[code]), len(added))
    return numbers[distinct.codes]
