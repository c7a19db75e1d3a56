"""The design effect of a test: how far random divisions of the graph inflate its statistic."""

import numpy as np

from evenhop.graph import Array
from evenhop.inference.dependence import NEARLY
from evenhop.measures.cells import GROUP, LABEL, PREDICTION, GroupTable

_TAIL_DEVIATIONS = 3
_MOST_STEPS = 8


def design_effect_of_test(table: GroupTable, *, given_label: bool) -> float | None:
    """What the statistic of a test of independence is divided by, for a finding to be robust."""
    links, cells = table.links, table.cells
    if links is None:
        return None
    levels = np.flatnonzero(links.steps <= _MOST_STEPS)
    if links.group_smoothness <= 0 or not len(levels):
        return 1.0
    cells = cells.where(table.large[cells.keys[GROUP]])
    sizes, sides = cells.counts(LABEL, PREDICTION), cells.total(cells.sides, LABEL, PREDICTION)
    sizes, sides = (each[:-1] if given_label else each.sum(axis=0, keepdims=True) for each in (sizes, sides))
    inside = np.split((sides + sizes[..., None]) // 2, len(links.steps), axis=-1)
    least = NEARLY * min(links.group_smoothness, links.smoothness[levels].max())
    effects = [
        1 + min(links.group_smoothness / smoothness, 1 / NEARLY) * (_inflation(inside[level], sizes[..., None]) - 1)
        for level in levels
        if (smoothness := links.smoothness[level]) > 0 and smoothness >= least
    ]
    return float(max([1.0, *effects]))


def _inflation(inside: Array, sizes: Array) -> float:
    """Pearson's χ² over what independence gives. `inside[label, prediction, probe]` counts one side of each probe."""
    share = inside.sum(axis=1, keepdims=True) / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    variance = sizes * share * (1 - share)
    chi_square = ((inside - sizes * share) ** 2 / np.where(variance > 0, variance, np.inf)).sum(axis=(0, 1))
    freedom = np.maximum((variance > 0).sum(axis=1) - 1, 0).sum(axis=0).mean()
    # Compared far out in the tail, where tests are decided: a few large regions make it heavier than χ²'s.
    tail = chi_square.mean() + _TAIL_DEVIATIONS * chi_square.std()
    return float(tail / (freedom + _TAIL_DEVIATIONS * np.sqrt(2 * freedom))) if freedom else 1.0
