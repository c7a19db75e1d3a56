"""Is a gap another column's in disguise? By direct standardisation, each way round."""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array

_LITTLE_LEFT = 1 / 3
_LITTLE_OVERLAP = 0.1
_BEYOND_DOUBT, _NEGLIGIBLE = 2.33, 0.1


@dataclass(frozen=True)
class Standardised:
    left: float
    overlaps: bool
    is_explained: bool
    is_partly_explained: bool = False


def standardised(hits: Array, totals: Array) -> Standardised:
    """Both are [lower and higher group, stratum]. The common weights are Mantel and Haenszel's."""
    weights, overall = totals.prod(axis=0) / np.maximum(totals.sum(axis=0), 1), totals.sum(axis=1)
    if not overall.all() or weights.sum() < _LITTLE_OVERLAP * overall.prod() / overall.sum():
        return Standardised(0, overlaps=False, is_explained=False)
    rates, pooled = hits / np.maximum(totals, 1), hits.sum(axis=0) / np.maximum(totals.sum(axis=0), 1)
    gap, left = np.diff(hits.sum(axis=1) / overall)[0], weights @ (rates[1] - rates[0]) / weights.sum()
    error = np.sqrt(weights @ (pooled * (1 - pooled))) / weights.sum()
    has_its_own = left > max(_BEYOND_DOUBT * error, _NEGLIGIBLE * gap)
    is_explained = bool(left < _LITTLE_LEFT * gap and not has_its_own)
    is_partly_explained = bool(left + error < (1 - _LITTLE_LEFT) * gap)
    return Standardised(float(left), True, is_explained, is_partly_explained)


def survives(hits: Array, totals: Array) -> bool:
    """Both are [stratum, group]. Whether the differences between the groups are still there within the strata.

    Each group's overall rate is used to predict its rate in each stratum, and the slope is the share that is left.
    """
    overall, sizes = (
        hits.sum(axis=0) / np.maximum(totals.sum(axis=0), 1),
        np.maximum(totals.sum(axis=1, keepdims=True), 1),
    )
    offsets, pooled = overall - totals @ overall[:, None] / sizes, hits.sum(axis=1, keepdims=True) / sizes
    spread, shown = (totals * offsets**2).sum(), (offsets * hits).sum()
    error = np.sqrt((totals * offsets**2 * pooled * (1 - pooled)).sum())
    return bool(shown > max(_LITTLE_LEFT * spread, _BEYOND_DOUBT * error))
