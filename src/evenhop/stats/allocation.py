"""Where labels tell most about the recall of groups, a draw that puts them there, and the intervals that it gives."""

from collections.abc import Sequence

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.measure import Rates
from evenhop.stats.intervals import GAP_LEVEL, Z, critical_value, rate_limits

_EVEN_SHARE = 0.15
"""Of the budget. It bounds every weight, whatever the scores are."""
_LIKELY_RECALLS = (0.25, 0.75)
"""The scores are no guide to a recall beyond these: they may be skewed for just the group that is failed."""
_FEW_NODES, _SAY_OF_ALL, _STEEPNESS = 10, 0.3, 1.6


def _by_group(groups: Array, values: Array) -> Array:
    """[group, class], from [node, class]. The nodes of group -1 are left out."""
    return np.array([np.bincount(groups + 1, column)[1:] for column in values.T]).T


def chances_by_rank(score: Array, flagged: float) -> Array:
    """[node]: of being positive, as for a good model that flags this share. How the score is scaled plays no part."""
    _, place, counts = np.unique(score, return_inverse=True, return_counts=True)
    below, flagged = (counts.cumsum() - counts / 2)[place] / len(score), min(max(flagged, 0.002), 0.998)
    odds = (below / (1 - below) * flagged / (1 - flagged)) ** _STEEPNESS
    return np.asarray(odds / (1 + odds))


def importance(chances: Array, is_hit: Array, axes: Sequence[Array]) -> Array:
    """[node]: its share of the labels. `chances[node, class]` is that of its label, and `is_hit` marks its decision.

    Each group of an axis gets an equal part, by Neyman's (1934) allocation: in proportion to √p · |decision − recall|.
    The root of the summed squares then makes the sum of the axes' relative variances least.
    """

    def squares(groups: Array) -> Array:
        sizes, hits = (_by_group(groups, each) for each in (chances, chances * is_hit))
        influence = (is_hit - quotient(hits, sizes).clip(*_LIKELY_RECALLS)[groups]) / (sizes[groups] + _FEW_NODES)
        ideal = np.sqrt((chances * influence**2).sum(axis=1)) * (groups >= 0)
        return np.asarray((ideal / _by_group(groups, ideal[:, None])[groups, 0] / len(sizes)) ** 2)

    aimed = np.sqrt(_SAY_OF_ALL * squares(np.zeros(len(chances), int)) + sum(map(squares, axes)) / max(len(axes), 1))
    return np.asarray((1 - _EVEN_SHARE) * aimed / aimed.sum() + _EVEN_SHARE / len(aimed))


def inclusion(shares: Array, budget: int) -> Array:
    """[node]: chances in proportion to the shares, but at most 1, that add up to the budget."""
    falling = np.sort(shares)[::-1]
    factors = (budget - np.arange(budget)) / falling[::-1].cumsum()[::-1][:budget]
    return np.asarray(np.minimum(shares * factors.max(), 1))


def strata(chances: Array, keys: Sequence[Array]) -> Array:
    """[node]: its stratum, for one label each. It is a run of nodes with about one chance, and alike in the keys."""
    is_sure = chances > 1 - 1e-6
    order = np.lexsort([*keys[::-1], np.floor(2 * np.log2(chances)), is_sure])
    steps, found = np.where(is_sure, 1, chances)[order], np.empty(len(order), np.int64)
    found[order] = np.floor(steps.cumsum() - steps / 2)
    return found


def half_widths(chances: Array, is_hit: Array, groups: Array, mass: Array, weights: Array) -> Array:
    """[class]: of the interval of the recall, or with several groups, of the gap between the two least sure ones.

    A node is expected to count `mass`, and counts `weights` if it has a label.
    """
    sides = np.array([is_hit, ~is_hit])

    def added(of_a_node: Array, chances: Array | float = 1) -> Array:
        return np.array([_by_group(groups, chances * of_a_node[:, None] * side) for side in sides])

    sums, labels = added(mass, chances), added(quotient(mass, weights))
    # As in an audit, the weight of a hit or a miss also counts one average label.
    first = sums + quotient(added(mass), labels)
    second = added(mass * weights, chances) + quotient(added(mass * weights), labels)
    totals, units = sums.sum(axis=0), np.where(first > 0, quotient(second, first), 1)
    z = Z if len(totals) == 1 else critical_value(GAP_LEVEL)
    low, high = rate_limits(Rates(sums[0], totals, totals, totals > 0, units), z)
    return np.asarray(np.linalg.norm(np.sort(high - low, axis=0)[-2:] / 2, axis=0))
