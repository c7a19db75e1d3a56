"""A shallow tree over cells, which looks for nodes that the model gets wrong more often than others of their class."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import all_of, quotient
from evenhop.measures.cells import LABEL, PREDICTION, Cells

Conditions = Mapping[str, Array]
"""A slice: for each key, a mask of its groups that are inside."""
_DEPTH = 3
_WORTH_TESTING, _WORTH_A_CONDITION = 3, 2
"""As z-scores."""
_MOSTLY_THE_SAME = 0.5


def is_inside(conditions: Conditions, codes: Mapping[str, Array]) -> Array:
    """A mask of the rows of `codes` that are in the slice. A row with no value for one of its keys is outside."""
    return all_of([np.append(groups, False)[codes[key]] for key, groups in conditions.items()])


class _Split(NamedTuple):
    gain: float
    key: str
    sides: tuple[Array, ...]
    """Two masks of the key's groups, or none where it cannot be split."""


class SliceSearch:
    def __init__(self, cells: Cells, keys: Collection[str], ordered: Collection[str], fewest: int) -> None:
        """`cells` are of labelled nodes. The groups of an `ordered` key are ranges, so a slice takes a run of them."""
        self._cells, self._keys, self._ordered, self._fewest = cells, keys, ordered, fewest
        label = cells.keys[LABEL]
        is_wrong, mass = label != cells.keys[PREDICTION], cells.mass
        error_rate = quotient(np.bincount(label, mass * is_wrong), np.bincount(label, mass))[label]
        # For each cell: its errors beyond those of its class, and their binomial variance.
        self._excess = mass * is_wrong - mass * error_rate
        self._variance = mass * error_rate * (1 - error_rate)
        if cells.weights is not None:
            squares = np.bincount(label, cells.weights[1] * np.square(is_wrong - error_rate))
            self._variance = mass * quotient(squares, np.bincount(label, mass))[label]

    def best(self, is_news: Callable[[Conditions], bool]) -> list[Conditions]:
        """The slices that are worth testing and share few nodes, the most telling first."""
        everything = np.ones(len(self._excess), bool)
        candidates = [self._pruned(each) for each in self._grow({}, everything, _DEPTH)]
        scored = [(self._z(self._inside(each), everything), each) for each in candidates if is_news(each)]
        chosen: list[Conditions] = []
        for z, conditions in sorted(scored, key=lambda each: -each[0]):
            if z >= _WORTH_TESTING and not any(self._are_mostly_the_same(conditions, other) for other in chosen):
                chosen.append(conditions)
        return chosen

    def _inside(self, conditions: Conditions) -> Array:
        return is_inside(conditions, self._cells.keys)

    def _grow(self, conditions: Conditions, rows: Array, depth: int) -> Iterator[Conditions]:
        """Every branch of the tree under `conditions`, whose cells `rows` marks."""
        if depth == 0:
            return
        split = max((self._split(key, rows) for key in self._keys), key=lambda split: split.gain)
        for groups in split.sides:
            child = {**conditions, split.key: groups & conditions.get(split.key, True)}
            yield child
            yield from self._grow(child, self._inside(child), depth - 1)

    def _split(self, key: str, rows: Array) -> _Split:
        """The best cut of one key. As in CART (Breiman et al., 1984), categories go in the order of their errors."""
        size, is_ordered = self._cells.sizes[key], key in self._ordered
        codes = self._cells.keys[key][rows]

        def by_group(values: Array) -> Array:
            return np.bincount(codes + 1, values[rows], size + 1)[1:]  # The code -1 is left out.

        excess, variance, nodes = by_group(self._excess), by_group(self._variance), by_group(self._cells.nodes)
        order = np.arange(size) if is_ordered else np.argsort(excess / np.maximum(variance, 1e-9), kind="stable")
        below = nodes[order].cumsum()
        z = _z_of_difference(excess[order].cumsum(), variance[order].cumsum(), excess.sum(), variance.sum())
        gains = np.abs(z) * (np.minimum(below, nodes.sum() - below) >= self._fewest)
        if not gains.any():
            return _Split(0, key, ())
        first = np.isin(np.arange(size), order[: gains.argmax() + 1])
        occurs = True if is_ordered else nodes > 0
        return _Split(float(gains.max()), key, (first & occurs, ~first & occurs))

    def _pruned(self, conditions: Conditions) -> Conditions:
        """The slice without the conditions that make little difference."""
        while len(conditions) > 1:
            without = {key: {other: conditions[other] for other in conditions if other != key} for key in conditions}
            inside = self._inside(conditions)
            z = {key: self._z(inside, self._inside(wider)) for key, wider in without.items()}
            weakest = min(z, key=lambda key: z[key])
            if z[weakest] >= _WORTH_A_CONDITION:
                break
            conditions = without[weakest]
        return conditions

    def _z(self, inside: Array, among: Array) -> float:
        """The errors of the cells `inside`, against those of the others that `among` marks."""
        excess, variance = self._excess, self._variance
        return float(
            _z_of_difference(excess[inside].sum(), variance[inside].sum(), excess[among].sum(), variance[among].sum())
        )

    def _are_mostly_the_same(self, conditions: Conditions, other: Conditions) -> bool:
        nodes = self._cells.nodes
        first, second = self._inside(conditions), self._inside(other)
        smaller = min(nodes[first].sum(), nodes[second].sum())
        return bool(nodes[first & second].sum() > _MOSTLY_THE_SAME * smaller)


def _z_of_difference(excess: Array, variance: Array, all_excess: Array, all_variance: Array) -> Array:
    """The z-score of a part's errors against the rest's, within classes, as in the Cochran–Mantel–Haenszel test."""
    share = variance / np.maximum(all_variance, 1e-9)
    return np.asarray((excess - share * all_excess) / np.sqrt(np.maximum(variance * (1 - share), 1e-9)))
