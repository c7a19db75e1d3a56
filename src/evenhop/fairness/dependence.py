"""The design effect: how much less linked nodes tell us than as many independent ones.

Random attributes are drawn at several degrees of smoothness over the graph. They owe nothing to the model, so
the amount by which their test statistic exceeds its degrees of freedom is the graph's doing. An axis is given
the excess of the random attributes that are nearly as smooth or smoother, scaled to its own smoothness.
"""

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.support.progress import track

_SMOOTHING_STEPS = (1, 2, 4, 8)
_PAIRS = 20_000
_TAIL_DEVIATIONS = 3
_NEARLY = 0.8
_FEWEST_FIELDS, _MOST_FIELDS = 8, 128
_WORK_PER_STEP = 40_000_000
_COMPILED_FROM = 4_000_000
"""Adjacency entries. Below it, importing numba would take longer than it saves."""


class Dependence:
    def __init__(self, adjacency: sparse.csr_array, audited: Array, random: np.random.Generator) -> None:
        starts = random.choice(audited, _PAIRS)
        one_step = _step(adjacency, starts, random)
        reached = (one_step, _step(adjacency, one_step, random))
        self._pairs = [(starts[starts != ends], ends[starts != ends]) for ends in reached if (starts != ends).any()]
        self._fields: list[tuple[float, Array]] = []
        if not self._pairs:
            return
        work = adjacency.nnz + 20 * adjacency.shape[0]
        fields = int(np.clip(_WORK_PER_STEP // work // 8 * 8, _FEWEST_FIELDS, _MOST_FIELDS))
        noise = random.standard_normal((adjacency.shape[0], fields), np.float32)
        steps = range(1, _SMOOTHING_STEPS[-1] + 1)
        for step in track(steps, "Measuring how alike linked nodes are", len(steps)):
            noise = _smoothed(adjacency, noise)
            if step in _SMOOTHING_STEPS:
                sides = noise > np.median(noise[starts[:2000]], axis=0)
                agreement = max((sides[first] == sides[second]).mean() for first, second in self._pairs)
                self._fields.append((2 * agreement - 1, sides[audited]))

    def smoothness(self, groups: Array) -> float:
        """How alike nodes one step apart are, or two steps if that is more."""
        return max((_kappa(groups[first], groups[second]) for first, second in self._pairs), default=0.0)

    def design_effect(self, smoothness: float, tested: Array, strata: Array, predicted: Array) -> float:
        """`tested` are positions among the audited nodes, with their labels and predictions."""
        if smoothness <= 0 or not self._fields or not len(tested):
            return 1.0
        smoothest = max(level for level, _ in self._fields)
        classes = int(predicted.max()) + 1
        cells, shape = (strata + 1) * classes + predicted, (int(strata.max()) + 2, classes)
        members = sparse.csc_array(
            (np.ones(len(tested), np.int32), cells, np.arange(len(tested) + 1)), shape=(shape[0] * classes, len(tested))
        )
        sizes = np.bincount(cells, minlength=shape[0] * classes).reshape(*shape, 1)
        effects = [
            1
            + min(smoothness / level, 1 / _NEARLY)
            * (_inflation((members @ sides[tested]).reshape(*shape, -1), sizes) - 1)
            for level, sides in self._fields
            if level > 0 and level >= _NEARLY * min(smoothness, smoothest)
        ]
        return float(max([1.0, *effects]))


def _kappa(first: Array, second: Array) -> float:
    """Cohen's κ, over the pairs with a group at both ends."""
    first, second = first[both := (first >= 0) & (second >= 0)], second[both]
    if not len(first):
        return 0.0
    size = max(first.max(), second.max()) + 1
    by_chance = np.bincount(first, minlength=size) @ np.bincount(second, minlength=size) / len(first) ** 2
    return float(((first == second).mean() - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0


def _step(adjacency: sparse.csr_array, nodes: Array, random: np.random.Generator) -> Array:
    """A random neighbour of each node. An isolated node stays where it is."""
    degree = adjacency.indptr[nodes + 1] - adjacency.indptr[nodes]
    onward, linked = nodes.copy(), degree > 0
    onward[linked] = adjacency.indices[adjacency.indptr[nodes[linked]] + random.integers(degree[linked])]
    return onward


def _smoothed(adjacency: sparse.csr_array, values: Array) -> Array:
    """The mean over each node's neighbours. An isolated node keeps its values."""
    if adjacency.nnz > _COMPILED_FROM:
        from evenhop.fairness.smoothing import neighbour_sums

        sums: Array = neighbour_sums(adjacency.indptr, adjacency.indices, values)
    else:
        sums = adjacency @ values
    degree = np.diff(adjacency.indptr)
    sums /= np.maximum(degree, 1).astype(np.float32)[:, None]
    sums[degree == 0] = values[degree == 0]
    return sums


def _inflation(inside: Array, sizes: Array) -> float:
    """Pearson's χ² over what independence gives. `inside[label, prediction, field]` counts one side of each field."""
    share = inside.sum(axis=1, keepdims=True) / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    variance = sizes * share * (1 - share)
    chi_square = ((inside - sizes * share) ** 2 / np.where(variance > 0, variance, np.inf)).sum(axis=(0, 1))
    freedom = np.maximum((variance > 0).sum(axis=1) - 1, 0).sum(axis=0).mean()
    # Compared far out in the tail, where tests are decided: a few large regions make it heavier than χ²'s.
    tail = chi_square.mean() + _TAIL_DEVIATIONS * chi_square.std()
    return float(tail / (freedom + _TAIL_DEVIATIONS * np.sqrt(2 * freedom))) if freedom else 1.0
