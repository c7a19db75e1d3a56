"""Noise that is averaged over neighbours, in memory."""

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.reduce.hashing import draws, scrambled

_ROWS_AT_ONCE = 1 << 12
_COMPILED_FROM = 4_000_000
"""Adjacency entries. Below it, importing numba would take longer than it saves."""


def first_noise(ranks: Array, salts: Array) -> Array:
    """[end, probe]: whole numbers below 2^31, made a few rows at a time so that they stay in the cache."""
    noise = np.empty((len(ranks), len(salts)), np.int32)
    for start in range(0, len(ranks), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        noise[rows] = draws(scrambled(ranks[rows, None]), salts) >> 1
    return noise


def sides_of(noise: Array, medians: Array) -> Array:
    """[end, byte]: a probe's bit is set where its noise is above its median."""
    size = 64 * _ROWS_AT_ONCE
    blocks = [np.packbits(noise[start : start + size] > medians, axis=1) for start in range(0, len(noise), size)]
    return np.vstack(blocks)


class MemoryNoise:
    def __init__(self, adjacency: sparse.csr_array, values: Array, levels: list[Array]) -> None:
        """The sides of each level are added to `levels`."""
        self._adjacency, self._values, self._levels = adjacency, values, levels

    def smooth(self, steps: int, shown: Array) -> Array:
        for _ in range(steps):
            self._values = _smoothed(self._adjacency, self._values)
        return np.asarray(self._values[shown])

    def divide(self, medians: Array) -> None:
        self._levels.append(sides_of(self._values, medians))


def _smoothed(adjacency: sparse.csr_array, values: Array) -> Array:
    """[end, probe]: the neighbours' mean, rounded down. An isolated node keeps its values."""
    if adjacency.nnz > _COMPILED_FROM:
        from evenhop.reduce.memory.smoothing import neighbour_means

        return neighbour_means(adjacency.indptr, adjacency.indices, values, 0)
    # With so few entries, floats hold every sum exactly.
    degree, sums = np.diff(adjacency.indptr), adjacency @ values.astype(float, copy=False)
    sums /= np.maximum(degree, 1)[:, None]
    sums[degree == 0] = values[degree == 0]
    return np.asarray(np.floor(sums, out=sums))
