"""Sums over neighbours, compiled, for graphs whose values do not fit in the processor's cache."""

import numpy as np

from evenhop.graph import Array
from evenhop.support.compiling import compiled
from evenhop.support.prefetch import prefetch

_AHEAD = 24


@compiled()
def neighbour_sums(indptr: Array, indices: Array, values: Array) -> Array:
    sums, width, last = np.zeros_like(values), values.shape[1], len(indices) - 1
    for row in range(len(values)):
        total = sums[row]
        for entry in range(indptr[row], indptr[row + 1]):
            ahead = indices[min(entry + _AHEAD, last)] * width
            prefetch(values, ahead)
            prefetch(values, ahead + width - 1)
            theirs = values[np.uint32(indices[entry])]
            for column in range(width):
                total[column] += theirs[column]
    return sums
