"""One measure of a monitor, watched in all its groups."""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.axes import attribute_of, column_of
from evenhop.measures.period_sums import EVERYONE, SHARE, Observed, PeriodSums
from evenhop.measures.period_totals import Strata, Totals, side_by_side
from evenhop.records.monitor import AlertFigures, KnownGap, Parts, PeriodFigure, Reach
from evenhop.stats.intervals import Z, count_pairs, critical_value, wilson
from evenhop.stats.mix import mix_effect
from evenhop.stats.variation import Watched
from evenhop.stats.watching import Signal, Watch

_HARM = {"higher": -1, "lower": 1, None: 0}
_KNOWN_LEVEL = 0.99


class Found(NamedTuple):
    figures: AlertFigures
    period: int
    is_alert: bool
    """Otherwise it is a shift."""
    gravity: float
    """The change, in standard errors."""


class WatchedSums:
    def __init__(
        self,
        sums: PeriodSums,
        observed: Observed,
        baseline: int,
        *,
        level: float,
        tolerance: float,
        gated: float,
        min_count: int,
        alarmed: Container[int],
    ) -> None:
        """`level` and `alarmed` are as in `Watch`. No change is minor that is past the limit that it is `gated` at."""
        self.sums, self._observed, self._baseline, self._min_count = sums, observed, baseline, min_count
        self.groups = [(axis, name) for axis in sums.by_axis for name in observed.groups[axis]]
        self.totals = totals = side_by_side(list(sums.by_axis.values()))
        base = totals.pooled(slice(baseline))
        # In a measure's own unit, a tolerance of 0.05 is a tenth of the spread between nodes.
        spread = np.sqrt(quotient(base.noise * base.cases, base.mass**2))[0]
        self.least = min(tolerance * (1 if sums.is_share else 2 * float(spread)), gated)
        mixes, mix_variances = self._mixes()
        self._watched = Watched(
            totals,
            mixes,
            mix_variances,
            sums.is_rate,
            _HARM[sums.better],
            self.least,
            min_count,
            self._are_distinct(base),
        )
        self._watch = Watch(self._watched, baseline, level, alarmed)
        self._variation, self._signals = self._watch.variation, list(self._watch.signals())
        self.judged_in = int(self._watch.judged[-1]) if len(self._watch.judged) else None

    def _are_distinct(self, base: Totals) -> Array:
        """The outer quantiles of degree are often its tails, and an axis may have only one group."""
        seen: dict[tuple[str, str], int] = {}
        firsts = [seen.setdefault((column_of(axis), name), place) for place, (axis, name) in enumerate(self.groups)]
        is_everyone = np.isclose(base.mass, base.mass[0]) & (self.groups[0][0] == EVERYONE)
        return np.asarray((firsts == np.arange(len(firsts))) & ~np.append(False, is_everyone[1:]))

    def _mixes(self) -> tuple[Array, Array]:
        """By the number of neighbours, and by each attribute. Without strata, a group's is taken to be everyone's."""
        by_axis, ways = self.sums.by_axis, []
        for way in ("degree", *filter(attribute_of, by_axis)):
            parts = []
            of_everyone = self._of_everyone(way) if {EVERYONE, way} <= by_axis.keys() else np.zeros(1)
            for axis, own in by_axis.items():
                if way == "degree" and axis in self.sums.strata:
                    parts.append(np.array(mix_effect(self.sums.strata[axis], own.cases, self._baseline)))
                else:
                    parts.append(np.zeros((2, *own.mass.shape)) + of_everyone * (column_of(axis) != way))
            ways.append(np.concatenate(parts, axis=2))
        effects, variances = np.swapaxes(ways, 0, 1)
        return effects, variances

    def _of_everyone(self, axis: str) -> Array:
        groups = self.sums.by_axis[axis]
        nodes = self._observed.nodes[axis] * groups.mass.any(axis=1, keepdims=True)
        if axis in self.sums.strata:
            nodes = self.sums.strata[axis].nodes.sum(axis=2)
        strata = Strata(*(each[:, None] for each in (nodes, groups.mass, groups.total)))
        return np.array(mix_effect(strata, self.sums.by_axis[EVERYONE].cases, self._baseline))

    @property
    def variation(self) -> float | None:
        factors = self._variation.before(-1)[0][self._variation.is_watched]
        return float(np.median(factors)) if len(factors) else None

    def found(self) -> Iterator[Found]:
        for signal in self._signals:
            if self._watched.counts[signal.group]:
                yield self._found(signal, *self.groups[signal.group])

    def latest(self, length: int) -> list[Found]:
        """Each group's change in the last few periods, whether or not it is beyond chance."""
        signals = [] if self.judged_in is None else self._watch.latest(length)
        return [self._found(each, *self.groups[each.group]) for each in signals if each is not None]

    def _found(self, signal: Signal, axis: str, group: str, against: str | None = None) -> Found:
        names, change = self._observed.names, signal.after - signal.before
        low, high = change - Z * signal.error, change + Z * signal.error
        if self.sums.is_share and against is None:
            low, high = min(max(low, -signal.before), change), max(min(high, 1 - signal.before), change)
        figures = AlertFigures(
            period=names[signal.period],
            axis=axis or None,
            group=group if axis else None,
            measure=self.sums.name,
            against=against,
            since=names[signal.since],
            start=names[signal.start],
            before=signal.before,
            after=signal.after,
            value=change,
            low=low,
            high=high,
            from_mix=change if self.sums.name == SHARE else signal.from_mix,
            cases=signal.cases,
        )
        is_alert = signal.is_of_the_model and self.sums.name != SHARE
        return Found(figures, signal.period, is_alert, abs(change) / max(signal.error, 1e-12))

    @cached_property
    def _widest_gaps(self) -> list[tuple[int, int]]:
        """On each axis that has a gap in the baseline, the worst group and the best."""
        variation, harm, pairs = self._variation, self._watched.harm, []
        losses = harm * variation.base.values
        variances = variation.of_base * variation.before(self._baseline)[0]
        for axis in self.sums.by_axis if harm else ():
            own = np.array([each == axis for each, _ in self.groups]) & variation.is_watched
            if (places := np.flatnonzero(own)).size < 2:
                continue
            errors = np.sqrt(variances[places, None] + variances[places])
            gaps = losses[places, None] - losses[places]
            sure = gaps - critical_value(_KNOWN_LEVEL, count_pairs(len(places))) * errors
            worst, best = np.unravel_index(sure.argmax(), sure.shape)
            is_new = self._watched.counts[places[[worst, best]]].any()
            if sure[worst, best] > 0 and gaps[worst, best] + Z * errors[worst, best] >= self.least and is_new:
                pairs.append((int(places[worst]), int(places[best])))
        return pairs

    def known(self) -> list[KnownGap]:
        values = self._variation.base.values.tolist()
        return [
            KnownGap(
                self.groups[worst][0],
                self.sums.name,
                self.groups[worst][1],
                self.groups[best][1],
                values[worst],
                values[best],
            )
            for worst, best in self._widest_gaps
        ]

    def grown_gaps(self, level: float) -> Iterator[Found]:
        """Those that grow while their worse group raises no alert, as when all the others get better."""
        if not (pairs := self._widest_gaps):
            return
        watched, (worst, best) = self._watched, np.transpose(pairs)
        cases = np.minimum(*(self.totals.cases[:, each] for each in (worst, best)))
        variances = self._factors * self._variation.sampling
        gaps = watched.harm * (self.totals.values[:, worst] - self.totals.values[:, best])
        of_gaps = replace(
            watched,
            totals=Totals(cases, cases, cases * gaps, cases**2 * (variances[:, worst] + variances[:, best])),
            mixes=watched.harm * (watched.mixes[..., worst] - watched.mixes[..., best]),
            mix_variances=np.maximum(watched.mix_variances[..., worst], watched.mix_variances[..., best]),
            is_rate=False,
            harm=1,
            counts=np.ones(len(pairs), bool),
        )
        told = {(each.period, each.group) for each in self._signals}
        for signal in Watch(of_gaps, self._baseline, level).signals():
            own, other = pairs[signal.group]
            if (signal.period, own) not in told:
                yield self._found(signal, *self.groups[own], against=self.groups[other][1])

    @cached_property
    def _factors(self) -> Array:
        """[period, group]: how much variation was known of by then."""
        return np.array([self._variation.before(period)[0] for period in range(len(self.totals.mass))])

    def reach(self) -> list[Reach]:
        steps, sizes = self._watch.reach(), np.hstack([self._observed.nodes[axis] for axis in self.sums.by_axis])
        is_listed = self._watched.counts & (sizes[: self._baseline].sum(axis=0) >= self._min_count)
        return [
            Reach(axis or None, name if axis else None, None if np.isnan(step) else step)
            for (axis, name), step, listed in zip(self.groups, steps.tolist(), is_listed, strict=True)
            if listed or not axis
        ]

    def parts(self, period: int) -> dict[str, Parts]:
        everyone, parts = self.sums.by_axis[EVERYONE], {}
        if min(everyone.cases[period, 0], self._variation.base.cases[0]) < self._min_count:
            return {}
        change = float(everyone.values[period, 0] - self._variation.base.values[0])
        for axis, groups in self.sums.by_axis.items():
            now, base = groups.at(period), groups.pooled(slice(self._baseline))
            if axis != EVERYONE and now.mass.any() and base.mass.any():
                rates = np.where(base.mass > 0, base.values, usual := base.total.sum() / base.mass.sum())
                shares = float(np.average(rates, weights=now.mass) - usual)
                parts[axis] = Parts(shares, change - shares)
        return parts

    def figures(self) -> Iterator[tuple[int, tuple[str, str], PeriodFigure]]:
        """By period and group, those that rest on enough cases."""
        totals, variation, values = self.totals, self._variation, self.totals.values
        if self.sums.is_rate:
            trials = quotient(totals.mass**2, totals.noise)
            values = values.clip(0, 1)
            low, high = wilson(values * trials, trials)
        else:
            low, high = (values + side * Z * np.sqrt(quotient(totals.noise, totals.mass**2)) for side in (-1, 1))
        width = Z * np.sqrt(self._factors * (variation.sampling + variation.of_base))
        columns = np.array([values, low, high, variation.base.values - width, variation.base.values + width])
        columns = columns.clip(0, 1) if self.sums.is_share else columns
        for period, group in np.argwhere(totals.cases >= self._min_count).tolist():
            value, least, most, *usual = columns[:, period, group].tolist()
            band = usual if variation.is_watched[group] else [None, None]
            figure = PeriodFigure(value, min(least, value), max(most, value), int(totals.cases[period, group]), *band)
            yield period, self.groups[group], figure
