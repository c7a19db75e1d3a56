"""What the graph says about a node: its features, its neighbours' features and labels, and where it sits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from evenhop.fixes.lift.features import columns_for_trees
from evenhop.fixes.lift.records import Scaling
from evenhop.graph import Array, Graph
from evenhop.graph.encoding import Matrix
from evenhop.support.compiling import compiled

Columns = dict[str, Array]
"""Inputs by name, each [node]. A saved lift holds these names, so they must not change."""
NEIGHBOURS_POWER = 0.75
"""A sum of k partly alike vectors grows faster than √k and slower than k."""


class Evidence:
    """The evidence that no label enters: each node's features, its neighbours', and its place in the graph."""

    def __init__(self, graph: Graph, features: Matrix, scaling: Scaling) -> None:
        self.features, self.adjacency = features, graph.adjacency.astype(np.float32)
        self.links = np.diff(graph.adjacency.indptr).astype(np.float32)
        self.log_degree = np.log1p(np.nan_to_num(graph.degree()), dtype=np.float32)
        self._per_link = 1 / np.maximum(self.links, 1)
        self._scaling, self._own = scaling, columns_for_trees(features, scaling)

        # Two nodes are alike as their rows of the adjacency are, where a shared hub counts for little.
        self.rarity = np.sqrt(self._per_link)
        of_place = [self.log_degree, self.log_degree**2, self._per_link, self.rarity]
        means = self._mean(np.column_stack([self._own, *of_place]))  # One pass over the edges gives them all.
        self._near = np.ascontiguousarray(means[:, : -len(of_place)])
        mean_log_degree, mean_square, mean_per_link, mean_rarity = means[:, -len(of_place) :].T.copy()
        self.row_length = np.sqrt(np.maximum(mean_rarity * self.links, 1e-9))
        self._place = {
            "log degree": self.log_degree,
            "isolated": (self.links == 0).astype(np.float32),
            "neighbours' log degree": mean_log_degree,
            "its spread": np.sqrt(np.maximum(mean_square - mean_log_degree**2, 0)),
            "log attention": np.log1p(mean_per_link * self.links),
            "log degree two steps away": self._mean(mean_log_degree[:, None])[:, 0],
        }

    def place(self, rows: Array) -> Columns:
        return {name: column[rows] for name, column in self._place.items()}

    def feature_columns(self, rows: Array) -> Columns:
        far = (self.adjacency[rows] @ self._near) * self._per_link[rows, None]
        return feature_columns(self._scaling, self._own[rows], self._near[rows], far)

    def summing(self, rows: Array) -> sparse.csr_array:
        """[row, node]: the matrix that sums features, or anything linear in them, over these rows' neighbours."""
        return sparse.csr_array(sparse.diags_array(self._per_link[rows] ** NEIGHBOURS_POWER) @ self.adjacency[rows])

    def _mean(self, values: Array) -> Array:
        """`values[node, column]`, averaged over each node's neighbours."""
        return np.asarray((self.adjacency @ values) * self._per_link[:, None])


@dataclass(frozen=True, eq=False)
class LabelView:
    """The labels around each node, when only some may be seen.

    Two steps from a node lead back to it, so a node's columns must come from a view that hides its own label.
    """

    evidence: Evidence
    class_shares: Array
    """[class, 1]"""
    counts: Array
    """[node, class], among its neighbours."""
    onward: Array
    """What each node passes on to its neighbours: the shares of its counts, and its counts by likeness."""

    @classmethod
    def of(cls, evidence: Evidence, labels: Array, class_shares: Sequence[float], rows: Array) -> LabelView:
        """Only `rows` may be asked for. `labels` is -1 where a label is hidden."""
        adjacency, classes = evidence.adjacency, len(class_shares)
        is_near = np.zeros(len(labels), bool)
        is_near[rows] = is_near[adjacency[rows].indices] = True
        counts, onward = (np.zeros((len(labels), width), np.float32) for width in (classes, 2 * classes))
        links = adjacency.indptr, adjacency.indices
        _count_labels(np.flatnonzero(is_near), *links, labels, evidence.row_length, evidence.rarity, counts, onward)
        return cls(evidence, np.array(class_shares, np.float32)[:, None], counts, onward)

    def columns(self, rows: Array) -> Columns:
        far, alike = np.vsplit((self.evidence.adjacency[rows] @ self.onward).T.copy(), 2)
        alike /= self.evidence.row_length[rows]
        tables = label_tables(self.counts[rows].T.copy(), far, alike, self.class_shares)
        return named(tables, class_names(len(far))) | self.evidence.place(rows)


def feature_columns(scaling: Scaling, own: Array, near: Array, far: Array) -> Columns:
    """From three of [node, column]: its own features for trees, and their means one and two steps away."""
    names = (*(f"feature {place}" for place in scaling.for_trees), "log marks")
    return named({"own": own.T, "neighbours'": near.T, "two steps away,": far.T}, names)


def label_tables(near: Array, far: Array, alike: Array, usual: Array) -> dict[str, Array]:
    """From three of [class, node]: the neighbours' labels, the sum of their neighbours' shares, and the alike's."""
    # An imagined neighbour of the usual mix keeps the shares of a few neighbours moderate.
    near_shares = (near + usual) / (near.sum(axis=0) + 1)
    far_shares = (far + usual / 2) / (far.sum(axis=0) + 1 / 2)
    all_alike = alike.sum(axis=0)
    excess = alike - usual * all_alike
    return {
        "neighbours' share of": near_shares,
        "neighbours' log share of": np.log(near_shares),
        "neighbours' log count of": np.log1p(near),
        "two steps away, share of": far_shares,
        "two steps away, log share of": np.log(far_shares),
        "among the alike, excess share of": excess / (all_alike + 1),
        "among the alike, excess of": excess / np.sqrt(all_alike + 1),
    }


@compiled(nogil=True)
def _count_labels(
    nodes: Array, starts: Array, ends: Array, labels: Array, lengths: Array, rarity: Array, counts: Array, onward: Array
) -> None:
    """Fill these nodes' rows of a view's `counts` and `onward`."""
    classes, one = counts.shape[1], np.float32(1)
    for node in nodes:
        known = np.float32(0)
        for other in ends[starts[node] : starts[node + 1]]:
            label = labels[other]
            if label >= 0:
                known += one
                counts[node, label] += one
                onward[node, classes + label] += one / lengths[other]
        for code in range(classes):
            onward[node, code] = counts[node, code] / max(known, one)
            onward[node, classes + code] *= rarity[node]


def class_names(classes: int) -> tuple[str, ...]:
    return tuple(f"class {code}" for code in range(classes))


def named(tables: Mapping[str, Array], names: tuple[str, ...]) -> Columns:
    """The rows of each `table[name, node]`, each with its name after the table's."""
    rows = ((prefix, zip(names, np.ascontiguousarray(table), strict=True)) for prefix, table in tables.items())
    return {f"{prefix} {name}": row for prefix, each in rows for name, row in each}


def as_matrix(columns: Columns, names: Sequence[str]) -> Array:
    """[node, input]"""
    return np.array([columns[name] for name in names], np.float32).T
