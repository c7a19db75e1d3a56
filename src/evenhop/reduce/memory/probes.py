"""Random divisions of a graph, at several degrees of smoothness. `measures.cells.ProbeLevels` says what they are for.

Every draw is a hash of a node's place among the ids, and all sums are of integers. So each engine draws the same
probes, whatever the order of the rows.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.measures.cells import FEWEST_REGIONS, ProbeLevels
from evenhop.reduce.hashing import RANGE, draws, new_salts, scrambled
from evenhop.reduce.memory import sides as node_sides
from evenhop.reduce.memory.walks import PROBES_IN_A_BYTE, MemoryWalks, Pairs, Walks
from evenhop.support.progress import stage

_STEPS = (1, 2, 4, 8, 16, 32, 64)
_USUAL_STEPS = 8
"""Levels beyond it are added only while they help."""
_PAIRS = 20_000
"""The walks whose ends show how alike linked nodes are."""
_SAMPLE = 2000
"""The nodes whose median divides a probe's two sides."""
_FEWEST_PROBES, _MOST_PROBES = 8, 128
_WORK_PER_STEP = 40_000_000
"""Work is counted in additions: for each probe and step, one for an adjacency entry and `_WORK_FOR_AN_END`."""
_CHEAP_WORK = 400_000_000
_WORK_FOR_AN_END = 20
_MOST_ROWS, _MOST_COMPARED = 200_000, 48
"""The nodes and the probes from which a level's regions are estimated."""
_SMOOTH_GROUPS, _SMOOTH_ENOUGH, _LEAST_GAIN = 0.5, 0.9, 0.03
_CODES = 64
"""More than an axis has groups."""


class _Level(NamedTuple):
    steps: int
    smoothness: float
    regions: float
    sides: Array
    """[end, byte], with a bit for each probe."""


class Probes:
    """All the probes of an audit, with each audited node's `sides` of them.

    They are costly and ignore the predictions, so audits of the same nodes can share them.
    """

    def __init__(self, graph: Graph, audited: Array, divisions: Iterable[Array], random: np.random.Generator) -> None:
        """`divisions` are the groups that will be compared, each as a code for every node of the graph."""
        walks = MemoryWalks(graph.links, graph.id_ranks)
        self._audited, self._random = audited, random
        self._ends, self._ranks = walks.ends, graph.id_ranks[audited]
        with stage("Choosing pairs of linked nodes"):
            self._pairs = self._choose_pairs(walks)
        self._levels: list[_Level] = []
        if len(self._pairs.first):
            self._add_levels(walks, max(map(self._smoothness_of_groups, divisions)))
        self.sides = node_sides.sides_of_rows([level.sides for level in self._levels], audited)

    def _sample_mask(self, keys: Array, count: int) -> Array:
        """A random choice of about `count` rows, or of all if there are no more. No two `keys` may be equal."""
        return draws(scrambled(keys), int(new_salts(self._random, 1)[0])) < RANGE * count // len(keys)

    def _choose_pairs(self, walks: Walks) -> Pairs:
        """The ends of about `_PAIRS` random walks. In a small graph, each node starts several."""
        times = math.ceil(_PAIRS / len(self._audited))
        nodes, ranks = np.repeat(self._audited, times), np.repeat(self._ranks, times)
        turn = np.tile(np.arange(times), len(self._audited))
        keys = ranks * times + turn
        chosen = self._sample_mask(keys, _PAIRS)
        starts, tokens = walks.gather(nodes[chosen], scrambled(keys[chosen]))
        return walks.pairs(starts, tokens, new_salts(self._random, 2).tolist())

    def _add_levels(self, walks: Walks, smoothest: float) -> None:
        """Smooth one set of noise further and further. `smoothest` is the κ of the smoothest real groups."""
        work = walks.entries + _WORK_FOR_AN_END * walks.ends
        affordable = _WORK_PER_STEP // work // PROBES_IN_A_BYTE * PROBES_IN_A_BYTE
        probes = int(np.clip(affordable, _FEWEST_PROBES, _MOST_PROBES))
        (sample,) = walks.gather(self._audited[self._sample_mask(self._ranks, _SAMPLE)])
        (compared,) = walks.gather(self._audited[self._sample_mask(self._ranks, _MOST_ROWS)])
        salts = new_salts(self._random, (probes // PROBES_IN_A_BYTE, PROBES_IN_A_BYTE))
        with walks.noise(salts, sample) as noise:
            for done, steps in pairwise((0, *_STEPS)):
                is_cheap = steps * work * probes <= _CHEAP_WORK
                if steps > _USUAL_STEPS and not self._should_go_on(smoothest, is_cheap=is_cheap):
                    break
                with stage(f"Measuring how alike nodes are, up to {steps} steps apart"):
                    sides = noise.sides_after(steps - done)
                    regions = _regions(sides[compared], len(self._audited))
                    smoothness = self._smoothness_of_probes(sides, probes)
                    self._levels.append(_Level(steps, smoothness, regions, sides))

    def _should_go_on(self, smoothest: float, *, is_cheap: bool) -> bool:
        """Errors may be alike over a whole region, which takes many steps to cross."""
        before, last = self._levels[-2:]
        groups_are_smoother = smoothest >= _SMOOTH_GROUPS and last.smoothness < _SMOOTH_ENOUGH * smoothest
        is_gaining = last.regions >= FEWEST_REGIONS and last.smoothness >= before.smoothness + _LEAST_GAIN
        return is_gaining and (is_cheap or groups_are_smoother)

    def _smoothness_of_probes(self, sides: Array, probes: int) -> float:
        """The κ of the sides of nodes one step apart, or two if that is more. By chance, half would agree."""
        first, second, is_far = self._pairs
        differing = np.bitwise_count(sides[first] ^ sides[second]).sum(axis=1)
        pairs, disagreements = (np.bincount(is_far, each, 2) for each in (None, differing))
        return float(1 - 2 * (disagreements[pairs > 0] / pairs[pairs > 0]).min() / probes)

    def links(self, groups: Array | None) -> ProbeLevels:
        """What inference needs of the probes. `groups` has a code for every node of the graph."""
        return ProbeLevels(
            steps=np.array([level.steps for level in self._levels]),
            smoothness=np.array([level.smoothness for level in self._levels]),
            regions=np.array([level.regions for level in self._levels]),
            group_smoothness=0.0 if groups is None else self._smoothness_of_groups(groups),
        )

    def _smoothness_of_groups(self, groups: Array) -> float:
        """The κ of the groups of nodes one step apart, or two if that is more."""
        groups = np.pad(groups, (0, self._ends - len(groups)), constant_values=-1)  # A thing is in no group.
        first, second, is_far = self._pairs
        # For near pairs and for far ones, a table of one end's group by the other's. Code 0 is no group.
        place = (is_far * _CODES + groups[first] + 1) * _CODES + groups[second] + 1
        tables = np.bincount(place, minlength=2 * _CODES**2).reshape(2, _CODES, _CODES)
        return max((_kappa(table[1:, 1:]) for table in tables if table.any()), default=0.0)


def _regions(sides: Array, nodes: int) -> float:
    """About how many independent regions the probes see, from their `sides`, [row, byte].

    Two probes that toss a coin for each of k equal regions have a mean squared correlation of 1 / k.
    """
    correlations = node_sides.correlations(sides[:, : _MOST_COMPARED // PROBES_IN_A_BYTE])
    of_pairs = correlations[np.triu_indices(len(correlations), 1)]
    return float(1 / max(np.square(of_pairs).mean(), 1 / nodes))


def _kappa(table: Array) -> float:
    """κ (Cohen, 1960) of a square table of counts: 1 if all are on the diagonal, and 0 if as many as by chance."""
    pairs = table.sum()
    if not pairs:
        return 0.0
    by_chance = table.sum(axis=1) @ table.sum(axis=0) / pairs**2
    return float((table.trace() / pairs - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0
