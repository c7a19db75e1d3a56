"""A graph as named arrays: an .npz in the layout of heterophilous-graphs, gnn-benchmark or PyG, or OGB's dictionary."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeGuard

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.sources.edge_columns import edge_column_names
from evenhop.sources.edge_roles import note_ignored
from evenhop.sources.foreign import FilePath, Values, is_path
from evenhop.sources.numpy_files import checked_csr, explaining_read_errors, open_archive
from evenhop.sources.readers.arrays import edge_attributes, numbered_nodes
from evenhop.sources.readers.matrices import edges_of_adjacency, read_matrix_file
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, Source
from evenhop.sources.split_names import mask_keys
from evenhop.sources.values import as_pairs, edge_ends, feature_matrix, to_array
from evenhop.support.errors import InputError, listing
from evenhop.support.options.kinds import as_names

_LABELS = ("node_labels", "labels", "y")
_FEATURES = ("node_features", "features", "x", "node_feat")
_EDGE_VALUES = (
    "edge_weight",
    "edge_weights",
    "edge_attr",
    "edge_feat",
    "weights",
    "edge_time",
    "edge_year",
    "timestamps",
)


def is_archive(given: object) -> TypeGuard[FilePath]:
    return is_path(given) and Path(given).suffix.lower() == ".npz"


def is_dictionary(given: object) -> bool:
    """Whether it is a mapping of arrays, or the pair of one and its labels that OGB gives."""
    graph = given[0] if isinstance(given, tuple) and len(given) == 2 else given
    return isinstance(graph, Mapping)


def read_archive(given: FilePath, reading: Reading) -> Source:
    path = Path(given)
    archive = open_archive(path, reading)
    if "format" in archive and "shape" in archive:  # SciPy's file of one sparse matrix
        return read_matrix_file(path, reading)
    return _read_arrays(archive, str(path), path.stem, reading)


def read_dictionary(given: Mapping[str, Values] | tuple[Mapping[str, Values], Values], reading: Reading) -> Source:
    arrays = {**given[0], "labels": given[1]} if isinstance(given, tuple) else given
    present = {str(name): array for name, array in arrays.items() if array is not None}
    return _read_arrays(present, "The dictionary", "graph", reading)


def _read_arrays(arrays: Mapping[str, Values], where: str, name: str, reading: Reading) -> Source:
    options = reading.options
    label = next((key for key in _LABELS if key in arrays), None)
    labels_are_elsewhere = options.values.labels is not None or options.columns.label_column in (*arrays, "none")
    lacks_labels = reading.needs_labels and label is None and not labels_are_elsewhere
    lacks_edges = not any(key in arrays for key in ("edges", "edge_index", "adj_data"))
    if lacks_labels or lacks_edges:
        raise InputError(
            f"{where} needs labels (node_labels, labels or y) and edges (edges, edge_index or adj_data). "
            f"It holds {listing(arrays)}."
        )
    edges = _edges(arrays, where, reading)
    features = next((arrays[key] for key in _FEATURES if key in arrays), None)
    if "attr_data" in arrays:
        features = _csr(arrays, "attr", where)
    # An archive may hold anything, so its other arrays are read only if an option names them.
    columns = {key: arrays[key] for key in (label, *_named_by_options(reading)) if key is not None and key in arrays}
    masks = {key: arrays[key] for key in mask_keys(arrays)}
    nodes = _count_nodes(arrays, [*columns.values(), features], edges)
    return Source(
        nodes=numbered_nodes(np.arange(nodes), where, reading, columns, label),
        edges=edges,
        name=name,
        features=None if features is None else feature_matrix(features),
        feature_columns=(),
        masks=masks,
    )


def _named_by_options(reading: Reading) -> list[str]:
    """Every name in the options that could be an array about the nodes."""
    options, values = reading.options, reading.options.values
    names = [*vars(options.columns).values(), *values.categorical, *reading.audited_by, options.edges.as_of]
    for given in (values.sensitive, values.features, reading.measured):
        if isinstance(given, str | list | tuple):
            names += as_names(given if isinstance(given, str) else given[:100])
    return [name for name in names if name is not None and name not in edge_column_names(reading).values()]


def _count_nodes(arrays: Mapping[str, Values], per_node: list[Values], edges: EdgeRows) -> int:
    if "num_nodes" in arrays:
        return int(to_array(arrays["num_nodes"]).item())
    shapes = [np.shape(array) for array in per_node if array is not None]
    return int(shapes[0][0]) if shapes and shapes[0] else edges.nodes_reached


def _edges(arrays: Mapping[str, Values], where: str, reading: Reading) -> EdgeRows:
    note_ignored("arrays", (key for key in _EDGE_VALUES if key in arrays), arrays.__getitem__, reading)
    if "edge_index" in arrays:
        pairs = as_pairs(to_array(arrays["edge_index"]), has_two_rows=True)
    elif "adj_data" in arrays:
        return edges_of_adjacency(_csr(arrays, "adj", where), reading)
    else:
        pairs = as_pairs(to_array(arrays["edges"]))
    return EdgeRows(*edge_ends(pairs), edge_attributes(arrays, len(pairs), where, reading))


def _csr(arrays: Mapping[str, Array], prefix: str, where: str) -> sparse.csr_array:
    """The sparse matrix that gnn-benchmark stores as four arrays with one prefix."""
    with explaining_read_errors(where):
        parts = tuple(arrays[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
        return checked_csr(sparse.csr_array(parts, shape=tuple(arrays[f"{prefix}_shape"])))
