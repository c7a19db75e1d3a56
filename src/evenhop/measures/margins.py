"""The few sums of cells that the measures of a classifier are made of."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from evenhop.graph import Array
from evenhop.measures.cells import GROUP, LABEL, PREDICTION, Cells, GroupCells


@dataclass(frozen=True, eq=False)
class Margins:
    """The marginal sums of each group's confusion matrix. Each is [..., group, class].

    They are linear in the cells, so leading axes may be shuffles, probes or errors.
    """

    labelled: Array
    """The nodes whose true label is the class."""
    predicted: Array
    """The nodes that were predicted as the class, labelled or not."""
    predicted_with_label: Array
    """Those of them that have a true label."""
    correct: Array
    """Those of them whose true label is the class."""
    ranked_right: Array
    """[..., group, 1]: the AUC as a rate, out of `ranked`."""
    ranked: Array
    """[..., group, 1]: the number of independent trials whose rate would be as uncertain as the AUC."""

    @classmethod
    def of_counts(cls, counts: Array) -> Margins:
        """From counts of [group, label, prediction], in which the last label is that of the unlabelled."""
        with_label, unranked = counts[:, :-1], np.zeros((len(counts), 1))
        return cls(
            labelled=with_label.sum(axis=2),
            predicted=counts.sum(axis=1),
            predicted_with_label=with_label.sum(axis=1),
            correct=np.einsum("gcc->gc", with_label),
            ranked_right=unranked,
            ranked=unranked,
        )

    @classmethod
    def of_cells(cls, cells: Cells, weights: Array, prediction: str = PREDICTION) -> Margins:
        """`weights[row, k]` gives margins of [k, group, class]."""
        classes, label = cells.sizes[prediction], cells.keys[LABEL]

        def by(key: str, rows: Array) -> Array:
            counted = replace(cells, keys={GROUP: np.where(rows, cells.keys[GROUP], -1), key: cells.keys[key]})
            return np.moveaxis(counted.total(weights, GROUP, key)[:, :classes], -1, 0).astype(np.float64)

        unranked = np.zeros((weights.shape[1], cells.sizes[GROUP], 1))
        return cls(
            labelled=by(LABEL, label < classes),
            predicted=by(prediction, label <= classes),
            predicted_with_label=by(prediction, label < classes),
            correct=by(prediction, label == cells.keys[prediction]),
            ranked_right=unranked,
            ranked=unranked,
        )


def observed_and_probed(table: GroupCells, prediction: str, effective_labels: Array | None) -> tuple[Margins, Margins]:
    """A model's margins, and the same with each node counted as its side of each probe. Only the AUC is weighted.

    `effective_labels` is [group, class], and None without weights.
    """
    observed = Margins.of_counts(table.cells.counts(GROUP, LABEL, prediction))
    probed = Margins.of_cells(table.cells, table.cells.sides, prediction)
    if table.ranking is None:
        return observed, probed
    model = int(prediction != PREDICTION)
    area = np.nan_to_num(table.ranking.area[model])[:, None]
    labelled = observed.labelled if effective_labels is None else effective_labels
    trials = equivalent_trials(area, table.ranking.covariance[model, model][:, None], labelled)
    mean_side = probed.labelled.sum(-1, keepdims=True) / np.maximum(observed.labelled.sum(-1, keepdims=True), 1)
    influence = table.ranking.sides[model][..., None]
    return (
        replace(observed, ranked_right=area * trials, ranked=trials),
        replace(probed, ranked_right=(influence + area * mean_side) * trials, ranked=mean_side * trials),
    )


def of_each_label(cells: Cells, prediction: str = PREDICTION) -> Margins:
    """[label, group, class]: each label's part of the margins."""
    is_of_label = cells.keys[LABEL][:, None] == np.arange(cells.sizes[LABEL])
    return Margins.of_cells(cells, cells.nodes[:, None] * is_of_label, prediction)


def equivalent_trials(area: Array, variance: Array, labelled: Array) -> Array:
    """[group, 1]: the n at which a binomial rate's variance, area · (1 − area) / n, equals the AUC's."""
    # An AUC is never less sure than a rate over the rarer class (Birnbaum and Klose, 1957), and with evenly spread
    # scores it is three times as sure. A variance that claims more comes from having seen few mistakes. So does
    # one from a handful of nodes, which only earn that factor of 3 by the time that there are nine.
    rarer = labelled.min(axis=1, keepdims=True).astype(float)
    trials = np.divide(area * (1 - area), variance, out=rarer.copy(), where=variance > 0)
    return np.asarray(trials.clip(rarer, rarer * (rarer / 3).clip(1, 3)))
