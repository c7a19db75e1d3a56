"""What the steps of a remedy share: what each is given, and how new scores become decisions."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from evenhop.graph import TRAIN, VAL, Array, Categories, Graph, Predictions
from evenhop.graph.classes import choose_positive, log_softmax, rarer_class

_RARE_SHARE = 1 / 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """What every step of a remedy is given, beside the decisions so far."""

    graph: Graph
    """With the split that counts."""
    labels: Array
    """[node]: positions in the predictions' classes, or -1 where a step may not see the label, as of a test node."""
    group: Array
    """Each node's group of the remedy's axes."""
    positive: int | None
    """Of two classes, the one that thresholds and decision scores speak of."""
    costs: Array | None = None
    """[class]: what a right decision is worth."""
    reference: Predictions | None = None
    """A second model, for a lift."""

    @property
    def rare_class(self) -> int | None:
        """Of two classes, one with under a third of the labels. Accuracy alone would give it up."""
        if self.positive is None:
            return None
        sizes = np.bincount(self.labels[self.labels >= 0], minlength=2)
        return int(sizes.argmin()) if sizes.min() < _RARE_SHARE * sizes.sum() else None

    def validation_rows(self, predictions: Predictions) -> Array:
        return np.flatnonzero((self.graph.split == VAL) & (self.labels >= 0) & (predictions.predicted.codes >= 0))

    def new_rows(self, predictions: Predictions) -> Array:
        """The scored nodes that the model was not trained on, whose scores are like new nodes'."""
        is_scored = predictions.predicted.codes >= 0
        is_new = is_scored & (self.graph.split != TRAIN)
        return np.flatnonzero(is_new if is_new.any() else is_scored)


@dataclass(frozen=True, eq=False)
class Decided:
    predictions: Predictions
    decision_score: Array
    """See `margins`. NaN for a node without a prediction."""


def usable_labels(graph: Graph, classes: tuple[str, ...]) -> Array:
    """Training and validation labels. Without a split, every label."""
    labels = graph.labels.recoded(classes).codes
    return labels if graph.split is None else np.where((graph.split == TRAIN) | (graph.split == VAL), labels, -1)


def scored_class(predictions: Predictions, labels: Array) -> int | None:
    """Of two classes: the positive one, or else the rarer among the labels, or else among the predictions."""
    if len(predictions.classes) != 2:
        return None
    if (name := choose_positive(predictions.classes, predictions.positive)) is not None:
        return predictions.classes.index(name)
    return rarer_class(labels, predictions.predicted.codes)


def margins(values: Array, positive: int | None) -> Array:
    """From [node, class]: how far the positive class is ahead of the other, or the best ahead of the next best."""
    if positive is not None:
        lead: Array = values[:, positive] - values[:, 1 - positive]
    else:
        is_best = values.argmax(axis=1)[:, None] == np.arange(values.shape[1])
        lead = values.max(axis=1) - np.where(is_best & (values.shape[1] > 1), -np.inf, values).max(axis=1)
    return lead


def decided_by(logits: Array, threshold: float | None, before: Predictions, stage: Stage) -> Decided:
    """The scores and decisions that a step's new `logits[node, class]` give, for the nodes that had a prediction."""
    is_scored, positive = before.predicted.codes >= 0, stage.positive
    logs = log_softmax(np.where(is_scored[:, None], logits, 0))
    if threshold is None or positive is None:
        values = logs if stage.costs is None else logs + np.log(stage.costs)
        codes, score = values.argmax(axis=1), margins(values, positive)
    else:
        score = margins(logs, positive) - logit(np.clip(threshold, 1e-300, 1 - 1e-16))
        codes = np.where(score >= 0, positive, 1 - positive)
    predictions = replace(
        before,
        predicted=Categories(np.where(is_scored, codes, -1).astype(np.int32), before.classes),
        scores=np.where(is_scored[:, None], np.exp(logs), np.nan),
        threshold=threshold,
        top_k=None,
        positive=before.positive if threshold is None else before.classes[positive or 0],
    )
    return Decided(predictions, np.where(is_scored, score, np.nan))


def threshold_keeping_count(logits: Array, before: Predictions, stage: Stage) -> float:
    """The threshold on the new score that flags about as many nodes as before. It lies between two nodes' scores."""
    rows = stage.new_rows(before)
    flagged = int((before.predicted.codes[rows] == stage.positive).sum())
    levels, sizes = np.unique(margins(logits[rows], stage.positive), return_counts=True)
    cuts = np.concatenate([levels[:1] - 1, (levels[:-1] + levels[1:]) / 2, levels[-1:] + 1])
    flagged_by_cut = len(rows) - np.append(0, np.cumsum(sizes))
    return float(expit(cuts[np.abs(flagged_by_cut - flagged).argmin()]))
