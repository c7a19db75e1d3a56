"""Do the labels explain a difference in how often two groups get a decision?"""

from typing import Literal

import numpy as np

from evenhop.inference.contrasts import Contrast
from evenhop.inference.intervals import critical_value
from evenhop.measures.cells import GroupTable

ClassMix = Literal["explains", "does_not_explain", "too_few_labels"]
_Z = critical_value(0.99)
_SMALL_DIFFERENCE = 0.1
_FEWEST_TO_RULE_OUT = 100
"""Labels in each group. With fewer, the normal approximation may only confirm a doubt."""


def class_mix(table: GroupTable, contrast: Contrast) -> ClassMix:
    """The difference is over all the nodes. The labelled ones say how much of it the groups' classes would give."""
    counts = table.counts()[[contrast.higher, contrast.lower]]
    members, chosen = counts[:, :-1].sum(axis=2), counts[:, :-1, contrast.column]
    labelled, nodes = members.sum(axis=1), counts.sum(axis=(1, 2))
    if labelled.min() < table.min_count:
        return "too_few_labels"
    rates = counts[:, :, contrast.column].sum(axis=1) / nodes
    observed, observed_variance = rates[0] - rates[1], (rates * (1 - rates) / nodes).sum()

    of_class = members.sum(axis=0)
    given_class, smoothed = chosen.sum(axis=0) / np.maximum(of_class, 1), (chosen.sum(axis=0) + 1) / (of_class + 2)
    mix, other_mix = members / labelled[:, None]
    by_mix = (mix - other_mix) @ given_class
    spread = np.cov(given_class, aweights=of_class, ddof=0)
    mix_variance = spread * (1 / labelled).sum() + np.square(mix - other_mix) @ (
        smoothed * (1 - smoothed) / (of_class + 1)
    )

    if observed - by_mix > _Z * np.sqrt(mix_variance + observed_variance):
        return "does_not_explain" if labelled.min() >= _FEWEST_TO_RULE_OUT else "too_few_labels"
    # A small difference in decisions needs only to be consistent with class mix, once no class can be treated apart.
    in_cell = (chosen + 1) / (members + 2)
    margins = _Z * np.sqrt((in_cell * (1 - in_cell) / (members + 2)).sum(axis=0))
    classes_fare_alike = (np.abs(in_cell[0] - in_cell[1]) + margins <= _SMALL_DIFFERENCE).all()
    return "explains" if by_mix > _Z * np.sqrt(mix_variance) or classes_fare_alike else "too_few_labels"
