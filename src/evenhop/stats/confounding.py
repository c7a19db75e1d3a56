"""Is a gap another column's in disguise? By direct standardisation, each way round."""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array

_LITTLE_LEFT = 1 / 3
"""A gap is explained when less than this share of it is left within the strata."""
_LITTLE_OVERLAP = 0.1
"""The share of their information that two groups must keep within the strata, to be compared there."""
_Z = 2.33
"""One-sided, at 1%."""
_NEGLIGIBLE = 0.1
"""As a share of the gap."""


@dataclass(frozen=True)
class Standardised:
    """Two groups, compared within the strata of another column."""

    adjusted_gap: float
    overlaps: bool
    """Whether the groups share enough strata for the other fields to mean anything."""
    is_explained: bool
    is_partly_explained: bool = False


def standardised(hits: Array, totals: Array) -> Standardised:
    """How much of a gap is left within the strata. Both arrays are [lower and higher group, stratum].

    The adjusted gap is the Mantel–Haenszel risk difference (Greenland and Robins, 1985): the mean of the strata's own
    gaps, each weighted by n₀ n₁ / (n₀ + n₁). Its standard error is that of Cochran's (1954) test.
    """
    group_sizes, stratum_sizes = totals.sum(axis=1), np.maximum(totals.sum(axis=0), 1)
    weights = totals.prod(axis=0) / stratum_sizes
    if not group_sizes.all() or weights.sum() < _LITTLE_OVERLAP * group_sizes.prod() / group_sizes.sum():
        return Standardised(0, overlaps=False, is_explained=False)

    crude_gap = np.diff(hits.sum(axis=1) / group_sizes)[0]
    rates = hits / np.maximum(totals, 1)
    adjusted_gap = weights @ (rates[1] - rates[0]) / weights.sum()
    pooled = hits.sum(axis=0) / stratum_sizes
    error = np.sqrt(weights @ (pooled * (1 - pooled))) / weights.sum()

    has_its_own_gap = adjusted_gap > max(_Z * error, _NEGLIGIBLE * crude_gap)
    return Standardised(
        float(adjusted_gap),
        overlaps=True,
        is_explained=bool(adjusted_gap < _LITTLE_LEFT * crude_gap and not has_its_own_gap),
        is_partly_explained=bool(adjusted_gap + error < (1 - _LITTLE_LEFT) * crude_gap),
    )


def survives_stratifying(hits: Array, totals: Array) -> bool:
    """Whether the differences between the groups are still there within the strata. Both arrays are [stratum, group].

    It is Mantel's (1963) stratified test for trend, with each group's overall rate as its score. The slope of the
    rates on those scores is the share of the differences that is left.
    """
    scores = hits.sum(axis=0) / np.maximum(totals.sum(axis=0), 1)
    stratum_sizes = np.maximum(totals.sum(axis=1, keepdims=True), 1)
    centred_scores = scores - totals @ scores[:, None] / stratum_sizes
    pooled = hits.sum(axis=1, keepdims=True) / stratum_sizes

    trend = (centred_scores * hits).sum()
    trend_if_all_is_left = (totals * centred_scores**2).sum()
    error = np.sqrt((totals * centred_scores**2 * pooled * (1 - pooled)).sum())
    return bool(trend > max(_LITTLE_LEFT * trend_if_all_is_left, _Z * error))
