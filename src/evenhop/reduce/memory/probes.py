"""The probes of a graph in memory."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Graph
from evenhop.reduce.hashing import draws, scrambled
from evenhop.reduce.memory.noise import MemoryNoise, Samples, first_noise
from evenhop.reduce.probes import CODES, Draw, Noise, ProbeSet, Walks


class Probes(ProbeSet[Array]):
    def __init__(self, graph: Graph, audited: Array, divisions: Sequence[Array], random: np.random.Generator) -> None:
        """`audited` are rows of the graph."""
        self._adjacency, self._rows, ends = graph.links, audited, graph.links.shape[0]
        self._ranks = np.concatenate([graph.id_ranks, np.arange(graph.nodes, ends)])
        self.bits: list[Array] = []
        """For each level, [end, byte], with a bit for each probe."""
        super().__init__(len(audited), ends, graph.edges, divisions, random)

    def _walk(self, walks: Walks) -> Array:
        tokens = scrambled((self._ranks[self._rows, None] * walks.times + np.arange(walks.times)).ravel())
        is_chosen = draws(tokens, walks.chosen.salt) < walks.chosen.limit
        stops = [np.repeat(self._rows, walks.times)[is_chosen]]
        for salt in walks.salts:
            stops.append(self._step(stops[-1], draws(tokens[is_chosen], salt)))
        starts = np.tile(stops[0], 2)
        pairs = np.array([starts, np.concatenate(stops[1:]), np.arange(len(starts)) >= len(stops[0])])
        self._pairs = pairs[:, pairs[0] != pairs[1]]
        return np.bincount(self._pairs[2], minlength=2)

    def _step(self, ends: Array, chances: Array) -> Array:
        """A walk at an isolated node stays where it is."""
        distinct, row = np.unique(ends, return_inverse=True)
        near = self._adjacency[distinct]
        # With ranks for columns and neighbours for values, sorting puts each row's neighbours in the order of the ids.
        by_rank = sparse.csr_array((near.indices, self._ranks[near.indices], near.indptr), near.shape).sorted_indices()
        degree, onward = np.diff(by_rank.indptr)[row], ends.copy()
        linked = degree > 0
        onward[linked] = by_rank.data[by_rank.indptr[row[linked]] + chances[linked] % degree[linked]]
        return onward

    def _crossed(self, divisions: Sequence[Array]) -> list[Array]:
        def crossed(codes: Array) -> Array:
            first, second, is_far = self._pairs[:, self._pairs[1] < len(codes)]
            place = (is_far * CODES + codes[first]) * CODES + codes[second]
            is_grouped = (codes[first] >= 0) & (codes[second] >= 0)
            return np.bincount(place[is_grouped], minlength=2 * CODES**2).reshape(2, CODES, CODES)

        return list(map(crossed, divisions))

    def _noise(self, salts: Array, sample: Draw, compared: Draw) -> AbstractContextManager[Noise]:
        tokens = scrambled(self._ranks[self._rows])
        for_medians, for_regions = (self._rows[draws(tokens, each.salt) < each.limit] for each in (sample, compared))
        samples = Samples(for_medians, for_regions, self._pairs)
        return nullcontext(MemoryNoise(self._adjacency, first_noise(self._ranks, salts), samples, self.bits))


def sides_at(probes: object, rows: Array) -> Array:
    """[row, probe] of ±1, for these rows of the graph. With None for the `Probes`, it has no columns."""
    levels = probes.bits if isinstance(probes, Probes) else []
    packed = np.hstack([np.empty((len(rows), 0), np.uint8), *(level[rows] for level in levels)])
    signs = np.unpackbits(packed, axis=1).view(np.int8)
    signs *= 2
    signs -= 1
    return signs
