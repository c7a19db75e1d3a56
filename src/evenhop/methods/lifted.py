"""The lift that a model keeps.

A lift (`fixes.lift`) blends a model's scores with what known labels and features say of each node.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from evenhop.fixes.base import Request
from evenhop.fixes.fitting import fit_rule
from evenhop.fixes.label_weights import FEWEST_LABELS
from evenhop.fixes.lift.fix import Lift
from evenhop.fixes.lift.shift import labelled_neighbours
from evenhop.fixes.rule import Rule
from evenhop.fixes.stage import usable_labels
from evenhop.graph import VAL, Array, Categories, Graph, Predictions
from evenhop.graph.splits import stratified_split
from evenhop.measures.settings import AuditSettings
from evenhop.support.errors import InputError

NOT_LIFTED = "The predictions were not lifted."
_LIFTED = (
    "The predictions were lifted, with the labels of {} nodes. The model does not keep those labels, so predict on a "
    "graph that has them."
)
_ENOUGH_TO_BLEND = 100
"""With this many labelled validation nodes, an ensemble's lift is always kept."""
_LEAST_LABELS = 0.5
"""Another graph is lifted only if its share of labelled neighbours is at least this times the training graph's."""


class StoredLabels(NamedTuple):
    """Those of its training graph, which an earlier evenhop kept in the model; -1 for a test node."""

    labels: Array
    split: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Lifted:
    lift: Rule
    """Its one fix is a lift."""
    rule: Rule | None = None
    """Evens out the lifted scores. The model's own rule is for the network's."""
    fingerprint: str
    stored: StoredLabels | None = None

    def with_labels(self, graph: Graph, fingerprint: str, seed: int) -> Graph | None:
        """The graph with the labels to read, or None if it has too few."""
        if fingerprint == self.fingerprint and self.stored and graph.nodes == len(self.stored.labels):
            return replace(graph, labels=Categories(self.stored.labels, self.lift.classes), split=self.stored.split)
        if fingerprint == self.fingerprint and graph.split is None and graph.classes:
            # Training drew this split, and its test labels must stay as unread as they were then.
            graph = replace(graph, split=stratified_split(graph.labels.codes, seed))
        labels = usable_labels(graph, self.lift.classes)
        share = labelled_neighbours(graph, labels, np.arange(graph.nodes))
        return graph if share >= _LEAST_LABELS * _lift_of(self.lift).fitted.labelled_neighbours else None

    def apply(self, labelled: Graph, predictions: Predictions, reference: Predictions | None) -> Predictions:
        after = self.lift.apply(labelled, replace(predictions, split=None), reference)
        return replace(predictions, predicted=after.predicted, scores=after.scores, notes=after.notes)


def fit_lift_of_model(
    graph: Graph,
    predictions: Predictions,
    audit: AuditSettings,
    reference: Predictions | None = None,
    cache: dict[str, Any] | None = None,
) -> tuple[Rule, Predictions]:
    """The lift, and the predictions after it.

    It is fitted only on validation nodes: a network's scores for its training nodes are too good to judge it by.
    """
    labels = usable_labels(graph, predictions.classes)
    validation = int(((graph.split == VAL) & (labels >= 0)).sum())
    if validation < FEWEST_LABELS:
        raise InputError(f"A lift needs {FEWEST_LABELS} labelled validation nodes.")
    # An ensemble has no earlier decisions to protect, so its blend need not be surely better.
    is_ensemble = reference is not None
    request = Request(
        fixes=("lift",),
        axes=("degree",),
        settings=audit,
        must_change=is_ensemble and validation >= _ENOUGH_TO_BLEND,
        protects_decisions=not is_ensemble,
        cache=cache,
    )
    run = fit_rule(request, graph, predictions, reference)
    return run.rule, run.end.predictions


def keep_lift(
    graph: Graph, fingerprint: str, predictions: Predictions, reference: Predictions | None, audit: AuditSettings
) -> tuple[Lifted | None, Predictions, str]:
    """The lift if it helps, the predictions after it, and a note."""
    try:
        rule, after = fit_lift_of_model(graph, predictions, audit, reference)
    except InputError as error:
        return None, predictions, f"{NOT_LIFTED} {error.message}"
    if _lift_of(rule).blend is None:
        return None, predictions, f"{NOT_LIFTED} On validation nodes, a lift was not surely better."
    lifted = Lifted(lift=rule, fingerprint=fingerprint)
    note = _LIFTED.format("training and validation" if graph.validation_as_input else "training")
    return lifted, replace(predictions, predicted=after.predicted, scores=after.scores), note


def _lift_of(rule: Rule) -> Lift:
    (lift,) = rule.fixes
    assert isinstance(lift, Lift)
    return lift
