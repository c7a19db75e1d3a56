"""Which nodes an audit judges, with their labels and predictions in one numbering."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from evenhop.fairness.counts import count_tensor
from evenhop.graph import TEST, Array, Categories, Graph, Predictions
from evenhop.graph.classes import choose_positive
from evenhop.graph.columns import distinct_values
from evenhop.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Audited:
    rows: Array
    classes: tuple[str, ...]
    labels: Array
    predicted: Array
    positive: int | None
    """With two classes, the one that rates and ratios speak of."""
    score: Array | None
    """With two classes, higher for the positive one."""
    split: Array | None
    notes: tuple[str, ...]

    @classmethod
    def select(cls, graph: Graph, predictions: Predictions) -> Audited:
        split = split_of(graph, predictions)
        rows, notes = _rows(predictions.predicted.codes >= 0, split)
        classes = distinct_values([*graph.classes, *predictions.classes])
        labels = graph.labels[rows].recoded(classes).codes
        predicted = predictions.predicted[rows].recoded(classes).codes
        audited = cls(rows, classes, labels, predicted, None, None, split, notes)
        return audited._with_positive(predictions) if len(classes) == 2 else audited

    def _with_positive(self, predictions: Predictions) -> Audited:
        name, notes = choose_positive(self.classes, predictions.positive), self.notes
        if name is None:
            sizes = Categories(self.labels if self.has_labels else self.predicted, self.classes).sizes()
            name = self.classes[int(sizes[1] <= sizes[0])]
            notes += (f"The rarer class, {name!r}, is taken as the positive one; --positive names another.",)
        score = None
        if predictions.scores is not None and len(predictions.classes) == 2:
            column, scores = predictions.predicted.code_of(name) or 0, predictions.scores[self.rows]
            # Of two probabilities, the difference would round very small ones into ties.
            complementary = np.allclose(scores.sum(axis=1), 1)
            score = scores[:, column] if complementary else scores[:, column] - scores[:, 1 - column]
        return replace(self, positive=self.classes.index(name), score=score, notes=notes)

    @property
    def has_labels(self) -> bool:
        return bool((self.labels >= 0).any())

    def counts(self, group: Array, groups: int) -> Array:
        """`group` has a code for each audited node."""
        return count_tensor(group, self.labels, self.predicted, groups, len(self.classes))

    def overall_counts(self) -> Array:
        """[label slot, prediction]"""
        overall: Array = self.counts(np.zeros(len(self.rows), np.int8), 1)[0]
        return overall


def split_of(graph: Graph, predictions: Predictions) -> Array | None:
    """The predictions' own split, and the graph's for nodes that the predictions leave out."""
    if predictions.split is None or graph.split is None:
        return graph.split if predictions.split is None else predictions.split
    return np.where((predictions.predicted.codes < 0) & (predictions.split < 0), graph.split, predictions.split)


def _rows(predicted: Array, split: Array | None) -> tuple[Array, tuple[str, ...]]:
    notes: tuple[str, ...] = ()
    if split is None:
        eligible, kind = np.ones(len(predicted), bool), "Nodes"
        notes = ("No split is known, so training nodes may be among the audited ones, which flatters a model.",)
    else:
        eligible, kind = split == TEST, "Test nodes"
    if not (eligible & predicted).any():
        raise InputError(
            "No node has a prediction."
            if split is None
            else "No test node has a prediction. Mark the nodes to audit as `test` in the split column, or pass "
            "--split-column none to audit every node that has one."
        )
    if left_out := int((eligible & ~predicted).sum()):
        notes += (f"{kind} without a prediction, left out: {left_out:,}.",)
    return np.flatnonzero(eligible & predicted), notes
