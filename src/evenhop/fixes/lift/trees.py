"""Gradient-boosted oblivious trees, as in CatBoost (Prokhorenkova et al., 2018), for what a logistic model misses.

Such a tree asks every node the same few questions, so it is stored as a small table and applied without a walk.
Splits and leaves follow the second-order rules of XGBoost (Chen and Guestrin, 2016).
"""

from collections.abc import Mapping, Sequence

import numpy as np

from evenhop.fixes.lift.records import Tree
from evenhop.fixes.logistic import cross_entropies, log_probabilities, rounded
from evenhop.graph import Array
from evenhop.support.compiling import compiled

DEPTH = 5
"""The number of questions in a tree."""
_BINS, _INPUTS_TRIED = 32, 16
_MOST_TREES, _PATIENCE, _RATE, _RIDGE = 200, 20, 0.1, 5.0


def logits_of_trees(trees: Sequence[Tree], inputs: Mapping[str, Array], start: Array) -> Array:
    """[class, node]: `start`, plus the leaf of each tree."""
    logits = start.copy()
    for tree in trees:
        leaf = np.zeros(logits.shape[1], np.uint8)
        for name, cut in zip(tree.inputs, tree.cuts, strict=True):
            leaf += leaf + (inputs[name] > cut)  # The answer is the next binary digit.
        logits += np.array(tree.leaves, np.float32).take(leaf, axis=1)
    return logits


def fit_trees(
    inputs: Mapping[str, Array], start: Array, labels: Array, is_held: Array, random: np.random.Generator
) -> list[Tree]:
    """Trees that add to the logits `start`, as many as help the held-out nodes."""
    names, training, held = list(inputs), np.flatnonzero(~is_held), np.flatnonzero(is_held)
    cuts, bins = binned([inputs[name][training] for name in names])
    held_inputs = {name: column[held] for name, column in inputs.items()}
    logits, held_logits = start[:, training].copy(), start[:, held].copy()
    truth = np.arange(len(start))[:, None] == labels[training]

    trees: list[Tree] = []
    kept, least = 0, cross_entropies(held_logits, labels[held]).mean()
    while len(trees) < min(_MOST_TREES, kept + _PATIENCE):
        asked, leaf, steps = next_tree(bins, logits, truth, _INPUTS_TRIED, random)
        values = _RATE * steps
        tree = Tree([names[at] for at, _ in asked], [float(cuts[at][cut]) for at, cut in asked], rounded(values))
        trees.append(tree)
        logits += values.take(leaf, axis=1)
        held_logits = logits_of_trees([tree], held_inputs, held_logits)
        if (loss := cross_entropies(held_logits, labels[held]).mean()) < least:
            kept, least = len(trees), loss
    return trees[:kept]


def binned(inputs: Sequence[Array]) -> tuple[list[Array], Array]:
    """Each input's cuts, and [input, node]: how many of them lie below the node's value."""
    cuts = [_cuts(values) for values in inputs]
    return cuts, np.array([np.searchsorted(own, values) for values, own in zip(inputs, cuts, strict=True)], "u1")


def next_tree(
    bins: Array, logits: Array, truth: Array, inputs_tried: int, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Each question's input and cut; each node's leaf; and a full step, as [class, leaf].

    `logits` and `truth` are [class, node]. Each question is the best on a new draw of the inputs.
    """
    probabilities = np.exp(log_probabilities(logits))
    slopes, curvatures = truth - probabilities, probabilities * (1 - probabilities)
    tried = np.array([random.permutation(len(bins))[:inputs_tried] for _ in range(DEPTH)])
    asked, leaf = _grow(bins, tried, np.ascontiguousarray(slopes.T), curvatures.mean(axis=0))
    return asked, leaf, _newton_steps(slopes, curvatures, leaf)


def _cuts(values: Array) -> Array:
    """The cuts of one input, near its quantiles, padded to `_BINS` with a value above them all.

    They lie between distinct values, so that rounding moves no node across one.
    """
    distinct = np.unique(values).astype(float)
    places = np.unique(np.searchsorted(distinct, np.quantile(values, np.arange(1, _BINS) / _BINS, method="lower")))
    above = np.append(distinct[1:], distinct[-1] + 2)
    found = np.unique(rounded((distinct[places] + above[places]) / 2))
    return np.append(found, np.full(_BINS - len(found), 1e12))


def _newton_steps(slopes: Array, curvatures: Array, leaf: Array) -> Array:
    """[class, leaf]: Σ slope / (Σ curvature + ridge) over each leaf's nodes."""

    def by_leaf(values: Array) -> Array:
        return np.array([np.bincount(leaf, each, 2**DEPTH) for each in values])

    return np.asarray(by_leaf(slopes) / (by_leaf(curvatures) + _RIDGE), np.float32)


@compiled(fastmath=True, nogil=True)
def _grow(bins: Array, tried: Array, slopes: Array, curvatures: Array) -> tuple[Array, Array]:
    """For each level, the input and the cut that lower the loss most over all its leaves; and each node's leaf.

    `bins` is [input, node], `tried` [level, some inputs], `slopes` [node, class] and `curvatures` [node].
    """
    nodes, classes = slopes.shape
    asked, leaf = np.zeros((DEPTH, 2), np.int64), np.zeros(nodes, np.int64)
    for level in range(DEPTH):
        best = -1.0
        for column in tried[level]:
            sums = np.zeros((1 << level, _BINS, classes + 1), np.float32)
            for node in range(nodes):
                for c in range(classes):
                    sums[leaf[node], bins[column, node], c] += slopes[node, c]
                sums[leaf[node], bins[column, node], classes] += curvatures[node]
            gains = _gains(sums)
            for cut in range(_BINS):
                if gains[cut] > best:
                    best, asked[level, 0], asked[level, 1] = gains[cut], column, cut
        for node in range(nodes):
            leaf[node] = 2 * leaf[node] + (bins[asked[level, 0], node] > asked[level, 1])
    return asked, leaf


@compiled(fastmath=True)
def _gains(sums: Array) -> Array:
    """Of each cut, from [leaf, bin, the slope of each class and then the curvature]. It overwrites `sums`."""
    leaves, last = sums.shape[0], sums.shape[2] - 1
    gains = np.zeros(_BINS)
    for leaf in range(leaves):
        for cut in range(1, _BINS):
            for c in range(last + 1):
                sums[leaf, cut, c] += sums[leaf, cut - 1, c]
        for cut in range(_BINS):
            below, above = sums[leaf, cut, last], sums[leaf, -1, last] - sums[leaf, cut, last]
            for c in range(last):
                left, right = sums[leaf, cut, c], sums[leaf, -1, c] - sums[leaf, cut, c]
                gains[cut] += left * left / (below + _RIDGE) + right * right / (above + _RIDGE)
    return gains
