"""Twins: audited nodes with the same neighbours and label as a training node, through which a label can leak."""

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.graph.adjacency import row_blocks, row_sums


def twins_in_training(graph: Graph, is_audited: Array, is_training: Array) -> int | None:
    """How many audited nodes have a twin. None without one graph among the nodes."""
    if graph.given_structure is not None:
        return None
    comparable, signature = (graph.degree() > 0) & (graph.labels.codes >= 0), _signatures(graph)
    of_training, of_audited = (np.sort(signature[comparable & each]) for each in (is_training, is_audited))
    has_twin = of_training.searchsorted(of_audited, "right") > of_training.searchsorted(of_audited, "left")
    return int(has_twin.sum())


def _signatures(graph: Graph) -> Array:
    """A 64-bit hash of each node's neighbours and label."""
    random = np.random.default_rng(0)
    tokens = random.integers(2**64, size=graph.nodes, dtype=np.uint64)
    label_tokens = random.integers(2**64, size=len(graph.classes) + 1, dtype=np.uint64)
    signature, indptr = label_tokens[graph.labels.codes], graph.adjacency.indptr
    for rows, entries in row_blocks(indptr):
        offsets = indptr[rows.start : rows.stop + 1]
        signature[rows] += row_sums(offsets, tokens[graph.adjacency.indices[entries]], np.uint64)
    return signature
