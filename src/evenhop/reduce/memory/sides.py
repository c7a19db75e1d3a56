"""Each audited node's side of each probe."""

from collections.abc import Sequence

import numpy as np

from evenhop.graph import Array

Sides = Array


def sides_of_rows(levels: Sequence[Array], rows: Array) -> Sides:
    """[row, probe] of ±1, level after level. Each level is [end, byte], with a bit for each probe."""
    no_probes = np.empty((len(rows), 0), np.uint8)
    return _signs(np.hstack([no_probes, *(level[rows] for level in levels)]))


def no_sides(rows: Array) -> Sides:
    return sides_of_rows([], rows)


def _signs(packed: Array) -> Array:
    """[row, probe] of ±1, from [row, byte] of bits."""
    signs = np.unpackbits(packed, axis=1).view(np.int8)
    signs *= 2
    signs -= 1
    return signs
