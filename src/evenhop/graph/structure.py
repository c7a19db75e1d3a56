"""Where a node sits: its degree, its context, and how like its neighbours it is."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from evenhop.graph.adjacency import row_blocks, row_sums
from evenhop.graph.columns import Array
from evenhop.support.errors import InputError, as_whole
from evenhop.support.options import GraphOptions, GroupingOptions
from evenhop.support.options.auditing import MAX_DEGREE, MAX_HOPS

MAX_CONTEXT_PAIRS = 50_000_000
NEAR_AN_EDGE = 1e-7
"""A share so little below the edge of a bin is on it, as 3/5 in float32 is."""


def lacks_edges(purpose: str) -> InputError:
    return InputError(f"{purpose} needs the edges, and only a node table was given. Add {GraphOptions.edges}.")


def lacks_edges_for_degree(hops: int, direction: str) -> InputError:
    is_plain = (hops, direction) == (1, "both")
    return lacks_edges("Degree" if is_plain else f"{GroupingOptions.hops} or {GroupingOptions.degree}")


def walk_counts(adjacency: sparse.csr_array, hops: int) -> Array:
    """[node]: the walks of length `hops` that start from it. This is the generalised degree A^hops · 1, exactly."""
    hops = GroupingOptions.hops.checked(hops)
    indptr, indices = adjacency.indptr, adjacency.indices
    counts: Array = np.diff(indptr).astype(np.int64)
    for _ in range(hops - 1):
        longer = np.empty_like(counts)
        for rows, entries in row_blocks(indptr):
            offsets, onward = indptr[rows.start : rows.stop + 1], counts[indices[entries]]
            require_few_walks(row_sums(offsets, onward, np.float64).max(), hops)
            longer[rows] = row_sums(offsets, onward)
        counts = longer
    return counts


def require_few_walks(most: float, hops: int) -> None:
    if most > MAX_DEGREE:
        raise InputError(f"{GroupingOptions.hops(hops)} counts more walks than the limit of 2^62. Use fewer hops.")


def local_context(adjacency: sparse.csr_array, radius: int) -> sparse.csr_array:
    """[node, node]: whether the two are within `radius` steps. That is (A + I)^radius, as Booleans."""
    radius = as_whole("The context radius", radius, 1, MAX_HOPS)
    nodes = adjacency.shape[0]
    step = adjacency.astype(bool) + sparse.eye_array(nodes, dtype=bool, format="csr")
    if radius == 1:
        return step
    # A block of rows cannot hold much more than the limit, so a refusal comes before memory runs out.
    two_step_sizes = np.minimum(step @ np.diff(step.indptr).astype(np.int64), nodes)
    bound = np.cumsum(two_step_sizes if radius == 2 else np.full(nodes, nodes))
    starts = np.unique(np.searchsorted(bound, np.arange(0, bound[-1], MAX_CONTEXT_PAIRS // 4)))
    blocks, pairs = [], 0
    for start, stop in zip(starts, [*starts[1:], nodes], strict=True):
        block = step[start:stop]
        for _ in range(radius - 1):
            block = block @ step
        pairs += block.nnz
        if pairs > MAX_CONTEXT_PAIRS:
            raise InputError(
                f"A context of radius {radius} holds more than the limit of {MAX_CONTEXT_PAIRS:,} pairs of "
                "nodes. Use a smaller radius."
            )
        blocks.append(block)
    return sparse.vstack(blocks, format="csr").sorted_indices()


@dataclass(frozen=True, eq=False)
class NeighbourLabels:
    """Counts of each node's neighbours: those with the `same` label, and those with any `known` label.

    Each is [node], and is 0 for a node that has no label itself.
    """

    same: Array
    known: Array

    def local_homophily(self) -> Array:
        return np.where(self.known > 0, self.same / np.maximum(self.known, 1), np.nan)

    def global_homophily(self) -> float | None:
        return float(self.same.sum() / self.known.sum()) if self.known.any() else None

    def bins(self, bins: int, min_known: int = 1) -> Array:
        """[node]: which of so many equal bins its local homophily is in, or -1 with fewer than `min_known` labels."""
        bins = GroupingOptions.bins.checked(bins)
        min_known = GroupingOptions.min_known.checked(min_known)
        # In integers: floating-point edges put 3/5 in the wrong bin.
        codes = np.minimum(bins * self.same // np.maximum(self.known, 1), bins - 1)
        return np.where(self.known >= min_known, codes, -1).astype(np.int32)


def neighbour_labels(adjacency: sparse.csr_array, labels: Array) -> NeighbourLabels:
    indptr, indices = adjacency.indptr, adjacency.indices
    # The smallest type keeps the labels in the processor's cache.
    labels = labels.astype(np.min_scalar_type(-1 - int(labels.max(initial=0))))
    same, known = np.zeros(len(labels), np.int64), np.zeros(len(labels), np.int64)
    for rows, entries in row_blocks(indptr):
        offsets, theirs = indptr[rows.start : rows.stop + 1], labels[indices[entries]]
        same[rows] = row_sums(offsets, theirs == np.repeat(labels[rows], np.diff(offsets)))
        known[rows] = row_sums(offsets, theirs >= 0)
    return NeighbourLabels(same * (labels >= 0), known * (labels >= 0))


def bins_of_shares(shares: Array, bins: int) -> Array:
    """Bins for shares already divided out."""
    bins = GroupingOptions.bins.checked(bins)
    codes = np.minimum(np.floor((np.nan_to_num(shares) + NEAR_AN_EDGE) * bins), bins - 1)
    return np.where(np.isnan(shares), -1, codes).astype(np.int32)


def bin_names(bins: int) -> tuple[str, ...]:
    return tuple(f"{low / bins:.2g}–{(low + 1) / bins:.2g}" for low in range(bins))


def histogram(codes: Array, bins: int) -> Array:
    """The number of nodes in each bin, leaving out -1."""
    return np.bincount(codes + 1, minlength=bins + 1)[1:]


def emd(first: Array, second: Array) -> float | None:
    """The earth mover's distance between two histograms over equal bins of [0, 1]; None if one is empty."""
    if not first.sum() or not second.sum():
        return None
    return float(np.abs(np.cumsum(first / first.sum() - second / second.sum())).mean())
