"""Which two groups, and which rate, speak most against a model that ignores the groups."""

from dataclasses import dataclass, replace

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import GroupCells
from evenhop.measures.margins import Margins
from evenhop.measures.measure import ACCURACY, RECALL, SELECTION_RATE, Measure, Rates
from evenhop.measures.weights import label_sums, rates_in
from evenhop.stats.intervals import GAP_LEVEL, count_pairs, critical_value, rate_limits

_WEIGHT = {RECALL: 1.0, ACCURACY: 0.7, SELECTION_RATE: 0.7}
"""Class mix cannot touch a recall, so another rate is quoted only where its evidence is clearly stronger."""
_OF_THE_NEGATIVE_CLASS = 0.75
"""Missed positives are what most readers care about."""
LEAST_RATIO = 0.8
"""Between two groups' rates of being flagged, as in the four-fifths rule."""


@dataclass(frozen=True)
class FoundContrast:
    """The two rates that a finding quotes: one column of a measure, in two groups."""

    measure: Measure
    column: int
    lower: int
    higher: int
    """The codes of the groups with the lower and the higher rate."""


def strongest_contrast(table: GroupCells) -> FoundContrast:
    """The pair of rates with the most evidence of a difference.

    Each difference counts only for the share of it that the groups' mixes of classes do not explain.
    """
    blind = Margins.of_counts(_as_if_blind(label_sums(table) * table.large[:, None, None]))
    candidates = []
    for measure, weight in _WEIGHT.items():
        rates = _in_large_groups(table, measure)
        observed = _differences(rates.values)
        by_mix = _differences(measure.rates(blind, table.min_count).values)
        unexplained = np.divide(observed - by_mix, observed, out=np.zeros(observed.shape), where=observed > 0)
        evidence = weight * _z_scores(rates) * unexplained.clip(0, 1)
        if table.sampling is not None:
            evidence = _with_misses_first(evidence, measure, table)
        candidates.append(_largest(measure, evidence, table.positive))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _with_misses_first(evidence: Array, measure: Measure, table: GroupCells) -> Array:
    """With weights, flags and false alarms rest on far more nodes than misses do, and would always be quoted."""
    if measure is not RECALL:
        return np.asarray(evidence / 100 if measure is SELECTION_RATE else evidence)
    is_beyond_chance = evidence > critical_value(0.95, count_pairs(int(table.large.sum())))
    return np.where(is_beyond_chance & (np.arange(evidence.shape[-1]) == table.positive), 100 * evidence, evidence)


def weightier_contrast(table: GroupCells, tolerance: float, design_effect: float) -> FoundContrast | None:
    """The strongest difference in a recall that is beyond chance by itself, and that is not minor.

    The clearest difference is often a small one in the commonest class, and must not hide a large one in another.
    """
    rates = _in_large_groups(table, RECALL)
    z = critical_value(GAP_LEVEL, count_pairs(int(table.large.sum())) * rates.hits.shape[1])
    is_weighty = _differences(rates.values) >= tolerance
    if table.positive is not None:
        negative = 1 - table.positive
        high, low = (1 - each[:, negative] for each in rate_limits(rates, design_effect=design_effect))
        is_weighty[:, :, negative] |= high[:, None] < LEAST_RATIO * low[None]
    scores = _z_scores(rates) / np.sqrt(design_effect)
    evidence, contrast = _largest(RECALL, scores * (is_weighty & (scores > z)), table.positive)
    return contrast if evidence > 0 else None


def strongest_failure(table: GroupCells, group: int) -> FoundContrast | None:
    """The strongest contrast in which this group is right less often than another, if there is one."""
    is_lower = np.arange(len(table.large))[:, None] == group
    candidates = [
        _largest(measure, _WEIGHT[measure] * _z_scores(rates_in(table, measure, 1)) * is_lower, table.positive)
        for measure in (RECALL, ACCURACY)
    ]
    evidence, contrast = max(candidates, key=lambda candidate: candidate[0])
    return contrast if evidence > 0 else None


def strongest_in_decisions(table: GroupCells) -> FoundContrast:
    """The strongest contrast in selection rates, which needs no label."""
    return _largest(SELECTION_RATE, _z_scores(_in_large_groups(table, SELECTION_RATE)), table.positive)[1]


def _in_large_groups(table: GroupCells, measure: Measure) -> Rates:
    rates, large = rates_in(table, measure, table.min_count), table.large[:, None]
    return replace(rates, hits=rates.hits * large, totals=rates.totals * large)


def _largest(measure: Measure, evidence: Array, positive: int | None) -> tuple[float, FoundContrast]:
    """The largest of `evidence[higher group, lower group, column]`, and the contrast that it is of."""
    if measure.columns_add_up and positive is not None:
        evidence = evidence * (np.arange(evidence.shape[-1]) == positive)
    elif measure.by_class and positive is not None:
        evidence = evidence * np.where(np.arange(evidence.shape[-1]) == positive, 1, _OF_THE_NEGATIVE_CLASS)
    higher, lower, column = map(int, np.unravel_index(evidence.argmax(), evidence.shape))
    return float(evidence.max()), FoundContrast(measure, column, lower, higher)


def _as_if_blind(counts: Array) -> Array:
    """The expected `counts[group, label, prediction]`, if each label led to the same decisions in every group.

    A group without any label gets the decisions of all the labelled nodes.
    """
    with_label = counts[:, :-1]
    members, decisions = with_label.sum(axis=2), with_label.sum(axis=0)
    expected = np.zeros(counts.shape)
    expected[:, :-1] = quotient(members[..., None] * decisions, decisions.sum(axis=1, keepdims=True))
    expected[members.sum(axis=1) == 0, -1] = decisions.sum(axis=0)
    return expected


def _differences(values: Array) -> Array:
    """[group, other group, column]"""
    return np.asarray(values[:, None] - values[None])


def _z_scores(rates: Rates) -> Array:
    """[higher group, lower group, column]: the root of G² for each pair's 2×2 table, and 0 the other way round."""
    hits, totals = rates.effective(quotient(rates.hits.sum(axis=0), rates.totals.sum(axis=0)))
    apart = _log_likelihood(hits, totals)
    together = _log_likelihood(hits[:, None] + hits[None], totals[:, None] + totals[None])
    statistic = 2 * (apart[:, None] + apart[None] - together)
    return np.asarray(np.sqrt(statistic.clip(0)) * (_differences(rates.values) > 0))


def _log_likelihood(hits: Array, totals: Array) -> Array:
    """The binomial log-likelihood, at the rate `hits / totals`."""
    counts = np.array([hits, totals - hits])
    return np.asarray((counts * np.log(np.where(counts > 0, quotient(counts, totals), 1))).sum(axis=0))
