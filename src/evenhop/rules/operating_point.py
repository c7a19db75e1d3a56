"""The class weights under which the calibrated scores give the user's own decisions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evenhop.graph import Array, Categories, Predictions
from evenhop.rules.calibration import Calibration
from evenhop.rules.rule import choose, require_scores
from evenhop.support.errors import InputError, listing, require_range


def class_weights(predictions: Predictions, calibration: Calibration, costs: Mapping[str, float] | None) -> Array:
    weights = np.ones(len(predictions.classes))
    if costs and predictions.threshold is not None:
        raise InputError("Give --threshold or --cost, not both.")
    for name, cost in (costs or {}).items():
        code = predictions.predicted.code_of(str(name))
        if code is None:
            raise InputError(f"--cost names {name!r}, and the classes are {listing(predictions.classes)}.")
        require_range(f"The cost of {name!r}", cost, 1e-6, 1e6)
        weights[code] = cost
    if costs:
        # Costs weigh the model's own scores, so they pass through the temperature as the scores do.
        weights **= 1 / calibration.temperature
    if predictions.threshold is not None:
        weights = calibration(_scores_at_threshold(predictions, calibration))[0, ::-1].clip(min=1e-200)
    return np.asarray(weights / weights.mean())


def _scores_at_threshold(predictions: Predictions, calibration: Calibration) -> Array:
    """The row of a node that is exactly on the threshold."""
    threshold, positive = (predictions.threshold or 0.0, predictions.predicted.code_of(predictions.positive or "") or 0)
    row = np.array([1 - threshold, threshold])
    if calibration.scores == "logits":
        is_single_score = not np.nan_to_num(require_scores(predictions)[:, 1 - positive]).any()
        row = np.array([0, threshold]) if is_single_score else np.log(row.clip(min=1e-300))
    return (row if positive else row[::-1])[None]


def at_operating_point(predictions: Predictions, weighted: Array, rows: Array, from_costs: bool) -> Predictions:
    """With costs, the decisions follow from them. Otherwise they must already follow from the scores."""
    codes = predictions.predicted.codes.copy()
    implied = choose(weighted, codes[rows])
    if not from_costs and (differing := int((implied != codes[rows]).sum())):
        raise InputError(
            f"{differing:,} predictions are not the class with the largest score, so a repair cannot tell how they "
            "were made. Give the --threshold or the --cost of each class that made them, or pass "
            "--prediction-column none to start from the largest scores."
        )
    codes[rows] = implied
    return replace(predictions, predicted=Categories(codes, predictions.classes))
