"""Which nodes an audit judges, with their labels and predictions in one numbering."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.classes import choose_positive, rarer_class
from evenhop.graph.columns import distinct_values
from evenhop.graph.predictions import nodes_to_audit, split_of
from evenhop.measures.cells import count_tensor


@dataclass(frozen=True, eq=False)
class Selected:
    """The `rows` of the nodes that are audited."""

    rows: Array
    due: Array
    """The mask, over the graph, of the nodes that should have a prediction."""

    @cached_property
    def coverage(self) -> float:
        """The share of the nodes that should have a prediction that do."""
        return len(self.rows) / int(self.due.sum())


@dataclass(frozen=True, eq=False)
class Audited(Selected):
    """A classifier's audited nodes. `labels`, `predicted` and `score` are [audited node], and `split` is [node].

    Labels and predictions are places in `classes`, and a missing label is -1.
    """

    classes: tuple[str, ...]
    labels: Array
    predicted: Array
    split: Array | None
    positive: int | None = None
    """With two classes, the one that rates and ratios speak of."""
    positive_is_assumed: bool = False
    score: Array | None = None
    """With two classes, higher for the positive one."""

    @classmethod
    def select(cls, graph: Graph, predictions: Predictions, other_classes: Sequence[str] = ()) -> Audited:
        """`other_classes` are those of a model that this one is compared with."""
        split = split_of(graph, predictions)
        rows, due = nodes_to_audit(predictions.predicted.codes >= 0, split, graph)
        if predictions.against_the_rest:
            classes, known = predictions.classes, predictions.in_own_classes(graph.labels[rows]).codes
        else:
            classes = distinct_values([*graph.classes, *predictions.classes, *other_classes], graph.labels.keeps_zeros)
            known = graph.labels[rows].recoded(classes).codes
        audited = cls(rows, due, classes, known, predictions.predicted[rows].recoded(classes).codes, split)
        return audited._with_positive(predictions) if len(classes) == 2 else audited

    def _with_positive(self, predictions: Predictions) -> Audited:
        named = choose_positive(self.classes, predictions.positive)
        name = self.classes[rarer_class(self.labels, self.predicted)] if named is None else named
        score = None
        if predictions.scores is not None and len(predictions.classes) == 2:
            column, scores = predictions.predicted.code_of(name) or 0, predictions.scores[self.rows]
            # Of two probabilities, the difference would round very small ones into ties.
            complementary = np.allclose(scores.sum(axis=1), 1)
            score = scores[:, column] if complementary else scores[:, column] - scores[:, 1 - column]
        return replace(self, positive=self.classes.index(name), positive_is_assumed=named is None, score=score)

    def only(self, kept: Array) -> Audited:
        """`kept` is a mask over the audited nodes."""
        score = None if self.score is None else self.score[kept]
        return replace(
            self, rows=self.rows[kept], labels=self.labels[kept], predicted=self.predicted[kept], score=score
        )

    def counts(self, group: Array, groups: int) -> Array:
        """[group, label, prediction], where `group` has a code for each audited node."""
        return count_tensor(group, self.labels, self.predicted, groups, len(self.classes))
