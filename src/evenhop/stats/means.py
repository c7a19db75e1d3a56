"""Groups' means and their gaps, with intervals that allow for skewed values and for linked nodes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from evenhop.graph import Array
from evenhop.measures.cells import ProbeLevels
from evenhop.measures.means import Mean, Sums
from evenhop.stats.dependence import DesignEffects, Residuals, design_effects
from evenhop.stats.intervals import PSEUDO_COUNT, Interval, Z, count_pairs, critical_value, difference, rate_interval

LEVEL = 0.96
"""Above 95, because a sample that misses a heavy tail looks surer than it is."""
Pair = tuple[int, int]
"""The codes of two groups."""


@dataclass(frozen=True, eq=False)
class _OneStratum:
    """A `dependence.Linked` in which all nodes have one label."""

    links: ProbeLevels | None
    members: Array
    members_sides: Array


def design_effects_of_means(sums: Sums, on_sides: Array, squares: Array) -> DesignEffects:
    """The design effects of residuals with the sums `on_sides[probe, group]` and `squares[group]`.

    They are scaled to a variance of 1, so that the unit of the measure does not matter.
    """
    # A single group's effect is found without the empty group for the undefined.
    groups = slice(None) if len(squares) > 2 else slice(1)
    nodes, sides = sums.nodes[groups, None], sums.sides[:, groups, None]
    scale = max(squares.sum() / max(sums.nodes.sum(), 1), 1e-300)
    residuals = Residuals(
        on_sides=on_sides[:, groups, None] / np.sqrt(scale),
        by_label=np.zeros((1, *nodes.shape)),
        variance=squares[groups, None] / scale,
        totals=nodes,
        sides=sides,
    )
    return design_effects(_OneStratum(sums.links, nodes, sides.transpose(1, 2, 0)), residuals)


@dataclass(frozen=True, eq=False)
class GroupMeans:
    """One measure's mean in each group, and what its interval needs. Every array is [group]."""

    measure: Mean
    values: Array
    error_below: Array
    error_above: Array
    """The standard error on each side, if nodes are independent."""
    error_if_zero: Array
    """The standard error, had the true mean been 0. For changes, that is the spread of a sign-flip test."""
    skew: Array
    """The skewness of the mean's sampling distribution."""
    bounds: tuple[float, float]
    nodes: Array
    large: Array
    min_count: int
    effect_of_group: Array
    effect_of_gap: float
    """These two are design effects."""

    @classmethod
    def of(cls, sums: Sums) -> GroupMeans:
        weights, measure = np.where(sums.weights > 0, sums.weights, 1), sums.measure
        # Unseen nodes keep a group from looking certain because it has had no extreme value so far.
        unseen, squared_weights = np.array(PSEUDO_COUNT if np.isfinite(sums.bounds).all() else 1), sums.nodes
        if sums.by_stratum.sampled is not None:
            unseen, squared_weights = unseen * sums.undrawn_weight**2, sums.by_stratum.sampled[1].sum(axis=1)
            measure = replace(measure, is_rate=False)  # Wilson's interval would take every label alike.
        room_below = (sums.means - sums.reach[0]).clip(0)
        room_above = (sums.reach[1] - sums.means).clip(0)
        effects = design_effects_of_means(sums, sums.on_sides, sums.squares)
        return cls(
            measure=measure,
            values=sums.means,
            error_below=np.sqrt(sums.squares + unseen * np.square(room_below)) / weights,
            error_above=np.sqrt(sums.squares + unseen * np.square(room_above)) / weights,
            error_if_zero=np.sqrt(sums.squares + squared_weights * np.square(sums.means)) / weights,
            skew=sums.cubes / np.maximum(sums.squares**1.5, 1e-300),
            bounds=sums.bounds,
            nodes=sums.nodes,
            large=sums.large,
            min_count=sums.min_count,
            effect_of_group=np.broadcast_to(effects.of_group[:, 0], len(weights)),
            effect_of_gap=float(effects.of_gap[0]),
        )

    def resampled(self, nodes: Array, values: Array, drawn: Array) -> GroupMeans:
        """Another statistic of the same groups, with errors from its bootstrap `drawn[group, resample]`.

        NaN marks a value or a resample for which the statistic is undefined.
        """
        is_defined = ~np.isnan(values) & (np.isnan(drawn).mean(axis=1) < 0.5)
        errors = np.zeros((2, len(values)))  # [below and above, group]
        for group in np.flatnonzero(is_defined):
            low, high = np.nanquantile(drawn[group], [0.025, 0.975])
            from_percentiles = np.array([values[group] - low, high - values[group]]) / Z
            errors[:, group] = np.maximum(from_percentiles, np.nanstd(drawn[group]))
        # Resamples of a small group that has no errors yet do not vary. It is no surer than the others are, per node.
        borrowed = (errors.max(axis=0) * np.sqrt(nodes)).max() / np.sqrt(np.maximum(nodes, 1))
        error_below, error_above = np.where(errors.any(axis=0), errors, borrowed)
        return replace(
            self,
            values=values,
            error_below=error_below,
            error_above=error_above,
            skew=np.zeros(len(values)),
            bounds=(-np.inf, np.inf),
            nodes=nodes * is_defined,
        )

    def mean(self, group: int, comparisons: float = 1, effect: float | None = None) -> Interval | None:
        """A group's mean with its interval, or None if it has no value.

        For a part of a gap, `comparisons` is for Bonferroni's correction, and `effect` is the gap's design effect.
        """
        if not self.nodes[group]:
            return None
        value, nodes = float(self.values[group]), int(self.nodes[group])
        design_effect = float(self.effect_of_group[group]) if effect is None else effect
        if self.measure.is_rate and effect is None:
            return rate_interval(round(value * nodes), nodes, Z, design_effect)
        z, widening = critical_value(LEVEL, comparisons), np.sqrt(design_effect)
        # Johnson's (1978) correction for skewness, and only where it widens: a sample shows less skew than there is.
        lean = self.skew[group] * (2 * z**2 + 1) / 6
        low = value - (z + max(-lean, 0)) * self.error_below[group] * widening
        high = value + (z + max(lean, 0)) * self.error_above[group] * widening
        return Interval(value, float(max(low, self.bounds[0])), float(min(high, self.bounds[1])), nodes)

    @property
    def present(self) -> list[int]:
        """The compared groups that have any value."""
        return np.flatnonzero(self.large & (self.nodes > 0)).tolist()

    @property
    def judged(self) -> list[int]:
        """The compared groups that have enough values to count in a gap."""
        return np.flatnonzero(self.large & (self.nodes >= self.min_count)).tolist()

    def differences(self, groups: list[int], comparisons: float | None = None) -> dict[Pair, Interval]:
        """The first of each ordered pair of `groups`, minus the second.

        The intervals are corrected for all the pairs, or for `comparisons` if that is given.
        """
        comparisons = comparisons or count_pairs(len(groups))
        means = {group: mean for group in groups if (mean := self.mean(group, comparisons, self.effect_of_gap))}
        return {(first, second): difference(means[first], means[second]) for first, second in permutations(means, 2)}

    def gap(self) -> Interval | None:
        """The value is over the groups that are large enough to judge. The upper bound also covers the small ones."""
        if len(self.judged) < 2:
            return None
        value, low, _, _ = np.max(list(self.differences(self.judged).values()), axis=0).tolist()
        high = max(each.high for each in self.differences(self.present).values())
        return Interval(value, max(low, 0), high, int(self.nodes[self.large].min()))


def change_of_gap(before: GroupMeans, after: GroupMeans, change: GroupMeans) -> Interval | None:
    """The gap after minus the gap before. `change` holds the means of each node's difference between the two models.

    A gap grows no less than the pair that was widest, and no more than the pair that is. Either may be any of several.
    """
    old, new = before.gap(), after.gap()
    if old is None or new is None:
        return None
    value = new.value - old.value
    change_of_pair = change.differences(change.judged)
    low = min(change_of_pair[pair].low for pair in _may_be_widest(before, old))
    high = max(change_of_pair[pair].high for pair in _may_be_widest(after, new))
    # Where a gap is near 0, either order of a pair may be the widest, and the two gaps' own bounds say more.
    low, high = max(low, new.low - old.high), min(high, new.high - old.low)
    return Interval(value, min(low, value), max(high, value), min(old.cases, new.cases))


def _may_be_widest(means: GroupMeans, gap: Interval) -> list[Pair]:
    return [pair for pair, interval in means.differences(means.judged).items() if interval.high >= gap.low]
