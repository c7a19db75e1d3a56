"""Multi-label classification: the model predicts a set of labels for each node."""

from collections.abc import Iterator

import numpy as np

from evenhop.graph import Array
from evenhop.graph.columns import distinct_values
from evenhop.graph.label_sets import LabelSets
from evenhop.measures.means import SHARE_BOUNDS, Mean, Scored
from evenhop.measures.tasks.kind import TaskKind

F1 = Mean("f1", "F1", "higher", is_share=True, stratum="true labels")
COMMON_SET = 4
"""The nodes that a set of labels needs, to be a stratum of its own."""
_LARGEST_CONSTANT_SET = 10


def _true_sets(truth: LabelSets | None, predicted: LabelSets) -> LabelSets:
    return LabelSets(predicted.members[:, :0], np.full(len(predicted.known), False), ()) if truth is None else truth


def _set_arguments(truth: LabelSets | None, predicted: LabelSets) -> tuple[Array, Array, Array]:
    true = _true_sets(truth, predicted)
    names = distinct_values([*true.names, *predicted.names])
    return true.over(names).members, predicted.over(names).members, true.known


def _f1(both: Array, sizes: Array) -> Array:
    """2 |A ∩ B| / (|A| + |B|), from the size of the intersection and the sum of the sizes. Two empty sets get 1."""
    return np.where(sizes > 0, 2 * both / np.maximum(sizes, 1), 1.0)


def _score_sets(truth: LabelSets | None, predicted: LabelSets, rows: Array) -> Iterator[Scored]:
    labelled = np.flatnonzero(_true_sets(truth, predicted).known[rows])
    true, given = _true_sets(truth, predicted)[rows[labelled]], predicted[rows[labelled]]
    names = distinct_values([*true.names, *given.names])
    members, chosen = true.over(names).members, given.over(names).members
    sizes, sets = members.sum(axis=1), true.spelt()
    # Some labels are harder than others, so a common set is a stratum of its own within its size.
    strata = np.where((sets.sizes() >= COMMON_SET)[sets.codes], len(names) + 1 + sets.codes, sizes)
    f1 = _f1((members & chosen).sum(axis=1), sizes + chosen.sum(axis=1))
    yield Scored(F1, labelled, f1, strata, bounds=SHARE_BOUNDS)
    present = np.flatnonzero(members.any(axis=0))
    for label in present:
        has, recall = members[:, label], recall_of(names[label], len(present))
        yield Scored(recall, labelled[has], chosen[has, label].astype(float), strata[has], bounds=SHARE_BOUNDS)


def recall_of(label: str, labels: int) -> Mean:
    """The recalls of all the `labels` weigh as much in a test as F1 does."""
    title = f"recall of {label!r}"
    return Mean(f"recall:{label}", title, "higher", is_share=True, weight=1 / labels, is_rate=True, stratum=F1.stratum)


def commonest_labels(sizes: Array) -> Array:
    return np.argsort(-sizes)[:_LARGEST_CONSTANT_SET]


def _f1_of_the_commonest(truth: LabelSets, weights: Array | None) -> float | None:
    """The mean F1 of giving every node the n commonest labels, at the best n."""
    members = truth.members[truth.known]
    if not len(members):
        return None
    weights = None if weights is None else weights[truth.known]
    commonest = commonest_labels(members.sum(axis=0) if weights is None else weights @ members)
    sizes = members.sum(axis=1)
    of_each_n = (_f1(members[:, commonest[:n]].sum(axis=1), sizes + n) for n in range(len(commonest) + 1))
    return max(float(np.average(each, weights=weights)) for each in of_each_n)


TASK = TaskKind(
    meanings={
        "f1": "For sets of labels, the mean of each node's F1.",
        "recall:LABEL": "For sets of labels, the share of the nodes with that label that are given it.",
    },
    has_answer=lambda sets: sets.known,
    score=_score_sets,
    as_arguments=_set_arguments,
    constant=_f1_of_the_commonest,
    homophily="Here, local homophily is the mean overlap (Jaccard) of a node's true labels with its neighbours'.",
    terms={r"\bF1\b": "F1 is the overlap of the predicted and the true labels, as a share of their mean number."},
)
