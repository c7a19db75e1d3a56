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
from evenhop.reduce.hashing import RANGE, draws, new_salts, scrambled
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
_MOST_ROWS, _MOST_COMPARED = 200_000, 48
"""The nodes and the probes from which a level's regions are estimated."""
_SMOOTH_GROUPS, _SMOOTH_ENOUGH, _LEAST_GAIN = 0.5, 0.9, 0.03
_CODES = 64
"""More than an axis has groups."""


class _Level(NamedTuple):
    steps: int
    smoothness: float
    regions: float


class Noise(Protocol):
    """A random value for each end and probe. It starts as half of the `draws` of the end's rank."""

    def smooth(self, steps: int, shown: Array) -> Array:
        """Take so many more steps. In each, a value becomes its neighbours' mean, rounded down, if it has any.

        The result is [end, probe], of the ends `shown`, whose numbers rise.
        """

    def divide(self, medians: Array) -> None:
        """Add a level, in which an end's side of a probe is whether its value is now above the median."""


class ProbeSet(ABC, Generic[Groups]):
    """All the probes of an audit. They are costly and ignore the predictions, so audits of the same nodes share them.

    An engine does the work on the edges, and keeps each node's sides. What it shows here are samples of bounded size.
    """

    def __init__(
        self, audited: int, ends: int, edges: int, divisions: Sequence[Groups], random: np.random.Generator
    ) -> None:
        """`audited`, `ends` and `edges` are counts. `divisions` are the groups that will be compared."""
        self._audited, self._random = audited, random
        self._work = 2 * edges + _WORK_FOR_AN_END * ends
        affordable = _WORK_PER_STEP // self._work // PROBES_IN_A_BYTE * PROBES_IN_A_BYTE
        self._probes = int(np.clip(affordable, _FEWEST_PROBES, _MOST_PROBES))
        with stage("Choosing pairs of linked nodes"):
            self._choose_pairs()
        self._levels: list[_Level] = []
        if len(self._is_far):
            self._add_levels(max(map(self._smoothness_of_groups, self._groups_of(self._paired, divisions))))

    @abstractmethod
    def _drawn_below(self, salt: int, limit: int) -> Sequence[Array]:
        """The rows and the ranks of the audited nodes for whose rank the draw with this salt is below the limit."""

    @abstractmethod
    def _step(self, ends: Array, chances: Array) -> Array:
        """Move each walk to the neighbour whose place, in the order of the ids, is its chance modulo the degree.

        A walk at an isolated node stays where it is.
        """

    @abstractmethod
    def _groups_of(self, ends: Array, divisions: Sequence[Groups]) -> list[Array]:
        """For each division, the codes of these ends, whose numbers rise. A thing is in no group, and has -1."""

    @abstractmethod
    def _noise(self, salts: Array) -> AbstractContextManager[Noise]:
        """With a salt for each probe."""

    @property
    def count(self) -> int:
        """Of the probes at all levels."""
        return len(self._levels) * self._probes

    def links(self, groups: Groups | None) -> ProbeLevels:
        """What inference needs of the probes."""
        of_groups = 0.0
        if groups is not None and len(self._is_far):
            of_groups = self._smoothness_of_groups(*self._groups_of(self._paired, [groups]))
        return ProbeLevels(
            steps=np.array([level.steps for level in self._levels]),
            smoothness=np.array([level.smoothness for level in self._levels]),
            regions=np.array([level.regions for level in self._levels]),
            group_smoothness=of_groups,
        )

    def _new_salt(self) -> int:
        return int(new_salts(self._random, 1)[0])

    def _sample(self, count: int) -> Array:
        """A random choice of about `count` audited rows, or of all if there are no more."""
        return self._drawn_below(self._new_salt(), RANGE * count // self._audited)[0]

    def _choose_pairs(self) -> None:
        """The ends of about `_PAIRS` random walks, after one step and two. In a small graph, a node starts several."""
        times, salt = math.ceil(_PAIRS / self._audited), self._new_salt()
        limit = RANGE * _PAIRS // (self._audited * times)
        nodes, ranks = self._drawn_below(salt, limit if times == 1 else RANGE)
        tokens = scrambled((ranks[:, None] * times + np.arange(times)).ravel())
        is_chosen = draws(tokens, salt) < limit
        starts = np.repeat(nodes, times)[is_chosen]
        first_chances, second_chances = (draws(tokens[is_chosen], each) for each in new_salts(self._random, 2))
        near = self._step(starts, first_chances)
        pairs = np.array([np.tile(starts, 2), np.concatenate([near, self._step(near, second_chances)])])
        has_moved = pairs[0] != pairs[1]
        self._paired = np.unique(pairs[:, has_moved])
        self._pairs = self._paired.searchsorted(pairs[:, has_moved])
        """[2, pair]: its ends, as places in `_paired`."""
        self._is_far = np.flatnonzero(has_moved) >= len(starts)

    def _add_levels(self, smoothest: float) -> None:
        """Smooth one set of noise further and further. `smoothest` is the κ of the smoothest real groups."""
        samples = (self._sample(_SAMPLE), self._sample(_MOST_ROWS), self._paired)
        shown = np.unique(np.concatenate(samples))
        sample, compared, paired = map(shown.searchsorted, samples)
        with self._noise(new_salts(self._random, self._probes)) as noise:
            for done, steps in pairwise((0, *_STEPS)):
                is_cheap = steps * self._work * self._probes <= _CHEAP_WORK
                if steps > _USUAL_STEPS and not self._should_go_on(smoothest, is_cheap=is_cheap):
                    break
                with stage(f"Measuring how alike nodes are, up to {steps} steps apart"):
                    values = noise.smooth(steps - done, shown)
                    medians = np.floor(np.median(values[sample], axis=0)).astype(np.int32)
                    noise.divide(medians)
                sides = values > medians
                regions = _regions(sides[compared, :_MOST_COMPARED], self._audited)
                self._levels.append(_Level(steps, self._smoothness_of_probes(sides[paired]), regions))

    def _should_go_on(self, smoothest: float, *, is_cheap: bool) -> bool:
        """Errors may be alike over a whole region, which takes many steps to cross."""
        before, last = self._levels[-2:]
        groups_are_smoother = smoothest >= _SMOOTH_GROUPS and last.smoothness < _SMOOTH_ENOUGH * smoothest
        is_gaining = last.regions >= FEWEST_REGIONS and last.smoothness >= before.smoothness + _LEAST_GAIN
        return is_gaining and (is_cheap or groups_are_smoother)

    def _smoothness_of_probes(self, sides: Array) -> float:
        """The κ of the sides of nodes one step apart, or two if that is more. By chance, half would agree."""
        first, second = np.packbits(sides, axis=1)[self._pairs]
        differing = np.bitwise_count(first ^ second).sum(axis=1)
        pairs, disagreements = (np.bincount(self._is_far, each, 2) for each in (None, differing))
        return float(1 - 2 * (disagreements[pairs > 0] / pairs[pairs > 0]).min() / self._probes)

    def _smoothness_of_groups(self, codes: Array) -> float:
        """The κ of the groups of nodes one step apart, or two if that is more. `codes` are those of `_paired`."""
        first, second = codes[self._pairs]
        # For near pairs and for far ones, a table of one end's group by the other's. Code 0 is no group.
        place = (self._is_far * _CODES + first + 1) * _CODES + second + 1
        tables = np.bincount(place, minlength=2 * _CODES**2).reshape(2, _CODES, _CODES)
        return max((_kappa(table[1:, 1:]) for table in tables if table.any()), default=0.0)


def _regions(sides: Array, nodes: int) -> float:
    """About how many independent regions the probes see, from their `sides`, [row, probe].

    Two probes that toss a coin for each of k equal regions have a mean squared correlation of 1 / k.
    """
    signs = np.where(sides, np.float32(1), np.float32(-1))
    correlations = (signs.T @ signs).astype(float) / len(signs)
    of_pairs = correlations[np.triu_indices(len(correlations), 1)]
    return float(1 / max(np.square(of_pairs).mean(), 1 / nodes))


def _kappa(table: Array) -> float:
    """κ (Cohen, 1960) of a square table of counts: 1 if all are on the diagonal, and 0 if as many as by chance."""
    pairs = table.sum()
    if not pairs:
        return 0.0
    by_chance = table.sum(axis=1) @ table.sum(axis=0) / pairs**2
    return float((table.trace() / pairs - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0
