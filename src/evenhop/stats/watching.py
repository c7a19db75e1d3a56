"""Whether a figure has left its baseline, looked at again in every period. docs/monitoring.md has the method.

Whatever is said of a period rests on that period and earlier ones alone.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.stats.intervals import Z_OF_POWER, Z
from evenhop.stats.variation import Variation, Watched
from evenhop.stats.windows import Contrast, against_the_baseline

HORIZON, FALSE_ALARMS = 24, 0.05
"""A steady model raises any alert within so many periods with at most this chance."""
_OF_LONGER_WINDOWS = 1 / 3
"""Of the false alarms that two periods get. A slow decay has more time, and so more evidence to spare."""
_HARMFUL, _AMPLE, _LEAST_NEED = 0.15, 5, 0.1
"""A step that a rate's test should show, the standard errors that are ample for it, and a floor to a group's weight."""
_RECOVERED = 3
"""The log likelihood ratio, for the baseline against the changed level, at which a change is over."""
_EXPLAINS = 0.25
"""The share of a change that the mix of nodes must explain, for it to be reported without an alert."""
_LONGEST_WINDOW, _SINGLE_TEST = 32, 0.01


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


def _angle(rate: Array) -> Array:
    """On this scale, a rate's error is the same at every level."""
    return np.asarray(np.arcsin(np.sqrt(rate)))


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
        """[group]: the last few judged periods, whatever they show. `signals` must have been run through.

        Here, any change for the worse that is not minor, under every mix, `is_of_the_model`.
        """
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
            now = self._signal(window, self._contrast(window), group, was.since, was.is_of_the_model)
            found[group] = now if now.cases >= self._watched.min_count else was._replace(period=now.period)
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

    def _signal(self, window: Array, contrast: Contrast, group: int, since: int, is_of_the_model: bool) -> Signal:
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

    def _contrast(self, window: Array) -> Contrast:
        return against_the_baseline(self.variation, window, window[-1] in self._alarmed)
