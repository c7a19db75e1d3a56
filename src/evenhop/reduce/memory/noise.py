"""Noise that is averaged over neighbours, in memory."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.reduce.hashing import draws, scrambled
from evenhop.reduce.probes import MOST_COMPARED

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


class Samples(NamedTuple):
    """The ends that a level is judged on."""

    for_medians: Array
    for_regions: Array
    pairs: Array
    """[3, pair]: its two ends, and whether it is far."""

    def sides_of(self, noise: Array) -> Array:
        """[end, byte]: a probe's bit is set where its noise is above its median."""
        medians, size = np.floor(np.median(noise[self.for_medians], axis=0)).astype(np.int32), 64 * _ROWS_AT_ONCE
        return np.vstack([np.packbits(noise[row : row + size] > medians, axis=1) for row in range(0, len(noise), size)])

    def judge(self, sides: Array) -> tuple[Array, Array]:
        """What `Noise.add_level` gives."""
        first, second, is_far = self.pairs
        differing = np.bincount(is_far, np.bitwise_count(sides[first] ^ sides[second]).sum(axis=1), 2)
        signs = 2 * np.unpackbits(sides[self.for_regions], axis=1)[:, :MOST_COMPARED].astype(np.float32) - 1
        return differing, (signs.T @ signs).astype(float) / len(signs)


class MemoryNoise:
    def __init__(self, adjacency: sparse.csr_array, values: Array, samples: Samples, levels: list[Array]) -> None:
        """The sides of each level are added to `levels`."""
        self._adjacency, self._values, self._samples, self._levels = adjacency, values, samples, levels

    def add_level(self, steps: int) -> tuple[Array, Array]:
        for _ in range(steps):
            self._values = _smoothed(self._adjacency, self._values)
        self._levels.append(self._samples.sides_of(self._values))
        return self._samples.judge(self._levels[-1])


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
