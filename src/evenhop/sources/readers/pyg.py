"""A PyTorch Geometric `Data`, `TemporalData` or `HeteroData`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from evenhop.sources.edge_roles import note_ignored
from evenhop.sources.foreign import Values
from evenhop.sources.options import NONE
from evenhop.sources.readers.arrays import WEIGHTS_IGNORED, edge_attributes, numbered_nodes
from evenhop.sources.readers.hetero import audited_type, count_nodes, hetero_edges
from evenhop.sources.readers.matrices import edges_of_adjacency
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, Source
from evenhop.sources.split_names import mask_keys
from evenhop.sources.values import edge_ends, feature_matrix, to_array
from evenhop.support.errors import InputError, listing

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.data.storage import NodeStorage

_NOT_NODE_COLUMNS = ("x", "adj", "adj_t")


def is_pyg(given: object) -> bool:
    return hasattr(type(given), "num_nodes") and hasattr(type(given), "stores")


def read_pyg(data: Data | HeteroData, reading: Reading) -> Source:
    if hasattr(data, "node_types"):
        own = audited_type(data, reading)
        stored = _stored(data[own]) if own in data.node_types else {}
        return _source(stored, count_nodes(data, own), hetero_edges(data, own, reading), reading)
    stored = _stored(data)
    if "edge_index" not in stored and {"src", "dst"} <= stored.keys():
        # All that a TemporalData holds is about its events, even a `y`.
        events = stored | {"edge_index": np.stack([to_array(stored[end]) for end in ("src", "dst")])}
        edges = _edges(events, reading)
        return _source({}, edges.nodes_reached, edges, reading)
    edges = _edges(stored, reading)
    return _source(stored, int(data.num_nodes), edges, reading)


def _stored(data: Data | NodeStorage) -> dict[str, Values]:
    return {name: value for name, value in data.to_dict().items() if value is not None}


def _source(stored: dict[str, Values], nodes: int, edges: EdgeRows, reading: Reading) -> Source:
    masks = {name: stored[name] for name in mask_keys(stored)}
    columns = {
        name: value
        for name, value in stored.items()
        if name not in (*_NOT_NODE_COLUMNS, *masks) and not name.startswith("edge_") and _length(value) == nodes
    }
    label_name = reading.options.columns.label_column
    if label_name not in (None, NONE, "y", *columns):
        raise InputError(f"The Data object has no attribute {label_name!r} for each node. It has {listing(columns)}.")
    label = "y" if "y" in stored and (label_name in (None, "y") or "y" in columns) else None
    if label is not None:
        columns[label] = stored[label]
    return Source(
        nodes=numbered_nodes(np.arange(nodes), "The Data object", reading, columns, label),
        edges=edges,
        features=feature_matrix(stored["x"]) if "x" in stored else None,
        feature_columns=(),
        masks=masks,
    )


def _length(value: Values) -> int | None:
    if isinstance(value, list):
        return len(value)
    shape = getattr(value, "shape", ())
    return int(shape[0]) if shape else None


def _edges(stored: dict[str, Values], reading: Reading) -> EdgeRows:
    of_edges = [name for name in stored if name.startswith("edge_") and name != "edge_index"]
    if "edge_index" in stored and _length(stored.get("time")) == stored["edge_index"].shape[1]:
        of_edges.append("time")
    note_ignored("attributes", of_edges, stored.__getitem__, reading)
    if "edge_index" in stored:
        sources, targets = edge_ends(to_array(stored["edge_index"]).T)
        return EdgeRows(sources, targets, edge_attributes(stored, len(sources), "The Data object", reading))
    name = next((name for name in ("adj_t", "adj") if name in stored), None)
    if name is None:
        raise InputError("A PyG graph needs an edge_index or an adj_t.")
    if hasattr(stored[name], "coo"):  # a SparseTensor of the package torch-sparse
        rows, columns, weights = stored[name].coo()
        if weights is not None:
            reading.note(WEIGHTS_IGNORED)
        edges = EdgeRows(to_array(rows), to_array(columns))
    else:
        edges = edges_of_adjacency(stored[name], reading)
    return EdgeRows(edges.targets, edges.sources) if name == "adj_t" else edges
