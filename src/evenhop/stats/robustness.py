"""The design effect of a test: how far random divisions of the graph inflate its statistic."""

import numpy as np

from evenhop.graph import Array
from evenhop.measures.cells import GROUP, LABEL, PREDICTION, GroupCells
from evenhop.stats.dependence import NEARLY_AS_SMOOTH

_TAIL_DEVIATIONS = 3
_MOST_STEPS = 8


def design_effect_of_test(table: GroupCells, *, given_label: bool) -> float | None:
    """What the statistic of a test of independence is divided by, for a finding to be robust. None without probes.

    The test is tried on the probes, which owe nothing to the model. Their inflation is scaled by how smooth the groups
    are beside them, and the largest over the levels is taken.
    """
    links = table.links
    if links is None:
        return None
    levels = np.flatnonzero(links.steps <= _MOST_STEPS)
    if links.group_smoothness <= 0 or not len(levels):
        return 1.0

    cells = table.cells.where(table.large[table.cells.keys[GROUP]])
    sizes = cells.counts(LABEL, PREDICTION)[..., None]
    sides = cells.total(cells.sides, LABEL, PREDICTION)
    if given_label:
        sizes, sides = sizes[:-1], sides[:-1]
    else:
        sizes, sides = sizes.sum(axis=0, keepdims=True), sides.sum(axis=0, keepdims=True)
    # Sides are ±1, so this counts the nodes on the side +1.
    inside_by_level = np.split((sides + sizes) // 2, len(links.steps), axis=-1)

    least_smoothness = NEARLY_AS_SMOOTH * min(links.group_smoothness, links.smoothness[levels].max())
    effects = [1.0]
    for level in levels:
        smoothness = links.smoothness[level]
        if smoothness > 0 and smoothness >= least_smoothness:
            scale = min(links.group_smoothness / smoothness, 1 / NEARLY_AS_SMOOTH)
            effects.append(1 + scale * (_inflation(inside_by_level[level], sizes) - 1))
    return float(max(effects))


def _inflation(inside: Array, sizes: Array) -> float:
    """Pearson's χ² of the probes, over what independence gives.

    `inside[label, prediction, probe]` counts the nodes on one side of each probe, out of `sizes[label, prediction, 1]`.
    """
    share = inside.sum(axis=1, keepdims=True) / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    variance = sizes * share * (1 - share)
    chi_square = ((inside - sizes * share) ** 2 / np.where(variance > 0, variance, np.inf)).sum(axis=(0, 1))
    freedom = np.maximum((variance > 0).sum(axis=1) - 1, 0).sum(axis=0).mean()
    # Compared far out in the tail, where tests are decided: a few large regions make it heavier than χ²'s.
    tail = chi_square.mean() + _TAIL_DEVIATIONS * chi_square.std()
    return float(tail / (freedom + _TAIL_DEVIATIONS * np.sqrt(2 * freedom))) if freedom else 1.0
