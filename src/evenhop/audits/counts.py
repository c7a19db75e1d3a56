"""A classifier's rates again, from the counts in its audit's groups."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from evenhop.measures.margins import Margins
from evenhop.measures.measure import AUC, BALANCED_ACCURACY, shown_measures
from evenhop.records.groups import Group
from evenhop.stats.estimates import mean_recall
from evenhop.stats.intervals import Interval, rate_interval


def counted_rates(groups: Sequence[Group], positive: int | None) -> dict[str, Interval | None]:
    """Every rate that counts can give, for these groups together, with its interval within this graph."""
    together = Margins(*(each.sum(axis=0, keepdims=True) for each in astuple(margins_of(groups))))
    counted = {}
    for measure in shown_measures(positive is not None):
        if measure.of_decisions:
            rates, cell = measure.rates(together, 1), (0, measure.column(positive))
            counted[measure.name] = rate_interval(rates.hits[cell], rates.totals[cell])
    recalls = list(map(rate_interval, together.correct[0], together.labelled[0]))
    return counted | {BALANCED_ACCURACY: mean_recall(recalls)}


def margins_of(groups: Sequence[Group]) -> Margins:
    """Only of two classes do the groups' rates tell how many labelled nodes were predicted as each."""
    codes = range(len(groups[0].classes))
    labelled = np.array([[each.labelled for each in group.classes] for group in groups])
    correct = np.array([[group.correct(code) for code in codes] for group in groups])
    aucs = [group.measures.get(AUC.name) for group in groups]
    return Margins(
        labelled=labelled,
        predicted=np.array([[group.predicted(code) for code in codes] for group in groups]),
        predicted_with_label=correct + (labelled - correct)[:, ::-1],
        correct=correct,
        ranked_right=np.array([[auc.value if auc else 0] for auc in aucs]),
        ranked=np.array([[auc is not None] for auc in aucs], float),
    )
