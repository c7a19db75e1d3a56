"""What probes need of the edges: random steps, and noise that is averaged over neighbours. Here, in memory."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.reduce.hashing import draws, scrambled

PROBES_IN_A_BYTE = 8
_ROWS_AT_ONCE = 1 << 12
_COMPILED_FROM = 4_000_000
"""Adjacency entries. Below it, importing numba would take longer than it saves."""


class Pairs(NamedTuple):
    """The two ends of some random walks: an audited node, and another node or a thing. Each array is [walk]."""

    first: Array
    second: Array
    is_far: Array
    """Whether that took two steps, and not one."""


class Noise(Protocol):
    """A random value for each end and probe, which gets smoother with each step."""

    def sides_after(self, steps: int) -> Array:
        """Take so many more steps. In each, a value becomes its neighbours' mean, rounded down, if it has any.

        The result is [end, byte], with a bit for each probe: whether the value is above the sample's median.
        """


class Walks(Protocol):
    """The edges, as probes use them. `ends` counts the nodes and things, and `entries` is twice the edges."""

    ends: int
    entries: int

    def gather(self, *columns: Array) -> list[Array]:
        """A few rows of the nodes' columns, in the form that the other methods take: as arrays, or still deferred."""

    def pairs(self, starts: Array, tokens: Array, salts: Sequence[int]) -> Pairs:
        """Walk two steps from each of `starts`. A walk's draws come from its token, and from each step's salt.

        A step takes the neighbour whose place, in the order of the ids, is the draw modulo the degree.
        """

    def noise(self, salts: Array, sample: Array) -> AbstractContextManager[Noise]:
        """`salts` are [byte, probe]. `sample` are the nodes whose median divides the sides."""


def first_noise(tokens: Array, salts: Array) -> Array:
    """The noise before any step: whole numbers below 2^31."""
    return draws(tokens, salts) >> 1


def noise_of(ranks: Array, salts: Array) -> Array:
    """`first_noise` as [end, probe], made a few rows at a time so that they stay in the cache."""
    noise = np.empty((len(ranks), salts.size), np.int32)
    for start in range(0, len(ranks), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        noise[rows] = first_noise(scrambled(ranks[rows, None]), salts.ravel())
    return noise


def sides_of(noise: Array, sample: Array) -> Array:
    """[end, byte]: a probe's bit is set where its noise is above the median of the rows `sample`."""
    medians = np.floor(np.median(noise[sample], axis=0)).astype(np.int32)
    size = 64 * _ROWS_AT_ONCE
    blocks = [np.packbits(noise[start : start + size] > medians, axis=1) for start in range(0, len(noise), size)]
    return np.vstack(blocks)


class MemoryWalks:
    def __init__(self, adjacency: sparse.csr_array, node_ranks: Array) -> None:
        self._adjacency, self.ends, self.entries = adjacency, adjacency.shape[0], adjacency.nnz
        self._ranks = np.concatenate([node_ranks, np.arange(len(node_ranks), self.ends)])

    def gather(self, *columns: Array) -> list[Array]:
        return list(columns)

    def pairs(self, starts: Array, tokens: Array, salts: Sequence[int]) -> Pairs:
        near = self._step(starts, draws(tokens, salts[0]))
        reached = np.concatenate([near, self._step(near, draws(tokens, salts[1]))])
        first, is_far = np.tile(starts, 2), np.arange(len(reached)) >= len(near)
        has_moved = first != reached
        return Pairs(first[has_moved], reached[has_moved], is_far[has_moved])

    def _step(self, ends: Array, chances: Array) -> Array:
        """The neighbour that each walk moves to. A walk at an isolated node stays where it is."""
        distinct, row = np.unique(ends, return_inverse=True)
        near = self._adjacency[distinct]
        # With ranks for columns and neighbours for values, sorting puts each row's neighbours in the order of the ids.
        by_rank = sparse.csr_array((near.indices, self._ranks[near.indices], near.indptr), near.shape).sorted_indices()
        degree, onward = np.diff(by_rank.indptr)[row], ends.copy()
        linked = degree > 0
        onward[linked] = by_rank.data[by_rank.indptr[row[linked]] + chances[linked] % degree[linked]]
        return onward

    @contextmanager
    def noise(self, salts: Array, sample: Array) -> Iterator[Noise]:
        yield _MemoryNoise(self._adjacency, noise_of(self._ranks, salts), sample)


class _MemoryNoise:
    def __init__(self, adjacency: sparse.csr_array, values: Array, sample: Array) -> None:
        self._adjacency, self._values, self._sample = adjacency, values, sample

    def sides_after(self, steps: int) -> Array:
        for _ in range(steps):
            self._values = _smoothed(self._adjacency, self._values)
        return sides_of(self._values, self._sample)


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
