"""Parity among many classes, where the master program of `solver` would take minutes.

The same dual is solved by proximal subgradient steps: an offset falls while its group's rate is above the band that the
tolerance allows, and rises while it is below.
"""

from collections.abc import Sequence

import numpy as np

from evenhop.graph import Array

_STEP_SIZES = np.geomspace(4, 0.05, 300)
_BISECTIONS = 20


def parity_offsets(weighted: Sequence[Array], counts: Sequence[Array], shares: Array, tolerance: Array) -> Array:
    """[group, class], from each group's `weighted[node, class]` probabilities, `counts[node]` and share of all."""
    classes = len(tolerance)
    offsets = np.zeros((len(weighted), classes))
    for step in _STEP_SIZES * np.mean([each.sum(axis=1).mean() for each in weighted]):
        decided = ((each + own).argmax(axis=1) for each, own in zip(weighted, offsets, strict=True))
        rates = np.array(
            [np.bincount(each, own, classes) / own.sum() for each, own in zip(decided, counts, strict=True)]
        )
        wanted = rates - offsets / step
        offsets = step * (_within_band(wanted, shares, tolerance) - wanted)
    return offsets


def _within_band(rates: Array, shares: Array, tolerance: Array) -> Array:
    """The nearest rates that are within `tolerance` of one another in each class. Their mean stays as it is."""
    low, high = rates.min(axis=0) - tolerance, rates.max(axis=0)
    for _ in range(_BISECTIONS):
        floor = (low + high) / 2
        is_too_high = shares @ (rates.clip(floor, floor + tolerance) - rates) > 0
        low, high = np.where(is_too_high, low, floor), np.where(is_too_high, floor, high)
    return np.where(np.ptp(rates, axis=0) <= tolerance, rates, rates.clip(low, low + tolerance))
