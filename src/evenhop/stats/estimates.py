"""A model's rates and gaps over one table of groups, each with its interval."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import PREDICTION, GroupCells
from evenhop.measures.gaps import GapKind
from evenhop.measures.margins import Margins, observed_and_probed, of_each_label
from evenhop.measures.measure import RECALL, Measure, Rates
from evenhop.measures.weights import Weighed
from evenhop.stats.chance import affordable_draws, shuffled, tail_probability
from evenhop.stats.dependence import DesignEffects, Residuals, design_effects
from evenhop.stats.intervals import (
    GAP_LEVEL,
    Interval,
    Z,
    count_pairs,
    pair_bounds,
    rate_limits,
    ratio_bounds,
    resampling_errors,
    weighted_mean,
)


@dataclass(frozen=True, eq=False)
class MeasureEstimates:
    """One measure's rates in each group, and what their uncertainty rests on."""

    rates: Rates
    residuals: Residuals
    effects: DesignEffects


class Estimates:
    """Works out each figure when it is first asked for.

    All draws come from one generator, so the order in which figures are asked for decides their last digits.
    """

    def __init__(self, table: GroupCells, random: np.random.Generator, prediction: str = PREDICTION) -> None:
        self.table, self._random = table, random
        self.weighed = weighed = Weighed.of(table, prediction)
        effective_labels = weighed.effective_labels if weighed else None
        self.margins, self._probed = observed_and_probed(table, prediction, effective_labels)
        """They count nodes, whatever their weights."""
        self._by_label = of_each_label(table.cells, prediction)
        self._draws = affordable_draws(self.margins.predicted.size)
        self._measured: dict[Measure, MeasureEstimates] = {}
        self._errors: dict[Measure, Array] = {}
        self._pairs: dict[Measure, tuple[Array, Array]] = {}
        self._chance: dict[Measure, Array] = {}

    def of(self, measure: Measure) -> MeasureEstimates:
        if measure not in self._measured:
            rates = measure.rates(self.margins, self.table.min_count, self.table.large)
            on_sides = measure.residuals(self._probed, rates)
            residuals = Residuals(
                on_sides=on_sides,
                by_label=measure.residuals(self._by_label, rates),
                variance=rates.hits * (1 - rates.values),
                totals=rates.totals,
                sides=np.broadcast_to(measure.totals(self._probed), on_sides.shape),
            )
            # Links are measured on the labels as they are: weights shift a rate's log-odds, and leave their variance.
            if self.weighed and measure.of_decisions:
                rates = self.weighed.rates(measure, self.table.min_count, self.table.large)
            self._measured[measure] = MeasureEstimates(rates, residuals, design_effects(self.table, residuals))
        return self._measured[measure]

    def errors(self, measure: Measure) -> Array:
        """[draw, group, column]: the rates' bootstrap errors, widened by the design effect of a gap."""
        if measure not in self._errors:
            measured = self.of(measure)
            errors = resampling_errors(measured.rates, self._draws, self._random, columns_add_up=measure.columns_add_up)
            self._errors[measure] = measured.effects.widen(errors, self._random)
        return self._errors[measure]

    def rate(self, measure: Measure, group: int) -> Interval | None:
        """One group's rate with its Wilson interval, or None if its denominator is 0."""
        measured = self.of(measure)
        return self._rates(measured.rates, group, measured.effects.of_group)[self._column(measure)]

    @staticmethod
    def _rates(rates: Rates, group: int, design_effect: Array | float = 1.0) -> list[Interval | None]:
        """One for each column."""
        columns = (rates.totals, rates.values, *rate_limits(rates, Z, design_effect), rates.cases.astype(int))
        rows = zip(*(each[group].tolist() for each in columns), strict=True)
        return [Interval(*figures) if total else None for total, *figures in rows]

    def contrast(self, measure: Measure, column: int, higher: int, lower: int) -> Interval:
        """One group's rate minus another's. It allows for the pair's having been picked among all pairs."""
        rates, (lows, highs) = self.of(measure).rates, self._pair_bounds(measure)
        value = float(rates.values[higher, column] - rates.values[lower, column])
        cases = int(rates.cases[[higher, lower], column].min())
        return Interval(value, float(lows[higher, lower, column]), float(highs[higher, lower, column]), cases)

    def mean_recall(self, group: int) -> Interval | None:
        return mean_recall(self._rates(self.of(RECALL).rates, group))

    def balanced_accuracy(self) -> Interval | None:
        """The mean recall in a table with one group. Where errors are linked, the classes' may move together."""
        if (mean := self.mean_recall(0)) is None:
            return None
        present = self.of(RECALL).rates.totals[0] > 0
        margin = Z * float(self.errors(RECALL)[:, 0, present].mean(axis=1).std())
        return mean._replace(low=max(mean.value - margin, 0), high=min(mean.value + margin, 1))

    def compared(self, kind: GapKind) -> Rates:
        return kind.compared(self.of(kind.measure).rates, self.table.large, self.table.positive)

    def gap(self, kind: GapKind) -> Interval | None:
        """The gap with its interval, or None where it is undefined.

        The value is over the cells that are large enough to judge. The worse bound also covers the small ones.
        """
        rates = self.compared(kind)
        if not kind.is_defined(rates):
            return None
        value = float(kind.of(rates))
        with_small_cells = kind.of_its_columns(replace(rates, judged=self._filled_cells(rates)), self.table.positive)
        low, high = self._gap_bounds(kind, rates)
        if self._a_group_lacks_the_rate(kind):
            widest = (0.0, 1.0)
        elif (with_small_cells.judged != rates.judged).any():
            widest = self._gap_bounds(kind, with_small_cells)
        else:
            widest = (low, high)
        low, high = (min(low, widest[0]), high) if kind.is_ratio else (low, max(high, widest[1]))
        return Interval(value, max(min(low, value), 0), min(max(high, value), 1), self.fewest_cases(kind))

    def fewest_cases(self, kind: GapKind) -> int:
        """Of any rate in the value of a gap that is defined, or 0 if a group that it should cover has none."""
        rates = self.compared(kind)
        counted = rates.cases[:, rates.comparable][rates.judged[:, rates.comparable]]
        return 0 if self._a_group_lacks_the_rate(kind) else int(counted.min())

    def chance(self, kind: GapKind) -> tuple[float, float] | tuple[None, None]:
        """The gap's mean for a model that ignores the groups, and how often it would be as bad as this one."""
        if self.weighed and self.weighed.is_unknown and not kind.measure.columns_add_up:
            return None, None
        rates = self.compared(kind)
        by_chance = kind.of(rates, self._by_chance(kind.measure))
        sign = -1 if kind.is_ratio else 1  # A ratio is worse when it is lower.
        return float(by_chance.mean()), tail_probability(sign * by_chance, sign * float(kind.of(rates)))

    def _by_chance(self, measure: Measure) -> Array:
        """[draw, group, column]: the rates of a model that ignores the groups."""
        if measure not in self._chance:
            rates = self.of(measure).rates
            pooled = replace(rates, judged=self._filled_cells(rates)).pooled
            if measure.of_decisions:
                hits, totals = measure.hits(self._shuffled), measure.totals(self._shuffled)
                self._chance[measure] = np.where(totals > 0, quotient(hits, totals), pooled)
            else:
                self._chance[measure] = (pooled + self.errors(measure)).clip(0, 1)
        return self._chance[measure]

    @cached_property
    def _shuffled(self) -> Margins:
        counts, scale = self.table.counts(), None
        if self.weighed and self.weighed.is_unknown:
            counts = np.pad(counts.sum(axis=1, keepdims=True), ((0, 0), (counts.shape[2], 0), (0, 0)))
        elif self.weighed:
            counts, scale = self.weighed.as_counts, self.weighed.scale
        return shuffled(counts * self.table.large[:, None, None], self._random, self._draws, scale)

    def _gap_bounds(self, kind: GapKind, rates: Rates) -> tuple[float, float]:
        if kind.is_ratio:
            return ratio_bounds(rates, self.of(kind.measure).effects.of_gap)
        if kind.over == "mean" and min(len(rates.comparable), self._distinct_columns(kind.measure)) > 1:
            return self._simulated_bounds(kind, rates)
        # The gap is the largest difference, so it is at least any pair's low limit, and at most the highest high one.
        is_pair = rates.judged[:, None] & rates.judged[None] & ~np.eye(len(rates.judged), dtype=bool)[..., None]
        lows, highs = self._pair_bounds(kind.measure)
        low, high = float(lows[is_pair].max()), float(highs[is_pair].max())
        if (self.of(kind.measure).effects.of_gap == 1).all():
            return low, high
        # One class's design effect is too rough to rest on alone, where the classes follow the communities.
        lowest, highest = self._simulated_bounds(kind, rates)
        return min(low, lowest), max(high, highest)

    def _simulated_bounds(self, kind: GapKind, rates: Rates) -> tuple[float, float]:
        """A gap is a seminorm of the rates, so its error is at most the gap of their errors. It can reach 0."""
        value = float(kind.of(rates))
        margin = float(np.quantile(kind.of(rates, self.errors(kind.measure)), GAP_LEVEL))
        return value - margin, value + margin

    def _pair_bounds(self, measure: Measure) -> tuple[Array, Array]:
        """Every gap and contrast in the measure comes from these, so that one difference has one interval."""
        if measure not in self._pairs:
            measured = self.of(measure)
            comparisons = count_pairs(int(self.table.large.sum())) * self._distinct_columns(measure)
            self._pairs[measure] = pair_bounds(measured.rates, measured.effects.of_gap, comparisons)
        return self._pairs[measure]

    def _distinct_columns(self, measure: Measure) -> int:
        """Two columns that add up to 1 have the same differences."""
        columns: int = self.of(measure).rates.hits.shape[1]
        return 1 if measure.columns_add_up and columns == 2 else columns

    def _column(self, measure: Measure) -> int:
        return measure.column(self.table.positive)

    def _filled_cells(self, rates: Rates) -> Array:
        """[group, column]: the cells of the compared groups that have any node, however few."""
        return np.asarray((rates.totals > 0) & self.table.large[:, None])

    def _a_group_lacks_the_rate(self, kind: GapKind) -> bool:
        """Among many classes, a group may lack some. Of two, it must have those that the gap speaks of."""
        totals = self.of(kind.measure).rates.totals[self.table.large]
        if self.table.positive is None:
            return not totals.any(axis=1).all()
        return not (totals[:, self._column(kind.measure)] if kind.over == "positive" else totals).all()


def mean_recall(recalls: Sequence[Interval | None]) -> Interval | None:
    """The balanced accuracy, from independent recalls of each class. Of two classes, it rests on the rarer."""
    known = [each for each in recalls if each is not None]
    if not known:
        return None
    mean = weighted_mean(known, [1] * len(known))
    return mean._replace(cases=min(each.cases if each else 0 for each in recalls)) if len(recalls) == 2 else mean
