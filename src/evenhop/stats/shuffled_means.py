"""Permutation tests of means: what a model that ignores the groups would show, with values shuffled within strata.

No shuffle is carried out. The first three moments of a group's sum under shuffling follow from additive sums.
Values with sample weights cannot change places, so their test compares pairs of nodes within strata instead.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.means import Sums, of_nearby_strata
from evenhop.stats.chance import holm
from evenhop.stats.intervals import PSEUDO_COUNT
from evenhop.stats.means import GroupMeans, design_effects_of_means
from evenhop.stats.testing import AXIS_LEVEL

_DRAWS = 1000
_SHARE_FOR_EXTREMES = 0.25
"""Of a test's level. Winsorising the values makes it sharper, and blind to a gap that lies in the extremes alone."""


@dataclass(frozen=True, eq=False)
class _ZTest:
    share_of_level: float
    z: Array
    """[group]: each against the others."""

    def p_value(self, design_effect: float = 1) -> float:
        """Two-sided, with Bonferroni's correction for the groups and for this test's share of the level."""
        z = np.abs(self.z).max() / math.sqrt(design_effect)
        comparisons = len(self.z) if len(self.z) > 2 else 1
        return comparisons * math.erfc(z / math.sqrt(2)) / self.share_of_level


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The test of one measure over one division of the nodes."""

    groups: list[int]
    """Those that are large enough to test."""
    expected: Array
    """For each of `groups`, the mean that its strata alone would give it."""
    chance_gap: float
    """The mean gap of the shuffles."""
    z_tests: tuple[_ZTest, _ZTest]
    """Of the winsorised values, and of the values as they are."""
    with_links: Callable[[], Sums]
    """The same sums with their probes. Those are costly, so they are asked for only at need."""

    def p_value(self) -> float:
        return min(1, *(test.p_value() for test in self.z_tests))

    def p_value_with_links(self) -> float:
        sums = self.with_links()
        if sums.links is None:  # Without edges, no finding can be robust.
            return 1
        of_winsorised = float(design_effects_of_means(sums, *sums.unexplained).of_gap[0])
        of_raw = max(of_winsorised, GroupMeans.of(sums).effect_of_gap)
        winsorised, raw = self.z_tests
        return min(1, winsorised.p_value(of_winsorised), raw.p_value(of_raw))

    @property
    def extremes(self) -> tuple[int, int]:
        """The groups that are furthest below and above what their strata would give."""
        z = min(self.z_tests, key=_ZTest.p_value).z
        return self.groups[z.argmin()], self.groups[z.argmax()]


def permutation_test(
    sums: Sums, with_links: Callable[[], Sums], means: GroupMeans, random: np.random.Generator
) -> PermutationTest | None:
    """None where fewer than two groups are large enough."""
    groups = means.judged
    if len(groups) < 2:
        return None
    expected, covariance = _moments_of_means(sums, groups)
    drawn = random.multivariate_normal(expected, covariance, _DRAWS, check_valid="ignore", method="eigh")

    cells = sums.by_stratum
    nodes = cells.nodes[groups]
    z_scores: Callable[[Array, Array], Array] = _z_scores
    if cells.sampled is not None:
        z_scores = partial(_z_scores_of_pairs, cells.sampled[:, groups], sums.undrawn_weight[groups])
    z_tests = (
        _ZTest(1 - _SHARE_FOR_EXTREMES, z_scores(nodes, cells.winsorised[:, groups])),
        _ZTest(_SHARE_FOR_EXTREMES, z_scores(nodes, cells.powers[:, groups])),
    )
    return PermutationTest(groups, expected, float(np.ptp(drawn, axis=1).mean()), z_tests, with_links)


def _moments_of_means(sums: Sums, groups: list[int]) -> tuple[Array, Array]:
    """The expectation, [group], and the covariance, [group, group], of the groups' means under shuffling."""
    if (sampled := sums.by_stratum.sampled) is not None:
        (weights, squared), powers = sampled[:, groups], sums.by_stratum.powers[:, groups]
        mean, variance = _pooled(weights, squared, powers)
        expected = (sums.by_stratum.level[groups].sum(axis=1) + weights @ mean) / sums.weights[groups]
        # [group, group of a node, stratum]: what a residual adds to a group's mean.
        pull = np.eye(len(groups))[..., None] - quotient(weights, weights.sum(axis=0))[:, None]
        pull /= sums.weights[groups, None, None]
        return expected, np.einsum("ghs,khs,hs->gk", pull, pull, squared * variance)
    if sums.is_weighted:
        # A heavy unit's value is surer than a light one's, so they cannot change places.
        expected = np.full(len(groups), np.average(sums.means[groups], weights=sums.weights[groups]))
        return expected, np.diag(sums.squares[groups] / np.square(sums.weights[groups]))
    cells, sizes = sums.by_stratum, sums.nodes[groups]
    nodes = cells.nodes[groups]
    # These three are [stratum].
    totals = np.maximum(nodes.sum(axis=0), 1)
    mean = cells.powers[0, groups].sum(axis=0) / totals
    variance = (cells.powers[1, groups].sum(axis=0) - totals * mean**2).clip(0) / np.maximum(totals - 1, 1)

    expected = (cells.level[groups].sum(axis=1) + nodes @ mean) / sizes
    covariance = (np.diag(nodes @ variance) - (nodes * variance / totals) @ nodes.T) / np.outer(sizes, sizes)
    return expected, covariance


def _z_scores(nodes: Array, powers: Array) -> Array:
    """[group]: how far each group's sum is from what its strata would give, in standard deviations.

    `nodes` is [group, stratum], and so is each of `powers`: the sums of the values, their squares and their cubes.
    """
    first, second, third = powers
    totals = np.maximum(nodes.sum(axis=0), 1).astype(float)
    share = nodes / totals
    mean = first.sum(axis=0) / totals
    excess = (first - nodes * mean).sum(axis=1)

    squares = (second - 2 * mean * first + nodes * mean**2).clip(0) * totals / np.maximum(totals - 1, 1)
    pooled_variance = (share * (1 - share)) @ squares.sum(axis=0)
    # Groups may differ in spread alone, which is no gap in the mean (Welch, 1947).
    of_others = squares.sum(axis=0) - squares
    unpooled_variance = (np.square(1 - share) * squares + np.square(share) * of_others).sum(axis=1)
    variance = np.maximum(pooled_variance, unpooled_variance)
    varies = pooled_variance > 1e-12 * second.sum()
    z = np.divide(excess, np.sqrt(variance), out=np.zeros(len(nodes)), where=varies)

    cubes = (third - 3 * mean * second + 3 * mean**2 * first - nodes * mean**3).sum(axis=0)
    cubes *= totals**2 / np.maximum((totals - 1) * (totals - 2), 1)
    third_moment = (share * (1 - share) * (1 - 2 * share)) @ cubes
    skew = np.divide(third_moment, pooled_variance**1.5, out=np.zeros(len(z)), where=varies)
    return _corrected_for_skew(z, skew)


def _pooled(weights: Array, squared: Array, powers: Array) -> tuple[Array, Array]:
    """Each stratum's weighted mean, and the variance of its values, to which the heavy ones add most."""
    first, second, third = powers.sum(axis=1)
    mean, total = quotient(first, weights.sum(axis=0)), squared.sum(axis=0)
    return mean, quotient(third - 2 * mean * second + mean**2 * total, total).clip(0)


def _z_scores_of_pairs(sampled: Array, undrawn: Array, nodes: Array, powers: Array) -> Array:
    """As `_z_scores`, from the sum of w w' (x − x') over a stratum's pairs of a group's node and another's.

    That is 0 on average however the weights follow the values and the groups. A difference of weighted means is not,
    in a small stratum. Its variance is that of a U-statistic (Hoeffding, 1948), and at least what pooling gives.
    """
    sizes = nodes.sum(axis=0)
    # As in an interval, each group is also given some nodes that it may have failed to draw.
    unseen = PSEUDO_COUNT * np.outer(undrawn**2, sizes / sizes.sum())
    # The sums of w, w², w x, w² x and w² x², each as [the group or the others, group, stratum].
    w, ww, wx, wwx, wwxx, unseen = (np.array([each, each.sum(axis=0) - each]) for each in (*sampled, *powers, unseen))
    scale = quotient(1, sizes * of_nearby_strata(w[0].sum(axis=0), sizes))
    excess = (w[1] * wx[0] - w[0] * wx[1]) @ scale

    by_node = wwxx * w[::-1] ** 2 - 2 * wwx * (w * wx)[::-1] + ww * wx[::-1] ** 2
    by_pair = wwxx * ww[::-1] - wwx * wwx[::-1]
    pooled = w[::-1] ** 2 * (ww + unseen) * _pooled(w[0], ww[0], powers)[1]
    pooled_variance = pooled.sum(axis=0) @ scale**2
    variance = np.maximum(pooled_variance, (by_node - by_pair).sum(axis=0) @ scale**2)
    varies = pooled_variance > 1e-12 * wwxx[0].sum()
    return np.asarray(np.divide(excess, np.sqrt(variance), out=np.zeros(len(nodes)), where=varies))


def _corrected_for_skew(z: Array, skew: Array) -> Array:
    """Wilson and Hilferty's (1931) cube root. A long tail on the side of `z` makes it likelier, and so smaller."""
    lean = np.maximum(skew * np.sign(z), 1e-6)
    corrected = 6 / lean * (np.cbrt(1 + lean * np.abs(z) / 2) - 1) + lean / 6
    return np.asarray(np.sign(z) * np.minimum(np.abs(z), corrected))


WeightedTests = Mapping[str, tuple[float, PermutationTest]]
"""The weight and the test of each tested measure of one axis."""


@dataclass(frozen=True)
class AxisOutcome:
    """How an axis's test came out, over all its measures."""

    p_value: float
    failed: dict[str, bool]
    """The measures that made it fail, the strongest first, and whether each is robust."""


def run_axis_tests(axes: Sequence[WeightedTests]) -> list[AxisOutcome | None]:
    """An outcome for each axis, or None if it has no tested measure. Holm's correction goes over the axes."""
    places = [place for place, tests in enumerate(axes) if tests]
    plain = [_weighted_bonferroni(axes[place], PermutationTest.p_value) for place in places]
    failed = holm([min(p_values.values()) for p_values in plain], AXIS_LEVEL)
    # Allowing for links only weakens the evidence, so it need not be tried on a test that did not fail.
    linked = [
        _weighted_bonferroni(axes[place], PermutationTest.p_value_with_links) if has_failed else p_values
        for place, p_values, has_failed in zip(places, plain, failed, strict=True)
    ]
    robust = holm([min(p_values.values()) for p_values in linked], AXIS_LEVEL)

    outcomes: list[AxisOutcome | None] = [None] * len(axes)
    for place, p_plain, p_linked, has_failed, is_robust in zip(places, plain, linked, failed, robust, strict=True):
        to_blame = _to_blame(p_plain, len(places)) if has_failed else []
        robustly = _to_blame(p_linked, len(places)) if is_robust else []
        outcomes[place] = AxisOutcome(min(p_plain.values()), {name: name in robustly for name in to_blame})
    return outcomes


def _weighted_bonferroni(tests: WeightedTests, p_value_of: Callable[[PermutationTest], float]) -> dict[str, float]:
    """Each measure's p-value, divided by its share of the weights."""
    total = sum(weight for weight, _ in tests.values())
    return {name: min(p_value_of(test) * total / weight, 1) for name, (weight, test) in tests.items()}


def _to_blame(p_values: Mapping[str, float], axes: int) -> list[str]:
    """The strongest measure of a failed axis, and then each other that would have failed it alone."""
    limit = max(min(p_values.values()), AXIS_LEVEL / axes)
    return sorted((name for name, p_value in p_values.items() if p_value <= limit), key=lambda name: p_values[name])
