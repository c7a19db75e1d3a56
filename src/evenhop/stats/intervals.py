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


Z_OF_POWER = critical_value(0.8)
"""For a power of 90%."""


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


def rate_limits(rates: Rates, z: float = Z, design_effect: Array | float = 1.0) -> tuple[Array, Array]:
    """Wilson's limits of each rate, as [group, column].

    With weights, a miss may stand for fifty nodes and a hit for one. The limits are then those of the labels' own
    split, with its odds times the ratio of the two weights, as for two Poisson counts of unequal exposure.
    """
    if rates.units is None:
        return wilson(rates.hits, rates.totals, z, design_effect)
    hits, totals = _in_labels(rates)
    # A few heavy labels move the rate in large steps, so it gets a continuity correction as far as the weights differ.
    step = (1 - rates.units.min(axis=0) / rates.units.max(axis=0)) / 2
    low, _ = wilson((hits - step).clip(0), totals, z, design_effect)
    _, high = wilson(np.minimum(hits + step, totals), totals, z, design_effect)
    return _weighted(low, rates.units), _weighted(high, rates.units)


def _in_labels(rates: Rates) -> tuple[Array, Array]:
    """The effective numbers of hits and of all labels."""
    assert rates.units is not None
    hits = rates.hits / rates.units[0]
    return hits, hits + (rates.totals - rates.hits).clip(0) / rates.units[1]


def _weighted(shares: Array, units: Array) -> Array:
    """From the hits' shares of the labels to their shares of the weight."""
    return np.asarray(shares * units[0] / (shares * units[0] + (1 - shares) * units[1]))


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
        low, high = rate_limits(rates, z, design_effects)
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
    hits, totals = (rates.hits, rates.totals) if rates.units is None else _in_labels(rates)
    units = np.ones((2, *hits.shape)) if rates.units is None else rates.units
    sizes = np.maximum((hits.sum(axis=1, keepdims=True) if columns_add_up else totals).round().astype(np.int64), 1)
    if columns_add_up:
        smoothed = hits + PSEUDO_COUNT * 2 / max(hits.shape[1], 2)
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        drawn = random.multinomial(sizes[:, 0], smoothed, size=(draws, len(sizes)))
        seen, true = (each * units[0] / (each * units[0]).sum(axis=-1, keepdims=True) for each in (drawn, smoothed))
        return np.asarray(seen - true)
    smoothed = (hits + PSEUDO_COUNT) / (totals + 2 * PSEUDO_COUNT)
    # Drawn cell by cell, because NumPy sets up its sampler anew whenever the parameters change.
    drawn = np.moveaxis(random.binomial(sizes[..., None], smoothed[..., None], (*sizes.shape, draws)), -1, 0)
    if rates.units is None:
        return np.asarray(drawn / sizes - smoothed)
    return np.asarray(_weighted(drawn / sizes, units) - _weighted(smoothed, units))


def ratio_bounds(rates: Rates, design_effects: Array) -> tuple[float, float]:
    """The low and the high limit of the smallest judged rate over the largest. `design_effects` is [column].

    Each pair's Wilson limits are combined by MOVER for a ratio (Donner and Zou, 2012), with Bonferroni's correction
    over the pairs. For rates p and q, where u is p's high limit and l is q's low one, p / q is at most

        (p q + √((p q)² − u (2p − u) · l (2q − l))) / (l (2q − l)).
    """
    rate = rates.values[rates.judged]
    limits = rate_limits(rates, critical_value(GAP_LEVEL, count_pairs(len(rate))), design_effects)
    low, high = (each[rates.judged] for each in limits)

    products = np.outer(rate, rate)
    high_terms, low_terms = high * (2 * rate - high), low * (2 * rate - low)
    numerators = products + np.sqrt(np.maximum(products**2 - np.outer(high_terms, low_terms), 0))
    upper = np.divide(numerators, low_terms, out=np.full(products.shape, np.inf), where=low_terms > 0)
    upper_of_pairs = upper[~np.eye(len(rate), dtype=bool)]

    # The low limit of p / q is 1 over the high limit of q / p.
    largest = upper_of_pairs.max()
    lowest_ratio = float(1 / largest) if largest else 0.0
    return lowest_ratio, float(min(upper_of_pairs.min(), 1))
