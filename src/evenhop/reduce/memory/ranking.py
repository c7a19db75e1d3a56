"""The AUC within each group, and each node's influence on it, which gives its variance (DeLong et al., 1988)."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.measures.cells import AucSums
from evenhop.reduce.reducer import Key

_BLOCK = 1 << 16


class MemoryRanker:
    """Sorts each model's scores once, for all the divisions of an audit."""

    def __init__(
        self, rows: Array, scores: Sequence[Array], is_positive: Array, sides: Array, weights: Array | None = None
    ) -> None:
        """`rows` are the labelled, audited nodes, and the other arrays are of those alone."""
        self._rows, self._orders = rows, [np.argsort(score) for score in scores]
        self._scores, self._is_positive, self._sides, self._weights = scores, is_positive, sides, weights

    def within(self, divisions: Sequence[Key[Array]]) -> list[AucSums]:
        return [self._within(key.codes[self._rows].astype(np.int64), key.size) for key in divisions]

    def _within(self, group: Array, groups: int) -> AucSums:
        areas, influences = np.empty((len(self._scores), groups)), np.zeros((len(self._scores), len(group)))
        for model, (order, score) in enumerate(zip(self._orders, self._scores, strict=True)):
            for code, rows in enumerate(_rows_of_each_group(order, group, groups)):
                nodes = score[rows], self._is_positive[rows], None if self._weights is None else self._weights[rows]
                areas[model, code], influences[model, rows] = _area_and_influences(*nodes)
        covariance = [[np.bincount(group + 1, a * b, groups + 1)[1:] for b in influences] for a in influences]
        sides = [self._on_sides(influence, group, groups) for influence in influences]
        return AucSums(areas, np.array(covariance), np.array(sides))

    def _on_sides(self, influence: Array, group: Array, groups: int) -> Array:
        """[probe, group]: the sum of the influences, each times its node's side."""
        sums = np.zeros((groups, self._sides.shape[1]))
        counted = np.flatnonzero(influence)
        for start in range(0, len(counted), _BLOCK):
            rows = counted[start : start + _BLOCK]
            entries = (influence[rows].astype(np.float32), group[rows], np.arange(len(rows) + 1))
            sums += sparse.csc_array(entries, shape=(groups, len(rows))) @ self._sides[rows]
        return sums.T


def _rows_of_each_group(order: Array, group: Array, groups: int) -> list[Array]:
    """The rows in `order`, split by group. Each part keeps that order."""
    codes = group[order].astype(np.min_scalar_type(-groups - 1))
    stops = np.bincount(codes + 1, minlength=groups).cumsum()
    parts = np.split(order[np.argsort(codes, kind="stable")], stops)
    return parts[1 : groups + 1]  # The first part is of code -1.


def _area_and_influences(rising: Array, is_positive: Array, weights: Array | None = None) -> tuple[float, Array]:
    """The AUC of scores in rising order, and each node's influence on it.

    A node's placement is the share of the other class that it is ranked rightly against, with ties counted half. Its
    influence is its placement less the AUC, times its own share of its class.
    """
    positives, negatives = rising[is_positive], rising[~is_positive]
    influences = np.zeros(len(rising))
    if not len(positives) or not len(negatives):
        return np.nan, influences
    weights = np.ones(len(rising)) if weights is None else weights
    of_positives, of_negatives = weights[is_positive], weights[~is_positive]
    above, below = _share_below(negatives, of_negatives, positives), _share_below(positives, of_positives, negatives)
    area = float(np.average(above, weights=of_positives))
    influences[is_positive] = (above - area) * of_positives / of_positives.sum()
    influences[~is_positive] = (1 - below - area) * of_negatives / of_negatives.sum()
    return area, influences


def _share_below(rising: Array, weights: Array, values: Array) -> Array:
    """For each of `values`, the weighted share of `rising` that lies below it, with ties counted half."""
    up_to = np.append(0, weights.cumsum())
    return np.asarray(sum(up_to[rising.searchsorted(values, side)] for side in ("left", "right")) / (2 * up_to[-1]))


def auc(score: Array, is_positive: Array) -> float | None:
    """The chance that a positive node outscores a negative one, or None without both."""
    order = np.argsort(score)
    area, _ = _area_and_influences(score[order], is_positive[order])
    return None if np.isnan(area) else area
