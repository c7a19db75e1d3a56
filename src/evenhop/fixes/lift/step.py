"""A fitted lift, applied to any nodes."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import log_softmax

from evenhop.fixes.calibration import Calibration, require_kind
from evenhop.fixes.lift.blend import BlendInputs, apply_blend
from evenhop.fixes.lift.evidence import Evidence
from evenhop.fixes.lift.experts import evidence_of, halves, sources_of
from evenhop.fixes.lift.guard import apply_guard
from evenhop.fixes.lift.neighbourhood import Neighbourhood
from evenhop.fixes.lift.shift import has_moved_from
from evenhop.fixes.logistic import centred
from evenhop.fixes.rule import require_scores
from evenhop.fixes.stage import Stage
from evenhop.graph import TEST, Array, Predictions
from evenhop.records.lift import Learnt, LiftRecord, Source
from evenhop.records.rule import CalibrationRecord
from evenhop.support.errors import InputError

SHIFTED_SINCE = (
    "The lift was not applied. These nodes differ so much in local homophily from those that it was fitted on that "
    "their neighbours would mislead it. Label a random sample of them, mark it `val`, and fit it again."
)
_SURPRISE_IN_FULL = 12.0
"""A surprise is minus a log-probability."""


class LiftSources:
    """A lift's sources on one graph: the experts, the model itself, and any second model."""

    def __init__(
        self,
        learnt: Learnt,
        calibrations: Mapping[Source, CalibrationRecord],
        before: Predictions,
        stage: Stage,
        evidence: Evidence | None = None,
    ) -> None:
        self.learnt, self.before, self.stage = learnt, before, stage
        self.evidence = evidence or evidence_of(stage.graph, learnt)
        scores = scores_of_models(before, stage)
        self._logs = {name: _softened_logs(scores[name], record, name) for name, record in calibrations.items()}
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

    def logits(self, record: LiftRecord, rows: Array) -> Array:
        """[node, class] over the whole graph, and NaN outside `rows`."""
        assert record.blend is not None
        found, decided = np.full(self._logs["model"].shape, np.nan), self.before.predicted.codes
        for block, inputs in self.inputs(rows):
            logits = apply_blend(record.blend, inputs)
            if record.guard is not None:
                logits = apply_guard(record.guard, logits, self.neighbourhood.bin_chances(block), decided[block])
            found[block] = logits.T
        return found


def is_shifted_since(record: LiftRecord, before: Predictions, stage: Stage) -> bool:
    """Whether the nodes to decide are so unlike the lift's validation nodes that their neighbours would mislead it."""
    fitted, graph = record.fitted, stage.graph
    if (
        record.blend is None
        or not isinstance(fitted.agreement, float)
        or fitted.homophily_is_shifted
        or not graph.has_edges
    ):
        return False
    chances = np.exp(_softened_logs(require_scores(before), record.calibrations["model"], "model"))
    return has_moved_from(fitted.agreement, graph.adjacency, stage.labels, chances, np.flatnonzero(graph.split == TEST))


def lifted_logits(record: LiftRecord, before: Predictions, stage: Stage) -> Array | None:
    """The new logits, [node, class], or None for a lift that changes nothing."""
    if record.blend is None:
        return None
    if not record.learnt:
        raise InputError(
            "This lift lacks `learnt`, as the copy in an audit does. Give the rule.json that is beside it."
        )
    if "reference" in record.calibrations and stage.reference is None:
        raise InputError("The lift was fitted with a second model. Give its scores for these nodes with --reference.")
    stage.graph.require_edges("A lift")
    sources = LiftSources(record.learnt, record.calibrations, before, stage)
    return sources.logits(record, np.flatnonzero(before.predicted.codes >= 0))


def scores_of_models(before: Predictions, stage: Stage) -> dict[Source, Array]:
    scores: dict[Source, Array] = {"model": require_scores(before)}
    if stage.reference is None:
        return scores
    if stage.reference.scores is None or stage.reference.classes != before.classes:
        raise InputError("--reference needs a score for each of the model's classes, as the predictions have.")
    is_scored = before.predicted.codes >= 0
    if lacking := int((is_scored & (stage.reference.predicted.codes < 0)).sum()):
        raise InputError(
            f"--reference has no score for {lacking:,} of the nodes that have a prediction. Score them all."
        )
    return scores | {"reference": np.where(is_scored[:, None], stage.reference.scores, np.nan)}


def _softened_logs(scores: Array, record: CalibrationRecord, whose: str) -> Array:
    """[node, class]: the calibrated log-probabilities, with the most extreme drawn in.

    A score of exactly 0, as a forest gives, is no certainty. Past a point, surprise grows as its logarithm.
    """
    calibration, is_scored = Calibration.of(record), ~np.isnan(scores[:, 0])
    require_kind(scores[is_scored], record.scores, f"the {whose}'s scores")
    surprise = np.full(scores.shape, np.nan)
    surprise[is_scored] = -log_softmax(calibration.scaled(scores[is_scored]), axis=1)
    return np.asarray(-np.minimum(surprise, _SURPRISE_IN_FULL) - np.log1p(np.maximum(surprise - _SURPRISE_IN_FULL, 0)))
