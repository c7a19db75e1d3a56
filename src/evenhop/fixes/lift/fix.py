"""A fitted lift: where its gain came from, and when to doubt it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from msgspec import UNSET, UnsetType, structs

from evenhop.fixes.base import Description, Request, Titles
from evenhop.fixes.calibration import Calibration
from evenhop.fixes.drift import drifted
from evenhop.fixes.lift.doubts import features_may_leak, gains_among_twins, main_source
from evenhop.fixes.lift.records import GATES, Blend, Guard, Learnt, LiftFit, Source, has_shape
from evenhop.fixes.lift.shift import edges_around, has_moved_from, labelled_neighbours
from evenhop.fixes.rescoring import Rescoring
from evenhop.fixes.stage import Decided, Stage, require_scores
from evenhop.graph import TEST, Array, Predictions
from evenhop.records.record import require
from evenhop.reduce import AnyPredictions
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, EdgeOptions, NodeOptions, RepairOptions
from evenhop.support.percentages import percent, points

SOURCE_TITLES: dict[Source, str] = {
    "model": "recalibrating the model's own scores",
    "reference": "the second model",
    "own_features": "each node's own features",
    "neighbours_labels": "the labels one and two steps away",
    "together": "features, labels and place in the graph, taken together",
}
SHIFTED_SINCE = (
    "The lift was not applied. These nodes differ so much in local homophily from those that it was fitted on that "
    "their neighbours would mislead it. Label a random sample of them, mark it `val`, and fit it again."
)
_MOST_FEATURES_NAMED = 12
_FAR_FEWER = 2 / 3


class Lift(Rescoring, frozen=True, kw_only=True, tag="lift"):
    """The fix `lift`, which blends the model's scores with evidence from the graph."""

    fitted: LiftFit
    """How it did when it was fitted."""
    calibrations: dict[Source, Calibration]
    """How the scores of the `model`, and of any `reference`, become probabilities."""
    blend: Blend | None
    """How the sources are combined. Null if nothing helped, and then the lift changes nothing."""
    guard: Guard | None
    """What is added after the blend. Null whenever `blend` is, and under a shift in homophily."""
    learnt: Learnt | UnsetType | None = UNSET
    """The sources' own weights and trees. Null whenever `blend` is. Absent from the copy in an audit, for its size."""

    options: ClassVar[tuple[str, ...]] = ("reference", "guard")
    decides_by_group: ClassVar[bool] = False
    needs_training_nodes: ClassVar[bool] = True
    keeps_rare_class: ClassVar[bool] = True

    @classmethod
    def learn(cls, before: Predictions, stage: Stage, request: Request, due: Array) -> tuple["Lift", Array | None]:
        from evenhop.fixes.lift.fitting import fit_lift

        return fit_lift(before, stage, request, due)

    def apply(self, before: Decided, stage: Stage) -> Decided:
        given = before.predictions
        if self.is_shifted_since(given, stage):
            return replace(before, predictions=replace(given, notes=(*given.notes, SHIFTED_SINCE)))
        return super().apply(before, stage)

    def logits(self, before: Predictions, stage: Stage) -> Array | None:
        from evenhop.fixes.lift.sources import LiftSources

        if self.blend is None:
            return None
        sources = LiftSources(self.learnt_for(stage), self.calibrations, before, stage)
        return sources.logits(self.blend, self.guard, np.flatnonzero(before.predicted.codes >= 0))

    def learnt_for(self, stage: Stage) -> Learnt:
        """What it learnt, or an error if it cannot read this graph and these models."""
        if not self.learnt:
            raise InputError(
                "This lift lacks `learnt`, as the copy in an audit does. Give the rule.json that is beside it."
            )
        if self.reads_reference and stage.reference is None:
            raise InputError(
                "The lift was fitted with a second model. Give its scores for these nodes with "
                f"{RepairOptions.reference}."
            )
        if not self.learnt.is_local or not stage.graph.has_edges:
            stage.graph.require_edges("This lift")
        if stage.graph.node_times is not None and not self.learnt.is_timed:
            raise InputError(f"This lift was fitted without a time for each node. Fit it with {EdgeOptions.as_of}.")
        view = stage.graph.view
        lacks_times = view is not None and view.has_own_times and view.label_times is None
        if self.fitted.has_label_times and lacks_times and (stage.readable_labels >= 0).any():
            raise InputError(
                f"This lift was fitted with {ColumnOptions.label_time_column}. Give that again, or it would read "
                "labels before they were known."
            )
        return self.learnt

    def is_shifted_since(self, before: Predictions, stage: Stage) -> bool:
        """Whether the nodes to decide are so unlike its validation nodes that their neighbours would mislead it."""
        from evenhop.fixes.lift.sources import softened_logs

        fitted, graph = self.fitted, stage.graph
        if self.blend is None or fitted.agreement is None or fitted.homophily_is_shifted or not graph.has_edges:
            return False
        chances = np.exp(softened_logs(require_scores(before), self.calibrations["model"], "model"))
        test = np.flatnonzero(graph.split == TEST)
        return has_moved_from(fitted.agreement, graph.adjacency, stage.input_labels, chances, test)

    def describe(self, titles: Titles) -> Description:
        rows = []
        for source, gain in self.fitted.gain_by_source.items():
            by_gate = None if self.blend is None else self.blend.weights.get(source)
            weight = f"{by_gate[0]:z.2f}" if by_gate else None  # For a node of typical degree and agreement.
            rows.append([SOURCE_TITLES[source].capitalize(), f"{100 * gain:+z.1f}", weight])
        caption = "Lift: the points of accuracy that each source alone adds to the model, in cross-validation."
        return Description(self._summary(), caption, ["Source", "Gain", "Weight in the blend"], rows)

    def _summary(self) -> str:
        fitted = self.fitted
        if self.blend is None and features_may_leak(fitted):
            return "Lift changes nothing, because the features seem to give away the label."
        if self.blend is None:
            return (
                f"Lift changes nothing: on the {fitted.validation_nodes:,} nodes that it was checked on, no evidence "
                "beyond the model's own gave a sure gain. Collect better features or more labels for the failed group."
            )
        gain = (
            f"In cross-validation on {fitted.validation_nodes:,} nodes, lift gained {points(fitted.gain)} of accuracy."
        )
        return f"{gain} Most of that comes from {SOURCE_TITLES[main_source(fitted)]}." if fitted.gain > 0 else gain

    def check(self, classes: Sequence[str], groups: Sequence[str]) -> None:
        super().check(classes, groups)
        count = len(classes)
        require({"model"} <= set(self.calibrations) <= {"model", "reference"}, "`calibrations` lack the model")
        require(all(len(each.bias) == count for each in self.calibrations.values()), "`calibrations` lack a class")
        if self.blend is None:
            require(self.guard is None and not self.learnt, "`blend` is missing")
            return
        sources = {*self.calibrations, "own_features", "neighbours_labels", "together"}
        require(set(self.blend.weights) == sources, "`blend.weights` must have each source")
        require(has_shape(self.blend.biases, count, len(GATES)), "`blend.biases` do not fit the classes")
        require(self.guard is None or len(self.guard.lean) == count, "`guard.lean` does not fit the classes")
        require(self.learnt is not None, "`learnt` is missing")
        if isinstance(self.learnt, Learnt):
            require(len(self.learnt.class_shares) == count, "`learnt` does not fit the classes")
            columns = [column.name for column in self.learnt.encoding.columns]
            require(columns == self.fitted.features, "`learnt.encoding` must have the columns of `fitted.features`")

    def for_audit(self) -> "Lift":
        return structs.replace(self, learnt=UNSET)

    @property
    def reads_reference(self) -> bool:
        return "reference" in self.calibrations

    @property
    def reads_neighbours_scores(self) -> bool:
        return self.guard is not None and any(self.guard.tilt)

    def notes(self, given: AnyPredictions) -> Iterator[str]:
        if self.blend is not None and (features := self.fitted.features):
            yield (
                f"Lift reads the columns {listing(features, _MOST_FEATURES_NAMED)}, and no {NodeOptions.sensitive} "
                f"one. Each must be known when a decision is made; leave the others out with {NodeOptions.drop}."
            )
        if self.learnt and self.learnt.is_timed:
            yield (
                "For each node, lift reads only the edges, features, scores and labels from before its time. A test "
                "node's label is then evidence for later nodes, as it will be in service, and is never fitted on."
            )
        elif self.guard is not None:
            yield (
                "Lift reads the training and validation labels around each node, so apply it on a graph that has them."
            )

    def warnings(self) -> Iterator[str]:
        fitted = self.fitted
        if fitted.homophily_is_shifted and self.guard is None:
            yield (
                "The nodes to decide seem to differ in local homophily from the validation nodes, so the lift leaves "
                "out what the neighbours say. To use that, label a random sample of those nodes, and mark it `val`."
            )
        elif fitted.homophily_is_shifted:
            yield (
                "This lift trusts the neighbours in spite of a shift in local homophily, and can do harm. Fit it again."
            )
        if fitted.copies_of_the_label:
            yield (
                f"The lift leaves out {listing(fitted.copies_of_the_label)}: alone, that gives away the label, so it "
                "can hardly be known when a decision is made. If it is, give it to the model."
            )
        if features_may_leak(fitted):
            yield (
                "Each node's own features mend nearly all of the model's errors, so one may be a copy of the label, or "
                "be known only after the decision. Leave it out, and fit the lift again. If none is, give them to the "
                "model."
            )
        if self.blend is not None and fitted.gain > 0 and gains_among_twins(fitted):
            yield (
                f"{percent(min(fitted.gain_among_twins / fitted.gain, 1))} of the lift's gain is among twins: nodes "
                "with the very neighbours of a labelled node. If those are duplicates, new nodes will gain far less."
            )

    def later_warnings(self, stage: Stage, rows: Array) -> Iterator[str]:
        if self.blend is None:
            return
        yield from self.lacks_of_graph(stage, rows)
        if stage.graph.split is None and not (self.learnt and self.learnt.is_timed) and (stage.labels[rows] >= 0).any():
            yield "If the lift learnt from these nodes' labels, its figures here are too good. Mark new nodes `test`."

    def lacks_of_graph(self, stage: Stage, rows: Array) -> Iterator[str]:
        """Warnings, if the graph has far fewer labels or edges than the one that it was fitted on."""
        fitted, graph = self.fitted, stage.graph
        if (share := labelled_neighbours(graph, stage.readable_labels, rows)) < _FAR_FEWER * fitted.labelled_neighbours:
            now_said = f"{percent(share)} of their neighbours have a label that the lift may read"
            yield drifted(now_said, fitted.labelled_neighbours)
        now, then, what = graph.nodes, fitted.training_nodes + fitted.validation_nodes, "nodes"
        if fitted.edges is not None:
            latest = rows if graph.node_times is None else rows[np.argsort(-graph.node_times[rows])[:1]]
            now, then, what = edges_around(graph, latest), fitted.edges, "edges"
        if now < _FAR_FEWER * then:
            yield (
                f"This graph has {now:,} {what}, and the lift was fitted on {then:,} or more. It reads several steps "
                "from each node, so a part of a graph gives other scores than the whole. Give the whole graph."
            )
