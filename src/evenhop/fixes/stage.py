"""What every fix is given, and what it gives."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from evenhop.fixes.label_weights import EACH_ONCE, FEWEST_LABELS, LabelWeights, as_evidence
from evenhop.graph import TRAIN, VAL, Array, Categories, Graph, Predictions
from evenhop.graph.classes import choose_positive, rarer_class
from evenhop.graph.decisions import TIED
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, DecisionOptions

RARE_SHARE = 1 / 3
_PERIODS = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """What every fix of a rule is given, beside the decisions so far."""

    graph: Graph
    """With the split that counts."""
    classes: tuple[str, ...]
    """As the rule spells them."""
    labels: Array
    """[node]: positions in the predictions' classes, or -1 where a fix may not see the label, as of a test node."""
    group_names: tuple[str, ...]
    group: Array
    """[node]: positions in `group_names`."""
    positive: int | None
    """Of two classes, the one that thresholds and decision scores speak of."""
    costs: Array | None = None
    """[class]: what a right decision is worth."""
    reference: Predictions | None = None
    """A second model."""
    weighed: LabelWeights = EACH_ONCE
    until: float | None = None
    """Where nodes have their own times, a fit reads only what was known before this one."""
    later_labels: Array | None = None
    """Where nodes have times: every label. Once a test label is known it is evidence, though it is never fitted on."""

    @property
    def readable_labels(self) -> Array:
        return self.labels if self.later_labels is None else self.later_labels

    @property
    def input_labels(self) -> Array:
        return labels_as_inputs(self.graph, self.labels)

    def for_fitting(self, until: float | None) -> Self:
        """Without test labels, and without those that were not known before `until`."""
        labels = self.labels if until is None else np.where(self.graph.label_times < np.array(until), self.labels, -1)
        return replace(self, graph=self.graph.with_labels_of(labels >= 0), labels=labels, until=until)

    @property
    def is_past(self) -> Array | bool:
        """[node]: whether its own time is before `until`."""
        return self.until is None or self.graph.node_times < np.array(self.until)

    def so_far(self, predictions: Predictions) -> Predictions:
        """With the decisions that had been made before `until`."""
        if self.until is None:
            return predictions
        codes = np.where(self.is_past, predictions.predicted.codes, -1)
        return replace(predictions, predicted=Categories(codes, predictions.classes))

    def ready_times(self, rows: Array) -> Array:
        """When a fit could first read each of these rows, with its label if it has one."""
        assert self.graph.node_times is not None and self.graph.label_times is not None
        scored_at = self.graph.node_times[rows]
        return np.where(self.labels[rows] >= 0, np.maximum(scored_at, self.graph.label_times[rows]), scored_at)

    def folds(self, rows: Array, at_random: Array) -> list[tuple[Array, Array]]:
        """For cross-validation, pairs of masks of the rows: those to fit on, and those that the fit then scores.

        `at_random` has a fold for each row. Where nodes have their own times, each of their `periods` is scored from
        what was known at its start instead. The earliest rows are then scored by no fold, and there may be no fold.
        """
        if self.graph.node_times is None:
            return [(at_random != fold, at_random == fold) for fold in np.unique(at_random)]
        ready = self.ready_times(rows)
        folds = [(ready < start, held) for start, held in periods(self.graph.node_times[rows])]
        return [(seen, held) for seen, held in folds if seen.sum() >= FEWEST_LABELS]

    def weights(self, rows: Array) -> Array:
        """What the labels of these rows count, in effective labels."""
        return np.ones(len(rows)) if self.weighed.of_labels is None else as_evidence(self.weighed.of_labels[rows])

    def counts(self, rows: Array) -> Array:
        """What these rows count in a figure that needs no label."""
        return np.ones(len(rows)) if self.weighed.of_rows is None else self.weighed.of_rows[rows]

    @property
    def rare_class(self) -> int | None:
        """Of two classes, one with under a third of the labels. Accuracy alone would give it up."""
        if self.positive is None:
            return None
        rows = np.flatnonzero(self.labels >= 0)
        sizes = np.bincount(self.labels[rows], self.weights(rows), minlength=2)
        return int(sizes.argmin()) if sizes.min() < RARE_SHARE * sizes.sum() else None

    def validation_rows(self, predictions: Predictions) -> Array:
        return np.flatnonzero((self.graph.split == VAL) & (self.labels >= 0) & (predictions.predicted.codes >= 0))

    def stood_for(self, rows: Array, predictions: Predictions) -> Array:
        """Weighted labels are unlike later nodes. The scored nodes of the same parts of the split are not."""
        if self.weighed.of_labels is None or self.graph.split is None:
            return rows
        return np.flatnonzero(np.isin(self.graph.split, self.graph.split[rows]) & (predictions.predicted.codes >= 0))

    def new_rows(self, predictions: Predictions) -> Array:
        """The scored nodes that the model was not trained on, whose scores are like new nodes'."""
        is_scored = predictions.predicted.codes >= 0
        is_new = is_scored & (self.graph.split != TRAIN)
        rows = np.flatnonzero(is_new)
        return rows if self.counts(rows).any() else np.flatnonzero(is_scored)


@dataclass(frozen=True, eq=False)
class Decided:
    predictions: Predictions
    decision_score: Array
    """See `margins`. NaN for a node without a prediction."""


def periods(times: Array, among: Array | slice = slice(None)) -> list[tuple[float, Array]]:
    """Each one's start, and a mask of the `times` in it. They share those `among` the times about equally."""
    known = np.sort(times[among][~np.isnan(times[among])])
    starts = np.unique(known[np.arange(_PERIODS) * len(known) // _PERIODS]).tolist() if len(known) else []
    return [(start, (times >= start) & (times < end)) for start, end in pairwise([*starts, np.inf])]


def usable_labels(graph: Graph, classes: tuple[str, ...]) -> Array:
    """Training and validation labels. Without a split, every label."""
    labels = np.where(graph.labels_in_time, graph.labels.recoded(classes).codes, -1)
    return labels if graph.split is None else np.where((graph.split == TRAIN) | (graph.split == VAL), labels, -1)


def labels_as_inputs(graph: Graph, labels: Array) -> Array:
    """Those of `labels` that may be evidence about other nodes, or be trained on."""
    return labels if graph.validation_as_input else np.where(graph.split == VAL, -1, labels)


def scored_class(predictions: Predictions, labels: Array, weights: Array | None = None) -> int | None:
    """Of two classes: the positive one, or else the rarer among the labels, or else among the predictions."""
    if len(predictions.classes) != 2:
        return None
    if (name := choose_positive(predictions.classes, predictions.positive)) is not None:
        return predictions.classes.index(name)
    if weights is not None:
        return int(weights[labels == 1].sum() <= weights[labels == 0].sum())
    return rarer_class(labels, predictions.predicted.codes)


def margins(values: Array, positive: int | None) -> Array:
    """From [node, class]: how far the positive class is ahead of the other, or the best ahead of the next best."""
    if positive is not None:
        lead: Array = values[:, positive] - values[:, 1 - positive]
    else:
        is_best = values.argmax(axis=1)[:, None] == np.arange(values.shape[1])
        lead = values.max(axis=1) - np.where(is_best & (values.shape[1] > 1), -np.inf, values).max(axis=1)
    return lead


def require_scores(predictions: Predictions) -> Array:
    if predictions.scores is None:
        raise lacks_scores()
    return predictions.scores


def lacks_scores() -> InputError:
    return InputError(
        "A repair needs scores, and these predictions are classes only. Add a column `score_<class>` for each "
        f"class, or one score with {ColumnOptions.score_column} and {DecisionOptions.threshold}."
    )


def argmax_keeping_ties(values: Array, incumbent: Array) -> Array:
    """Each node's class with the largest of `values[node, class]`. On a tie, its `incumbent` class stays."""
    best = values.argmax(axis=1)
    largest = values[np.arange(len(values)), best]
    return np.where(values[np.arange(len(values)), incumbent] >= largest - TIED * np.abs(largest), incumbent, best)
