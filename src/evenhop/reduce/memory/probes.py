"""The probes of a graph in memory."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Graph
from evenhop.reduce.hashing import draws, scrambled
from evenhop.reduce.memory.walks import MemoryNoise, first_noise
from evenhop.reduce.probes import Noise, ProbeSet


class Probes(ProbeSet[Array]):
    def __init__(self, graph: Graph, audited: Array, divisions: Sequence[Array], random: np.random.Generator) -> None:
        """`audited` are rows of the graph."""
        self._adjacency, self._rows, ends = graph.links, audited, graph.links.shape[0]
        self._ranks = np.concatenate([graph.id_ranks, np.arange(graph.nodes, ends)])
        self.bits: list[Array] = []
        """For each level, [end, byte], with a bit for each probe."""
        super().__init__(len(audited), ends, graph.edges, divisions, random)

    def _drawn_below(self, salt: int, limit: int) -> Sequence[Array]:
        rows = self._rows[draws(scrambled(self._ranks[self._rows]), salt) < limit]
        return rows, self._ranks[rows]

    def _step(self, ends: Array, chances: Array) -> Array:
        distinct, row = np.unique(ends, return_inverse=True)
        near = self._adjacency[distinct]
        # With ranks for columns and neighbours for values, sorting puts each row's neighbours in the order of the ids.
        by_rank = sparse.csr_array((near.indices, self._ranks[near.indices], near.indptr), near.shape).sorted_indices()
        degree, onward = np.diff(by_rank.indptr)[row], ends.copy()
        linked = degree > 0
        onward[linked] = by_rank.data[by_rank.indptr[row[linked]] + chances[linked] % degree[linked]]
        return onward

    def _groups_of(self, ends: Array, divisions: Sequence[Array]) -> list[Array]:
        return [np.where(ends < len(codes), codes.take(ends, mode="clip").astype(int), -1) for codes in divisions]

    def _noise(self, salts: Array) -> AbstractContextManager[Noise]:
        return nullcontext(MemoryNoise(self._adjacency, first_noise(self._ranks, salts), self.bits))


def sides_at(probes: object, rows: Array) -> Array:
    """[row, probe] of ±1, for these rows of the graph. With None for the `Probes`, it has no columns."""
    levels = probes.bits if isinstance(probes, Probes) else []
    packed = np.hstack([np.empty((len(rows), 0), np.uint8), *(level[rows] for level in levels)])
    signs = np.unpackbits(packed, axis=1).view(np.int8)
    signs *= 2
    signs -= 1
    return signs
