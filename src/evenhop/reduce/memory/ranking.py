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

    def __init__(self, rows: Array, scores: Sequence[Array], is_positive: Array, sides: Array) -> None:
        """`rows` are the labelled, audited nodes, and the other arrays are of those alone."""
        self._rows, self._orders = rows, [np.argsort(score) for score in scores]
        self._scores, self._is_positive, self._sides = scores, is_positive, sides

    def within(self, divisions: Sequence[Key[Array]]) -> list[AucSums]:
        return [self._within(key.codes[self._rows].astype(np.int64), key.size) for key in divisions]

    def _within(self, group: Array, groups: int) -> AucSums:
        areas, influences = np.empty((len(self._scores), groups)), np.zeros((len(self._scores), len(group)))
        for model, (order, score) in enumerate(zip(self._orders, self._scores, strict=True)):
            for code, rows in enumerate(_rows_of_each_group(order, group, groups)):
                areas[model, code], influences[model, rows] = _area_and_influences(score[rows], self._is_positive[rows])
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
    codes = group[order].astype(np.int16)
    stops = np.bincount(codes + 1, minlength=groups).cumsum()
    parts = np.split(order[np.argsort(codes, kind="stable")], stops)
    return parts[1 : groups + 1]  # The first part is of code -1.


def _area_and_influences(rising: Array, is_positive: Array) -> tuple[float, Array]:
    """The AUC of scores in rising order, and each node's influence on it.

    A node's placement is the share of the other class that it is ranked rightly against, with ties counted half. Its
    influence is its placement less the AUC, over the size of its own class.
    """
    positives, negatives = rising[is_positive], rising[~is_positive]
    influences = np.zeros(len(rising))
    if not len(positives) or not len(negatives):
        return np.nan, influences
    above = _share_below(negatives, positives)
    area = float(above.mean())
    influences[is_positive] = (above - area) / len(positives)
    influences[~is_positive] = (1 - _share_below(positives, negatives) - area) / len(negatives)
    return area, influences


def _share_below(rising: Array, values: Array) -> Array:
    """For each of `values`, the share of `rising` that lies below it, with ties counted half."""
    return (rising.searchsorted(values, "left") + rising.searchsorted(values, "right")) / (2 * len(rising))


def auc(score: Array, is_positive: Array) -> float | None:
    """The chance that a positive node outscores a negative one, or None without both."""
    order = np.argsort(score)
    area, _ = _area_and_influences(score[order], is_positive[order])
    return None if np.isnan(area) else area
