"""Which class a score is for, and whether it is a probability or a logit. One row never decides that for the others."""

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.graph.classes import SUM_TOLERANCE
from evenhop.graph.columns import as_number, distinct_values, value_key
from evenhop.sources.classifier_table import ClassifierTable
from evenhop.sources.reading import Reading
from evenhop.support.errors import InputError, listing
from evenhop.support.options import NodeOptions

_ROUNDING = 1e-3
"""How far past 0 or 1 a probability may be, after sums in low precision."""


def classes_of_columns(columns: int, graph: Graph, reading: Reading) -> tuple[str, ...]:
    """The class that each column of an unnamed matrix of scores stands for."""
    way_out = f"Name the class of each column with {NodeOptions.classes}: for scikit-learn, model.classes_."
    if named := reading.options.values.classes:
        reading.mark_used("classes")
        if len(distinct_values(named, graph.labels.keeps_zeros)) != columns or len(named) != columns:
            raise InputError(f"The scores have {columns} columns, and {NodeOptions.classes} is {listing(named)}.")
        return named
    if len(graph.classes) == columns:
        # We sort numbers by size and text in any case. NumPy, and so scikit-learn, sorts text by code point.
        are_texts = graph.labels_are_texts or any(as_number(name) is None for name in graph.classes)
        if are_texts and (as_text := tuple(sorted(graph.classes))) != graph.classes:
            raise InputError(
                f"The columns of scores may stand for {listing(graph.classes)}, or for {listing(as_text)}. {way_out}"
            )
        return graph.classes
    numbered = tuple(map(str, range(columns)))
    if {value_key(name) for name in graph.classes} <= set(numbered):
        return numbered
    raise InputError(f"The scores have {columns} columns for the classes {listing(graph.classes)}. {way_out}")


def require_finite(scores: Array, outputs: ClassifierTable) -> None:
    is_finite = np.isfinite(scores)
    if not is_finite.all():
        by_row = is_finite if scores.ndim == 1 else is_finite.all(axis=1)
        row = outputs.table.locate(int(by_row.argmin()))
        raise InputError(
            f"{outputs.where} has a missing or infinite score, first on {row}. Correct it, or leave out the rows of "
            "nodes that have no score."
        )


def are_from_0_to_1(scores: Array) -> bool:
    """Whether every score could be a probability, but for rounding."""
    return not ((scores < -_ROUNDING) | (scores > 1 + _ROUNDING)).any()


def checked_class_scores(scores: Array, outputs: ClassifierTable) -> Array:
    """Probabilities with their rounding taken out, or any other scores as they are. A row may be NaN."""
    scored = np.isfinite(scores).all(axis=1)
    totals = scores.sum(axis=1)
    in_range = ((scores >= -_ROUNDING) & (scores <= 1 + _ROUNDING)).all(axis=1)
    fits = in_range & (np.abs(totals - 1) <= _sum_tolerance(scores[scored])) & (totals > 0)
    misfits = np.flatnonzero(scored & ~fits)
    if len(misfits) >= fits.sum():
        return scores
    if len(misfits):
        row = int(misfits[0])
        raise InputError(
            f"{outputs.where} holds probabilities, but those on {outputs.table.locate(row)} are not shares that add "
            f"up to 1: {', '.join(f'{score:g}' for score in scores[row][:6])}. Rows like that: {len(misfits):,}. "
            "Correct them, or leave out the rows of nodes that have no score."
        )
    clipped: Array = scores.clip(0, 1)
    totals = clipped.sum(axis=1)
    return clipped / np.where(np.abs(totals - 1) > SUM_TOLERANCE, totals, 1)[:, None]


def _sum_tolerance(scores: Array) -> float:
    """How far from 1 a row's sum may be. A score written with one or two decimals may be off by half the last."""
    for decimals in (1, 2):
        worst = scores.shape[1] * 0.5 * 10.0**-decimals
        if worst > SUM_TOLERANCE and _have_at_most(decimals, scores):
            return float(worst) + 1e-6
    return SUM_TOLERANCE + 1e-6


def _have_at_most(decimals: int, scores: Array) -> bool:
    return np.allclose(scores, np.floor(scores * 10**decimals + 0.5) / 10**decimals, rtol=0, atol=1e-6)


def two_columns(score: Array, positive: int, outputs: ClassifierTable) -> Array:
    """One score as a score for each of two classes: a probability if it stays from 0 to 1, and else a logit."""
    outside = np.flatnonzero((score < -_ROUNDING) | (score > 1 + _ROUNDING))
    if not len(outside):
        columns = [1 - score.clip(0, 1), score.clip(0, 1)]
    else:
        columns = [np.full(len(score), 0.0), score]
        # A few whole numbers among probabilities are codes, such as -1 for no score. A long tail is no such thing.
        if len(outside) <= 0.01 * len(score) and (score[outside] % 1 == 0).all():
            first = int(outside[0])
            raise InputError(
                f"{outputs.where} has scores from 0 to 1 but for {len(outside):,}, such as {score[first]:g} on "
                f"{outputs.table.locate(first)}. Correct them, or leave out the rows of nodes that have no score."
            )
    return np.column_stack(columns if positive else columns[::-1])
