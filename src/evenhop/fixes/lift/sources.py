"""A lift's sources, and its logits, for any nodes."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import log_softmax

from evenhop.fixes.calibration import Calibration, require_kind
from evenhop.fixes.lift.blend import BlendInputs, apply_blend
from evenhop.fixes.lift.evidence import Evidence
from evenhop.fixes.lift.experts import evidence_of, halves, sources_of
from evenhop.fixes.lift.guard import apply_guard
from evenhop.fixes.lift.neighbourhood import Neighbourhood
from evenhop.fixes.lift.records import Blend, Guard, Learnt, Source
from evenhop.fixes.logistic import centred
from evenhop.fixes.stage import Stage, require_scores
from evenhop.graph import Array, Predictions
from evenhop.graph.classes import are_probabilities
from evenhop.support.errors import InputError
from evenhop.support.options import RepairOptions

_SURPRISE_IN_FULL = 12.0
"""A surprise is minus a log-probability."""


class LiftSources:
    """A lift's sources on one graph: the experts, the model itself, and any second model."""

    def __init__(
        self,
        learnt: Learnt,
        calibrations: Mapping[Source, Calibration],
        before: Predictions,
        stage: Stage,
        evidence: Evidence | None = None,
    ) -> None:
        self.learnt, self.before, self.stage = learnt, before, stage
        self.evidence = evidence or evidence_of(stage.graph, learnt)
        scores = scores_of_models(before, stage)
        self._logs = {name: softened_logs(scores[name], each, name) for name, each in calibrations.items()}
        self.neighbourhood = Neighbourhood(self.evidence, stage.labels, self.model_probabilities(), learnt.class_shares)

    def model_probabilities(self) -> Array:
        """[node, class], and NaN for a node without a score."""
        return np.asarray(np.exp(self._logs["model"]))

    def inputs(self, rows: Array) -> Iterator[tuple[Array, BlendInputs]]:
        """Blocks of `rows`, each with the blend's inputs for it."""
        half = halves(self.stage.labels, self.stage.graph.split)
        for block, sources in sources_of(self.learnt, self.evidence, self.stage.labels, half, rows):
            of_models = {name: centred(logs[block].T) for name, logs in self._logs.items()}
            yield block, BlendInputs(of_models | sources, self.neighbourhood.gates(block))

    def logits(self, blend: Blend, guard: Guard | None, rows: Array) -> Array:
        """[node, class] over the whole graph, and NaN outside `rows`."""
        found, decided = np.full(self._logs["model"].shape, np.nan), self.before.predicted.codes
        for block, inputs in self.inputs(rows):
            logits = apply_blend(blend, inputs)
            if guard is not None:
                logits = apply_guard(guard, logits, self.neighbourhood.bin_chances(block), decided[block])
            found[block] = logits.T
        return found


def scores_of_models(before: Predictions, stage: Stage) -> dict[Source, Array]:
    scores: dict[Source, Array] = {"model": require_scores(before)}
    if stage.reference is None:
        return scores
    if stage.reference.scores is None or stage.reference.classes != before.classes:
        raise InputError(
            f"{RepairOptions.reference} needs a score for each of the model's classes, as the predictions have."
        )
    is_scored = before.predicted.codes >= 0
    if lacking := int((is_scored & (stage.reference.predicted.codes < 0)).sum()):
        raise InputError(
            f"{RepairOptions.reference} has no score for {lacking:,} of the nodes that have a prediction. Score them "
            "all."
        )
    return scores | {"reference": np.where(is_scored[:, None], stage.reference.scores, np.nan)}


def softened_logs(scores: Array, calibration: Calibration, whose: str) -> Array:
    """[node, class]: the calibrated log-probabilities, with the most extreme drawn in.

    A score of exactly 0, as a forest gives, is no certainty. Past a point, surprise grows as its logarithm.
    """
    is_scored = ~np.isnan(scores[:, 0])
    require_kind(are_probabilities(scores[is_scored]), calibration.scores, f"the {whose}'s scores")
    surprise = np.full(scores.shape, np.nan)
    surprise[is_scored] = -log_softmax(calibration.scaled(scores[is_scored]), axis=1)
    return np.asarray(-np.minimum(surprise, _SURPRISE_IN_FULL) - np.log1p(np.maximum(surprise - _SURPRISE_IN_FULL, 0)))
