"""Do the labels explain a difference in how often two groups get a decision?"""

from typing import Literal

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import GroupCells
from evenhop.measures.weights import Weighed, label_sums
from evenhop.stats.contrasts import FoundContrast
from evenhop.stats.intervals import critical_value

ClassMix = Literal["explains", "does_not_explain", "too_few_labels"]
_Z = critical_value(0.99)
_SMALL_DIFFERENCE = 0.1
_FEWEST_TO_RULE_OUT = 100
"""Labels in each group. With fewer, the normal approximation may only confirm a doubt."""


def class_mix(table: GroupCells, contrast: FoundContrast) -> ClassMix:
    """The difference is over all the nodes. The labelled ones say how much of it the groups' classes would give."""
    pair, weighed = [contrast.higher, contrast.lower], Weighed.of(table)
    counts, sums = table.counts()[pair], label_sums(table)[pair, :-1]
    # These are [higher and lower group, class]: the labels, those that get the decision, and the weight of one.
    members, chosen, unit = sums.sum(axis=2), sums[..., contrast.column], np.ones(sums.shape[:2])
    if weighed:
        unit = weighed.unit_of_class[pair]
    fewest_labels = (members / unit).sum(axis=1).min()
    if fewest_labels < table.min_count:
        return "too_few_labels"

    nodes = counts.sum(axis=(1, 2))
    rates = counts[:, :, contrast.column].sum(axis=1) / nodes
    observed = rates[0] - rates[1]
    observed_variance = (rates * (1 - rates) / nodes).sum()
    by_mix, mix_variance = _composition_effect(members, chosen, unit)

    if observed - by_mix > _Z * np.sqrt(mix_variance + observed_variance):
        return "does_not_explain" if fewest_labels >= _FEWEST_TO_RULE_OUT else "too_few_labels"
    # A small difference in decisions needs only to be consistent with class mix, once no class can be treated apart.
    if by_mix > _Z * np.sqrt(mix_variance) or _classes_fare_alike(members / unit, chosen / unit):
        return "explains"
    return "too_few_labels"


def _composition_effect(members: Array, chosen: Array, unit: Array) -> tuple[float, float]:
    """The difference that the groups' mixes of classes would give at the classes' pooled rates, and its variance.

    It is the explained part of a Kitagawa (1955) decomposition: Σ_class (mix − other mix) · rate.
    """
    labelled, of_class = members.sum(axis=1), members.sum(axis=0)
    rate_of_class, common_mix = quotient(chosen.sum(axis=0), of_class), of_class / of_class.sum()
    mix, other_mix = members / labelled[:, None]

    effective = (members / unit).sum(axis=0)
    smoothed = (rate_of_class * effective + 1) / (effective + 2)
    variance_from_mixes = (unit @ (common_mix * np.square(rate_of_class - common_mix @ rate_of_class)) / labelled).sum()
    variance_from_rates = np.square(mix - other_mix) @ (smoothed * (1 - smoothed) / (effective + 1))
    return (mix - other_mix) @ rate_of_class, variance_from_mixes + variance_from_rates


def _classes_fare_alike(members: Array, chosen: Array) -> bool:
    """Whether the two groups' rates are surely close within every class, by Agresti and Caffo's (2000) interval."""
    rates = (chosen + 1) / (members + 2)
    margins = _Z * np.sqrt((rates * (1 - rates) / (members + 2)).sum(axis=0))
    return bool((np.abs(rates[0] - rates[1]) + margins <= _SMALL_DIFFERENCE).all())
