"""A lift's sources, and its logits, for any nodes."""

from collections.abc import Iterator, Mapping

import numpy as np

from evenhop.fixes.calibration import Calibration, require_kind
from evenhop.fixes.lift.blend import BlendInputs, apply_blend
from evenhop.fixes.lift.by_node import ExpertsByNode
from evenhop.fixes.lift.evidence import Evidence
from evenhop.fixes.lift.experts import VALUES_AT_ONCE, Sources, features_of, sources_of
from evenhop.fixes.lift.guard import apply_guard
from evenhop.fixes.lift.neighbourhood import Neighbourhood, bin_chances, gates
from evenhop.fixes.lift.records import Blend, Guard, Learnt, Source
from evenhop.fixes.lift.surroundings import LocalEvidence, times_of
from evenhop.fixes.links import Links
from evenhop.fixes.logistic import centred
from evenhop.fixes.stage import Stage, require_scores
from evenhop.graph import Array, Predictions
from evenhop.graph.classes import are_probabilities, log_softmax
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
        evidence: Evidence | LocalEvidence | None = None,
    ) -> None:
        self.learnt, self.before, self.stage = learnt, before, stage
        self._logs = logs_of_models(calibrations, before, stage)
        graph, chances = stage.graph, self.model_probabilities()
        if learnt.is_local:
            links = evidence.links if isinstance(evidence, LocalEvidence) else Links.of_graph(graph)
            self._by_node = ExpertsByNode(learnt, stage, chances, links)
        else:
            assert not isinstance(evidence, LocalEvidence)
            self._evidence = evidence or Evidence(graph, features_of(graph, learnt), learnt.scaling)
            self._neighbourhood = Neighbourhood(self._evidence, stage.input_labels, chances, learnt.class_shares)

    def model_probabilities(self) -> Array:
        """[node, class], and NaN for a node without a score."""
        return np.asarray(np.exp(self._logs["model"]))

    def inputs(self, rows: Array) -> Iterator[tuple[Array, BlendInputs, Array]]:
        """Blocks of `rows`, each with the blend's inputs for it, and the guard's `bin_chances`."""
        usual = np.array(self.learnt.class_shares, np.float32)
        for block, sources, sums, log_degree, links in self._blocks(rows):
            of_models = {name: centred(logs[block].T) for name, logs in self._logs.items()}
            yield block, BlendInputs(of_models | sources, gates(sums, log_degree, usual)), bin_chances(sums, links)

    def _blocks(self, rows: Array) -> Iterator[tuple[Array, Sources, Array, Array, Array]]:
        if self.learnt.is_local:
            for block in np.array_split(rows, len(rows) * len(self.learnt.inputs) // VALUES_AT_ONCE + 1):
                sources, around = self._by_node.read(block, times_of(self._by_node.columns["times"][block]))
                yield block, sources, around.classes, around.place["log degree"], around.links
            return
        evidence, labels = self._evidence, self.stage.input_labels
        for block, sources in sources_of(self.learnt, evidence, labels, self.stage.graph.split, rows):
            yield block, sources, self._neighbourhood.sums(block), evidence.log_degree[block], evidence.links[block]

    def logits(self, blend: Blend, guard: Guard | None, rows: Array) -> Array:
        """[node, class] over the whole graph, and NaN outside `rows`."""
        found, decided = np.full(self._logs["model"].shape, np.nan), self.before.predicted.codes
        if self.learnt.is_local:
            self._by_node.columns["labels"][: len(found)] = self.stage.readable_labels
        for block, inputs, chances in self.inputs(rows):
            logits = apply_blend(blend, inputs)
            found[block] = (logits if guard is None else apply_guard(guard, logits, chances, decided[block])).T
        return found


def logs_of_models(
    calibrations: Mapping[Source, Calibration], before: Predictions, stage: Stage
) -> dict[Source, Array]:
    scores = scores_of_models(before, stage)
    return {name: softened_logs(scores[name], each, name) for name, each in calibrations.items()}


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
    logs = np.full(scores.shape, np.nan)
    logs[is_scored] = softened(scores[is_scored], calibration)
    return logs


def softened(scores: Array, calibration: Calibration) -> Array:
    surprise = -log_softmax(calibration.scaled(scores))
    return np.asarray(-np.minimum(surprise, _SURPRISE_IN_FULL) - np.log1p(np.maximum(surprise - _SURPRISE_IN_FULL, 0)))
