"""Whether a figure has left its baseline, looked at again in every period. docs/monitoring.md has the method.

Whatever is said of a period rests on that period and earlier ones alone.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.period_sums import Totals
from evenhop.stats.contrasts import LEAST_RATIO
from evenhop.stats.intervals import Z_OF_POWER, Z

HORIZON, FALSE_ALARMS = 24, 0.05
"""A steady model raises any alert within so many periods with at most this chance."""
_OF_LONGER_WINDOWS = 1 / 3
"""Of the false alarms that two periods get. A slow decay has more time, and so more evidence to spare."""
_HARMFUL, _AMPLE, _LEAST_NEED = 0.15, 5, 0.1
"""A step that a rate's test should show, the standard errors that are ample for it, and a floor to a group's weight."""
_POOLED_FREEDOM = 12
"""As how many periods the other groups' variation counts beside a group's own."""
_MOST_FREEDOM = 6
"""Rings of errors have heavy tails, however well their variance is known."""
_WILDEST = 12
"""The most that one step between two periods may count, as a multiple of the usual variance."""
_RECOVERED = 3
"""The log likelihood ratio, for the baseline against the changed level, at which a change is over."""
_EXPLAINS = 0.25
"""The share of a change that the mix of nodes must explain, for it to be reported without an alert."""
_LONGEST_WINDOW, _SINGLE_TEST = 32, 0.01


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


class Signal(NamedTuple):
    """A change that stands in a period. Its figures are of the periods from `start` up to that one."""

    period: int
    group: int
    since: int
    start: int
    before: float
    after: float
    error: float
    from_mix: float
    cases: int
    is_of_the_model: bool
    """False where the mix of nodes may be all that has changed."""


class _Contrast(NamedTuple):
    """Some periods against the baseline. Each is [group], and evidence is in standard errors."""

    change: Array
    error: Array
    evidence: Array
    own_evidence: Array
    """What is left of it under any of the mixes."""
    from_mix: Array
    cases: Array


def _angle(rate: Array) -> Array:
    """On this scale, a rate's error is the same at every level."""
    return np.asarray(np.arcsin(np.sqrt(rate)))


class Variation:
    """How much more than by sampling the periods differ, as a factor on each group's variance.

    It starts from the baseline, and goes on with the steps from one period to the next, which a decay hardly touches.
    """

    def __init__(self, watched: Watched, baseline: int) -> None:
        totals, self._watched = watched.totals, watched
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
        if not self._watched.is_rate:
            return quotient(totals.noise * totals.cases, totals.mass**2)
        return np.asarray((rate := self.smoothed(totals)) * (1 - rate))

    @staticmethod
    def smoothed(rates: Totals) -> Array:
        trials = quotient(rates.mass**2, rates.noise)
        return np.asarray((rates.values.clip(0, 1) * trials + 0.5) / (trials + 1))

    def variance(self, totals: Totals, unit: Array | None = None) -> Array:
        """Of a figure, by sampling alone. A mean is never surer than the baseline's nodes would make it."""
        if self._watched.is_rate:
            return np.asarray((self._unit(totals) if unit is None else unit) * quotient(totals.noise, totals.mass**2))
        return quotient(np.maximum(self._unit(totals), self._unit_of_base), totals.cases)

    def _estimated(self) -> tuple[Array, Array]:
        """Each group's factor, and its degrees of freedom."""
        squares, freedom = self._sums
        all_squares, all_freedom = self._sums[:, self._watched.counts].sum(axis=1)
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
            counts = is_calm & self.is_watched & (self._watched.totals.mass[pair] > 0).all(axis=0)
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
        mass, sampling = self._watched.totals.mass[periods], self.sampling[periods]
        beyond = (mass**2 * np.maximum(sampling, self.typical)).sum(axis=0)
        return np.asarray(1 + (factor - 1) * quotient(beyond, (mass**2 * sampling).sum(axis=0)))


class Watch:
    def __init__(self, watched: Watched, baseline: int, level: float, alarmed: Container[int] = ()) -> None:
        """`level` is this measure's part of `FALSE_ALARMS`.

        In the periods that are `alarmed` by another measure, one more alert cannot raise the chance of any. The first
        group, which has all the nodes, then needs only the evidence of a single test.
        """
        self._watched, self._baseline, self._alarmed = watched, baseline, alarmed
        self.variation = Variation(watched, baseline)
        needs = self._needs()
        in_all = max(needs[self.variation.is_watched & watched.counts].sum(), 1) * (1 if watched.harm else 2)
        self._tails = level * needs / in_all / HORIZON

    def _needs(self) -> Array:
        """[group]: its weight among the false alarms. One that would show a harmful step anyway needs fewer."""
        if not (self._watched.is_rate and self._watched.harm):
            return np.ones(len(self._watched.counts))
        rate = self.variation.smoothed(self.variation.base)
        step = _angle((rate + self._watched.harm * _HARMFUL).clip(0, 1)) - _angle(rate)
        evidence = quotient(np.abs(step) * 2 * np.sqrt(rate * (1 - rate)), self._error_of_two(self._baseline))
        return np.asarray((_AMPLE / evidence.clip(_AMPLE)) ** 6).clip(_LEAST_NEED)

    def _error_of_two(self, period: int) -> Array:
        """[group]: of two periods like the baseline's, against it."""
        variation = self.variation
        return np.asarray(np.sqrt(variation.before(period)[0] * (variation.typical / 2 + variation.of_base)))

    def signals(self) -> Iterator[Signal]:
        totals, variation = self._watched.totals, self.variation
        groups, judged = totals.mass.shape[1], np.flatnonzero(totals.mass.any(axis=1))
        standing: dict[int, Signal] = {}
        recovery, fresh_from = np.zeros(groups), np.full(groups, self._baseline)
        for period in range(self._baseline, len(totals.mass)):
            so_far = judged[judged <= period]
            if period not in so_far:
                variation.take_in(period, None, np.zeros(groups, bool))
                continue
            for group, signal in list(standing.items()):
                recovery[group] = max(recovery[group] + self._for_recovery(signal, period), 0)
                if recovery[group] > _RECOVERED:
                    del standing[group]
                    recovery[group], fresh_from[group] = 0, period
            watched = so_far[so_far >= self._baseline][-_LONGEST_WINDOW:]
            standing = self._standing(watched, standing, fresh_from)
            yield from (standing[group] for group in sorted(standing))
            is_calm = ~np.isin(np.arange(groups), list(standing)) & (fresh_from < max(period, self._baseline + 1))
            variation.take_in(period, int(so_far[-2]) if len(so_far) > 1 else None, is_calm)

    @property
    def judged(self) -> Array:
        """The periods after the baseline."""
        periods = np.flatnonzero(self._watched.totals.mass[:, self.variation.is_watched].any(axis=1))
        return periods[periods >= self._baseline]

    def latest(self, length: int) -> list[Signal | None]:
        """[group]: the last few judged periods, whatever they show. `signals` must have been run through."""
        window = self.judged[-length:]
        contrast = self._contrast(window)
        is_known = self.variation.is_watched & (contrast.cases >= self._watched.min_count)
        return [
            self._signal(window, contrast, group, int(window[0]), contrast.own_evidence[group] > 0) if known else None
            for group, known in enumerate(is_known)
        ]

    def reach(self) -> Array:
        """[group]: about the least step that two periods like the baseline's would show, nine times in ten."""
        variation = self.variation
        step = (Z_OF_POWER + self._limits(np.array([-1]))) * self._error_of_two(-1)
        if self._watched.is_rate:
            rate = variation.smoothed(variation.base)
            angle = _angle(rate) + (self._watched.harm or -1) * step / (2 * np.sqrt(rate * (1 - rate)))
            step = np.where((angle > 0) & (angle < np.pi / 2), np.abs(np.sin(angle) ** 2 - rate), 1)
        return np.where(variation.is_watched, np.maximum(step, self._watched.least), np.nan)

    def _standing(self, periods: Array, earlier: dict[int, Signal], fresh_from: Array) -> dict[int, Signal]:
        """In the last of the `periods`. A change is told by the latest few periods that show it."""
        lengths = sorted({min(2**power, len(periods)) for power in range(max(self._baseline.bit_length(), 3) + 1)})
        found: dict[int, Signal] = {}
        for window in (periods[-length:] for length in lengths):
            limit = self._limits(window)
            if periods[-1] in self._alarmed:
                limit[0] = -special.stdtrit(self.variation.for_window(window)[1][0], _SINGLE_TEST)
            if not self._may_stand_out(window, limit):
                continue
            contrast = self._contrast(window)
            is_of_the_model = contrast.own_evidence >= limit
            is_of_the_mix = (contrast.evidence >= limit) & (quotient(contrast.from_mix, contrast.change) >= _EXPLAINS)
            for group in np.flatnonzero((is_of_the_model | is_of_the_mix) & (window[0] >= fresh_from)).tolist():
                if group in found and found[group].is_of_the_model >= is_of_the_model[group]:
                    continue
                was = earlier.get(group)
                if was is None or (was.after - was.before) * contrast.change[group] < 0:
                    since, was_of_the_model = self._onset(periods[periods >= fresh_from[group]], group), False
                else:
                    since, was_of_the_model = was.since, was.is_of_the_model
                found[group] = self._signal(window, contrast, group, since, was_of_the_model or is_of_the_model[group])
        for group in earlier.keys() - found.keys():
            window, was = periods[periods >= earlier[group].since], earlier[group]
            found[group] = self._signal(window, self._contrast(window), group, was.since, was.is_of_the_model)
        return found

    def _limits(self, window: Array) -> Array:
        tails = self._tails * (1 if len(window) <= 2 else _OF_LONGER_WINDOWS)
        return np.asarray(-special.stdtrit(self.variation.for_window(window)[1], tails))

    def _may_stand_out(self, window: Array, limits: Array) -> bool:
        """A quick bound, which spares most windows their test. No evidence is half as large again as this z."""
        mass, variation = self._watched.totals.mass[window], self.variation
        excess = self._watched.totals.total[window].sum(axis=0) - variation.base.values * mass.sum(axis=0)
        variance = (mass**2 * variation.sampling[window]).sum(axis=0) + mass.sum(axis=0) ** 2 * variation.of_base
        return bool((1.5 * np.abs(excess) > limits * np.sqrt(variance * variation.for_window(window)[0])).any())

    def _signal(self, window: Array, contrast: _Contrast, group: int, since: int, is_of_the_model: bool) -> Signal:
        before = float(self.variation.base.values[group])
        return Signal(
            period=int(window[-1]),
            group=group,
            since=since,
            start=int(window[0]),
            before=before,
            after=before + float(contrast.change[group]),
            error=float(contrast.error[group]),
            from_mix=float(contrast.from_mix[group]),
            cases=int(contrast.cases[group]),
            is_of_the_model=bool(is_of_the_model),
        )

    def _onset(self, periods: Array, group: int) -> int:
        """The likeliest period for one step from the baseline to a new level."""
        totals, base = self._watched.totals.at(periods[::-1], group), self.variation.base.values[group]
        excess = np.abs((totals.total - base * totals.mass).cumsum())
        return int(periods[::-1][quotient(excess, np.sqrt(totals.mass.cumsum())).argmax()])

    def _for_recovery(self, signal: Signal, period: int) -> float:
        """One period's log likelihood ratio. A large change is taken as modest, since half of it is no recovery."""
        factor = self.variation.before(signal.since)[0][signal.group]
        if not (error := np.sqrt(factor * self.variation.sampling[period, signal.group])):
            return 0
        change, now = signal.after - signal.before, self._watched.totals.values[period, signal.group] - signal.before
        if abs(now) + Z * error < self._watched.least / 2 and abs(now) < abs(change) / 2:
            return np.inf
        size = min(abs(change) / error, 3)
        return float(size * (size / 2 - np.sign(change) * now / error))

    def _contrast(self, window: Array) -> _Contrast:
        watched, variation, base = self._watched, self.variation, self.variation.base
        now, (factor, _) = watched.totals.pooled(window), variation.for_window(window)
        change, widening = now.values - base.values, variation.widening(window, factor)
        side = np.sign(change) if not watched.harm else np.full(len(change), watched.harm)
        error = np.sqrt(variation.variance(now) * widening + variation.of_base * factor)

        weights = quotient(watched.totals.mass[window], now.mass)
        mixes, mix_variances = (
            (each[:, window] * weights).sum(axis=1) for each in (watched.mixes, watched.mix_variances)
        )
        mixes, mix_variances = (np.vstack([np.zeros(len(change)), each]) for each in (mixes, mix_variances))
        evidence = side * self._deviation(now, widening, base.values + mixes, factor, mix_variances)
        is_minor = np.abs(change - mixes) + Z * error < watched.least
        if watched.is_rate:  # From 0.5% to 3.5% is no minor change.
            smaller, larger = np.sort(np.broadcast_arrays(now.values, base.values + mixes), axis=0)
            is_minor &= smaller >= LEAST_RATIO * larger
        lasting = 2 * self._without_the_worst(window, side, factor)
        lasting[0] = np.inf if window[-1] in self._alarmed else lasting[0]
        evidence = np.minimum(evidence, lasting) * ~is_minor
        evidence *= variation.is_watched & (now.cases >= watched.min_count)
        from_mix = np.take_along_axis(mixes, (mixes * side).argmax(axis=0)[None], axis=0)[0]
        return _Contrast(change, error, evidence[0], evidence.min(axis=0), from_mix, now.cases)

    def _without_the_worst(self, window: Array, side: Array, factor: Array) -> Array:
        """One bad period may be one large ring of errors. Alone, it needs twice the evidence."""
        totals, base = self._watched.totals.at(window), self.variation.base
        if len(window) > 1:
            worst = (side * (totals.total - base.values * totals.mass)).argmax(axis=0)
            totals = Totals(*(each * (np.arange(len(window))[:, None] != worst) for each in totals))
        rest, widening = totals.pooled(slice(None)), self.variation.widening(window, factor)
        evidence = side * self._deviation(rest, widening, base.values, factor, np.zeros(1))
        return np.asarray(evidence if len(window) > 1 else evidence / 4)

    def _deviation(self, now: Totals, widening: Array, expected: Array, factor: Array, mix_variance: Array) -> Array:
        """In standard errors. Of rates, it is the root of the likelihood ratio, which holds far out in the tails."""
        variation, change = self.variation, now.values - expected
        of_base = factor * variation.of_base * (1 + mix_variance)
        if not self._watched.is_rate:
            error = np.sqrt(variation.variance(now) * widening + of_base)
            return np.asarray(change / error.clip(1e-9 * np.abs(expected) + 1e-300) * (now.mass > 0))
        trials = [
            quotient(now.mass**2, now.noise * widening),
            quotient(variation.base.mass**2, variation.base.noise * factor * (1 + mix_variance)),
        ]
        rates = [now.values, expected.clip(0, 1)]
        common = quotient(trials[0] * rates[0] + trials[1] * rates[1], trials[0] + trials[1]).clip(1e-12, 1 - 1e-12)
        deviance = sum(
            2 * size * (special.rel_entr(rate.clip(0, 1), common) + special.rel_entr(1 - rate.clip(0, 1), 1 - common))
            for size, rate in zip(trials, rates, strict=True)
        )
        return np.asarray(np.sign(change) * np.sqrt(np.maximum(deviance, 0)))
