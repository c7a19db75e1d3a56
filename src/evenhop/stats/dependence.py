"""Design effects (Kish, 1965): the factor by which links between nodes raise the variance of a rate.

Probes are random divisions of the graph into two sides, made at several levels of smoothness (`ProbeLevels`).
They owe nothing to the model, so where its errors differ between a probe's two sides by more than independence allows,
that is the graph's doing. Real groups are given that excess variance, scaled by how smooth they are beside the probes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evenhop.graph import Array
from evenhop.measures.cells import FEWEST_REGIONS, ProbeLevels
from evenhop.stats.intervals import Z

NEARLY_AS_SMOOTH = 0.8
"""Probes stand for groups that are up to 1 / 0.8 times as smooth."""
_NOISE_DEVIATIONS, _DOUBT_OF_A_SECOND_LOOK = 1.5, 1.5
"""An excess counts from this many standard deviations of its noise, times the second for a gap's own excess.

These and the next were set by simulation: see benchmarks/linked_errors.py.
"""
_LEAST_FADING, _MOST_FADING = 1.5, 2
"""A probe's sides agree less across a community than between neighbours, where a real group may agree throughout."""
_BENEFIT_OF_DOUBT = 2
"""How groups line up with regions is measured roughly, so it only overrules their smoothness when it is far lower."""
_FEWEST_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True, eq=False)
class DesignEffects:
    """Factors on the variance of a measure's rates."""

    of_gap: Array
    """[column]: for a difference between groups, where what the groups share cancels."""
    of_group: Array
    """[group, column]"""
    mixing: Array
    """[column, column]: gives independent normal draws the correlation that the columns' excess has."""

    @classmethod
    def of_independent(cls, groups: int, columns: int) -> DesignEffects:
        return cls(np.ones(columns), np.ones((groups, columns)), np.eye(columns))

    def widen(self, errors: Array, random: np.random.Generator) -> Array:
        """From `errors[draw, group, column]` of independent nodes, to those of a gap between linked ones."""
        if (self.of_gap == 1).all():
            return errors
        draws, groups, columns = errors.shape
        excess = (self.mixing @ random.standard_normal((groups, columns, draws))).transpose(2, 0, 1)
        widened: Array = errors + excess * errors.std(axis=0) * np.sqrt(self.of_gap - 1)
        return widened


@dataclass(frozen=True, eq=False)
class Residuals:
    """Sums of each node's residual about its group's rate. Each ends in [group, column]."""

    on_sides: Array
    """[probe, ...]: each residual times the node's side."""
    by_label: Array
    """[label, ...]: the residuals of each true label's nodes."""
    variance: Array
    """The variance that a sum of `on_sides` has if nodes are independent."""
    totals: Array
    """The nodes in a rate's denominator."""
    sides: Array
    """[probe, ...]: the sum of their sides."""


class Linked(Protocol):
    """What is needed of a `GroupCells`. `members` is [group, label], and `members_sides` is [group, label, probe]."""

    @property
    def links(self) -> ProbeLevels | None: ...
    @property
    def members(self) -> Array: ...
    @property
    def members_sides(self) -> Array: ...


def design_effects(table: Linked, residuals: Residuals) -> DesignEffects:
    """As a cluster-robust variance, with the probes in place of clusters. The level that gives the most is taken."""
    links, totals, variance = table.links, residuals.totals, residuals.variance
    groups, columns = totals.shape
    if links is None or not len(links.steps):
        return DesignEffects.of_independent(groups, columns)

    # From here on, the first axis is the level. These three are [level, probe, group, column].
    by_level = (len(links.steps), -1, groups, columns)
    in_class, variance_in_class = _within_classes(table, residuals)
    on_sides = residuals.on_sides.reshape(by_level)
    in_class = in_class.reshape(by_level)
    sides = residuals.sides.reshape(by_level)
    probes = sides.shape[1]

    column_totals = np.maximum(totals.sum(axis=0), 1)
    share = totals / column_totals  # [group, column]
    mean_side = sides / np.maximum(totals, 1)  # [level, probe, group, column]
    common_side = sides.sum(axis=2) / column_totals  # [level, probe, column]
    # A group's own rate absorbs the part of a probe that is the group itself.
    unabsorbed = 1 - np.square(mean_side).mean(axis=1)  # [level, group, column]

    # How well the probes can measure a variance, as degrees of freedom: [level, column].
    inverse_freedom = (1 / links.regions + 1 / probes)[:, None]
    freedom = (variance * unabsorbed).sum(axis=1) / np.maximum(variance.sum(axis=0), 1e-12)
    freedom /= inverse_freedom + np.square(common_side).mean(axis=1)
    usable = (freedom >= 1) & ((links.regions >= FEWEST_REGIONS) & (links.smoothness > 0))[:, None]
    freedom = np.where(usable, freedom, np.inf)
    # χ² over its degrees of freedom has a standard deviation of √(2 / freedom). A mean over few probes has a long tail.
    noise = np.sqrt(2 / freedom) * (1 + 4 / probes)

    def excess(sums: Array, own_variance: Array, weights: Array | float = 1, doubt: float = 1) -> Array:
        """[level, column]: how far the squares of `sums[level, probe, k, column]` exceed what independence gives.

        It is a share of the whole variance, of which `own_variance[group, column]` is the part that `sums` have.
        """
        expected = (own_variance * unabsorbed * weights).sum(axis=1)
        whole = (variance * unabsorbed * weights).sum(axis=1)
        observed = np.square(sums).mean(axis=1).sum(axis=1)
        ratio = np.divide(observed, expected, out=np.ones(observed.shape), where=usable & (expected > 1e-9))
        return np.asarray(_garrote(ratio - 1, doubt * noise) * expected / np.maximum(whole, 1e-12))

    over_groups = on_sides.sum(axis=2, keepdims=True)
    in_class_over_groups = in_class.sum(axis=2, keepdims=True)

    # Regions differ in their rates, and a gap feels that as far as its groups follow the regions.
    reach = _reach(links, totals, mean_side - common_side[:, :, None], inverse_freedom)
    fading = (1 / np.maximum(links.smoothness, 0.1) ** 2).clip(_LEAST_FADING, _MOST_FADING)[:, None]
    through_regions = fading * reach * excess(over_groups, variance)
    # A gap may itself differ from region to region, even between groups that are mixed in each.
    weights = 1 - 2 * share + np.square(share).sum(axis=0)
    of_its_own = excess(in_class - share * in_class_over_groups, variance_in_class, weights, _DOUBT_OF_A_SECOND_LOOK)
    between = np.maximum(through_regions, of_its_own)
    # What all groups share cancels in a gap, and stays in each group's own rate.
    common = _LEAST_FADING * excess(in_class_over_groups, variance_in_class)
    common /= np.maximum(links.smoothness, NEARLY_AS_SMOOTH)[:, None]

    of_group = student_design_effect(share * common[:, None] + (1 - share) * between[:, None], freedom[:, None])
    of_gap = student_design_effect(between, freedom) if groups > 1 else of_group[:, 0]
    widest_level = int(of_gap.sum(axis=1).argmax())
    return DesignEffects(
        of_gap.max(axis=0), of_group.max(axis=0), _root_of_correlation(over_groups[widest_level, :, 0])
    )


def _within_classes(table: Linked, residuals: Residuals) -> tuple[Array, Array]:
    """`on_sides` and `variance`, without what is due to the classes' own rates.

    Where like links to like, probes follow the classes, which are no sample of regions.
    """
    members = np.maximum(table.members, 1)
    by_class = np.matmul(table.members_sides.swapaxes(1, 2) / members[:, None], residuals.by_label.swapaxes(0, 1))
    between_classes = (np.square(residuals.by_label) / members.T[..., None]).sum(axis=0)
    return residuals.on_sides - by_class.swapaxes(0, 1), (residuals.variance - between_classes).clip(0)


def _reach(links: ProbeLevels, totals: Array, leaning: Array, inverse_freedom: Array) -> Array:
    """[level, column]: how much of the regions' excess a gap feels.

    That is as far as the groups are smooth, and no further than they line up with the regions (Moulton, 1990).
    `leaning[level, probe, group, column]` is how far a group's mean side is from that of all nodes.
    """
    contrasts = np.maximum(np.count_nonzero(totals, axis=0) - 1, 1)
    between = (totals * np.square(leaning)).sum(axis=2).mean(axis=1) / contrasts
    region_size = np.maximum(totals.sum(axis=0), 1) / links.regions[:, None]
    lined_up = _garrote(between - 1, np.sqrt(2 * inverse_freedom / contrasts)) / region_size
    as_smooth = max(links.group_smoothness, 0) / np.maximum(links.smoothness, 1e-9)[:, None]
    return np.asarray(np.minimum(as_smooth, _BENEFIT_OF_DOUBT * lined_up).clip(0, 1 / NEARLY_AS_SMOOTH))


def _garrote(excess: Array, noise: Array) -> Array:
    """Breiman's (1995) non-negative garrote: x − floor² / x above the floor, and 0 below it.

    An excess that chance explains becomes 0, and a large one is left nearly whole.
    """
    floor = _NOISE_DEVIATIONS * noise
    return np.where(excess > floor, excess - floor**2 / np.maximum(excess, 1e-12), 0)


def student_design_effect(excess: Array, freedom: Array) -> Array:
    """The design effect 1 + `excess`, times (t / z)², so that a normal interval is as wide as Student's.

    An excess that was estimated from few regions calls for t, with Satterthwaite's (1946) degrees of freedom.
    """
    inverse_freedom = np.square(excess / (1 + excess)) / np.maximum(freedom, _FEWEST_DEGREES_OF_FREEDOM)
    # Abramowitz and Stegun, 26.7.5. It is good to 1% here, and saves importing scipy.special.
    terms = ((Z**2 + 1) / 4, (5 * Z**4 + 16 * Z**2 + 3) / 96, (3 * Z**6 + 19 * Z**4 + 17 * Z**2 - 15) / 384)
    t_over_z = 1 + sum(term * inverse_freedom**power for power, term in enumerate(terms, 1))
    return np.asarray((1 + excess) * np.square(t_over_z))


def _root_of_correlation(by_probe: Array) -> Array:
    """[column, column]: the symmetric square root of the correlation, about 0, of `by_probe[probe, column]`."""
    lengths = np.linalg.norm(by_probe, axis=0)
    unit = by_probe / np.where(lengths > 0, lengths, 1)
    correlation = unit.T @ unit
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    return np.asarray((vectors * np.sqrt(values.clip(0))) @ vectors.T)
