"""What the labels that a fix learns from stand for. No test node has a say in it."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from evenhop.graph import TEST, TRAIN, VAL, Array, Graph, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.measures.weights import Doubt
from evenhop.reduce import weighing_among
from evenhop.reduce.weighing import Weighing
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, NodeOptions

FEWEST_LABELS = 20
_DOUBTS: dict[Doubt, str] = {
    "few_labels": "one of the model's decisions has almost none",
    "only_positives": "nearly only positives have one, among all nodes or among the unflagged",
    "unlabelled_scores": "none reaches some of the model's scores",
    "unlabelled_group": "a large group has none for one of the model's decisions",
    "weights_do_not_fit": "their weights do not add up to the nodes with each decision and score",
}


class LabelWeights(NamedTuple):
    of_labels: Array | None = None
    """[node]: how many nodes its label stands for. None where every label counts once."""
    of_rows: Array | None = None
    """[node]: what it counts where no label is needed, as in a queue's length. None where every node counts once."""
    doubt: Doubt | None = None

    @classmethod
    def of(cls, weighing: Weighing[Array]) -> Self:
        if weighing.doubt in _DOUBTS:
            return cls(doubt=weighing.doubt)
        return cls(weighing.weights, None if weighing.stands_for_all else weighing.weights)

    def require_no_doubt(self, fix: str) -> None:
        if self.doubt is not None:
            raise InputError(
                f"{fix} learns from labels, and those outside the test split do not stand for the other nodes there: "
                f"{_DOUBTS[self.doubt]}. Label the nodes that `evenhop sample` draws, with "
                f"{ColumnOptions.split_column('none')} so that it draws validation nodes too. If every node without a "
                f"label is of one class, name it with {NodeOptions.unlabelled_as}."
            )


EACH_ONCE = LabelWeights()


def label_weights(graph: Graph, given: Predictions, settings: AuditSettings) -> LabelWeights:
    """Each part is weighed among its own scored nodes. Training nodes are only where they stand in for validation."""
    graph, is_scored = (
        graph.with_labels_of(np.broadcast_to(graph.split != TEST, graph.nodes)),
        given.predicted.codes >= 0,
    )
    is_labelled = graph.labels.codes >= 0
    parts = [is_scored if graph.split is None else is_scored & (graph.split == VAL)]
    if graph.split is not None and (parts[0] & is_labelled).sum() < FEWEST_LABELS:
        parts.append(is_scored & (graph.split == TRAIN))

    weights, are_equal, is_a_sample = np.zeros(graph.nodes), True, False
    for part in parts:
        weights[rows := part & is_labelled] = 1
        has_own = graph.sample_weights is not None and not np.isnan(graph.sample_weights[rows]).all()
        if not has_own and rows.sum() in (0, part.sum()):
            continue
        found = weighing_among(graph if has_own else replace(graph, sample_weights=None), given, part, settings)
        if found.doubt in _DOUBTS:
            return LabelWeights(doubt=found.doubt)
        if found.weights is not None:
            weights[rows], are_equal, is_a_sample = found.weights[rows], False, is_a_sample or not found.stands_for_all
    return EACH_ONCE if are_equal else LabelWeights(weights, weights if is_a_sample else None)


def as_evidence(weights: Array) -> Array:
    """Scaled to add up to Kish's (1965) effective sample size, so that a prior keeps its due strength."""
    return np.asarray(weights * (weights.sum() / (weights @ weights or 1)))
