"""The last few periods of a measure, pooled and set against its baseline."""

from typing import NamedTuple

import numpy as np
from scipy import special

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.period_totals import Totals
from evenhop.stats.contrasts import LEAST_RATIO
from evenhop.stats.intervals import Z
from evenhop.stats.variation import Variation


class Contrast(NamedTuple):
    """Some periods against the baseline. Each is [group], and evidence is in standard errors."""

    change: Array
    error: Array
    evidence: Array
    own_evidence: Array
    """What is left of it under any of the mixes."""
    from_mix: Array
    cases: Array


def against_the_baseline(variation: Variation, window: Array, is_alarmed: bool) -> Contrast:
    """If another measure `is_alarmed`, one period is enough for the first group."""
    watched, base = variation.watched, variation.base
    now, (factor, _) = watched.totals.pooled(window), variation.for_window(window)
    change, widening = now.values - base.values, variation.widening(window, factor)
    side = np.sign(change) if not watched.harm else np.full(len(change), watched.harm)
    error = np.sqrt(variation.variance(now) * widening + variation.of_base * factor)

    weights = quotient(watched.totals.mass[window], now.mass)
    mixes, mix_variances = ((each[:, window] * weights).sum(axis=1) for each in (watched.mixes, watched.mix_variances))
    mixes, mix_variances = (np.vstack([np.zeros(len(change)), each]) for each in (mixes, mix_variances))
    evidence = side * _deviation(variation, now, widening, base.values + mixes, factor, mix_variances)
    is_minor = np.abs(change - mixes) + Z * error < watched.least
    if watched.is_rate:  # From 0.5% to 3.5% is no minor change.
        smaller, larger = np.sort(np.broadcast_arrays(now.values, base.values + mixes), axis=0)
        is_minor &= smaller >= LEAST_RATIO * larger
    lasting = 2 * _without_the_worst(variation, window, side, factor)
    lasting[0] = np.inf if is_alarmed else lasting[0]
    evidence = np.minimum(evidence, lasting) * ~is_minor
    evidence *= variation.is_watched & (now.cases >= watched.min_count)
    from_mix = np.take_along_axis(mixes, (mixes * side).argmax(axis=0)[None], axis=0)[0]
    return Contrast(change, error, evidence[0], evidence.min(axis=0), from_mix, now.cases)


def _without_the_worst(variation: Variation, window: Array, side: Array, factor: Array) -> Array:
    """One bad period may be one large ring of errors. Alone, it needs twice the evidence."""
    totals, base = variation.watched.totals.at(window), variation.base
    if len(window) > 1:
        worst = (side * (totals.total - base.values * totals.mass)).argmax(axis=0)
        totals = Totals(*(each * (np.arange(len(window))[:, None] != worst) for each in totals))
    rest, widening = totals.pooled(slice(None)), variation.widening(window, factor)
    evidence = side * _deviation(variation, rest, widening, base.values, factor, np.zeros(1))
    return np.asarray(evidence if len(window) > 1 else evidence / 4)


def _deviation(
    variation: Variation, now: Totals, widening: Array, expected: Array, factor: Array, mix_variance: Array
) -> Array:
    """In standard errors. Of rates, it is the root of the likelihood ratio, which holds far out in the tails."""
    change = now.values - expected
    of_base = factor * variation.of_base * (1 + mix_variance)
    if not variation.watched.is_rate:
        error = np.sqrt(variation.variance(now) * widening + of_base)
        return np.asarray(change / error.clip(1e-9 * np.abs(expected) + 1e-300) * (now.mass > 0))
    trials = [
        quotient(now.mass**2, now.noise * widening),
        quotient(variation.base.mass**2, variation.base.noise * factor * (1 + mix_variance)),
    ]
    rates = [now.values, expected.clip(0, 1)]
    common = quotient(trials[0] * rates[0] + trials[1] * rates[1], trials[0] + trials[1]).clip(1e-12, 1 - 1e-12)
    deviance = sum(
        2 * size * (special.rel_entr(rate.clip(0, 1), common) + special.rel_entr(1 - rate.clip(0, 1), 1 - common))
        for size, rate in zip(trials, rates, strict=True)
    )
    return np.asarray(np.sign(change) * np.sqrt(np.maximum(deviance, 0)))
