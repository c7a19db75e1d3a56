"""The class weights under which the calibrated scores give the user's own decisions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evenhop.fixes.calibration import Calibration
from evenhop.fixes.stage import Decided, argmax_keeping_ties, margins, require_scores
from evenhop.graph import Array, Categories, Predictions
from evenhop.support.errors import InputError, listing, require_range
from evenhop.support.options import ColumnOptions, DecisionOptions, RepairOptions


def cost_of_each_class(predictions: Predictions, costs: Mapping[str, float] | None) -> Array | None:
    """[class], with 1 for each class that `costs` leave out; or None without costs."""
    if not costs:
        return None
    if predictions.has_queue:
        given = DecisionOptions.threshold if predictions.top_k is None else DecisionOptions.top_k
        raise InputError(f"Give {given} or {RepairOptions.costs}, not both.")
    found = np.ones(len(predictions.classes))
    for name, cost in costs.items():
        code = predictions.predicted.code_of(str(name))
        if code is None:
            raise InputError(
                f"{RepairOptions.costs} names {name!r}, and the classes are {listing(predictions.classes)}."
            )
        require_range(f"The cost of {name!r}", cost, 1e-6, 1e6)
        found[code] = cost
    return found


def class_weights(predictions: Predictions, calibration: Calibration, costs: Array | None) -> Array:
    """[class], with a mean of 1: the largest weight × calibrated probability gives the user's decision."""
    weights = np.ones(len(predictions.classes))
    if costs is not None:
        return weights_of_costs(costs, calibration)
    if predictions.has_queue:
        # Each class gets the other's probability, so the two tie exactly on the threshold.
        weights = calibration(_scores_at_threshold(predictions, calibration))[0, ::-1].clip(min=1e-200)
    return np.asarray(weights / weights.mean())


def weights_of_costs(costs: Array, calibration: Calibration) -> Array:
    """Costs weigh the model's own scores, so they pass through the temperature as the scores do."""
    weights = costs ** (1 / calibration.temperature)
    return np.asarray(weights / weights.mean())


def as_the_model_decides(predictions: Predictions, costs: Array | None, positive: int | None) -> Decided:
    """The model's own decisions with their decision scores. With costs, the decisions follow from those."""
    rows, weighted = _weighted(predictions, costs)
    codes, score = predictions.predicted.codes.copy(), np.full(len(predictions.predicted.codes), np.nan)
    score[rows] = margins(np.log(weighted.clip(min=1e-300)), positive)
    if costs is not None:
        codes[rows] = argmax_keeping_ties(weighted, codes[rows])
    return Decided(replace(predictions, predicted=Categories(codes, predictions.classes)), score)


def cut_keeping_count(scores: Array, was_flagged: Array, counts: Array) -> float:
    """The cut, between two nodes' scores, above which the `counts` add up most nearly as those of the flagged did."""
    levels, level = np.unique(scores[counts > 0], return_inverse=True)
    cuts = np.concatenate([levels[:1] - 1, (levels[:-1] + levels[1:]) / 2, levels[-1:] + 1])
    flagged_by_cut = counts.sum() - np.append(0, np.cumsum(np.bincount(level, counts[counts > 0])))
    return float(cuts[np.abs(flagged_by_cut - counts @ was_flagged).argmin()])


def require_decisions_by_score(predictions: Predictions) -> None:
    rows, weighted = _weighted(predictions, None)
    codes = predictions.predicted.codes[rows]
    if differing := int((argmax_keeping_ties(weighted, codes) != codes).sum()):
        raise InputError(
            f"{differing:,} predictions are not the class with the largest score, so a repair cannot tell how they "
            f"were made. Give the {DecisionOptions.threshold} or the {RepairOptions.costs} of each class that made "
            f"them, or pass {ColumnOptions.prediction_column('none')} to start from the largest scores."
        )


def _weighted(predictions: Predictions, costs: Array | None) -> tuple[Array, Array]:
    """The rows that have a prediction, and their weighted probabilities as [row, class]."""
    rows = np.flatnonzero(predictions.predicted.codes >= 0)
    scores = require_scores(predictions)[rows]
    calibration = Calibration.unfitted(scores)
    return rows, calibration(scores) * class_weights(predictions, calibration, costs)


def _scores_at_threshold(predictions: Predictions, calibration: Calibration) -> Array:
    """[1, class]: the scores of a node that is exactly on the threshold, or last in the queue."""
    threshold = predictions.threshold
    positive = predictions.predicted.code_of(predictions.positive or "") or 0
    if threshold is None:
        flagged = require_scores(predictions)[predictions.predicted.codes == positive]
        return np.asarray(flagged[[margins(calibration.logits(flagged), positive).argmin()]])
    row = np.array([1 - threshold, threshold])
    if calibration.scores == "logits":
        is_single_score = not np.nan_to_num(require_scores(predictions)[:, 1 - positive]).any()
        row = np.array([0, threshold]) if is_single_score else np.log(row.clip(min=1e-300))
    return (row if positive else row[::-1])[None]
