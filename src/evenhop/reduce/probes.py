"""Random divisions of a graph, at several degrees of smoothness. `measures.cells.ProbeLevels` says what they are for.

Every draw is a hash of a node's place among the ids, and all sums are of integers. So each engine draws the same
probes, whatever the order of the rows.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from evenhop.graph import Array
from evenhop.measures.cells import FEWEST_REGIONS, ProbeLevels
from evenhop.reduce.hashing import RANGE, new_salts
from evenhop.support.progress import stage

Groups = TypeVar("Groups")
"""A code for every node of the graph."""
PROBES_IN_A_BYTE = 8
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
_MOST_ROWS, MOST_COMPARED = 200_000, 48
"""The nodes and the probes from which a level's regions are estimated."""
_SMOOTH_GROUPS, _SMOOTH_ENOUGH, _LEAST_GAIN = 0.5, 0.9, 0.03
CODES = 64
"""More than an axis has groups."""


class _Level(NamedTuple):
    steps: int
    smoothness: float
    regions: float


class Draw(NamedTuple):
    """A random choice of keys: those whose `draws` with this salt are below the limit."""

    salt: int
    limit: int


class Walks(NamedTuple):
    """Each audited node has `times` keys, from its rank × `times` on. A walk of two steps starts for each one `chosen`.

    A step takes the neighbour whose place, in the order of the ids, is the key's draw modulo the degree. A walk's start
    makes a near *pair* with its first stop, and a far one with its second, unless it is there again.
    """

    times: int
    chosen: Draw
    salts: Sequence[int]
    """One for each step."""


class Noise(Protocol):
    """A random value for each end and probe. It starts as half of the `draws` of the end's rank."""

    def add_level(self, steps: int) -> tuple[Array, Array]:
        """Take so many more steps. In each, a value becomes its neighbours' mean, rounded down, if it has any.

        An end's side of a probe is then whether its value is above the sample's median, rounded down. The results are
        how many sides differ, in the near pairs and in the far ones; and [probe, probe], the mean product of two
        probes' sides among the compared nodes, for the first `MOST_COMPARED`.
        """


class ProbeSet(ABC, Generic[Groups]):
    """All the probes of an audit. They are costly and ignore the predictions, so audits of the same nodes share them.

    An engine does the work on the edges, and keeps the pairs and each node's sides.
    """

    def __init__(
        self, audited: int, ends: int, edges: int, divisions: Sequence[Groups], random: np.random.Generator
    ) -> None:
        """`audited`, `ends` and `edges` are counts. `divisions` are the groups that will be compared."""
        self._audited, self._random = audited, random
        self._work = 2 * edges + _WORK_FOR_AN_END * ends
        affordable = _WORK_PER_STEP // self._work // PROBES_IN_A_BYTE * PROBES_IN_A_BYTE
        self._probes = int(np.clip(affordable, _FEWEST_PROBES, _MOST_PROBES))
        times = math.ceil(_PAIRS / audited)
        with stage("Choosing pairs of linked nodes"):
            self._pair_counts = self._walk(Walks(times, self._draw(_PAIRS, times), new_salts(random, 2).tolist()))
        self._levels: list[_Level] = []
        if self._pair_counts.any():
            self._add_levels(max(self._smoothness_of_groups(divisions)))

    @abstractmethod
    def _walk(self, walks: Walks) -> Array:
        """Keep the pairs, and say how many are near and how many far."""

    @abstractmethod
    def _crossed(self, divisions: Sequence[Groups]) -> Sequence[Array]:
        """For each division, the pairs as [near and far, group, group], of `CODES` groups. A thing is in none."""

    @abstractmethod
    def _noise(self, salts: Array, sample: Draw, compared: Draw) -> AbstractContextManager[Noise]:
        """With a salt for each probe. The draws are of the audited nodes' ranks."""

    @property
    def count(self) -> int:
        """Of the probes at all levels."""
        return len(self._levels) * self._probes

    def links(self, groups: Groups | None) -> ProbeLevels:
        """What inference needs of the probes."""
        (of_groups,) = self._smoothness_of_groups([groups]) if groups is not None and self._levels else [0.0]
        return ProbeLevels(
            steps=np.array([level.steps for level in self._levels]),
            smoothness=np.array([level.smoothness for level in self._levels]),
            regions=np.array([level.regions for level in self._levels]),
            group_smoothness=of_groups,
        )

    def _draw(self, count: int, times: int = 1) -> Draw:
        """About `count` of the audited nodes' keys, or all if there are no more."""
        return Draw(int(new_salts(self._random, 1)[0]), RANGE * count // (self._audited * times))

    def _add_levels(self, smoothest: float) -> None:
        """Smooth one set of noise further and further. `smoothest` is the κ of the smoothest real groups."""
        sample, compared, occurs = self._draw(_SAMPLE), self._draw(_MOST_ROWS), self._pair_counts > 0
        with self._noise(new_salts(self._random, self._probes), sample, compared) as noise:
            for done, steps in pairwise((0, *_STEPS)):
                is_cheap = steps * self._work * self._probes <= _CHEAP_WORK
                if steps > _USUAL_STEPS and not self._should_go_on(smoothest, is_cheap=is_cheap):
                    break
                with stage(f"Measuring how alike nodes are, up to {steps} steps apart"):
                    differing, correlations = noise.add_level(steps - done)
                # The κ of the sides of nodes one step apart, or two if that is more. By chance, half would agree.
                smoothness = 1 - 2 * (differing[occurs] / self._pair_counts[occurs]).min() / self._probes
                self._levels.append(_Level(steps, float(smoothness), _regions(correlations, self._audited)))

    def _should_go_on(self, smoothest: float, *, is_cheap: bool) -> bool:
        """Errors may be alike over a whole region, which takes many steps to cross."""
        before, last = self._levels[-2:]
        groups_are_smoother = smoothest >= _SMOOTH_GROUPS and last.smoothness < _SMOOTH_ENOUGH * smoothest
        is_gaining = last.regions >= FEWEST_REGIONS and last.smoothness >= before.smoothness + _LEAST_GAIN
        return is_gaining and (is_cheap or groups_are_smoother)

    def _smoothness_of_groups(self, divisions: Sequence[Groups]) -> list[float]:
        """For each, the κ of the groups of nodes one step apart, or two if that is more."""
        return [max(map(_kappa, tables[self._pair_counts > 0])) for tables in self._crossed(divisions)]


def _regions(correlations: Array, nodes: int) -> float:
    """About how many independent regions the probes see.

    Two probes that toss a coin for each of k equal regions have a mean squared correlation of 1 / k.
    """
    of_pairs = correlations[np.triu_indices(len(correlations), 1)]
    return float(1 / max(np.square(of_pairs).mean(), 1 / nodes))


def _kappa(table: Array) -> float:
    """κ (Cohen, 1960) of a square table of counts: 1 if all are on the diagonal, and 0 if as many as by chance."""
    pairs = table.sum()
    if not pairs:
        return 0.0
    by_chance = table.sum(axis=1) @ table.sum(axis=0) / pairs**2
    return float((table.trace() / pairs - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0
