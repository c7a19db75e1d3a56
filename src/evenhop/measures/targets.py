"""The tasks other than classes: for each, which nodes should have an answer, and how an answer is scored."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.graph.answers import Rankings
from evenhop.graph.columns import distinct_values
from evenhop.graph.label_sets import LabelSets
from evenhop.graph.rounding import without_noise
from evenhop.measures.means import Mean, Scored
from evenhop.relational.ordering import order_statistics
from evenhop.relational.rowwise import filled, positions, sums_to, take
from evenhop.relational.tables import keep

MAE = Mean("mae", "mean absolute error", "lower", stratum="true values")
BIAS = Mean("bias", "bias", stratum="true values")
MEAN_PREDICTION = Mean("mean_prediction", "mean prediction", weight=0, stratum="true values")
"""Given the true values, it says what `BIAS` does."""
UNLABELLED_PREDICTION = Mean(MEAN_PREDICTION.name, MEAN_PREDICTION.title)
"""With no true value at all, it is the only thing to test."""
F1 = Mean("f1", "F1", "higher", is_share=True, stratum="true labels")
EXPOSURE = Mean("exposure", "exposure", is_share=True, weight=0)
"""Untested, because a perfect model shows popular items more often too."""
ITEM_RECALL = Mean("recall", "recall", "higher", is_share=True)

_NODES_IN_A_BAND = 8
_BANDS_FOR_A_ROOT = 8
"""n nodes get at most this many times √n bands."""
_COMMON_SET = 4
"""The nodes that a set of labels needs, to be a stratum of its own."""
_LARGEST_CONSTANT_SET = 10
_SHARE = (0.0, 1.0)


@dataclass(frozen=True)
class Target:
    """One task, as the functions that audit it.

    Their arguments are the graph's true values (`Graph.target`) and the model's (`Answers.predicted`), whose types
    depend on the task, and the rows of the audited nodes.
    """

    has_answer: Callable[[Any], Array]
    """(predicted) → the mask of the nodes that the model answered."""
    score: Callable[[Any, Any, Array], Iterator[Scored]]
    """(true, predicted, rows) → each measure's values. The first is the one that a page leads with."""
    as_arguments: Callable[[Any, Any], tuple[Array, Array, Array]] | None = None
    """(true, predicted) → both as arrays for a user's metric, and the mask of the nodes that have both."""
    constant: Callable[[Any], float | None] = lambda _: None
    """(true) → the first measure, for the best model that gives every node the same answer."""
    due: Callable[[Any], Array] | None = None
    """(predicted) → the mask of the nodes that should have an answer, where the split does not say."""
    score_items: Callable[[Any, Array], Iterator[Scored]] | None = None
    """(predicted, rows) → the values of each measure of items."""


def narrow_bands(values: Array) -> Array:
    """[node]: its stratum, which is a narrow range of `values`. Equal values share one, and so do the missing ones.

    Whatever varies inside a band could pass for a gap. So bands narrow as nodes get more, and towards the tails.
    """
    known = values[~np.isnan(values)]
    bands = max(min(len(known) // _NODES_IN_A_BAND, int(_BANDS_FOR_A_ROOT * np.sqrt(len(known)))), 1)
    # The cosine spaces the cuts' ranks more closely at both ends.
    places = len(known) * (1 - np.cos(np.pi * np.arange(1, bands) / bands)) / 2
    cuts = np.unique(order_statistics(known, places.astype(int))) if bands > 1 else np.empty(0)
    # A value that fills a band by itself has it to itself.
    band = np.searchsorted(cuts, known)
    on_cut = np.bincount(band[known == take(np.append(cuts, np.nan), band)], minlength=len(cuts))
    cuts = np.union1d(cuts, np.nextafter(cuts[on_cut >= _NODES_IN_A_BAND // 2], -np.inf))
    strata = np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))
    keep(strata)
    return strata


def _true_numbers(truth: Array | None, predicted: Array) -> Array:
    return filled(predicted, np.nan) if truth is None else truth


def _score_numbers(truth: Array | None, predicted: Array, rows: Array) -> Iterator[Scored]:
    true = _true_numbers(truth, predicted)[rows]
    bands = narrow_bands(true)
    labelled = np.flatnonzero(~np.isnan(true))
    errors = (predicted[rows] - true)[labelled]
    yield Scored(MAE, labelled, np.abs(errors), bands[labelled], bounds=(0, np.inf))
    yield Scored(BIAS, labelled, errors, bands[labelled])
    yield Scored(MEAN_PREDICTION if len(labelled) else UNLABELLED_PREDICTION, positions(rows), predicted[rows], bands)


def _number_arguments(truth: Array | None, predicted: Array) -> tuple[Array, Array, Array]:
    true = _true_numbers(truth, predicted)
    return true, predicted, ~np.isnan(true)


def _error_of_the_median(truth: Array) -> float | None:
    known = truth[~np.isnan(truth)]
    return float(np.abs(known - np.median(known)).mean()) if len(known) else None


def _true_sets(truth: LabelSets | None, predicted: LabelSets) -> LabelSets:
    return LabelSets(predicted.members[:, :0], filled(predicted.known, False), ()) if truth is None else truth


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
    strata = np.where(take(sets.sizes() >= _COMMON_SET, sets.codes), len(names) + 1 + sets.codes, sizes)
    f1 = _f1((members & chosen).sum(axis=1), sizes + chosen.sum(axis=1))
    yield Scored(F1, labelled, f1, strata, bounds=_SHARE)
    keep(strata)
    present = np.flatnonzero(members.any(axis=0))
    for label in present:
        name, has = names[label], members[:, label]
        title = f"recall of {name!r}"
        recall = Mean(
            f"recall:{name}", title, "higher", is_share=True, weight=1 / len(present), is_rate=True, stratum=F1.stratum
        )
        yield Scored(recall, labelled[has], chosen[has, label].astype(float), strata[has], bounds=_SHARE)


def _f1_of_the_commonest(truth: LabelSets) -> float | None:
    """The mean F1 of giving every node the n commonest labels, at the best n."""
    members = truth.members[truth.known]
    if not len(members):
        return None
    commonest = np.argsort(-members.sum(axis=0))[:_LARGEST_CONSTANT_SET]
    sizes = members.sum(axis=1)
    return max(float(_f1(members[:, commonest[:n]].sum(axis=1), sizes + n).mean()) for n in range(len(commonest) + 1))


def _score_lists(_: None, rankings: Rankings, rows: Array) -> Iterator[Scored]:
    """Recall at k, and NDCG at k (Järvelin and Kekäläinen, 2002), in which a hit at place p gains 1 / log2(p + 1)."""
    k, wanted, is_hit = rankings.k, rankings.wanted[rows], rankings.is_hit
    gains = 1 / np.log2(np.arange(k) + 2)
    gain_of_hit = take(gains, rankings.places[is_hit] - 1)
    hits, dcg = sums_to(rankings.shown.nodes[is_hit], rankings.has_list, None, gain_of_hit)
    keep(hits, dcg)
    ideal_dcg = take(gains.cumsum(), np.minimum(wanted, k) - 1)
    ndcg = without_noise(dcg[rows] / ideal_dcg).clip(max=1)
    strata = narrow_bands(wanted.astype(float))
    for name, title, values in (("recall", "recall", hits[rows] / wanted), ("ndcg", "NDCG", ndcg)):
        measure = Mean(f"{name}_at_k", f"{title} at {k}", "higher", is_share=True, stratum="numbers of held-out edges")
        yield Scored(measure, positions(rows), values, strata, bounds=_SHARE)


def _score_items(rankings: Rankings, rows: Array) -> Iterator[Scored]:
    times, hits, wanted = rankings.by_item(rows)
    asked = np.flatnonzero(wanted)
    yield Scored(ITEM_RECALL, asked, hits[asked] / wanted[asked], weights=wanted[asked].astype(float), bounds=_SHARE)
    yield Scored(EXPOSURE, positions(times), times / len(rows), bounds=(0, np.inf))


TARGETS = {
    "number": Target(
        has_answer=lambda numbers: ~np.isnan(numbers),
        score=_score_numbers,
        as_arguments=_number_arguments,
        constant=_error_of_the_median,
    ),
    "labels": Target(
        has_answer=lambda sets: sets.known,
        score=_score_sets,
        as_arguments=_set_arguments,
        constant=_f1_of_the_commonest,
    ),
    "ranking": Target(
        has_answer=lambda rankings: rankings.has_list,
        score=_score_lists,
        due=lambda rankings: rankings.wanted > 0,
        score_items=_score_items,
    ),
}


def score_columns(columns: Mapping[str, Array], rows: Array) -> Iterator[Scored]:
    """Each of a user's columns as a measure. It has no better direction and no strata, since nobody has named any."""
    for name, column in columns.items():
        known = np.flatnonzero(~np.isnan(column[rows]))
        yield Scored(Mean(name, name), known, column[rows[known]])
