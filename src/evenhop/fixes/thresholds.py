"""A rule of two classes that has a formula, as what it comes to: a threshold on the model's score for each group."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from evenhop.fixes.groups import group_names
from evenhop.fixes.rule import Rule
from evenhop.fixes.stage import Decided, Stage
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.reduce import HeldModel
from evenhop.reduce.reducer import Key

_LARGEST_LOGIT = 1e30


@dataclass(frozen=True, eq=False)
class Thresholds:
    form: str
    """Of the score: see `OneScore`."""
    values: Array
    """The least score that is flagged in each group. −∞ flags every node, and +∞ none."""
    misses: int
    """The nodes that the rule decides otherwise, which only a tie can cause."""


class End(NamedTuple):
    """What the rule's last fix gave."""

    decision_score: object
    is_flagged: object
    """Once any queue has been cut to its length."""
    cut: float | None
    """The decision score of the last node in a queue."""


def thresholds_of(rule: Rule, before: HeldModel[Any], group: Key[Any], positive: int, end: End) -> Thresholds:
    assert before.decisions is not None
    nodes, threshold, classes = before.graph.nodes, before.decisions.threshold, before.decisions.classes
    form, score, is_softmax = before.one_score(positive, rule.scores == "probabilities")
    stage = _a_node_of_each_group(rule, positive)

    def flags(tried: Array) -> Array:
        """Whether the rule would flag a node of each group that had the score `tried[group]`."""
        columns = [np.zeros(len(tried)) if rule.scores == "logits" else 1 - tried, tried]
        scores = np.column_stack(columns if positive else columns[::-1])
        codes = scores.argmax(axis=1)
        if threshold is not None:
            codes = np.where((expit(tried) if is_softmax else tried) >= threshold, positive, 1 - positive)
        decided = rule.decide(Decided(Predictions(Categories(codes, classes), scores), tried), stage)
        return np.asarray(
            decided.predictions.predicted.codes == positive if end.cut is None else decided.decision_score >= end.cut
        )

    bounds = (0.0, 1.0) if rule.scores == "probabilities" else (-_LARGEST_LOGIT, _LARGEST_LOGIT)
    values = _least_flagged(flags, group.size, *bounds)
    if end.cut is not None:
        # Nodes at the very end of a queue give their groups' thresholds. A threshold flags all that are tied there.
        is_tied = nodes.among(
            nodes.search(np.array([np.nextafter(end.cut, -np.inf), end.cut]), end.decision_score), [1]
        )
        for code in np.flatnonzero(nodes.counts(is_tied, group)).tolist():
            values[code], _ = nodes.distribution(score, nodes.all_of(is_tied, nodes.among(group, [code]))).extremes
    levels, level_of_group = np.unique(values, return_inverse=True)
    counts = nodes.counts(
        before.has_answer, group, nodes.search(np.nextafter(levels, -np.inf), score), nodes.flag(end.is_flagged)
    )
    by_threshold = np.arange(len(levels) + 1) > level_of_group[:, None]  # [group, how many levels a score reaches]
    return Thresholds(form, values, int(np.where(by_threshold, counts[:-1, :-1, 0], counts[:-1, :-1, 1]).sum()))


def _a_node_of_each_group(rule: Rule, positive: int) -> Stage:
    names, no_edges = group_names(rule.axes), np.empty(0, np.int32)
    unlabelled = np.full(len(names), -1)
    return Stage(
        graph=Graph.from_edges(no_edges, no_edges, labels=Categories(unlabelled, rule.classes)),
        classes=rule.classes,
        labels=unlabelled,
        group_names=names,
        group=np.arange(len(names)),
        positive=positive,
        costs=None if rule.costs is None else np.array(rule.costs),
    )


def _least_flagged(flags: Callable[[Array], Array], groups: int, lowest: float, highest: float) -> Array:
    """[group]: the least score that `flags` flags.

    It bisects the places of the floating-point numbers in their order, so that it is exact to the last digit.
    """

    def number(place: Array) -> Array:
        return np.asarray(np.sign(place) * np.abs(place).view(float))

    def place_of(value: float) -> Array:
        return np.full(groups, int(np.sign(value)) * np.array(abs(value)).view(np.int64))

    below, at_least = place_of(lowest), place_of(highest)
    all_are, some_are = flags(number(below)), flags(number(at_least))
    for _ in range(64):
        # Their mean, rounded down, without overflow.
        middle = (below >> 1) + (at_least >> 1) + (below & at_least & 1)
        is_flagged = flags(number(middle))
        below, at_least = np.where(is_flagged, below, middle), np.where(is_flagged, middle, at_least)
    return np.where(all_are, -np.inf, np.where(some_are, number(at_least), np.inf))
