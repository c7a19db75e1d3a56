"""95% intervals for rates, gaps and ratios."""

from statistics import NormalDist

import numpy as np

from evenhop.fairness.counts import Rates
from evenhop.graph import Array

_DRAWS = 2000
_PSEUDO_COUNT = 2
# Above 95, because a rate near 0 makes the resampled spread a little too narrow.
_LEVEL = 0.97


def wilson(hits: Array, totals: Array, z: float = 1.96) -> tuple[Array, Array]:
    centre = (hits + z**2 / 2) / (totals + z**2)
    half = z * np.sqrt(hits * (totals - hits) / np.maximum(totals, 1) + z**2 / 4) / (totals + z**2)
    return np.where(hits > 0, centre - half, 0), np.where(hits < totals, centre + half, 1)


def resampling_errors(rates: Rates, random: np.random.Generator, *, shares_of_group: bool) -> Array:
    """Draws of how far the rates may be from the truth. Smoothing keeps an empty cell from looking certain."""
    totals = np.maximum(rates.totals, 1)
    if shares_of_group:
        smoothed = rates.hits + _PSEUDO_COUNT * 2 / max(rates.hits.shape[1], 2)
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        drawn = random.multinomial(totals[:, 0], smoothed, size=(_DRAWS, len(totals)))
    else:
        smoothed = (rates.hits + _PSEUDO_COUNT) / (rates.totals + 2 * _PSEUDO_COUNT)
        drawn = random.binomial(totals, smoothed, size=(_DRAWS, *totals.shape))
    errors: Array = drawn / totals - smoothed
    return errors


def gap_interval(name: str, rates: Rates, errors: Array) -> tuple[float, float]:
    """A gap is a seminorm of the rates, so its error is at most the gap of their errors. It can reach 0."""
    value, margin = rates.gap(name), np.quantile(rates.gap(name, errors), _LEVEL)
    return float(max(value - margin, 0)), float(min(value + margin, 1))


def ratio_interval(rates: Rates) -> tuple[float, float]:
    """For the smallest rate over the largest: Wilson limits combined by MOVER, with Bonferroni over pairs."""
    hits, totals = rates.hits[rates.judged], rates.totals[rates.judged]
    pairs = len(hits) * (len(hits) - 1) / 2
    rate, (low, high) = (hits / totals, wilson(hits, totals, NormalDist().inv_cdf(1 - (1 - _LEVEL) / 2 / pairs)))
    products, above, below = np.outer(rate, rate), high * (2 * rate - high), low * (2 * rate - low)
    numerators = products + np.sqrt(np.maximum(products**2 - np.outer(above, below), 0))
    upper = np.divide(numerators, below, out=np.full(products.shape, np.inf), where=below > 0)
    between_groups = upper[~np.eye(len(hits), dtype=bool)]
    return float(1 / between_groups.max()), float(min(between_groups.min(), 1))
