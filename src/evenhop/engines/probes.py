"""Random divisions of a graph, at several degrees of smoothness. `measures.cells.Links` says what they are for."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.measures.cells import FEWEST_REGIONS, Links
from evenhop.support.progress import track

_STEPS, _USUAL_STEPS = (1, 2, 4, 8, 16, 32, 64), 8
_PAIRS, _SAMPLE = 20_000, 2000
_FEWEST_PROBES, _MOST_PROBES = 8, 128
_WORK_PER_STEP = 40_000_000
_CHEAP_WORK = 400_000_000
_MOST_ROWS, _MOST_COMPARED = 200_000, 48
_SMOOTH_GROUPS, _SMOOTH_ENOUGH, _LEAST_GAIN = 0.5, 0.9, 0.03
_COMPILED_FROM = 4_000_000
"""Adjacency entries. Below it, importing numba would take longer than it saves."""


class _Level(NamedTuple):
    steps: int
    smoothness: float
    regions: float
    sides: Array


class Probes:
    """They are costly and ignore the predictions, so audits of the same nodes can share them."""

    def __init__(
        self, adjacency: sparse.csr_array, audited: Array, divisions: Iterable[Array], random: np.random.Generator
    ) -> None:
        """`divisions` are the groups that will be compared, each as a code for every node of the graph."""
        self._ends = adjacency.shape[0]
        starts = random.choice(audited, _PAIRS)
        one_step = _step(adjacency, starts, random)
        reached = (one_step, _step(adjacency, one_step, random))
        self._pairs = [(starts[starts != ends], ends[starts != ends]) for ends in reached if (starts != ends).any()]
        self._levels: list[_Level] = []
        if self._pairs:
            self._add_levels(adjacency, audited, starts[:_SAMPLE], max(map(self._smoothness, divisions)), random)

    def _add_levels(
        self, adjacency: sparse.csr_array, audited: Array, sample: Array, smoothest: float, random: np.random.Generator
    ) -> None:
        work = adjacency.nnz + 20 * adjacency.shape[0]
        probes = int(np.clip(_WORK_PER_STEP // work // 8 * 8, _FEWEST_PROBES, _MOST_PROBES))
        noise = random.standard_normal((adjacency.shape[0], probes), np.float32)
        for done, steps in track(pairwise((0, *_STEPS)), "Measuring how alike linked nodes are", len(_STEPS)):
            if steps > _USUAL_STEPS and not self._should_go_on(
                smoothest, is_cheap=steps * work * probes <= _CHEAP_WORK
            ):
                continue
            for _ in range(done, steps):
                noise = _smoothed(adjacency, noise)
            sides = noise > np.median(noise[sample], axis=0)
            agreement = max((sides[first] == sides[second]).mean() for first, second in self._pairs)
            of_audited = sides[audited]
            self._levels.append(_Level(steps, 2 * agreement - 1, _regions(of_audited), of_audited))

    def _should_go_on(self, smoothest: float, *, is_cheap: bool) -> bool:
        """Errors may be alike over a whole region, which takes many steps to cross."""
        before, last = self._levels[-2:]
        groups_are_smoother = smoothest >= _SMOOTH_GROUPS and last.smoothness < _SMOOTH_ENOUGH * smoothest
        is_gaining = last.regions >= FEWEST_REGIONS and last.smoothness >= before.smoothness + _LEAST_GAIN
        return is_gaining and (is_cheap or groups_are_smoother)

    def sides(self, nodes: int) -> Array:
        """[audited node, probe], each ±1."""
        above = np.hstack([np.empty((nodes, 0), bool), *(level.sides for level in self._levels)])
        return 2 * above.view(np.int8) - np.int8(1)

    def links(self, groups: Array | None) -> Links:
        return Links(
            steps=np.array([level.steps for level in self._levels]),
            smoothness=np.array([level.smoothness for level in self._levels]),
            regions=np.array([level.regions for level in self._levels]),
            group_smoothness=0.0 if groups is None else self._smoothness(groups),
        )

    def _smoothness(self, groups: Array) -> float:
        """How alike nodes one step apart are, or two steps if that is more."""
        groups = np.pad(groups, (0, self._ends - len(groups)), constant_values=-1)  # A thing is in no group.
        return max((_kappa(groups[first], groups[second]) for first, second in self._pairs), default=0.0)


def _regions(sides: Array) -> float:
    """Two probes that toss a coin for each of k equal regions have a squared correlation of 1 / k."""
    rows = sides[:: len(sides) // _MOST_ROWS + 1, :_MOST_COMPARED]
    signs = np.where(rows, np.float32(1), np.float32(-1))
    correlations = (signs.T @ signs / len(signs))[np.triu_indices(signs.shape[1], 1)]
    return float(1 / max(np.square(correlations).mean(), 1 / len(sides)))


def _kappa(first: Array, second: Array) -> float:
    """Cohen's κ, over the pairs with a group at both ends."""
    first, second = first[both := (first >= 0) & (second >= 0)], second[both]
    if not len(first):
        return 0.0
    size = max(first.max(), second.max()) + 1
    by_chance = np.bincount(first, minlength=size) @ np.bincount(second, minlength=size) / len(first) ** 2
    return float(((first == second).mean() - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0


def _step(adjacency: sparse.csr_array, nodes: Array, random: np.random.Generator) -> Array:
    """A random neighbour of each node. An isolated node stays where it is."""
    degree = adjacency.indptr[nodes + 1] - adjacency.indptr[nodes]
    onward, linked = nodes.copy(), degree > 0
    onward[linked] = adjacency.indices[adjacency.indptr[nodes[linked]] + random.integers(degree[linked])]
    return onward


def _smoothed(adjacency: sparse.csr_array, values: Array) -> Array:
    """The mean over each node's neighbours. An isolated node keeps its values."""
    if adjacency.nnz > _COMPILED_FROM:
        from evenhop.engines.smoothing import neighbour_sums

        sums: Array = neighbour_sums(adjacency.indptr, adjacency.indices, values)
    else:
        sums = adjacency @ values
    degree = np.diff(adjacency.indptr)
    sums /= np.maximum(degree, 1).astype(np.float32)[:, None]
    sums[degree == 0] = values[degree == 0]
    return sums
