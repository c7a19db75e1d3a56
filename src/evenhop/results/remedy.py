"""What rule.json holds in format 2: several fixes in a row, or one that format 1 cannot hold."""

import math
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from evenhop.results.lift import LiftRecord
from evenhop.results.record import Count, Record, Share, require, require_distinct
from evenhop.results.rule import AxisRecord, CalibrationRecord, RuleRecord, crossed_names

REMEDY_FORMAT = 2
Fix = Literal["even-out", "calibrate", "lift"]


class GroupCalibration(CalibrationRecord, frozen=True):
    name: str


class CalibrateRecord(Record, frozen=True, tag_field="fix", tag="calibrate"):
    groups: Annotated[list[GroupCalibration], Meta(min_length=1)]
    threshold: Share | None
    """On the new score. None where the largest score decides."""
    validation_nodes: Count
    groups_differ: bool
    """False where cross-validation preferred one calibration for all."""


class EvenOutRecord(Record, frozen=True, tag_field="fix", tag="even-out"):
    rule: RuleRecord


StepRecord = CalibrateRecord | LiftRecord | EvenOutRecord


class RemedyRecord(Record, frozen=True, kw_only=True, tag_field="format", tag=REMEDY_FORMAT):
    kind: Literal["rule"] = "rule"
    version: str | UnsetType = UNSET
    reads: str
    classes: Annotated[tuple[str, ...], Meta(min_length=2)]
    scores: Literal["probabilities", "logits"]
    positive: str | None
    threshold: float | None
    top_k: Annotated[int, Meta(ge=1, le=2**62)] | None
    costs: list[Annotated[float, Meta(ge=1e-6, le=1e6)]] | None
    """These four are the user's own operating point."""
    scored_class: str | None
    """Of two classes, the one that the steps' thresholds and the decision score speak of."""
    axes: Annotated[list[AxisRecord], Meta(min_length=1)]
    group_nodes: list[Count]
    """How many nodes each group had when the steps were fitted."""
    steps: Annotated[list[StepRecord], Meta(min_length=1, max_length=3)]

    def __post_init__(self) -> None:
        classes, groups = len(self.classes), math.prod(len(axis.grouping.names) for axis in self.axes) + 1
        require_distinct("classes", self.classes)
        require_distinct("steps", (step.__struct_config__.tag for step in self.steps))
        require(len(self.group_nodes) == groups, f"`group_nodes` must hold a number for each of {groups} groups")
        require(self.costs is None or len(self.costs) == classes, "`costs` must hold one number for each of `classes`")
        require(self.scored_class in (self.classes if classes == 2 else [None]), "`scored_class` is not one of two")
        require(self.positive in (None, self.scored_class), "`positive` is not the `scored_class`")
        points = [each for each in (self.threshold, self.top_k, self.costs) if each is not None]
        require(len(points) <= 1, "only one of `threshold`, `top_k` and `costs` may be set")
        require(self.positive is not None or points in ([], [self.costs]), "a queue needs a `positive` class")
        for place, step in enumerate(self.steps):
            require(self._fits(step), f"`steps[{place}]` is for other `classes` or `axes`")

    def _fits(self, step: StepRecord) -> bool:
        if isinstance(step, EvenOutRecord):
            return (step.rule.classes, step.rule.axes) == (self.classes, self.axes)
        if step.threshold is not None and self.scored_class is None:
            return False
        if isinstance(step, LiftRecord):
            return step.classes == len(self.classes)
        names = crossed_names([(axis.name, axis.grouping.names) for axis in self.axes])
        shapes = [(group.name, len(group.bias)) for group in step.groups]
        return shapes == [(name, len(self.classes)) for name in names]
