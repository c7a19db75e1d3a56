"""A remedy: one fix or several in a row, saved as JSON and applied to any later scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET, structs

from evenhop.fixes.calibrating import calibrated_logits
from evenhop.fixes.calibration import Kind
from evenhop.fixes.groups import RuleAxis, group_codes, group_names
from evenhop.fixes.lift.step import SHIFTED_SINCE, is_shifted_since, lifted_logits
from evenhop.fixes.operating_point import as_the_model_decides
from evenhop.fixes.rule import Rule, require_fit, require_scores
from evenhop.fixes.stage import Decided, Stage, decided_by, scored_class, usable_labels
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.predictions import nodes_to_audit, split_of, top_of_queue
from evenhop.graph.rounding import without_noise
from evenhop.records.document import Document, to_document
from evenhop.records.lift import LiftRecord
from evenhop.records.remedy import REMEDY_FORMAT, CalibrateRecord, EvenOutRecord, RemedyRecord, StepRecord
from evenhop.records.rule import RULE_FORMAT, AxisRecord, RuleRecord
from evenhop.relational.tables import keep
from evenhop.support.documents import decode, read_json, require_format
from evenhop.support.files import PathLike
from evenhop.support.version import __version__

Step = CalibrateRecord | LiftRecord | Rule

_LARGEST_LOG_COST = 30
_JUST_SHORT = -1e-12
"""The highest decision score of a node that is not flagged."""
_READS = (
    "Take the steps in order. `calibrate` and `lift` give new scores: predict `scored_class` from their `threshold` "
    "on, or else the class with the largest cost * score. `even-out` keeps the scores, and decides by its own `rule`. "
    "With `top_k`, flag that many nodes, those furthest past their threshold."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Remedy:
    """The fields are those of `records.remedy.RemedyRecord`, which describes them."""

    classes: tuple[str, ...]
    scores: Kind
    positive: str | None
    threshold: float | None
    top_k: int | None = None
    costs: list[float] | None = None
    scored_class: str | None = None
    axes: tuple[RuleAxis, ...]
    group_nodes: list[int] | None
    steps: tuple[Step, ...]
    edges: EdgeChoice | None = None

    @property
    def even_out(self) -> Rule | None:
        return next((step for step in self.steps if isinstance(step, Rule)), None)

    @property
    def lift(self) -> LiftRecord | None:
        return next((step for step in self.steps if isinstance(step, LiftRecord)), None)

    @property
    def decides_by_group(self) -> bool:
        """A lift alone only watches its groups."""
        return any(not isinstance(step, LiftRecord) for step in self.steps)

    @property
    def attributes(self) -> list[str]:
        return [axis.attribute for axis in self.axes if axis.attribute is not None]

    @property
    def _fits_format_1(self) -> bool:
        return self.steps == (self.even_out,) and self.top_k is None

    def begin(self, graph: Graph, given: Predictions, reference: Predictions | None = None) -> tuple[Decided, Stage]:
        """The model's own decisions, and what the steps need. `reference` is a second model, for a lift."""
        require_fit(self.classes, self.scores, given)
        graph = replace(graph, split=split_of(graph, given))
        costs = None if self.costs is None else np.array(self.costs)
        labels = usable_labels(graph, given.classes)
        positive = scored_class(given, labels) if self.scored_class is None else self.classes.index(self.scored_class)
        start = as_the_model_decides(given, costs, positive)
        group = group_codes(self.axes, graph, start.predictions)
        keep(group, start.predictions.predicted.codes)
        return start, Stage(
            graph=graph, labels=labels, group=group, positive=positive, costs=costs, reference=reference
        )

    def take_steps(self, start: Decided, stage: Stage) -> Decided:
        decided = start
        for step in self.steps:
            decided = take_step(step, decided, stage)
            keep(decided.predictions.predicted.codes, decided.predictions.scores, decided.decision_score)
        return decided

    def to_dict(self, *, whole: bool = True) -> Document:
        """What rule.json holds. Unless it is `whole`, a lift lacks what it learnt."""
        if self._fits_format_1 and self.even_out is not None:
            return self.even_out.to_dict() | ({} if self.edges is None else {"edges": msgspec.to_builtins(self.edges)})
        record = RemedyRecord(
            version=__version__,
            reads=_READS,
            classes=self.classes,
            scores=self.scores,
            positive=self.positive,
            threshold=self.threshold,
            top_k=self.top_k,
            costs=self.costs,
            scored_class=self.scored_class,
            axes=msgspec.convert([asdict(axis) for axis in self.axes], list[AxisRecord]),
            group_nodes=self.group_nodes or [0] * len(group_names(self.axes)),
            steps=[_record_of(step, whole=whole) for step in self.steps],
            edges=self.edges or UNSET,
        )
        return to_document(record)

    @classmethod
    def of_rule(cls, rule: Rule) -> Remedy:
        """The remedy that is one `even-out`, as format 1 stores it."""
        return cls(
            classes=rule.classes,
            scores=rule.calibration.scores,
            positive=rule.positive,
            threshold=rule.threshold,
            costs=_costs(rule),
            axes=rule.axes,
            group_nodes=_group_nodes(rule),
            steps=(rule,),
        )

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], source: str = "The rule") -> Remedy:
        found = document.get("format", RULE_FORMAT)
        require_format(found, "rule", REMEDY_FORMAT, source)
        if found == RULE_FORMAT:
            alone = decode(document, RuleRecord, source)
            return replace(cls.of_rule(Rule.from_record(alone)), edges=alone.edges or None)
        record = decode(document, RemedyRecord, source)
        return cls(
            classes=record.classes,
            scores=record.scores,
            positive=record.positive,
            threshold=record.threshold,
            top_k=record.top_k,
            costs=record.costs,
            scored_class=record.scored_class,
            axes=tuple(map(RuleAxis.from_record, record.axes)),
            group_nodes=record.group_nodes,
            steps=tuple(
                Rule.from_record(each.rule) if isinstance(each, EvenOutRecord) else each for each in record.steps
            ),
            edges=record.edges or None,
        )

    @classmethod
    def load(cls, path: PathLike) -> Remedy:
        return cls.from_dict(read_json(path, "rule", REMEDY_FORMAT), f"The rule file {path}")


def _record_of(step: Step, *, whole: bool) -> StepRecord:
    if isinstance(step, Rule):
        return EvenOutRecord(decode(step.to_dict(), RuleRecord, "The rule"))
    if isinstance(step, LiftRecord) and not whole:
        return structs.replace(step, learnt=UNSET)
    return step


def _costs(rule: Rule) -> list[float] | None:
    """Format 1 holds the costs in its weights, where they have passed through the temperature."""
    if rule.threshold is not None or np.ptp(rule.weights) == 0:
        return None
    logs = np.log(rule.weights) * rule.calibration.temperature
    costs: list[float] = without_noise(np.exp((logs - logs.min()).clip(max=_LARGEST_LOG_COST))).tolist()
    return costs


def _group_nodes(rule: Rule) -> list[int] | None:
    """None if they are damaged. Nothing checks a rule's `fitted`, since applying it does not depend on that."""
    sizes = rule.fitted.get("group_nodes")
    if not isinstance(sizes, list) or len(sizes) != len(group_names(rule.axes)):
        return None
    return sizes if all(isinstance(size, int) and 0 <= size < 2**62 for size in sizes) else None


def take_step(step: Step, decided: Decided, stage: Stage) -> Decided:
    before = decided.predictions
    if isinstance(step, Rule):
        return step.decide(before, stage.group, stage.positive)
    if isinstance(step, CalibrateRecord):
        return decided_by(calibrated_logits(step, require_scores(before), stage.group), step.threshold, before, stage)
    if is_shifted_since(step, before, stage):
        return replace(decided, predictions=replace(before, notes=(*before.notes, SHIFTED_SINCE)))
    logits = lifted_logits(step, before, stage)
    return decided if logits is None else decided_by(logits, step.threshold, before, stage)


def final_decisions(decided: Decided, top_k: int | None, stage: Stage) -> Decided:
    """The last step's decisions, with the queue cut to `top_k`.

    Of two classes, the positive one is then predicted just where the decision score is 0 or more.
    """
    predictions, score, positive = decided.predictions, decided.decision_score, stage.positive
    if positive is None:
        return decided
    codes = predictions.predicted.codes
    if top_k is not None:
        audited, _ = nodes_to_audit(codes >= 0, stage.graph.split)
        flagged = top_of_queue(score, top_k, audited, stage.graph.ids)
        codes = np.where(codes < 0, -1, np.where(flagged, positive, 1 - positive)).astype(np.int32)
        predictions = replace(
            predictions, predicted=Categories(codes, predictions.classes), threshold=None, top_k=top_k
        )
        score = score - last_in_queue(decided.decision_score, flagged)
    return Decided(predictions, np.where(codes == positive, np.maximum(score, 0), np.minimum(score, _JUST_SHORT)))


def last_in_queue(score: Array, flagged: Array) -> float:
    """The lowest score that is flagged."""
    return float(score[flagged].min())
