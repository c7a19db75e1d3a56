"""Graphs and feature matrices in `.npz` archives. Nothing in one is ever unpickled."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Graph
from evenhop.io.arrays import edge_ends, feature_matrix, split_of_masks, to_categories
from evenhop.support.errors import InputError, listing


@contextmanager
def _opened(path: Path) -> Iterator[Mapping[str, Array]]:
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is missing, or is not an .npz archive.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            yield archive
    except InputError:
        raise
    except (ValueError, KeyError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as plain arrays of numbers or text: {error}") from error


def read_features(path: Path) -> Array | sparse.csr_array:
    """A SciPy sparse matrix, or an archive that holds one dense array."""
    with _opened(path) as archive:
        if "format" in archive:
            return feature_matrix(_checked(sparse.csr_array(sparse.load_npz(path))))
        if len(archive) != 1:
            raise InputError(f"{path} must hold one matrix, and holds {listing(archive)}.")
        return feature_matrix(next(iter(archive.values())))


def read_npz(path: Path, split_index: int | None = None) -> Graph:
    """The layouts of heterophilous-graphs, of gnn-benchmark, and PyG's names."""
    with _opened(path) as archive:

        def first(*names: str) -> Array | None:
            return next((archive[name] for name in names if name in archive), None)

        def csr(prefix: str) -> sparse.csr_array:
            parts = tuple(archive[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
            return _checked(sparse.csr_array(parts, shape=tuple(archive[f"{prefix}_shape"])))

        labels, edges = first("node_labels", "labels", "y"), first("edges")
        if "edge_index" in archive:
            edges = archive["edge_index"].T
        elif "adj_data" in archive:
            edges = np.column_stack(csr("adj").nonzero())
        if labels is None or edges is None:
            raise InputError(
                f"{path} needs labels (node_labels, labels or y) and edges (edges, edge_index or adj_data). "
                f"It holds {listing(archive)}."
            )
        features = csr("attr") if "attr_data" in archive else first("node_features", "features", "x")
        masks = [first(f"{part}_masks", f"{part}_mask") for part in ("train", "val", "test")]
        split, notes = split_of_masks(masks, len(labels), split_index)
        return Graph.from_edges(
            *edge_ends(edges),
            labels=to_categories(labels, "labels"),
            features=None if features is None else feature_matrix(features),
            split=split,
            name=path.stem,
            notes=notes,
        )


def _checked(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.check_format(full_check=True)
    return matrix
