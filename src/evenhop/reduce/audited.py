"""Which nodes an audit judges, with a classifier's labels and predictions in one numbering."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, Self

import numpy as np

from evenhop.graph import TEST, Categories
from evenhop.graph.classes import choose_positive, rarer_of
from evenhop.graph.columns import distinct_values, position_of, zero_padded_twins
from evenhop.graph.predictions import nobody_to_audit, one_against_the_rest
from evenhop.reduce.held import HeldGraph, HeldModel
from evenhop.reduce.reducer import C, Key, Named, Reducer
from evenhop.support.errors import InputError
from evenhop.support.options import ModelOptions, TaskOptions


@dataclass(frozen=True, eq=False, kw_only=True)
class Selected(Generic[C]):
    graph: HeldGraph[C]
    model: HeldModel[C]
    is_audited: C
    nodes: int
    is_due: C
    """Whether a node should have a prediction."""
    due: int
    split: Key[C] | None

    @property
    def coverage(self) -> float:
        return self.nodes / self.due

    def score(self) -> C | None:
        """What a labeller could have gone by, beside a decision: here, a predicted number."""
        predicted = self.model.listed_values().get("prediction") if self.graph.task == "number" else None
        return None if isinstance(predicted, Named) else predicted

    def shared_with(self, other: Selected[C]) -> Self:
        """With only the nodes that both audit."""
        both = self.graph.nodes.all_of(self.is_audited, other.is_audited)
        return replace(self, is_audited=both, nodes=int(self.graph.nodes.counts(both, self.graph.nodes.flag(both))[1]))


@dataclass(frozen=True, eq=False, kw_only=True)
class Audited(Selected[C]):
    """A classifier's audited nodes. `labels` and `predicted` are places in `classes`."""

    classes: tuple[str, ...]
    labels: Key[C]
    predicted: Key[C]
    positive: int | None = None
    """With two classes, the one that rates and ratios speak of."""
    positive_is_assumed: bool = False

    def score(self) -> C | None:
        """With two classes, higher for the positive one."""
        decisions = self.model.decisions
        if self.positive is None or decisions is None or decisions.scores is None or len(decisions.classes) != 2:
            return None
        column = position_of(self.classes[self.positive], decisions.classes) or 0
        return self.model.positive_score(column, self.is_audited)


def select(model: HeldModel[C], split: Key[C] | None) -> Selected[C]:
    """The graph's own test nodes are due a prediction, even where a model's split has taken them for training."""
    graph, nodes = model.graph, model.graph.nodes
    is_due = is_judged = nodes.everyone if model.is_due is None else model.is_due
    if split is not None:
        is_due = is_judged = nodes.among(split, [TEST])
    if split is not None and graph.split is not None and graph.split is not split:
        either = nodes.derive(lambda joint, own: np.where(own == TEST, TEST, joint), split.size, split, graph.split)
        is_due = nodes.among(either, [TEST])
    is_audited = nodes.all_of(is_judged, model.has_answer)
    missing, audited, _ = nodes.counts(is_due, nodes.flag(is_audited)).tolist()
    if not audited and model.is_due is not None:
        raise InputError(
            f"No node has both a list and a held-out edge. Check {ModelOptions.predictions} and {TaskOptions.truth}."
        )
    if not audited:
        raise nobody_to_audit(has_split=split is not None)
    return Selected(
        graph=graph,
        model=model,
        is_audited=is_audited,
        nodes=audited,
        is_due=is_due,
        due=missing + audited,
        split=split,
    )


def select_classified(
    model: HeldModel[C], split: Key[C] | None, positive: str | None, other_classes: Sequence[str] = ()
) -> Audited[C]:
    """`other_classes` are those of a model that this one is compared with."""
    graph, nodes, decisions = model.graph, model.graph.nodes, model.decisions
    assert decisions is not None
    if decisions.against_the_rest:
        classes = decisions.classes
        labels = nodes.recode(graph.labels, one_against_the_rest(_each_code(graph.labels), classes[1]).codes, 2)
    else:
        keeps_zeros = bool(zero_padded_twins(graph.classes))
        classes = distinct_values([*graph.classes, *decisions.classes, *other_classes], keeps_zeros)
        labels = recoded(nodes, graph.labels, classes)
    predicted, selected = recoded(nodes, model.predicted, classes), select(model, split)
    audited = Audited(**vars(selected), classes=classes, labels=labels, predicted=predicted)
    if len(classes) != 2:
        return audited
    if (named := choose_positive(classes, positive)) is not None:
        return replace(audited, positive=classes.index(named))
    counts = nodes.counts(audited.is_audited, labels, predicted)[:, :2]
    if graph.sample_weights is not None:
        by_class = nodes.derive(
            lambda label, counts: np.where(counts, label, -1), 2, labels, nodes.flag(audited.is_audited)
        )
        counts = np.column_stack([nodes.totals(by_class, graph.sample_weights)[0] * [1, 1, 0], np.zeros(3)])
    return replace(audited, positive=rarer_of(counts), positive_is_assumed=True)


def recoded(reducer: Reducer[C], column: Named[C], names: Sequence[str]) -> Key[C]:
    """As `Categories.recoded`."""
    return reducer.recode(column, _each_code(column).recoded(names).codes, len(names))


def _each_code(column: Named[C]) -> Categories:
    """A row for each, and last one for -1."""
    return Categories(np.array([*range(column.size), -1]), column.names)
