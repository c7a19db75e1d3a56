"""The changes in two classifiers' rates, on the same nodes."""

from typing import Any

import numpy as np

from evenhop.audits.changes import ChangeEstimate, ChangeEstimates, PairedGroups
from evenhop.measures.gaps import GapKind, gap_kinds
from evenhop.measures.measure import BALANCED_ACCURACY, Measure, shown_measures
from evenhop.records.measures import RATES
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.stats.paired import PairedEstimates


class PairedRates:
    measures = RATES

    def __init__(self, grouped: ClassifierCells[Any], seed: int) -> None:
        self.axes, self._grouped, self._random = grouped.axes, grouped, np.random.default_rng(seed)

    def overall(self) -> ChangeEstimates:
        return _rates(PairedEstimates(self._grouped.overall(), self._random), 0)

    def groups(self, axis: str) -> PairedGroups:
        paired = PairedEstimates(self._grouped.table(axis), self._random)
        return _groups(
            paired, {kind.name: _gap(paired, kind) for kind in gap_kinds(self._grouped.positive is not None)}
        )

    def rest(self, axis: str) -> PairedGroups | None:
        table = self._grouped.rest(axis)
        return _groups(PairedEstimates(table, self._random), {}) if table.cells.nodes.any() else None


def _groups(paired: PairedEstimates, gaps: ChangeEstimates) -> PairedGroups:
    margins = paired.after.margins
    nodes, labelled = margins.predicted.sum(axis=1).tolist(), margins.labelled.sum(axis=1).tolist()
    changes = [_rates(paired, code) for code in range(len(nodes))]
    return PairedGroups(nodes, labelled, paired.table.large.tolist(), changes, gaps)


def _rates(paired: PairedEstimates, group: int) -> ChangeEstimates:
    rates = {each.name: _rate(paired, each, group) for each in shown_measures(paired.table.positive is not None)}
    before, after = paired.before.mean_recall(group), paired.after.mean_recall(group)
    change = paired.balanced_accuracy(group)
    balanced = ChangeEstimate(before, after, change, "higher") if before and after and change else None
    return rates | {BALANCED_ACCURACY: balanced}


def _rate(paired: PairedEstimates, measure: Measure, group: int) -> ChangeEstimate | None:
    before, after, change = (each.rate(measure, group) for each in (paired.before, paired.after, paired))
    if before is None or after is None or change is None:
        return None
    return ChangeEstimate(before, after, change, measure.better, paired.error_if_equal(measure, group))


def _gap(paired: PairedEstimates, kind: GapKind) -> ChangeEstimate | None:
    change = paired.gap(kind)
    if change is None:
        return None
    before, after = (float(kind.of(model.compared(kind))) for model in (paired.before, paired.after))
    return ChangeEstimate.of_values(before, after, change, kind.better)
