"""Regression: the model predicts a number for each node."""

from collections.abc import Iterator

import numpy as np

from evenhop.graph import Array
from evenhop.measures.means import Mean, Scored
from evenhop.measures.tasks.kind import TaskKind, narrow_bands

MAE = Mean("mae", "mean absolute error", "lower", stratum="true values")
BIAS = Mean("bias", "bias", stratum="true values")
MEAN_PREDICTION = Mean("mean_prediction", "mean prediction", weight=0, stratum="true values", needs_label=False)
"""Given the true values, it says what `BIAS` does."""
UNLABELLED_PREDICTION = Mean(MEAN_PREDICTION.name, MEAN_PREDICTION.title, needs_label=False)
"""With no true value at all, it is the only thing to test."""


def _true_numbers(truth: Array | None, predicted: Array) -> Array:
    return np.full(len(predicted), np.nan) if truth is None else truth


def _score_numbers(truth: Array | None, predicted: Array, rows: Array) -> Iterator[Scored]:
    true = _true_numbers(truth, predicted)[rows]
    bands = narrow_bands(true)
    labelled = np.flatnonzero(~np.isnan(true))
    errors = (predicted[rows] - true)[labelled]
    yield Scored(MAE, labelled, np.abs(errors), bands[labelled], bounds=(0, np.inf))
    yield Scored(BIAS, labelled, errors, bands[labelled])
    yield Scored(
        MEAN_PREDICTION if len(labelled) else UNLABELLED_PREDICTION, np.arange(len(rows)), predicted[rows], bands
    )


def _number_arguments(truth: Array | None, predicted: Array) -> tuple[Array, Array, Array]:
    true = _true_numbers(truth, predicted)
    return true, predicted, ~np.isnan(true)


def _error_of_the_median(truth: Array, weights: Array | None) -> float | None:
    is_known = ~np.isnan(truth)
    if not len(known := truth[is_known]):
        return None
    if weights is None:
        return float(np.abs(known - np.median(known)).mean())
    order, weights = np.argsort(known), weights[is_known]
    median = known[order[weights[order].cumsum().searchsorted(weights.sum() / 2)]]
    return float(np.average(np.abs(known - median), weights=weights))


TASK = TaskKind(
    meanings={
        "mae": "For a number, the mean absolute error.",
        "bias": "For a number, the mean of the prediction minus the true value.",
        "mean_prediction": "For a number, the mean prediction.",
    },
    has_answer=lambda numbers: ~np.isnan(numbers),
    score=_score_numbers,
    as_arguments=_number_arguments,
    constant=_error_of_the_median,
    homophily="Here, local homophily is the mean distance from a node's true value to those of its neighbours.",
    terms={r"\b[Bb]ias\b": "Bias is the prediction minus the true value, on average."},
)
