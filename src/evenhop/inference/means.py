"""Groups' means and their gaps, with intervals that allow for skewed values and for linked nodes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.inference.dependence import DesignEffects, Residuals, design_effects
from evenhop.inference.intervals import PSEUDO_COUNT, Interval, Z, critical_value, difference, pairs
from evenhop.measures.cells import Links
from evenhop.measures.means import Mean, Sums

LEVEL = 0.96
"""Above 95, because a sample that misses a heavy tail looks surer than it is."""
Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class _OneStratum:
    links: Links | None
    members: Array
    members_sides: Array


def effects_of(sums: Sums, on_sides: Array, squares: Array) -> DesignEffects:
    """Of some residuals of these groups. They are scaled as those of a rate are, whatever their unit."""
    # A single group's effect is found without the empty group for the undefined.
    groups = slice(None) if len(squares) > 2 else slice(1)
    nodes, sides = sums.nodes[groups, None], sums.sides[:, groups, None]
    scale = max(squares.sum() / max(sums.nodes.sum(), 1), 1e-300)
    residuals = Residuals(
        on_sides[:, groups, None] / np.sqrt(scale),
        np.zeros((1, *nodes.shape)),
        squares[groups, None] / scale,
        nodes,
        sides,
    )
    return design_effects(_OneStratum(sums.links, nodes, sides.transpose(1, 2, 0)), residuals)


@dataclass(frozen=True, eq=False)
class GroupMeans:
    """Arrays are by group."""

    measure: Mean
    values: Array
    below: Array
    above: Array
    """The standard error on each side, if nodes are independent."""
    skew: Array
    """Of the mean."""
    bounds: tuple[float, float]
    nodes: Array
    large: Array
    min_count: int
    effect_of_group: Array
    effect_of_gap: float

    @classmethod
    def of(cls, sums: Sums) -> GroupMeans:
        weights = np.maximum(sums.weights, 1)
        # Unseen nodes keep a group from looking certain because it has had no extreme value so far.
        unseen = PSEUDO_COUNT if np.isfinite(sums.bounds).all() else 1
        below, above = (
            np.sqrt(sums.squares + unseen * np.square(distance.clip(0))) / weights
            for distance in (sums.means - sums.reach[0], sums.reach[1] - sums.means)
        )
        effects = effects_of(sums, sums.on_sides, sums.squares)
        return cls(
            sums.measure,
            sums.means,
            below,
            above,
            sums.cubes / np.maximum(sums.squares**1.5, 1e-300),
            sums.bounds,
            sums.nodes,
            sums.large,
            sums.min_count,
            np.broadcast_to(effects.of_group[:, 0], len(weights)),
            float(effects.of_gap[0]),
        )

    def resampled(self, nodes: Array, values: Array, drawn: Array) -> GroupMeans:
        """Another statistic of the same groups, from `drawn[group, resample]`. NaN is undefined."""
        is_defined = ~np.isnan(values) & (np.isnan(drawn).mean(axis=1) < 0.5)
        sides = np.zeros((2, len(values)))
        for group in np.flatnonzero(is_defined):
            low, high = np.nanquantile(drawn[group], [0.025, 0.975])
            sides[:, group] = np.maximum(
                np.array([values[group] - low, high - values[group]]) / Z, np.nanstd(drawn[group])
            )
        # Resamples of a small group that has no errors yet do not vary. It is no surer than the others are, per node.
        spread = (sides.max(axis=0) * np.sqrt(nodes)).max() / np.sqrt(np.maximum(nodes, 1))
        below, above = np.where(sides.any(axis=0), sides, spread)
        known: dict[str, Any] = {"values": values, "nodes": nodes * is_defined, "skew": np.zeros(len(values))}
        return replace(self, below=below, above=above, bounds=(-np.inf, np.inf), **known)

    def mean(self, group: int, comparisons: float = 1, effect: float | None = None) -> Interval | None:
        if not self.nodes[group]:
            return None
        z, value = critical_value(LEVEL, comparisons), float(self.values[group])
        widening = np.sqrt(self.effect_of_group[group] if effect is None else effect)
        # Johnson's (1978) correction, and only where it widens: a sample shows less skew than there is.
        lean = self.skew[group] * (2 * z**2 + 1) / 6
        low = value - (z + max(-lean, 0)) * self.below[group] * widening
        high = value + (z + max(lean, 0)) * self.above[group] * widening
        return Interval(value, float(max(low, self.bounds[0])), float(min(high, self.bounds[1])))

    @property
    def present(self) -> list[int]:
        """The compared groups that have any value."""
        return np.flatnonzero(self.large & (self.nodes > 0)).tolist()

    @property
    def judged(self) -> list[int]:
        return np.flatnonzero(self.large & (self.nodes >= self.min_count)).tolist()

    def differences(self, groups: list[int], comparisons: float | None = None) -> dict[Pair, Interval]:
        """The first of each pair minus the second. The intervals hold together, unless told how many are looked at."""
        comparisons = comparisons or pairs(len(groups))
        means = {group: mean for group in groups if (mean := self.mean(group, comparisons, self.effect_of_gap))}
        return {(first, second): difference(means[first], means[second]) for first, second in permutations(means, 2)}

    def gap(self) -> Interval | None:
        """The value is over the groups that are large enough to judge. The upper bound also covers the small ones."""
        if len(self.judged) < 2:
            return None
        value, low, _ = np.max(list(self.differences(self.judged).values()), axis=0).tolist()
        return Interval(value, max(low, 0), max(each.high for each in self.differences(self.present).values()))

    def worst(self) -> tuple[int, Interval] | None:
        """The group with the worst mean, and bounds on the worst true mean, which may be another group's."""
        if not (groups := self.present):
            return None
        means = np.array([self.mean(group, len(groups)) for group in groups])
        worst = Interval(*(np.min if self.measure.better == "higher" else np.max)(means, axis=0).tolist())
        return groups[int((means[:, 0] == worst.value).argmax())], worst


def change_of_gap(before: GroupMeans, after: GroupMeans, change: GroupMeans) -> Interval | None:
    """`change` is of each node's difference between two models.

    A gap grows no less than the pair that was widest, and no more than the pair that is. Either may be any of several.
    """
    old, new = before.gap(), after.gap()
    if old is None or new is None:
        return None
    value, of_pair = new.value - old.value, change.differences(change.judged)
    was_widest, is_widest = (
        [pair for pair, each in means.differences(means.judged).items() if each.high >= gap.low]
        for means, gap in ((before, old), (after, new))
    )
    low, high = min(of_pair[pair].low for pair in was_widest), max(of_pair[pair].high for pair in is_widest)
    # Where a gap is near 0, either order of a pair may be the widest, and the two gaps' own bounds say more.
    low, high = max(low, new.low - old.high), min(high, new.high - old.low)
    return Interval(value, min(low, value), max(high, value))
