"""Two models on the same nodes. Cells are keyed by both outcomes, so what the models share cancels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import GROUP, OTHER_PREDICTION, PREDICTION, GroupCells
from evenhop.measures.gaps import GapKind
from evenhop.measures.margins import Margins
from evenhop.measures.measure import RECALL, Measure, Rates
from evenhop.stats.chance import affordable_draws
from evenhop.stats.dependence import DesignEffects, Residuals, design_effects
from evenhop.stats.estimates import Estimates
from evenhop.stats.intervals import GAP_LEVEL, PSEUDO_COUNT, Interval, critical_value

_Z = critical_value(0.96)
"""Above 95, because few nodes may tell two models apart, and their count is then far from normal."""


class _Errors(NamedTuple):
    """One measure's bootstrap errors, each as [draw, group, column]."""

    of_mean: Array
    """Of the two models' mean rate, widened for linked nodes."""
    of_change: Array
    """Of the rate after minus the rate before, as if nodes were independent."""
    effects: DesignEffects
    """Of the change."""
    variance_if_equal: Array
    """[group, column]: of the change, had the two models been equally good."""


class PairedEstimates:
    """Changes in rates and gaps, as after minus before, with intervals from a paired bootstrap.

    `after` is the table's `PREDICTION`, and `before` its `OTHER_PREDICTION`.
    """

    def __init__(self, table: GroupCells, random: np.random.Generator) -> None:
        self.table, self._random = table, random
        self.before = Estimates(table, random, OTHER_PREDICTION)
        self.after = Estimates(table, random, PREDICTION)
        self._resampled = self._resample(affordable_draws(max(len(table.cells.nodes), 1)))
        self._errors: dict[Measure, _Errors] = {}

    def rate(self, measure: Measure, group: int) -> Interval | None:
        before, after = self.before.rate(measure, group), self.after.rate(measure, group)
        if before is None or after is None:
            return None
        errors = self._errors_of(measure)
        column = measure.column(self.table.positive)
        margin = _Z * errors.of_change[:, group, column].std() * np.sqrt(errors.effects.of_group[group, column])
        return _around(after.value - before.value, margin, min(before.cases, after.cases))

    def error_if_equal(self, measure: Measure, group: int) -> float:
        """The standard error that a change is tested against. For a rate over fixed nodes, that is McNemar's test."""
        errors, cell = self._errors_of(measure), (group, measure.column(self.table.positive))
        return float(np.sqrt(errors.variance_if_equal[cell] * errors.effects.of_group[cell]))

    def balanced_accuracy(self, group: int) -> Interval | None:
        """The change in the mean recall of the classes that have a label in the group."""
        before, after = self.before.mean_recall(group), self.after.mean_recall(group)
        if before is None or after is None:
            return None
        present = self.after.of(RECALL).rates.totals[group] > 0
        errors = self._errors_of(RECALL)
        of_change = errors.effects.widen(errors.of_change, self._random)[:, group, present].mean(axis=1)
        return _around(after.value - before.value, _Z * of_change.std(), after.cases)

    def gap(self, kind: GapKind) -> Interval | None:
        """The change in a gap, with a basic bootstrap interval.

        A gap has a kink where groups are level, so its error depends on the true rates. Several that the data allow
        are tried, and the worst case is taken.
        """
        before, after = self.before.compared(kind), self.after.compared(kind)
        if not kind.is_defined(before) or not kind.is_defined(after):
            return None
        errors = self._errors_of(kind.measure)
        of_change = errors.effects.widen(errors.of_change, self._random)
        of_before, of_after = errors.of_mean - of_change / 2, errors.of_mean + of_change / 2

        def change(rates_before: Array, rates_after: Array) -> Array:
            if kind.is_ratio:
                rates_before, rates_after = rates_before.clip(0), rates_after.clip(0)
            return kind.of(after, rates_after) - kind.of(before, rates_before)

        # Either model's rates, and the step between them, may be as they were seen or as level as their errors allow.
        seen_step = after.values - before.values
        steps = (seen_step, _shrunk(seen_step, of_change, after))
        starts = (before.values, _shrunk(before.values, of_before, before))
        ends = (after.values, _shrunk(after.values, of_after, after))
        truths = [(start, start + step) for start in starts for step in steps]
        truths += [(end - step, end) for end in ends for step in steps]

        drawn = [change(start + of_before, end + of_after) - change(start, end) for start, end in truths]
        tail = (1 - GAP_LEVEL) / 2
        quantiles = np.quantile(drawn, [tail, 1 - tail], axis=1)
        overshoot, undershoot = max(np.max(quantiles), 0), min(np.min(quantiles), 0)
        cases = min(self.before.fewest_cases(kind), self.after.fewest_cases(kind))
        value = float(change(before.values, after.values))
        return Interval(value, max(value - overshoot, -1), min(value - undershoot, 1), cases)

    def _resample(self, draws: int) -> tuple[Margins, Margins]:
        """How the margins before and after move, as [draw, group, class], when each cell moves by its sampling error.

        It is the normal approximation to a Poisson bootstrap. The two AUCs move by DeLong's covariance.
        """
        cells, ranking = self.table.cells, self.table.ranking
        normal = self._random.standard_normal((len(cells.nodes), draws))

        def moved(prediction: str) -> Margins:
            of_nodes = Margins.of_cells(cells, normal * np.sqrt(cells.nodes)[:, None], prediction)
            if self.after.weighed is None or cells.weights is None:
                return of_nodes
            weighted = Margins.of_cells(cells, normal * np.sqrt(cells.weights[1])[:, None], prediction)
            counts_nodes = self.after.weighed.counts_nodes[:, None]
            return replace(weighted, predicted=np.where(counts_nodes, of_nodes.predicted, weighted.predicted))

        before, after = moved(OTHER_PREDICTION), moved(PREDICTION)
        if ranking is None:
            return before, after
        by_group = [self._random.multivariate_normal([0, 0], each, draws) for each in ranking.covariance.T]
        of_after, of_before = np.transpose(by_group)[..., None]
        return (
            replace(before, ranked_right=of_before * self.before.margins.ranked),
            replace(after, ranked_right=of_after * self.after.margins.ranked),
        )

    def _errors_of(self, measure: Measure) -> _Errors:
        if measure not in self._errors:
            self._errors[measure] = self._draw_errors(measure)
        return self._errors[measure]

    def _draw_errors(self, measure: Measure) -> _Errors:
        before, after = self.before.of(measure), self.after.of(measure)
        moved_before, moved_after = self._resampled
        # The denominators differ between the models only for precision and the AUC.
        size_before, size_after = (np.where(each.rates.totals > 0, each.rates.totals, 1) for each in (before, after))
        size = (size_before + size_after) / 2
        of_before = measure.residuals(moved_before, before.rates) / size_before
        of_after = measure.residuals(moved_after, after.rates) / size_after

        variance = (of_after - of_before).var(axis=0)
        old, new = before.residuals, after.residuals
        residuals_of_change = Residuals(
            on_sides=size * (new.on_sides / size_after - old.on_sides / size_before),
            by_label=size * (new.by_label / size_after - old.by_label / size_before),
            variance=variance * size**2,
            totals=(old.totals + new.totals) / 2,
            sides=(old.sides + new.sides) / 2,
        )
        # Models that agreed on every node so far may not on the next (Bonett and Price, 2012).
        unseen = self._random.standard_normal((2, *size.shape, len(of_before))).transpose(0, 3, 1, 2)
        unseen *= np.sqrt(PSEUDO_COUNT) / np.minimum(size_before, size_after)
        wider = max(before.effects, after.effects, key=lambda each: each.of_gap.sum())
        step, of_any, of_changed = after.rates.values - before.rates.values, np.ones(1), np.ones(1)
        if before.rates.units is not None and after.rates.units is not None:
            units = np.concatenate([before.rates.units, after.rates.units])
            of_any = units.max(axis=0)
            of_changed = np.minimum(np.maximum(self._unit_of_changed(), units.min(axis=0)), of_any)
            # A heavy label that both models decide alike moves the change too, through its denominator.
            unseen[1] *= np.hypot(1, step * of_any / of_changed)
        return _Errors(
            of_mean=wider.widen((of_before + of_after) / 2 + unseen[0] * of_any, self._random),
            of_change=of_after - of_before + unseen[1] * of_changed,
            effects=wider if self.table.sampling else design_effects(self.table, residuals_of_change),
            variance_if_equal=variance + np.square(step) * of_changed / size,
        )

    def _unit_of_changed(self) -> Array:
        """[group, 1]: the weight of a label among the nodes that the models decide apart, in the heavier direction."""
        cells = self.table.cells
        assert cells.weights is not None
        changed = cells.keys[PREDICTION] != cells.keys[OTHER_PREDICTION]
        of_changed = np.column_stack([cells.nodes, *cells.weights]) * changed[:, None]
        nodes, sums, squares = np.moveaxis(cells.total(of_changed, GROUP, PREDICTION), -1, 0)
        return np.asarray(np.where(sums > 0, quotient(squares, sums), nodes).max(axis=1, keepdims=True))


def _around(value: float, margin: float, cases: int) -> Interval:
    return Interval(float(value), float(max(value - margin, -1)), float(min(value + margin, 1)), cases)


def _shrunk(values: Array, errors: Array, rates: Rates) -> Array:
    """`values[group, column]`, moved towards their column's mean as far as `errors[draw, group, column]` allow."""
    weights = rates.totals * rates.judged
    mean = (values * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)

    def distance(offsets: Array) -> Array:
        return np.asarray(np.sqrt((np.square(offsets) * weights).sum(axis=-2)))

    allowed = np.quantile(distance(errors), GAP_LEVEL, axis=0)
    observed = distance(values - mean)
    return np.asarray(mean + (values - mean) * (1 - allowed / np.maximum(observed, 1e-12)).clip(0))
