"""Batch normalisation with the rectifier and dropout that follow it. Matrices are [node, column].

Each kernel works on blocks `first` to `last` of the rows, which begin at `offsets`. Sums are kept by block, so they do
not depend on how threads share the blocks.
"""

import numpy as np

from evenhop.graph import Array
from evenhop.nn.kernels.activation import Mask, apply_mask
from evenhop.support.compiling import compiled

ROWS_IN_A_BLOCK = 64


@compiled(nogil=True)
def sum_moments(first: int, last: int, offsets: Array, h: Array, sums: Array) -> None:
    """sums[block] += Σ h and Σ h², in double precision, since the variance is their small difference."""
    for block in range(first, last):
        plain, squared = sums[block, 0], sums[block, 1]
        for row in range(offsets[block], offsets[block + 1]):
            values = h[row]
            for column in range(len(values)):
                value = np.float64(values[column])
                plain[column] += value
                squared[column] += value * value


@compiled(nogil=True)
def scale_and_mask(
    first: int, last: int, offsets: Array, h: Array, mean: Array, scale: Array, shift: Array, mask: Mask, output: Array
) -> None:
    """mask((h − mean) × scale + shift)"""
    width, flat = h.shape[1], output.ravel()
    scaled = np.empty((ROWS_IN_A_BLOCK, width), np.float32)
    for block in range(first, last):
        start, rows = offsets[block], offsets[block + 1] - offsets[block]
        for row in range(rows):
            values, into = h[start + row], scaled[row]
            for column in range(width):
                into[column] = (values[column] - mean[column]) * scale[column] + shift[column]
        done = scaled.ravel()[: rows * width]
        apply_mask(done, done, flat[start * width :], mask, start * width)


@compiled(nogil=True)
def sum_gradients(
    first: int, last: int, offsets: Array, gradient: Array, output: Array, h: Array, mean: Array, sums: Array
) -> None:
    """sums[block] += Σ g and Σ g (h − mean), where g is the gradient of the outputs that are above 0."""
    for block in range(first, last):
        plain, weighted = sums[block, 0], sums[block, 1]
        for row in range(offsets[block], offsets[block + 1]):
            given, passed, values = gradient[row], output[row], h[row]
            for column in range(len(values)):
                g = given[column] * np.float32(passed[column] > 0)
                plain[column] += g
                weighted[column] += g * (values[column] - mean[column])


@compiled(nogil=True)
def gradient_of_input(
    first: int, last: int, offsets: Array, gradient: Array, output: Array, h: Array, terms: Array, of_h: Array
) -> None:
    """(g − centre − (h − mean) × slope) × scale, with g as above. Those four are the rows of `terms`."""
    centre, mean, slope, scale = terms[0], terms[1], terms[2], terms[3]
    for row in range(offsets[first], offsets[last]):
        given, passed, values, into = gradient[row], output[row], h[row], of_h[row]
        for column in range(len(values)):
            g = given[column] * np.float32(passed[column] > 0)
            into[column] = (g - centre[column] - (values[column] - mean[column]) * slope[column]) * scale[column]
