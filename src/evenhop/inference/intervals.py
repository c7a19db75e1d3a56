"""95% intervals for rates, and for differences and ratios between them."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.measures.measure import Rates

Z = 1.96
GAP_LEVEL = 0.97
"""Above 95, because a rate near 0 makes the resampled spread a little too narrow."""
PSEUDO_COUNT = 2


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def critical_value(level: float, comparisons: float = 1) -> float:
    """The z of a two-sided interval, with Bonferroni's correction."""
    return NormalDist().inv_cdf(1 - (1 - level) / 2 / comparisons)


def pairs(groups: int) -> float:
    return max(groups * (groups - 1) / 2, 1)


def wilson(hits: Array, totals: Array, z: float = Z, design_effect: Array | float = 1.0) -> tuple[Array, Array]:
    hits, totals = hits / design_effect, totals / design_effect
    centre = (hits + z**2 / 2) / (totals + z**2)
    half = z * np.sqrt(hits * (totals - hits) / np.maximum(totals, 1e-12) + z**2 / 4) / (totals + z**2)
    return np.where(hits > 0, centre - half, 0), np.where(hits < totals, centre + half, 1)


def rate_interval(hits: float, total: float, z: float = Z, design_effect: float = 1.0) -> Interval | None:
    if not total:
        return None
    low, high = wilson(np.array(hits), np.array(total), z, design_effect)
    return Interval(float(hits / total), float(low), float(high))


def difference(first: Interval, second: Interval) -> Interval:
    """`first - second`, of independent samples, by MOVER (Zou and Donner, 2008)."""
    value = first.value - second.value
    below = float(np.hypot(first.value - first.low, second.high - second.value))
    above = float(np.hypot(first.high - first.value, second.value - second.low))
    return Interval(value, value - below, value + above)


def resampling_errors(rates: Rates, draws: int, random: np.random.Generator, *, columns_add_up: bool) -> Array:
    """[draw, group, column]: how far the rates may be from the truth. Smoothing keeps a 0 from looking certain."""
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
    """For the smallest judged rate over the largest: Wilson limits combined by MOVER, with Bonferroni over pairs."""
    hits, totals = rates.hits[rates.judged], rates.totals[rates.judged]
    effects = np.broadcast_to(design_effects, rates.judged.shape)[rates.judged]
    rate, (low, high) = hits / totals, wilson(hits, totals, critical_value(GAP_LEVEL, pairs(len(hits))), effects)
    products, above, below = np.outer(rate, rate), high * (2 * rate - high), low * (2 * rate - low)
    numerators = products + np.sqrt(np.maximum(products**2 - np.outer(above, below), 0))
    upper = np.divide(numerators, below, out=np.full(products.shape, np.inf), where=below > 0)
    between_groups = upper[~np.eye(len(hits), dtype=bool)]
    largest = between_groups.max()
    return float(1 / largest) if largest else 0.0, float(min(between_groups.min(), 1))
