"""A measure's baseline, and how much its periods vary."""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.period_totals import Totals

_POOLED_FREEDOM = 12
"""As how many periods the other groups' variation counts beside a group's own."""
_MOST_FREEDOM = 6
"""Rings of errors have heavy tails, however well their variance is known."""
_WILDEST = 12
"""The most that one step between two periods may count, as a multiple of the usual variance."""


@dataclass(frozen=True, eq=False)
class Watched:
    """One measure of many groups."""

    totals: Totals
    """[period, group]. A period that is not judged has nothing."""
    mixes: Array
    """[way, period, group]: how far a figure would have moved if only the mix of nodes had, for some ways to tell."""
    mix_variances: Array
    """Of each, as a multiple of the variance of the baseline's figure."""
    is_rate: bool
    harm: int
    """1 if a rise is bad, -1 if a fall is, and 0 for either."""
    least: float
    """A change that is surely smaller is minor."""
    min_count: int
    counts: Array
    """[group]: whether it adds to what is known of how much periods vary. A group that repeats another does not."""


class Variation:
    """How much more than by sampling the periods differ, as a factor on each group's variance.

    It starts from the baseline, and goes on with the steps from one period to the next, which a decay hardly touches.
    """

    def __init__(self, watched: Watched, baseline: int) -> None:
        totals, self.watched = watched.totals, watched
        self.base = base = totals.pooled(slice(baseline))
        self.is_watched = base.cases >= watched.min_count
        self._unit_of_base = self._unit(base)
        self.sampling, self.of_base = self.variance(totals, self._unit_of_base), self.variance(base)
        self.residuals = (totals.values - base.values - watched.mixes[0]) * (totals.mass > 0)
        is_seen = (totals.mass[:baseline] > 0) & self.is_watched
        self.typical = quotient((self.sampling[:baseline] * is_seen).sum(axis=0), is_seen.sum(axis=0))
        squares = quotient(self.residuals[:baseline] ** 2, self.sampling[:baseline]).sum(axis=0) * self.is_watched
        self._sums = np.array([squares, (is_seen.sum(axis=0) - 1).clip(0)])
        self._factors = [self._estimated()] * (baseline + 1)

    def _unit(self, totals: Totals) -> Array:
        """The variance of one node's value."""
        if not self.watched.is_rate:
            return quotient(totals.noise * totals.cases, totals.mass**2)
        return np.asarray((rate := self.smoothed(totals)) * (1 - rate))

    @staticmethod
    def smoothed(rates: Totals) -> Array:
        trials = quotient(rates.mass**2, rates.noise)
        return np.asarray((rates.values.clip(0, 1) * trials + 0.5) / (trials + 1))

    def variance(self, totals: Totals, unit: Array | None = None) -> Array:
        """Of a figure, by sampling alone. A mean is never surer than the baseline's nodes would make it."""
        if self.watched.is_rate:
            return np.asarray((self._unit(totals) if unit is None else unit) * quotient(totals.noise, totals.mass**2))
        return quotient(np.maximum(self._unit(totals), self._unit_of_base), totals.cases)

    def _estimated(self) -> tuple[Array, Array]:
        """Each group's factor, and its degrees of freedom."""
        squares, freedom = self._sums
        all_squares, all_freedom = self._sums[:, self.watched.counts].sum(axis=1)
        if not all_freedom:
            return np.ones(len(squares)), np.full(len(squares), np.inf)
        pooled = all_squares / all_freedom
        # A shock that hits all nodes alike stands out more in a large group, and the others say less about it.
        cases = self.base.cases
        size = np.sqrt(cases / np.median(cases[self.is_watched])).clip(1)
        expected = pooled + max(pooled - 1, 0) * (size - 1)
        # Where rings are at work, groups also differ more in how much they have of them.
        trust = _POOLED_FREEDOM / size / max(pooled, 1) ** 2
        factor = np.maximum((squares + trust * expected) / (freedom + trust), max(pooled, 1))
        # Only what lies beyond sampling is estimated (Satterthwaite, 1946).
        of_own = ((factor - max(pooled, 1)) / factor) ** 2 / freedom.clip(1)
        of_pooled = (max(pooled - 1, 0) / factor) ** 2 / np.clip(all_freedom / 2, 1, _MOST_FREEDOM)
        return factor, 1 / (of_own + of_pooled).clip(1e-9)

    def take_in(self, period: int, earlier: int | None, is_calm: Array) -> None:
        """`earlier` is the last period before it that was judged."""
        if earlier is not None:
            pair = [earlier, period]
            counts = is_calm & self.is_watched & (self.watched.totals.mass[pair] > 0).all(axis=0)
            step = quotient(np.diff(self.residuals[pair], axis=0)[0] ** 2, self.sampling[pair].sum(axis=0))
            # Steps overlap, so each is worth two thirds of a free period.
            self._sums += 2 / 3 * counts * np.array([np.minimum(step, _WILDEST * self._factors[-1][0]), counts])
        self._factors.append(self._estimated())

    def before(self, period: int) -> tuple[Array, Array]:
        return self._factors[period]

    def for_window(self, periods: Array) -> tuple[Array, Array]:
        """Without the last two steps, one of which may be the very change that is sought."""
        return self.before(periods[-2:][0])

    def widening(self, periods: Array, factor: Array) -> Array:
        """The factor for these periods together. A shock that hits all nodes alike does not shrink as they multiply."""
        mass, sampling = self.watched.totals.mass[periods], self.sampling[periods]
        beyond = (mass**2 * np.maximum(sampling, self.typical)).sum(axis=0)
        return np.asarray(1 + (factor - 1) * quotient(beyond, (mass**2 * sampling).sum(axis=0)))
