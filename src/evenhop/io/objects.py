"""Other libraries' graphs, recognised by their shape so that none of those libraries is imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Categories, Column, Graph
from evenhop.io.arrays import edge_ends, feature_matrix, split_of_masks, to_array, to_categories, to_column
from evenhop.io.ids import IdIndex
from evenhop.io.options import IF_PRESENT, Reading
from evenhop.io.table import FrameTable
from evenhop.support.errors import InputError

_MASKS = ("train_mask", "val_mask", "test_mask")


def unlabelled(nodes: int) -> Categories:
    return Categories(np.full(nodes, -1, np.int32), ())


def by_node(values: Any, ids: Array, what: str) -> tuple[Array, Any]:
    """The graph's rows that `values` speak of, and the values. Mappings and named indexes are joined by id."""
    keys = None
    if isinstance(values, Mapping):
        keys, values = list(values), list(values.values())
    elif hasattr(values, "iloc") and not np.array_equal(values.index, np.arange(len(values))):
        index = FrameTable({"id": values.index}, what).ids(0)
        rows = IdIndex(ids).rows(index)
        if values.index.name is not None or (isinstance(index, Categories) and (rows >= 0).any()):
            keys = values.index
        elif (rows >= 0).all() and not np.array_equal(rows, np.arange(len(ids))):
            raise InputError(
                f"The index of {what} may be node ids or left over from a shuffle. Pass .to_dict() to join by id, "
                "or .to_numpy() to go by position."
            )
    if keys is not None:
        keys = [str(key) for key in keys] if isinstance(keys, list) else keys
        return IdIndex(ids).join(FrameTable({"id": keys}, f"The index of {what}"), 0), values
    size = len(values) if hasattr(values, "__len__") and getattr(values, "ndim", None) != 0 else 1
    if size != len(ids):
        raise InputError(
            f"There are {size:,} {what} for {len(ids):,} nodes. Give one for each node, or a mapping from id."
        )
    return np.arange(size), values


def from_pyg(data: Any, reading: Reading) -> Graph:
    if hasattr(data, "node_types") or data.edge_index is None:
        raise InputError("A PyG graph must be a homogeneous Data object with an edge_index.")
    nodes = int(data.num_nodes)
    split, notes = split_of_masks([getattr(data, name, None) for name in _MASKS], nodes, reading.split_index)
    attributes: dict[str, Column] = {
        name: to_column(value, name)
        for name, value in data.to_dict().items()
        if name not in ("x", "y", *_MASKS)
        and not name.startswith("edge_")
        and tuple(np.shape(value) if isinstance(value, list) else getattr(value, "shape", ())) in ((nodes,), (nodes, 1))
    }
    label_name = "y" if reading.label_column in (None, IF_PRESENT) else str(reading.label_column)
    labels = getattr(data, label_name, None)
    if labels is None and label_name not in ("y", "none"):
        raise InputError(f"The Data object has no attribute {label_name!r}.")
    attributes.pop(label_name, None)
    return Graph.from_edges(
        *edge_ends(to_array(data.edge_index).T),
        labels=unlabelled(nodes) if labels is None else _sized(to_categories(labels, "y"), nodes),
        features=None if data.x is None else feature_matrix(data.x),
        attributes=attributes,
        split=split,
        notes=notes,
    )


def _sized(labels: Categories, nodes: int) -> Categories:
    if len(labels) != nodes:
        raise InputError(f"y has {len(labels):,} values for {nodes:,} nodes; evenhop audits node classifiers.")
    return labels


def networkx_tables(graph: Any) -> tuple[dict[str, list[Any]], dict[str, Array]]:
    """A node table and an edge list. Attributes that are not single values are left out."""
    records = [record for _, record in graph.nodes(data=True)]
    names = dict.fromkeys(name for record in records for name in record)
    columns = {str(name): [record.get(name) for record in records] for name in names}
    scalar = {name: values for name, values in columns.items() if not any(np.ndim(value) for value in values)}
    nodes, row = list(graph), {node: row for row, node in enumerate(graph)}
    ids = nodes if all(isinstance(node, int) for node in nodes) else [str(node) for node in nodes]
    sources, targets = edge_ends(np.array([(row[u], row[v]) for u, v in graph.edges()]))
    return {**scalar, "id": ids}, {"source": np.array(ids)[sources], "target": np.array(ids)[targets]}


def from_matrix(source: Any, nodes: int | None) -> Graph:
    """An adjacency matrix, or edges as row numbers: pairs, or PyG's two rows."""
    is_sparse = (
        sparse.issparse(source) or getattr(source, "is_sparse", False) or getattr(source, "is_sparse_csr", False)
    )
    matrix = feature_matrix(source) if is_sparse else to_array(source)
    if matrix.ndim != 2 and matrix.shape != (0,):
        raise InputError(
            f"Cannot take a {type(source).__name__} for a graph. Give a dataset name, a path, a PyG Data, a "
            "NetworkX graph, an adjacency matrix or an edge list."
        )
    if is_sparse or (matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 2):
        if matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"An adjacency matrix must be square, not of shape {matrix.shape}.")
        sources, targets = matrix.nonzero()
        graph = Graph.from_edges(sources, targets, labels=unlabelled(matrix.shape[0]))
        weighted = len(sources) and (matrix[sources, targets] != 1).any()
        return graph.with_note("Edges are unweighted here; the weights were ignored.") if weighted else graph
    two_rows = matrix.ndim == 2 and len(matrix) == 2 and (matrix.shape[1] != 2 or hasattr(source, "detach"))
    sources, targets = edge_ends(matrix.T if two_rows else matrix)
    nodes = nodes or int(max(sources.max(initial=0), targets.max(initial=0))) + 1
    return Graph.from_edges(sources, targets, labels=unlabelled(nodes))
