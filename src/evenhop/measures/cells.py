"""Nodes reduced to additive sums: all that inference may know of them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from evenhop.graph import Array

GROUP, LABEL, PREDICTION, OTHER_PREDICTION = "group", "label", "prediction", "other prediction"
"""The keys of cells, beside the names of axes. The label after the last class is that of the unlabelled."""
HALF = "half"
"""0 for the nodes on which slices are sought, and 1 for those on which they are tested."""
LEAST_PROBABILITY = 1e-7
"""A smaller one counts as this in a margin: see `ScoreBins`."""
FEWEST_REGIONS = 5
"""Fewer are a graph's own structure, such as its classes, and no sample of communities."""


@dataclass(frozen=True, eq=False)
class Cells:
    """One row for each combination of keys that occurs, as a `GROUP BY` gives them."""

    keys: Mapping[str, Array]
    """For each key, [row]: the row's code, or -1 for none."""
    sizes: Mapping[str, int]
    """How many codes each key has."""
    nodes: Array
    """[row]: how many nodes have that combination."""
    sides: Array
    """[row, probe]: the sum of the nodes' sides, ±1, of each random division of the graph. See `ProbeLevels`."""
    weights: Array | None = None
    """[2, row]: the sums of the nodes' sample weights and of their squares. None where every label counts once."""

    def where(self, rows: Array) -> Cells:
        keys = {name: codes[rows] for name, codes in self.keys.items()}
        weights = None if self.weights is None else self.weights[:, rows]
        return Cells(keys, self.sizes, self.nodes[rows], self.sides[rows], weights)

    @property
    def mass(self) -> Array:
        """[row]: what its labels count in a rate."""
        return self.nodes if self.weights is None else np.asarray(self.weights[0])

    def total(self, weights: Array, *keys: str) -> Array:
        """`weights[row, ...]` summed to `[code of each key, ...]`. Rows that lack a key are left out."""
        shape = tuple(self.sizes[key] for key in keys)
        known = np.flatnonzero(np.all([self.keys[key] >= 0 for key in keys], axis=0))
        place = np.ravel_multi_index([self.keys[key][known] for key in keys], shape)
        members = sparse.csr_array(
            (np.ones(len(known), weights.dtype), (place, known)), shape=(math.prod(shape), len(self.nodes))
        )
        sums: Array = members @ weights
        return sums.reshape(*shape, *weights.shape[1:])

    def counts(self, *keys: str) -> Array:
        """The number of nodes, with one axis for each of `keys`."""
        return self.total(self.nodes, *keys)


@dataclass(frozen=True, eq=False)
class ProbeLevels:
    """How the probes, and the groups, follow the graph.

    A probe is noise averaged over neighbours for some steps and cut at its median: a random division of the nodes
    that owes nothing to the model. Each number of steps is a level, and `Cells.sides` holds them level by level.
    """

    steps: Array
    """[level]: its number of steps."""
    smoothness: Array
    """[level]: how alike its probes make linked nodes, as κ (Cohen, 1960)."""
    regions: Array
    """[level]: about how many independent pieces of the graph its probes can tell apart."""
    group_smoothness: float
    """How often linked nodes are in the same group, as κ too."""


@dataclass(frozen=True, eq=False)
class AucSums:
    """How well scores rank within each group, as sums of each node's influence on the AUC (DeLong et al., 1988)."""

    area: Array
    """[model, group]: the AUC, or NaN where a group lacks a class."""
    covariance: Array
    """[model, model, group]: of the AUCs, if nodes are independent."""
    sides: Array
    """[model, probe, group]: the sum of the influences, each times its node's side."""

    def of_groups(self, groups: slice) -> AucSums:
        return AucSums(self.area[..., groups], self.covariance[..., groups], self.sides[..., groups])


@dataclass(frozen=True, eq=False)
class Sampling:
    """What weighted cells need to know of all the audited nodes. The mappings go by the key of a model's prediction."""

    stands_for_all: bool
    """Whether they are whom the labels stand for, so that a selection rate may count each of them once."""
    average: Mapping[str, Array]
    """[2, decision]: the mean weight of a label, and its mean square."""
    is_unseen: Mapping[str, Array]
    """[decision]: whether it has nodes that no label stands for."""


@dataclass(frozen=True, eq=False)
class GroupCells:
    """The cells of one division of the audited nodes into groups, under the key `GROUP`."""

    cells: Cells
    large: Array
    """[group]: whether it is compared. That takes `min_count` nodes, and the group of unknowns never is."""
    min_count: int
    positive: int | None
    """The code of the positive class, where there are two classes."""
    links: ProbeLevels | None
    """None without edges, and where the table speaks of this graph alone."""
    ranking: AucSums | None
    """None without scores for a positive class."""
    sampling: Sampling | None = None
    """None where every label counts once."""

    def counts(self) -> Array:
        """[group, label, prediction]"""
        return self.cells.counts(GROUP, LABEL, PREDICTION)

    @cached_property
    def members(self) -> Array:
        """[group, label]: the number of nodes."""
        return self.cells.counts(GROUP, LABEL)

    @cached_property
    def members_sides(self) -> Array:
        """[group, label, probe]: the sum of the nodes' sides."""
        return self.cells.total(self.cells.sides, GROUP, LABEL)


@dataclass(frozen=True, eq=False)
class ScoreBins:
    """A histogram, for two groups, of one class's margin: its log-odds against the likeliest other class."""

    edges: Array
    """[bin + 1]"""
    counts: Array
    """[group, bin, truth, decision]. The truth is 0 for another class, 1 for this one and 2 for no label.

    The decision is 1 where this class was predicted.
    """
    threshold: float | None
    """The log-odds from which a node gets the class, where the user's rule names any."""
    unit: Array | float = 1.0
    """With sample weights, `counts` are their sums, and this is the weight of one label in each."""


def count_tensor(group: Array, labels: Array, predicted: Array, groups: int, classes: int) -> Array:
    """[group, label, prediction] straight from nodes, for callers that need no interval. Group -1 is left out."""
    label = np.where(labels < 0, classes, labels)
    shape = (groups + 1, classes + 1, classes)
    cell = np.ravel_multi_index([group.astype(np.int64) + 1, label, predicted], shape)
    return np.bincount(cell, minlength=math.prod(shape)).reshape(-1, *shape[1:])[1:]
