"""Two models on the same nodes. Cells are keyed by both outcomes, so what the models share cancels."""

from dataclasses import replace

import numpy as np

from evenhop.graph import Array
from evenhop.inference.chance import affordable_draws
from evenhop.inference.dependence import DesignEffects, Residuals, design_effects
from evenhop.inference.estimates import Estimates
from evenhop.inference.intervals import GAP_LEVEL, PSEUDO_COUNT, Interval, critical_value
from evenhop.measures.cells import OTHER_PREDICTION, PREDICTION, GroupTable
from evenhop.measures.gaps import GapKind
from evenhop.measures.margins import Margins
from evenhop.measures.measure import RECALL, Measure, Rates

_Z = critical_value(0.96)
"""Above 95, because few nodes may tell two models apart, and their count is then far from normal."""


class Paired:
    """`after` is the table's `PREDICTION`, and `before` its `OTHER_PREDICTION`. Differences are after minus before."""

    def __init__(self, table: GroupTable, random: np.random.Generator) -> None:
        self.table, self._random = table, random
        self.before, self.after = (Estimates(table, random, key) for key in (OTHER_PREDICTION, PREDICTION))
        self._resampled = self._resample(affordable_draws(max(len(table.cells.nodes), 1)))
        self._errors: dict[Measure, tuple[Array, Array, DesignEffects]] = {}

    def rate(self, measure: Measure, group: int) -> Interval | None:
        before, after = self.before.rate(measure, group), self.after.rate(measure, group)
        if before is None or after is None:
            return None
        _, of_change, effects = self._errors_of(measure)
        cell = (group, measure.column(self.table.positive))
        return _around(after.value - before.value, _Z * of_change[:, *cell].std() * np.sqrt(effects.of_group[cell]))

    def balanced_accuracy(self) -> Interval | None:
        """Of a table with one group."""
        before, after = self.before.of(RECALL).rates, self.after.of(RECALL).rates
        if not (present := after.totals[0] > 0).any():
            return None
        _, of_change, effects = self._errors_of(RECALL)
        errors = effects.widen(of_change, self._random)[:, 0, present].mean(axis=1)
        return _around((after.values - before.values)[0, present].mean(), _Z * errors.std())

    def gap(self, kind: GapKind) -> Interval | None:
        """A gap has a kink where groups are level, so its error depends on the true rates. The worst case is taken."""
        before, after = self.before.compared(kind), self.after.compared(kind)
        if not kind.is_defined(before) or not kind.is_defined(after):
            return None
        shared, of_change, effects = self._errors_of(kind.measure)
        of_change = effects.widen(of_change, self._random)
        of_before, of_after = shared - of_change / 2, shared + of_change / 2

        def change(rates_before: Array, rates_after: Array) -> Array:
            if kind.is_ratio:
                rates_before, rates_after = rates_before.clip(0), rates_after.clip(0)
            return kind.of(after, rates_after) - kind.of(before, rates_before)

        step, tail = after.values - before.values, (1 - GAP_LEVEL) / 2
        steps = (step, _levelled(step, of_change, after))
        truths = [(b, b + s) for b in (before.values, _levelled(before.values, of_before, before)) for s in steps]
        truths += [(a - s, a) for a in (after.values, _levelled(after.values, of_after, after)) for s in steps]
        drawn = [change(b + of_before, a + of_after) - change(b, a) for b, a in truths]
        errors = np.quantile(drawn, [tail, 1 - tail], axis=1)
        value = float(change(before.values, after.values))
        return Interval(value, max(value - max(np.max(errors), 0), -1), min(value - min(np.min(errors), 0), 1))

    def _resample(self, draws: int) -> tuple[Margins, Margins]:
        """Each model's margins when every cell's count is moved by its sampling error."""
        cells, ranking = self.table.cells, self.table.ranking
        moves = self._random.standard_normal((len(cells.nodes), draws)) * np.sqrt(cells.nodes)[:, None]
        before, after = (Margins.of_cells(cells, moves, key) for key in (OTHER_PREDICTION, PREDICTION))
        if ranking is None:
            return before, after
        by_group = [self._random.multivariate_normal([0, 0], each, draws) for each in ranking.covariance.T]
        of_after, of_before = np.transpose(by_group)[..., None]
        return (
            replace(before, ranked_right=of_before * self.before.margins.ranked),
            replace(after, ranked_right=of_after * self.after.margins.ranked),
        )

    def _errors_of(self, measure: Measure) -> tuple[Array, Array, DesignEffects]:
        """[draw, group, column], of the two models' mean rate and of the change, and the change's design effects."""
        if measure not in self._errors:
            before, after = self.before.of(measure), self.after.of(measure)
            sizes = [np.maximum(each.rates.totals, 1) for each in (before, after)]
            of_before, of_after = (
                measure.residuals(moved, each.rates) / size
                for moved, each, size in zip(self._resampled, (before, after), sizes, strict=True)
            )
            size = (sizes[0] + sizes[1]) / 2
            old, new = before.residuals, after.residuals
            residuals = Residuals(
                on_sides=size * (new.on_sides / sizes[1] - old.on_sides / sizes[0]),
                by_label=size * (new.by_label / sizes[1] - old.by_label / sizes[0]),
                variance=(of_after - of_before).var(axis=0) * size**2,
                totals=(old.totals + new.totals) / 2,
                sides=(old.sides + new.sides) / 2,
            )
            effects = design_effects(self.table, residuals)
            # Models that agreed on every node so far may not on the next (Bonett and Price, 2012).
            unseen = self._random.standard_normal((2, *size.shape, len(of_before))).transpose(0, 3, 1, 2)
            unseen *= np.sqrt(PSEUDO_COUNT) / np.minimum(*sizes)
            wider = max(before.effects, after.effects, key=lambda each: each.of_gap.sum())
            shared = wider.widen((of_before + of_after) / 2 + unseen[0], self._random)
            self._errors[measure] = (shared, of_after - of_before + unseen[1], effects)
        return self._errors[measure]


def _around(value: float, margin: float) -> Interval:
    return Interval(float(value), float(max(value - margin, -1)), float(min(value + margin, 1)))


def _levelled(values: Array, errors: Array, rates: Rates) -> Array:
    """The values moved towards their column's mean, as far as their errors allow."""
    weights = rates.totals * rates.judged
    mean = (values * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)

    def distance(offsets: Array) -> Array:
        return np.asarray(np.sqrt((np.square(offsets) * weights).sum(axis=-2)))

    allowed, observed = np.quantile(distance(errors), GAP_LEVEL, axis=0), distance(values - mean)
    return np.asarray(mean + (values - mean) * (1 - allowed / np.maximum(observed, 1e-12)).clip(0))
