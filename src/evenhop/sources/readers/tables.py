"""A node table with its edges."""

from collections.abc import Set
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from evenhop.sources import node_roles
from evenhop.sources.edge_roles import edge_table, named_ends, open_edge_table
from evenhop.sources.foreign import DataFrame, PandasObject, Values, is_frame, is_pandas, is_path, is_sparse
from evenhop.sources.ids import id_values, is_in_order, read_ids
from evenhop.sources.readers import matrices, networks
from evenhop.sources.readers.archives import is_archive
from evenhop.sources.readers.arrays import numbered_nodes
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, EdgeTable, NodeTable, Source
from evenhop.sources.tables.frames import MemoryTable, frame_table
from evenhop.sources.tables.opening import warn_of_doubtful_header
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.sources.values import as_pairs, edge_ends, to_array
from evenhop.support.errors import InputError
from evenhop.support.files import without_folders
from evenhop.support.options import ColumnOptions, GraphOptions
from evenhop.support.spelling import mention

if TYPE_CHECKING:
    import networkx

_GRAPH_COMES_FIRST = mention(" Put it before the flags: one that takes several values would take it for another.", "")


def is_absent(given: object) -> bool:
    return given is None


def read_tables(_: None, reading: Reading) -> Source:
    tables = reading.options.tables
    if tables.nodes is None:
        raise InputError(
            f"Name a {GraphOptions.graph} (a dataset, a folder or a graph file), or give {GraphOptions.nodes} and "
            f"{GraphOptions.edges}.{_GRAPH_COMES_FIRST}"
        )
    return source_of_tables(tables.nodes, tables.edges, reading)


def read_edge_frame(frame: DataFrame, reading: Reading) -> Source:
    """A data frame given as the graph: a square adjacency matrix, or an edge list.

    With `nodes`, the ends of its edges are ids. Without, they are row numbers.
    """
    tables = reading.options.tables
    if tables.nodes is not None:
        return source_of_tables(tables.nodes, frame, reading)
    if _is_labelled_adjacency(frame):
        ids = id_values(read_ids(MemoryTable("The index of the adjacency matrix", [("id", frame.index)]), 0))
        edges = matrices.edges_of_adjacency(frame[frame.index], reading)
        nodes = numbered_nodes(ids, "The graph", reading)
        return Source(nodes=nodes, edges=edges, feature_columns=(), order_is_incidental=True)
    table = frame_table(frame, "The edge list")
    reading.see(frame, table)
    options = reading.options.columns
    names_others = any(name and table.find(name) is None for name in (options.source_column, options.target_column))
    ends = None if names_others else named_ends(table, reading)
    if ends is None:
        columns = [to_array(table.values(column)) for column in range(len(table.names)) if column not in table.index]
        return matrices.read_matrix(np.column_stack(columns), reading)
    edge_table(table, *ends, reading)  # for its checks and notes
    pairs = np.column_stack([to_array(table.values(column)) for column in ends])
    sources, targets = edge_ends(pairs)
    return matrices.numbered_source(matrices.NumberedEdges(EdgeRows(sources, targets, table)), "graph", reading)


def _is_labelled_adjacency(given: object) -> TypeGuard[PandasObject]:
    """Whether it is a pandas frame with the same nodes down its side and along its top, as NetworkX makes one."""
    if not (is_frame(given) and is_pandas(given)):
        return False
    is_square = len(given.index) == len(given.columns) > 2
    return is_square and bool(given.index.is_unique) and set(given.index) == set(given.columns)


def source_of_tables(given_nodes: object, given_edges: object, reading: Reading, weights: str | None = None) -> Source:
    nodes = node_roles.roles_by_name(node_roles.open_node_table(given_nodes, reading), reading, own_weights=weights)
    source = Source(nodes=nodes, edges=None, name=without_folders(given_nodes) if is_path(given_nodes) else "graph")
    if given_edges is not None:
        source = _with_edges(source, given_edges, reading)
    if _first_line_is_a_node(source):
        table = node_roles.open_node_table(given_nodes, reading, no_header=True)
        source = replace(source, nodes=node_roles.roles_by_name(table, reading))
    _tell_of_node_table(source.nodes, reading)
    return source


def _first_line_is_a_node(source: Source[BaseTable]) -> bool:
    """Whether the edges need one more node than the table has, so that its doubtful header is a row.

    A lone `0` is pandas' name for a column, or OGB's first label.
    """
    nodes, edges = source.nodes, source.edges
    if not (nodes.table.header_in_doubt and len(nodes.table.names) == 1 and isinstance(edges, EdgeTable)):
        return False
    sources, targets = map(edges.table.integer_range, (edges.source, edges.target))
    if sources is None or targets is None:
        return False
    return min(*sources, *targets) == 0 and max(*sources, *targets) == len(nodes.table)


def _tell_of_node_table(nodes: NodeTable[BaseTable], reading: Reading) -> None:
    warn_of_doubtful_header(nodes.table, node_roles.WHAT, reading)
    if nodes.id is not None:
        return
    reading.note("The node table has no ids, so nodes go by row number, counted from 0.")
    # Counting the rows loads them, and only then are the empty lines known.
    if len(nodes.table) and (empty := nodes.table.empty_among_rows()):
        reading.warn(
            f"Nodes go by row number, and empty lines among the rows were not counted: {empty:,}. If they are nodes "
            'without a label, give the table a column `id`, or write "" on each.'
        )


def is_edge_table(given: object) -> bool:
    """Whether the edges are in no other known form. What is no table either is refused when it is opened."""
    forms = (networks.is_graph_file, networks.is_networkx, _is_labelled_adjacency, matrices.is_matrix_file, is_archive)
    is_array = is_sparse(given) or (hasattr(given, "shape") and not is_frame(given))
    return not (is_array or isinstance(given, list | tuple | Set) or any(is_form(given) for is_form in forms))


def _with_edges(source: Source, given: Values, reading: Reading) -> Source:
    """The source with the edges of `--edges`: a table, a NetworkX graph or its file, a matrix, or pairs."""
    if is_edge_table(given):
        return replace(source, edges=open_edge_table(given, reading.index_of(source.nodes), reading))
    if networks.is_graph_file(given) or networks.is_networkx(given):
        graph: networkx.Graph = networks.parse_graph_file(Path(given), reading) if is_path(given) else given
        nodes, rows = networks.nodes_and_edges(graph, reading)
        ids = np.array([*networks.node_ids(nodes), *(() if rows.things is None else rows.things)], dtype=object)
        edges = _between_ids(ids[rows.sources], ids[rows.targets], rows.table)
        return replace(source, edges=edges, directed=graph.is_directed())
    if _is_labelled_adjacency(given):
        rows = matrices.edges_of_adjacency(given, reading)
        return replace(source, edges=_between_ids(given.index[rows.sources], given.columns[rows.targets]))
    if isinstance(given, tuple | Set):
        given = list(given)
    if matrices.is_matrix_file(given) or is_archive(given):
        numbered = matrices.edges_of_file(Path(given), reading)
    else:
        pairs = given if is_sparse(given) else as_pairs(to_array(given))
        if pairs.ndim == 2 and pairs.shape[1] == 2 and pairs.dtype.kind in "OU":
            return replace(source, edges=_between_ids(pairs[:, 0], pairs[:, 1]))
        numbered = matrices.edges_of_matrix(given, reading)
    return replace(source, edges=_among_nodes(numbered, source.nodes, reading), directed=numbered.directed)


def _among_nodes(edges: matrices.NumberedEdges, nodes: NodeTable, reading: Reading) -> EdgeTable | EdgeRows:
    """Join a matrix's rows to the nodes: by id where the ids count from 1 or 0, and else in the table's order."""
    sources = edges.rows.sources.astype(np.int64)
    targets = edges.rows.targets.astype(np.int64)
    if edges.nodes != len(nodes.index.ids):
        if edges.nodes is not None and not reading.options.tables.add_unknown_nodes:
            raise InputError(
                f"The adjacency matrix has {edges.nodes:,} rows, and {nodes.table.where} has "
                f"{len(nodes.index.ids):,}. If the ids are its row numbers, counted from {edges.first_id}, pass "
                f"{GraphOptions.add_unknown_nodes(True)}."
            )
        return _between_ids(sources + edges.first_id, targets + edges.first_id)
    rows = nodes.index.rows_of_numbers(1)
    if rows is None:
        rows = nodes.index.rows_of_numbers(0)
    if rows is None:
        reading.note("The rows of the adjacency matrix were taken in the order of the node table.")
        return edges.rows
    if not is_in_order(rows):
        reading.warn(
            "The rows of the adjacency matrix were matched to the ids, which the node table lists in another order. "
            f"To follow the table's order, pass {ColumnOptions.id_column('none')}."
        )
    return EdgeRows(rows[sources], rows[targets])


def _between_ids(sources: Values, targets: Values, more: Table | None = None) -> EdgeTable:
    columns = [("source", sources), ("target", targets)]
    if isinstance(more, MemoryTable):
        columns += [(name, more.values(column)) for column, name in enumerate(more.names)]
    return EdgeTable(MemoryTable("The edge list", columns), 0, 1)
