"""A classifier's rates where labels have sample weights: Hájek's (1971) ratios, and what their uncertainty needs."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import GROUP, LABEL, PREDICTION, Cells, GroupCells, Sampling
from evenhop.measures.margins import Margins
from evenhop.measures.measure import Measure, Rates

Design = Literal["all", "random", "weighted", "reweighted", "unknown"]
Doubt = Literal[
    "no_labels", "few_labels", "only_positives", "unlabelled_scores", "unlabelled_group", "weights_do_not_fit"
]
MATTERS = 0.1
"""The share of some nodes that may not be left without a label to stand for them."""


class Weighed:
    """One model's sums as [group, label, prediction]. The last label is that of the unlabelled, who have no weight.

    A heavy label that was not drawn leaves no trace, as when no miss turns up in a small sample of the unflagged. So
    each cell's `unit`, the weight of one of its labels, also counts one that is as heavy as the label that stands for a
    random node of its group and decision.
    """

    def __init__(self, cells: Cells, sampling: Sampling, prediction: str = PREDICTION) -> None:
        assert cells.weights is not None
        self.counts = cells.counts(GROUP, LABEL, prediction)
        powers = np.moveaxis(cells.total(cells.weights.T, GROUP, LABEL, prediction), -1, 0)
        self.sums = powers[0]
        labelled, unlabelled, classes = self.counts[:, :-1].sum(axis=1), self.counts[:, -1], self.counts.shape[2]
        # A group of homophily has only labelled nodes, which are no more its whole than they are any other group's.
        self.counts_nodes = np.asarray(unlabelled.any(axis=1) & sampling.stands_for_all)
        """[group]: whether its selection rates count every node once."""

        usual = quotient(*(powers.sum(axis=2) + sampling.average[prediction][:, None])[::-1])
        of_a_label = np.vstack([np.where(np.eye(classes), 1, 1 / max(classes - 1, 1)), np.zeros(classes)])
        self._smoothed = powers + np.array([usual, usual**2])[:, :, None] * of_a_label
        self.unit = quotient(self._smoothed[1], self._smoothed[0])

        self.is_unknown = bool(sampling.is_unseen[prediction].any())
        self._lacks_labels = (labelled == 0) & (unlabelled > 0) | sampling.is_unseen[prediction]
        matters = classes == 2 or unlabelled >= MATTERS * self.counts.sum(axis=(1, 2))[:, None]
        self._is_unseen = self._lacks_labels & matters | sampling.is_unseen[prediction]

    @classmethod
    def of(cls, table: GroupCells, prediction: str = PREDICTION) -> "Weighed | None":
        return None if table.sampling is None else cls(table.cells, table.sampling, prediction)

    @property
    def is_known(self) -> Array:
        """[group]: whether labels stand for all of it."""
        return np.asarray(~self._is_unseen.any(axis=1))

    @property
    def known_sums(self) -> Array:
        return np.asarray(self.sums * self.is_known[:, None, None])

    @property
    def unit_of_class(self) -> Array:
        """[group, class]: the weight of one of its labels, whatever the decision."""
        return quotient(*self._smoothed[::-1].sum(axis=3))[:, :-1]

    @property
    def effective_labels(self) -> Array:
        """[group, class]: how many labels of its heaviest kind would weigh as much as the class does."""
        return quotient(self.known_sums.sum(axis=2), self.unit.max(axis=2))[:, :-1]

    def margins(self, sums: Array, nodes: Array) -> Margins:
        margins = Margins.of_counts(sums)
        return replace(margins, predicted=np.where(self.counts_nodes[:, None], nodes.sum(axis=1), margins.predicted))

    def rates(self, measure: Measure, min_count: int, compared: Array | None = None) -> Rates:
        """A rate has no nodes where it would need some that no label stands for."""
        weighted = measure.rates(self.margins(self.sums, self.counts), 1)
        is_label = (np.arange(self.counts.shape[1]) < self.counts.shape[2])[:, None]
        cases = measure.rates(self.margins(self.counts * is_label, self.counts), 1).cases

        unseen = self._is_unseen[:, None] * is_label
        if measure.of_a_class:
            unseen |= self._lacks_labels[:, None] & (np.eye(self.counts.shape[1], self.counts.shape[2]) > 0)
        is_defined = measure.totals(self.margins(unseen * 1, 0 * self.counts)) == 0

        sums, squares = (measure.rates(self.margins(each, self.counts + 1), 1) for each in self._smoothed)
        units = [quotient(squares.hits, sums.hits), quotient(squares.totals - squares.hits, sums.totals - sums.hits)]
        judged = is_defined & (cases >= min_count) & (True if compared is None else compared[:, None])
        hits, totals, cases = (each * is_defined for each in (weighted.hits, weighted.totals, cases))
        return Rates(hits, totals, cases, judged, np.where(np.greater(units, 0), units, 1))

    @cached_property
    def scale(self) -> Array:
        """The `unit`s, as nearly as one factor for the group times one for the decision gives them, within each label.

        Dividing by such factors leaves independence as it is. The group's goes most by its scarcest cells, as their
        variance does: it is Rao and Scott's (1981) first-order correction.
        """
        of_decision = quotient(*self._smoothed[::-1].sum(axis=1))
        effective = quotient(self._smoothed[0].sum(axis=0), of_decision)
        say = 1 - quotient(effective, effective.sum(axis=1, keepdims=True))
        of_group = quotient((quotient(self.unit, of_decision) * say).sum(axis=2), say.sum(axis=1))
        return np.asarray(of_group[..., None] * of_decision)

    @property
    def as_counts(self) -> Array:
        """Whole numbers that a permutation test may take for counts of nodes."""
        return np.asarray(np.rint(quotient(self.known_sums, self.scale)).astype(np.int64))


def rates_in(table: GroupCells, measure: Measure, min_count: int, compared: Array | None = None) -> Rates:
    """For a measure that decisions alone give."""
    if weighed := Weighed.of(table):
        return weighed.rates(measure, min_count, compared)
    return measure.rates(Margins.of_counts(table.counts()), min_count, compared)


def label_sums(table: GroupCells) -> Array:
    """[group, label, prediction]: what the labels count. A group that they do not stand for has nothing."""
    return weighed.known_sums if (weighed := Weighed.of(table)) else table.counts()


def counts_to_test(table: GroupCells) -> Array:
    """[group, label, prediction], of which the last label is not to be tested."""
    return weighed.as_counts if (weighed := Weighed.of(table)) else table.counts()
