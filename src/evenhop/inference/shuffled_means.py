"""What a model that ignores the groups would show in a mean: values shuffled within each stratum, by their moments."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array
from evenhop.inference.chance import holm
from evenhop.inference.means import GroupMeans, effects_of
from evenhop.inference.testing import AXIS_LEVEL
from evenhop.measures.means import Sums

_DRAWS = 1000
_SHARE_FOR_EXTREMES = 0.25
"""Of a test's level. Drawing extreme values in makes it sharper, and blind to a gap that lies in them alone."""


@dataclass(frozen=True, eq=False)
class _Look:
    share_of_level: float
    z: Array
    """For each group, against the others."""
    design_effect: float

    def p_value(self, allow_for_links: bool) -> float:
        z = np.abs(self.z).max() / math.sqrt(self.design_effect if allow_for_links else 1)
        return (len(self.z) if len(self.z) > 2 else 1) * math.erfc(z / math.sqrt(2)) / self.share_of_level


@dataclass(frozen=True, eq=False)
class Shuffled:
    """One measure over one division."""

    groups: list[int]
    expected: Array
    """For each of `groups`, the mean that its strata alone would give it."""
    gap: float
    """The mean gap of the shuffles."""
    looks: tuple[_Look, _Look]
    """At the values with their extremes drawn in, and as they are."""

    def p_value(self, allow_for_links: bool = False) -> float:
        return min(1, *(look.p_value(allow_for_links) for look in self.looks))

    @property
    def extremes(self) -> tuple[int, int]:
        """The groups that are furthest below and above what their strata would give."""
        z = min(self.looks, key=lambda look: look.p_value(allow_for_links=False)).z
        return self.groups[z.argmin()], self.groups[z.argmax()]


def shuffle(sums: Sums, means: GroupMeans, random: np.random.Generator) -> Shuffled | None:
    if len(groups := means.judged) < 2:
        return None
    cells = sums.by_stratum
    nodes, totals = cells.nodes[groups], np.maximum(cells.nodes[groups].sum(axis=0), 1)
    level = cells.powers[0, groups].sum(axis=0) / totals
    if sums.is_weighted:
        # A heavy unit's value is surer than a light one's, so they cannot change places.
        expected = np.full(len(groups), np.average(sums.means[groups], weights=sums.weights[groups]))
        covariance = np.diag(sums.squares[groups] / np.square(sums.weights[groups]))
    else:
        sizes = sums.nodes[groups]
        expected = (cells.level[groups].sum(axis=1) + nodes @ level) / sizes
        variance = (cells.powers[1, groups].sum(axis=0) - totals * level**2).clip(0) / np.maximum(totals - 1, 1)
        covariance = (np.diag(nodes @ variance) - (nodes * variance / totals) @ nodes.T) / np.outer(sizes, sizes)
    drawn = random.multivariate_normal(expected, covariance, _DRAWS, check_valid="ignore", method="eigh")
    of_tamed, of_all = math.inf, math.inf
    if sums.links is not None:
        of_tamed, of_all = float(effects_of(sums, *sums.unexplained).of_gap[0]), means.effect_of_gap
    looks = (
        _Look(1 - _SHARE_FOR_EXTREMES, _z_scores(nodes, cells.tamed[:, groups]), of_tamed),
        _Look(_SHARE_FOR_EXTREMES, _z_scores(nodes, cells.powers[:, groups]), max(of_tamed, of_all)),
    )
    return Shuffled(groups, expected, float(np.ptp(drawn, axis=1).mean()), looks)


def _z_scores(nodes: Array, powers: Array) -> Array:
    """Of each group's sum, given the strata. `nodes` and each of `powers` are [group, stratum]."""
    totals = np.maximum(nodes.sum(axis=0), 1).astype(float)
    share, mean, (first, second, third) = nodes / totals, powers[0].sum(axis=0) / totals, powers
    excess = (first - nodes * mean).sum(axis=1)
    own = (second - 2 * mean * first + nodes * mean**2).clip(0) * totals / np.maximum(totals - 1, 1)
    of_shuffles = (share * (1 - share)) @ own.sum(axis=0)
    # Groups may differ in spread alone, which is no gap in the mean (Welch's case).
    unpooled = (np.square(1 - share) * own + np.square(share) * (own.sum(axis=0) - own)).sum(axis=1)
    variance = np.maximum(of_shuffles, unpooled)
    varies = of_shuffles > 1e-12 * second.sum()
    z = np.divide(excess, np.sqrt(variance), out=np.zeros(len(nodes)), where=varies)

    cubes = (third - 3 * mean * second + 3 * mean**2 * first - nodes * mean**3).sum(axis=0)
    cubes *= totals**2 / np.maximum((totals - 1) * (totals - 2), 1)
    skew = np.divide(
        (share * (1 - share) * (1 - 2 * share)) @ cubes, of_shuffles**1.5, out=np.zeros(len(z)), where=varies
    )
    # A long tail on the side of the excess makes it likelier: Wilson and Hilferty's (1931) cube root.
    lean = np.maximum(skew * np.sign(z), 1e-6)
    return np.asarray(np.sign(z) * np.minimum(np.abs(z), 6 / lean * (np.cbrt(1 + lean * np.abs(z) / 2) - 1) + lean / 6))


@dataclass(frozen=True)
class Tested:
    """An axis, by all its measures."""

    p_value: float
    failed: dict[str, bool]
    """The measures that made it fail, the strongest first, and whether each is robust."""


def run_tests(axes: Sequence[Mapping[str, tuple[float, Shuffled]]]) -> list[Tested | None]:
    """Each axis has the weight and the shuffles of each tested measure. Holm's correction goes over the axes."""
    places = [place for place, measures in enumerate(axes) if measures]
    plain, linked = ([_weighted(axes[place], allow) for place in places] for allow in (False, True))
    failed, robust = (holm([min(each.values()) for each in family], AXIS_LEVEL) for family in (plain, linked))
    tested: list[Tested | None] = [None] * len(axes)
    for place, p, p_linked, has_failed, is_robust in zip(places, plain, linked, failed, robust, strict=True):
        limit, linked_limit = (max(min(each.values()), AXIS_LEVEL / len(places)) for each in (p, p_linked))
        names = sorted((name for name in p if has_failed and p[name] <= limit), key=lambda name: p[name])
        tested[place] = Tested(min(p.values()), {name: is_robust and p_linked[name] <= linked_limit for name in names})
    return tested


def _weighted(measures: Mapping[str, tuple[float, Shuffled]], allow_for_links: bool) -> dict[str, float]:
    total = sum(weight for weight, _ in measures.values())
    return {name: min(each.p_value(allow_for_links) * total / weight, 1) for name, (weight, each) in measures.items()}
