"""Means over neighbours, compiled, for graphs whose values do not fit in the processor's cache."""

import numpy as np

from evenhop.graph import Array
from evenhop.support.compiling import compiled
from evenhop.support.prefetch import prefetch

_AHEAD = 48
"""How many entries ahead a neighbour's values are prefetched."""
_EXACT_DEGREE = 1 << 22
"""Up to it, a float holds a sum of values below 2^31, and floats divide much faster than integers."""


@compiled(nogil=True)
def neighbour_means(indptr: Array, indices: Array, values: Array, first_row: int) -> Array:
    """[row, probe]: the mean of the neighbours' `values`, rounded down. A row without neighbours keeps its own.

    `indptr` and `indices` are a block of the adjacency matrix, which starts at `first_row`.
    """
    width, last, flat = values.shape[1], len(indices) - 1, values.ravel()
    means, total = np.empty((len(indptr) - 1, width), np.int32), np.zeros(width, np.int64)
    for row in range(len(means)):
        for entry in range(indptr[row], indptr[row + 1]):
            ahead = np.int64(indices[min(entry + _AHEAD, last)]) * width
            prefetch(values, ahead)
            prefetch(values, ahead + width - 1)
            start = np.uint64(np.int64(indices[entry]) * width)
            # A loop of known length is unrolled, and a large graph has eight probes.
            if width == 8:
                for column in range(8):
                    total[column] += flat[start + np.uint64(column)]
            else:
                for column in range(width):
                    total[column] += flat[start + np.uint64(column)]
        degree = indptr[row + 1] - indptr[row]
        for column in range(width):
            if degree == 0:
                means[row, column] = values[first_row + row, column]
            else:
                means[row, column] = int(total[column] / degree) if degree < _EXACT_DEGREE else total[column] // degree
            total[column] = 0
    return means
