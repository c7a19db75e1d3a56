"""What a model said about each node of a graph."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evenhop.graph.arrays import ranks
from evenhop.graph.classes import are_probabilities, log_odds
from evenhop.graph.columns import Array, Categories, Classes
from evenhop.graph.model import NO_SPLIT, TEST, Graph
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, DecisionOptions

_Labels = TypeVar("_Labels", bound=Classes)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Rows are in the graph's order. A node without a prediction has code -1 and NaN scores."""

    predicted: Categories
    scores: Array | None = None
    """[node, class]: probabilities or logits, in the order of `predicted.names`."""
    split: Array | None = None
    threshold: float | None = None
    """With two classes: `positive` was predicted where its score was at least this."""
    top_k: int | None = None
    """With two classes: `positive` was predicted for this many of the audited nodes, those that score highest."""
    positive: str | None = None
    against_the_rest: bool = False
    """Whether the first of two classes stands for all but the positive one."""
    notes: tuple[str, ...] = ()
    score_columns: tuple[str, ...] = ()
    """What the user's table calls the scores: one name for each class, or one for a single score."""

    @property
    def has_queue(self) -> bool:
        """Whether the user, and not the largest score, says how many nodes are positive."""
        return self.threshold is not None or self.top_k is not None

    @cached_property
    def are_probabilities(self) -> bool:
        return self.scores is not None and are_probabilities(self.scores)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.predicted.names


def in_own_classes(predictions: Any, labels: _Labels) -> _Labels:
    """The true labels, coded as the predictions are. Both may be held in any form."""
    classes = predictions.classes
    if predictions.against_the_rest:
        return labels.changed(partial(one_against_the_rest, positive=classes[1]))
    return labels.recoded(classes)


class Queue(NamedTuple):
    """Where a queue ends: at a score that `tied` audited nodes have, for whom `places` are left."""

    is_in: Any
    """A column of Booleans."""
    last_score: float
    tied: int
    places: int


def rest_and_positive(positive: str) -> tuple[str, str]:
    """The names of the two classes that `against_the_rest` leaves."""
    return f"not {positive}", positive


def one_against_the_rest(values: Categories, positive: str) -> Categories:
    is_positive = values.recoded([positive]).codes == 0
    return Categories(np.where(values.codes < 0, -1, is_positive).astype(np.int32), rest_and_positive(positive))


def against_the_rest(predictions: Predictions, positive: str) -> Predictions:
    """Many classes as two: `positive`, and all the others."""
    code, scores = predictions.classes.index(positive), predictions.scores
    if scores is not None and are_probabilities(scores):
        scores = np.column_stack([1 - scores[:, code], scores[:, code]])
    elif scores is not None:
        # They stay logits: as probabilities, confident scores would all round to 1.
        odds = log_odds(scores, code)
        scores = np.column_stack([-odds / 2, odds / 2])
    predicted = one_against_the_rest(predictions.predicted, positive)
    return replace(predictions, predicted=predicted, scores=scores, positive=positive, against_the_rest=True)


def split_of(graph: Graph, predictions: Predictions) -> Array | None:
    return joint_split(graph.split, predictions.split)


def joint_split(*splits: Array | None) -> Array | None:
    """Each node's earliest part in any of the splits: a node that any marks for training or validation is no test."""
    given = [split for split in splits if split is not None]
    if len(given) < 2:
        return given[0] if given else None
    parts = np.column_stack(given)
    earliest = np.where(parts >= 0, parts, TEST).min(axis=1)
    return np.where((parts < 0).all(axis=1), NO_SPLIT, earliest).astype(np.int8)


def nodes_to_audit(has_prediction: Array, split: Array | None, graph: Graph | None = None) -> tuple[Array, Array]:
    """The rows of the nodes to audit, and the mask of the nodes that should be among them.

    The `graph`'s own test nodes should, even where a model's split has taken them for training.
    """
    due = np.full(len(has_prediction), True) if split is None else split == TEST
    is_audited = due & has_prediction
    if graph is not None and graph.split is not None and graph.split is not split:
        due = due | (graph.split == TEST)
    if not is_audited.any():
        raise nobody_to_audit(has_split=split is not None)
    return np.flatnonzero(is_audited), due


def nobody_to_audit(*, has_split: bool) -> InputError:
    if not has_split:
        return InputError("No node has a prediction.")
    return InputError(
        "No test node has a prediction. Mark the nodes to audit as `test` in the split column, or pass "
        f"{ColumnOptions.split_column('none')} to audit every node that has one."
    )


def require_queue_fits(length: int, audited: int) -> None:
    if length > audited:
        raise InputError(f"{DecisionOptions.top_k} is {length:,}, and only {audited:,} audited nodes have a score.")


def top_of_queue(score: Array, length: int, audited: Array, ids: Array) -> Array:
    """[node]: whether it is among the `length` audited nodes that score highest. A tie goes to the lower id.

    A node that is not audited takes no place, and is marked if it would come before the last one that does.
    """
    require_queue_fits(length, len(audited))
    last_score = np.sort(score[audited])[len(audited) - length]
    is_above: Array = score > last_score
    is_tied = score == last_score
    places_left = length - int(is_above[audited].sum())
    if is_tied[audited].sum() == places_left and is_tied.sum() == places_left:
        return np.where(is_tied, True, is_above)
    id_rank = np.full(len(score), -1)
    id_rank[is_tied] = ranks(ids[is_tied].astype(str) if ids.dtype == object else ids[is_tied])
    last_rank = np.sort(id_rank[audited][is_tied[audited]])[places_left - 1]
    return np.where(is_tied, id_rank <= last_rank, is_above)
