"""From a measure's value for each node to the sums of each group."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, Self

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.graph.distribution import Distribution
from evenhop.measures.cells import ProbeLevels
from evenhop.measures.means import Mean, StratumSums, Sums, of_nearby_strata
from evenhop.reduce.axes import NodeAxis
from evenhop.reduce.grouped import Grouped
from evenhop.reduce.reducer import C, Drawn, Key, Reducer

ROUNDING = 1e-10
"""A value this near its stratum's mean, for its size, is on it. Otherwise a test would blame the model for rounding."""
_WINSORISED_SHARE, _FEWEST_WINSORISED = 0.04, 3
"""Of the values on each side of the median, for a test."""


@dataclass(frozen=True, eq=False)
class Division(Generic[C]):
    """Groups of the audited nodes, or of items. The last group holds those for which the axis is undefined."""

    key: Key[C]
    """A node between two tails has -1."""
    sizes: Array
    """[group]"""
    labelled: Array
    """[group]: how many have a true value."""
    min_count: int
    probes: Drawn[C] | None = None
    links: ProbeLevels | None = None
    most_undrawn: Array | float = np.inf
    """[group]: the most nodes that a label could have stood for, had it been drawn."""

    @property
    def large(self) -> Array:
        """[group]: whether it is compared. That takes `min_count` nodes, and the last group never is."""
        return np.append(self.sizes[:-1] >= self.min_count, False)

    @classmethod
    def by_axis(cls, grouped: Grouped[C], name: str, is_labelled: C) -> Division[C]:
        return cls._of_nodes(grouped, grouped.axes[name].key, is_labelled, grouped.min_count, grouped.links(name))

    @classmethod
    def whole(cls, grouped: Grouped[C], is_labelled: C) -> Division[C]:
        key = grouped.reducer.derive(np.zeros_like, 2, grouped.axes["degree"].key)
        return cls._of_nodes(grouped, key, is_labelled, 1, grouped.links(None))

    @classmethod
    def of_rest(cls, grouped: Grouped[C], name: str, is_labelled: C) -> Division[C]:
        """As one group, the nodes that the axis leaves out, such as those between its tails."""
        key = grouped.reducer.derive(lambda group: np.where(group < 0, 0, -1), 2, grouped.axes[name].key)
        return cls._of_nodes(grouped, key, is_labelled, 1, grouped.links(None))

    @classmethod
    def of_items(cls, items: Reducer[C], axis: NodeAxis[C], is_held_out: C, min_count: int) -> Division[C]:
        counts = items.counts(items.everyone, axis.key, items.flag(is_held_out))[:-1]
        return cls(axis.key, counts.sum(axis=1), counts[:, 1], min_count, most_undrawn=0)

    @classmethod
    def _of_nodes(
        cls, grouped: Grouped[C], key: Key[C], is_labelled: C, min_count: int, links: ProbeLevels | None
    ) -> Division[C]:
        counts = grouped.reducer.counts(grouped.is_audited, key, grouped.reducer.flag(is_labelled))[:-1]
        undrawn = counts[:, 0] if grouped.weighing.stands_for_all and counts[:-1, 0].any() else np.inf
        return cls(key, counts.sum(axis=1), counts[:, 1], min_count, grouped.drawn, links, undrawn)


@dataclass(frozen=True, eq=False)
class Centring:
    """What makes a value *raw*: less its stratum's mean. And *winsorised*: clipped, centred, and over a spread."""

    limits: tuple[float, float]
    by_stratum: Array
    """[stratum, 3]: the mean of the values, that of the clipped values, and the spread."""


class GroupSums(NamedTuple):
    """A node's *residual* is its weight × (its value − its group's mean). Its winsorised value has one too."""

    squares: Array
    cubes: Array
    winsorised_squares: Array
    on_sides: Array
    """[3, probe, group]: the residuals, the winsorised residuals and 1, each times the node's side."""


class Summer(ABC, Generic[C]):
    """Adds up one measure's values over any division. What all divisions share is worked out once."""

    def __init__(
        self, measure: Mean, bounds: tuple[float, float] | None, strata: int, *, is_weighted: bool, is_sampled: bool
    ) -> None:
        self.measure, self._strata, self._is_weighted, self._is_sampled = measure, strata, is_weighted, is_sampled
        self._bounds = bounds or (-np.inf, np.inf)
        self._of_every_node: Self | None = None
        """Without the sample weights, for a measure that needs no label."""

    def weighed(self, weights: C | None, *, stands_for_all: bool) -> Self:
        """With the sample weights of `weights_of_means`. A node with none drops out."""
        if weights is None:
            return self
        weighed = self._with_sample_weights(weights)
        weighed._of_every_node = self if stands_for_all and not self.measure.needs_label else None
        return weighed

    def size(self) -> float:
        """The weighted mean of the absolute values, or 0 without any."""
        return (self._of_every_node or self)._size()

    @abstractmethod
    def _size(self) -> float: ...

    @abstractmethod
    def _with_sample_weights(self, weights: C) -> Self: ...

    @abstractmethod
    def column(self) -> C:
        """Each node's value, for a listing."""

    @abstractmethod
    def paired(self, before: Self) -> list[Self]:
        """Before, after, and each node's own change, for the nodes that have both values. They have no strata."""

    @abstractmethod
    def _distribution(self) -> Distribution: ...

    @abstractmethod
    def _by_stratum(self, centring: Centring, key: Key[C] | None) -> Array:
        """[9, group, stratum]: the sums of 1, weight, weight × value, and three powers each of raw and winsorised.

        Without a key, all the values are one group. With sample weights, the powers are as `StratumSums` has them, and
        a tenth sum is of the squared weights.
        """

    @abstractmethod
    def _by_group(self, centring: Centring, division: Division[C], means: Array) -> GroupSums:
        """`means` is [group, 2]: of the values, and of the winsorised ones."""

    @cached_property
    def _shared(self) -> tuple[Centring, Array, tuple[float, float]]:
        """The centring, each stratum's weighted mean, and how far the values reach."""
        values, by_stratum = self._distribution(), np.tile([0.0, 0.0, 1.0], (self._strata, 1))
        limits = _winsorising_limits(values)
        nodes, weights, weighted, plain, _, _, clipped, *_ = self._by_stratum(Centring(limits, by_stratum), None)[:, 0]
        sizes = weights if self._is_sampled else nodes
        means = quotient(plain, sizes), quotient(clipped, sizes)
        centring = Centring(limits, np.column_stack([*means, np.ones(self._strata)]))
        if not self.measure.is_share:
            # Errors grow with amounts, and the largest amounts would drown what the others show.
            sums = self._by_stratum(centring, None)[:, 0]
            spread = np.sqrt(of_nearby_strata(*sums[8:]) if self._is_sampled else quotient(sums[7], nodes))
            centring = Centring(limits, np.column_stack([*means, np.where(spread > 0, spread, 1)]))
        reach = self._bounds if np.isfinite(self._bounds).all() else values.extremes
        return centring, np.where(weights > 0, quotient(weighted, weights), np.nan), reach

    def over(self, division: Division[C]) -> Sums:
        # Groups of homophily have only labelled nodes, which are not their whole.
        if self._of_every_node is not None and (division.sizes > division.labelled)[:-1].any():
            return self._of_every_node.over(division)
        centring, stratum_means, reach = self._shared
        occurs = np.flatnonzero(~np.isnan(stratum_means)) if not np.isnan(stratum_means).all() else np.zeros(1, int)
        sums = self._by_stratum(centring, division.key)[..., occurs]
        level, sampled = sums[1] * np.nan_to_num(stratum_means[occurs]), sums[[1, 9]] if self._is_sampled else None
        by_stratum = StratumSums(sums[0].astype(np.int64), sums[3:6], sums[6:9], level, sampled)
        nodes, weights = by_stratum.nodes.sum(axis=1), sums[1].sum(axis=1)
        means = quotient(sums[2].sum(axis=1), weights).clip(*self._bounds)
        of_winsorised = quotient(sums[6].sum(axis=1), weights if self._is_sampled else nodes)
        found = self._by_group(centring, division, np.column_stack([means, of_winsorised]))
        on_sides, unexplained_on_sides, sides = found.on_sides
        return Sums(
            measure=self.measure,
            large=division.large,
            min_count=division.min_count,
            nodes=nodes,
            weights=weights,
            is_weighted=self._is_weighted,
            means=means,
            squares=found.squares,
            cubes=found.cubes,
            bounds=self._bounds,
            reach=reach,
            most_undrawn=division.most_undrawn,
            links=division.links,
            on_sides=on_sides,
            sides=sides,
            unexplained=(unexplained_on_sides, found.winsorised_squares),
            by_stratum=by_stratum,
        )


def weights_of_means(grouped: Grouped[C]) -> C | None:
    """The audit's sample weights. They are all 0 where it is unknown what the labels stand for."""
    weighing, nodes = grouped.weighing, grouped.reducer
    if weighing.weights is None or weighing.design != "unknown":
        return weighing.weights
    return nodes.product([], nodes.among(nodes.flag(grouped.is_audited), []))


def _winsorising_limits(values: Distribution) -> tuple[float, float]:
    """The limits that the most extreme values are clipped to.

    Each side of the median is taken by itself, so that a measure which is mostly 0 keeps its other values.
    """
    if not values.count:
        return 0, 0
    middle = values.at(np.array([(values.count - 1) // 2, values.count // 2]))
    below, above = int(middle.below[1]), values.count - int(middle.up_to[0])
    low, high = values.at(np.array([_how_many_to_clip(below), values.count - 1 - _how_many_to_clip(above)])).values
    return float(low), float(high)


def _how_many_to_clip(on_one_side: int) -> int:
    """Always fewer than half of them."""
    wanted = max(int(_WINSORISED_SHARE * on_one_side), _FEWEST_WINSORISED)
    return min(wanted, max((on_one_side - 1) // 2, 0))
