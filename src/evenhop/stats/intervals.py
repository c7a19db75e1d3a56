"""95% intervals for rates, and for differences and ratios between them."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.measures.measure import Rates

Z = 1.96
GAP_LEVEL = 0.97
"""Above 95, because a rate near 0 makes the spread a little too narrow."""
PSEUDO_COUNT = 2
"""Hits, and as many misses, that are added to smooth a rate (Agresti and Coull, 1998)."""


class Interval(NamedTuple):
    value: float
    low: float
    high: float
    cases: int
    """The nodes that the figure rests on. For one that is made of several, it is the fewest."""


def critical_value(level: float, comparisons: float = 1) -> float:
    """The z of a two-sided interval, with Bonferroni's correction."""
    return NormalDist().inv_cdf(1 - (1 - level) / 2 / comparisons)


def count_pairs(groups: int) -> float:
    """How many pairs of groups there are to compare, and at least 1."""
    return max(groups * (groups - 1) / 2, 1)


def wilson(hits: Array, totals: Array, z: float = Z, design_effect: Array | float = 1.0) -> tuple[Array, Array]:
    """The low and the high limits of the Wilson (1927) score interval, for `hits` out of `totals`.

    For x hits out of n, they are (x + z²/2 ± z √(x (n − x) / n + z²/4)) / (n + z²). Both counts are first divided by
    the design effect, which gives the effective sample size (Kish, 1965).
    """
    hits, totals = hits / design_effect, totals / design_effect
    centre = (hits + z**2 / 2) / (totals + z**2)
    half = z * np.sqrt(hits * (totals - hits) / np.maximum(totals, 1e-12) + z**2 / 4) / (totals + z**2)
    return np.where(hits > 0, centre - half, 0), np.where(hits < totals, centre + half, 1)


def rate_interval(hits: float, total: float, z: float = Z, design_effect: float = 1.0) -> Interval | None:
    """One rate with its Wilson interval, or None if `total` is 0."""
    if not total:
        return None
    low, high = wilson(np.array(hits), np.array(total), z, design_effect)
    return Interval(float(hits / total), float(low), float(high), round(float(total)))


def difference(first: Interval, second: Interval) -> Interval:
    """`first - second`, of independent samples, by MOVER (Zou and Donner, 2008).

    The method of variance estimates recovery reads each estimate's variance off the side of its own interval that
    matters, so intervals that are not symmetric stay so.
    """
    value = first.value - second.value
    below = float(np.hypot(first.value - first.low, second.high - second.value))
    above = float(np.hypot(first.high - first.value, second.value - second.low))
    return Interval(value, value - below, value + above, min(first.cases, second.cases))


def weighted_mean(figures: Sequence[Interval], weights: Sequence[float]) -> Interval:
    """The mean of independent estimates, by MOVER as in `difference`. It rests on all their cases."""
    values, lows, highs, cases = np.transpose(figures)
    shares = np.divide(weights, sum(weights))
    value = float(shares @ values)
    below, above = (float(np.linalg.norm(shares * (values - ends))) for ends in (lows, highs))
    return Interval(value, value - below, value + above, int(cases.sum()))


def pair_bounds(rates: Rates, design_effects: Array, comparisons: float) -> tuple[Array, Array]:
    """The low and the high limits of one group's rate minus another's, as [group, other group, column].

    They are Newcombe's (1998), which is MOVER on Wilson's limits. The largest of many differences is too large by
    luck, and seldom too small. So only the low limits get Bonferroni's correction for the `comparisons`.
    """
    rate = rates.values

    def reach(z: float) -> tuple[Array, Array]:
        low, high = wilson(rates.hits, rates.totals, z, design_effects)
        return rate - low, high - rate

    differences = rate[:, None] - rate[None]
    below, above = reach(critical_value(GAP_LEVEL, comparisons))
    lows = differences - np.hypot(below[:, None], above[None])
    below, above = reach(critical_value(GAP_LEVEL))
    return lows, differences + np.hypot(above[:, None], below[None])


def resampling_errors(rates: Rates, draws: int, random: np.random.Generator, *, columns_add_up: bool) -> Array:
    """[draw, group, column]: how far the rates may be from the truth, by a parametric bootstrap.

    The rates are smoothed first, which keeps a 0 from looking certain. Columns that add up to 1 are drawn together.
    """
    totals = np.maximum(rates.totals.round().astype(np.int64), 1)
    if columns_add_up:
        smoothed = rates.hits + PSEUDO_COUNT * 2 / max(rates.hits.shape[1], 2)
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        drawn = random.multinomial(totals[:, 0], smoothed, size=(draws, len(totals)))
    else:
        smoothed = (rates.hits + PSEUDO_COUNT) / (rates.totals + 2 * PSEUDO_COUNT)
        # Drawn cell by cell, because NumPy sets up its sampler anew whenever the parameters change.
        drawn = np.moveaxis(random.binomial(totals[..., None], smoothed[..., None], (*totals.shape, draws)), -1, 0)
    errors: Array = drawn / totals - smoothed
    return errors


def ratio_bounds(rates: Rates, design_effects: Array) -> tuple[float, float]:
    """The low and the high limit of the smallest judged rate over the largest. `design_effects` is [column].

    Each pair's Wilson limits are combined by MOVER for a ratio (Donner and Zou, 2012), with Bonferroni's correction
    over the pairs. For rates p and q, where u is p's high limit and l is q's low one, p / q is at most

        (p q + √((p q)² − u (2p − u) · l (2q − l))) / (l (2q − l)).
    """
    hits, totals = rates.hits[rates.judged], rates.totals[rates.judged]
    effects = np.broadcast_to(design_effects, rates.judged.shape)[rates.judged]
    rate = hits / totals
    low, high = wilson(hits, totals, critical_value(GAP_LEVEL, count_pairs(len(hits))), effects)

    products = np.outer(rate, rate)
    high_terms, low_terms = high * (2 * rate - high), low * (2 * rate - low)
    numerators = products + np.sqrt(np.maximum(products**2 - np.outer(high_terms, low_terms), 0))
    upper = np.divide(numerators, low_terms, out=np.full(products.shape, np.inf), where=low_terms > 0)
    upper_of_pairs = upper[~np.eye(len(hits), dtype=bool)]

    # The low limit of p / q is 1 over the high limit of q / p.
    largest = upper_of_pairs.max()
    lowest_ratio = float(1 / largest) if largest else 0.0
    return lowest_ratio, float(min(upper_of_pairs.min(), 1))
