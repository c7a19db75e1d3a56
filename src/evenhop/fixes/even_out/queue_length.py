"""Keeping the number of flags under `even-out`, where tied scores or drift would change it."""

import numpy as np

from evenhop.fixes.even_out.solver import Adjustments
from evenhop.graph import Array

_NOTABLE_SHARE, _DEVIATIONS = 0.05, 2
_SMALLEST, _BEYOND = 1e-150, 1.0


def with_count_kept(
    adjustments: Adjustments, weighted: Array, group: Array, positive: int, was_flagged: Array, counts: Array
) -> Adjustments:
    """The adjustments, moved so that they flag about as many of these nodes as before. `weighted` is [node, class].

    The linear program may flag part of a block of tied nodes, and a rule must flag all or none. So the nodes nearest
    their thresholds change sides in turn, and a group stops where its next block is too large.
    """
    is_flagged = adjustments.values(weighted, group).argmax(axis=1) == positive
    flags, changes = counts @ was_flagged, counts[is_flagged != was_flagged]
    missing = flags - counts @ is_flagged
    if abs(missing) <= max(_NOTABLE_SHARE * flags, _DEVIATIONS * np.sqrt(changes @ changes)):
        return adjustments

    # Signs are set so that the nodes which may change sides are always taken from the highest down.
    sign, may_change = (1, ~is_flagged) if missing > 0 else (-1, is_flagged)
    logs = np.log(weighted.clip(min=_SMALLEST))
    odds = sign * (logs[:, positive] - logs[:, 1 - positive])
    lead = adjustments.values(weighted, group) @ np.where(np.arange(2) == positive, sign, -sign)
    blocks, first, block = np.unique(
        np.column_stack([group, odds])[may_change], axis=0, return_index=True, return_inverse=True
    )
    sizes = np.bincount(block.ravel(), counts[may_change])
    left, last_taken, stopped = abs(missing), {}, set()
    for place in np.lexsort((-blocks[:, 1], -lead[may_change][first])):
        code = int(blocks[place, 0])
        if code in stopped or sizes[place] > left + _NOTABLE_SHARE * flags:
            stopped.add(code)
            continue
        last_taken[code], left = blocks[place, 1], left - sizes[place]
        if left <= 0:
            break

    factors, offsets = adjustments.factors.copy(), adjustments.offsets.copy()
    for code, last in last_taken.items():
        next_one = odds[(group == code) & (odds < last)].max(initial=last - _BEYOND)
        cut = np.clip(sign * (last + next_one) / 2, -200, 200)
        factors[code, positive], factors[code, 1 - positive], offsets[code] = np.exp(-cut / 2), np.exp(cut / 2), 0
    return Adjustments(factors, offsets)
