"""An adjacency matrix or an array of edges, in memory or in a Matrix Market, .npy or SciPy .npz file."""

from collections.abc import Sized
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

import numpy as np

from evenhop.sources.alignment import count_rows, has_ids, keyed_columns
from evenhop.sources.foreign import FilePath, Values, is_path, is_sparse, is_tensor
from evenhop.sources.numpy_files import load_matrix
from evenhop.sources.readers.arrays import WEIGHTS_IGNORED, numbered_nodes
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, Source
from evenhop.sources.tables.streams import starts_with, suffix_of
from evenhop.sources.values import as_pairs, edge_ends, feature_matrix, to_array
from evenhop.support.errors import InputError

_BANNERS = (b"%%MatrixMarket", b"%MatrixMarket")
"""Network Repository writes the second."""


@dataclass(frozen=True, eq=False)
class NumberedEdges:
    """Edges between row numbers, from a source that says nothing else about its nodes."""

    rows: EdgeRows
    nodes: int | None = None
    """An adjacency matrix says how many there are; a list of edges does not."""
    first_id: int = 0
    """The id of row 0. Matrix Market counts from 1."""
    directed: bool = True


def is_matrix(given: object) -> bool:
    """The last reader takes any object that is left, and says why if it cannot read it."""
    return not is_path(given)


def is_matrix_file(given: object) -> TypeGuard[FilePath]:
    if not is_path(given) or not Path(given).is_file():
        return False
    return suffix_of(Path(given)) in (".mtx", ".npy") or any(starts_with(Path(given), each) for each in _BANNERS)


def read_matrix(given: Values, reading: Reading) -> Source:
    return numbered_source(edges_of_matrix(given, reading), "graph", reading)


def read_matrix_file(given: FilePath, reading: Reading) -> Source:
    return numbered_source(edges_of_file(Path(given), reading), Path(given).stem, reading)


def numbered_source(edges: NumberedEdges, name: str, reading: Reading) -> Source:
    nodes, labels = edges.nodes, reading.options.values.labels
    if nodes is None and isinstance(labels, Sized):
        # Labels that go by id may leave nodes out.
        by_id = has_ids(labels) or keyed_columns(labels, "The labels")
        nodes = max(count_rows(labels), edges.rows.nodes_reached) if by_id else count_rows(labels)
    ids = edges.first_id + np.arange(nodes or edges.rows.nodes_reached)
    table = numbered_nodes(ids, "The graph", reading)
    return Source(nodes=table, edges=edges.rows, name=name, directed=edges.directed, feature_columns=())


def edges_of_matrix(given: Values, reading: Reading) -> NumberedEdges:
    """An adjacency matrix, or edges as row numbers: pairs, or PyG's two rows."""
    if is_sparse(given):
        return NumberedEdges(edges_of_adjacency(given, reading), given.shape[0])
    array = to_array(given)
    if array.ndim != 2 and array.shape != (0,):
        raise InputError(
            f"Cannot take a {type(given).__name__} for a graph. Give a dataset name, a path, a PyG Data, a "
            "NetworkX graph, an adjacency matrix or an edge list."
        )
    if array.ndim == 2 and array.shape[0] == array.shape[1] > 2:
        return NumberedEdges(edges_of_adjacency(array, reading), len(array))
    sources, targets = edge_ends(as_pairs(array, has_two_rows=is_tensor(given)))
    return NumberedEdges(EdgeRows(sources, targets))


def edges_of_adjacency(given: Values, reading: Reading) -> EdgeRows:
    matrix = feature_matrix(given, "An adjacency matrix")
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square, not of shape {matrix.shape}.")
    sources, targets = matrix.nonzero()
    if len(sources) and (matrix[sources, targets] != 1).any():
        reading.note(WEIGHTS_IGNORED)
    return EdgeRows(sources, targets)


def edges_of_file(path: Path, reading: Reading) -> NumberedEdges:
    if path.suffix.lower() in (".npy", ".npz"):
        return edges_of_matrix(load_matrix(path, reading), reading)
    from scipy import io, sparse

    try:
        *_, symmetry = io.mminfo(path)
        matrix = sparse.coo_array(io.mmread(path))
    except (ValueError, OverflowError, EOFError) as error:
        raise InputError(f"Cannot read {path} as a Matrix Market file: {error}") from error
    directed = symmetry == "general"
    # SciPy mirrors the half that a symmetric file holds.
    rows = edges_of_adjacency(abs(matrix) if directed else abs(sparse.tril(matrix)), reading)
    return NumberedEdges(rows, matrix.shape[0], first_id=1, directed=directed)
