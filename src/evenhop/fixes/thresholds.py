"""A rule of two classes that has a formula, as what it comes to: a threshold on the model's score for each group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from evenhop.fixes.rule import Run, final_decisions, last_in_queue
from evenhop.fixes.stage import Decided, require_scores
from evenhop.graph import Array, Categories, Predictions

_LARGEST_LOGIT = 1e30
Form = Literal["own", "share", "difference"]
"""The score is the positive class's own, its share of the two scores, or its lead over the other."""


@dataclass(frozen=True, eq=False)
class Thresholds:
    form: Form
    values: Array
    """The least score that is flagged in each group. −∞ flags every node, and +∞ none."""
    misses: int
    """The nodes that the rule decides otherwise, which only a tie can cause."""


def thresholds_of(run: Run) -> Thresholds | None:
    """None for more than two classes, or where decisions need more than the score."""
    rule, stage = run.rule, run.stage
    before, positive = run.start.predictions, stage.positive
    if positive is None or rule.formula() is None:
        return None
    # Without a split, a fix may be cross-fitted, and the run was then not decided by the rule as it is saved.
    end = rule.decide(run.start, stage) if run.fits and stage.graph.split is None else run.end
    flagged = final_decisions(end, before.top_k, stage).predictions.predicted.codes == positive
    form, score = _one_score(before, positive, rule.scores == "probabilities")
    cut = None if before.top_k is None else last_in_queue(end.decision_score, flagged)
    groups = np.arange(len(stage.group_names))

    def flags(tried: Array) -> Array:
        """Whether the rule would flag a node of each group that had the score `tried[group]`."""
        start = _with_scores(before, tried, form, run)
        decided = rule.decide(start, replace(stage, group=groups))
        return np.asarray(
            decided.predictions.predicted.codes == positive if cut is None else decided.decision_score >= cut
        )

    bounds = (0.0, 1.0) if rule.scores == "probabilities" else (-_LARGEST_LOGIT, _LARGEST_LOGIT)
    values = _least_flagged(flags, len(groups), *bounds)

    # Nodes at the very end of a queue give their groups' thresholds. A threshold flags all that are tied there.
    is_tied = end.decision_score == (np.nan if cut is None else cut)
    for group in np.flatnonzero(np.bincount(stage.group[is_tied])):
        values[group] = score[is_tied & (stage.group == group)][-1]
    by_threshold = score >= values[stage.group]
    return Thresholds(form, values, int((by_threshold != flagged).sum()))


def _one_score(predictions: Predictions, positive: int, are_probabilities: bool) -> tuple[Form, Array]:
    """The single score of each node that a threshold applies to, and which form it has."""
    own, other = (require_scores(predictions)[:, code] for code in (positive, 1 - positive))
    if len(predictions.score_columns) == 1 or (are_probabilities and np.nanmax(np.abs(own + other - 1)) < 1e-12):
        return "own", own
    return ("share", own / (own + other)) if are_probabilities else ("difference", own - other)


def _with_scores(before: Predictions, score: Array, form: Form, run: Run) -> Decided:
    """Imagined nodes with these scores, as the model would decide them."""
    positive, is_logit = run.stage.positive or 0, run.rule.scores == "logits"
    columns = [np.zeros(len(score)) if is_logit else 1 - score, score]
    scores = np.column_stack(columns if positive else columns[::-1])
    codes = scores.argmax(axis=1)
    if before.threshold is not None:
        is_softmax = form == "difference" and np.nan_to_num(require_scores(before)[:, 1 - positive]).any()
        codes = np.where((expit(score) if is_softmax else score) >= before.threshold, positive, 1 - positive)
    return Decided(replace(before, predicted=Categories(codes, before.classes), scores=scores), score)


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
