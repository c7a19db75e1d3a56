"""What rule.json holds in format 2: several fixes in a row, or one that format 1 cannot hold."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from evenhop.graph.edge_choice import EdgeChoice
from evenhop.records.lift import LiftRecord
from evenhop.records.record import Count, Record, Share, require, require_distinct
from evenhop.records.rule import AxisRecord, CalibrationRecord, RuleRecord, count_groups, crossed_names

REMEDY_FORMAT = 2
Fix = Literal["even-out", "calibrate", "lift"]
RepairName = Literal["none", "parity", "opportunity", "lift"]
"""What a method's `repair` setting may be: nothing, evening out one of two gaps, or a lift."""


class GroupCalibration(CalibrationRecord, frozen=True):
    """How one group's scores become probabilities."""

    name: str
    """The name of the group."""


class CalibrateRecord(Record, frozen=True, tag_field="fix", tag="calibrate"):
    """The fix `calibrate`, which corrects each group's scores."""

    groups: Annotated[list[GroupCalibration], Meta(min_length=1)]
    """A calibration for each group of the rule's `axes`, and last for `all others`."""
    threshold: Share | None
    """The new score from which a node gets the rule's `scored_class`. Null where the largest score decides."""
    validation_nodes: Count
    """The number of labelled nodes that it could learn from."""
    groups_differ: bool
    """Whether each group has a calibration of its own. False if cross-validation preferred one for all."""


class EvenOutRecord(Record, frozen=True, tag_field="fix", tag="even-out"):
    """The fix `even-out`, which keeps the scores and moves the decisions."""

    rule: RuleRecord
    """The rule that decides."""


StepRecord = CalibrateRecord | LiftRecord | EvenOutRecord


class RemedyRecord(Record, frozen=True, kw_only=True, tag_field="format", tag=REMEDY_FORMAT):
    """One fix or several in a row. Its tables go by position, in the order of `classes`."""

    kind: Literal["rule"] = "rule"
    """What the document is."""
    version: str | UnsetType = UNSET
    """The version of evenhop that wrote it."""
    reads: str
    """How to apply the rule, in words."""
    classes: Annotated[tuple[str, ...], Meta(min_length=2)]
    """The names of the classes."""
    scores: Literal["probabilities", "logits"]
    """What the model's scores were when the rule was fitted. Later scores must be of the same kind."""
    positive: str | None
    """The class that you named with `--positive`, or that your score column speaks for. Otherwise null."""
    threshold: float | None
    """Your `--threshold`, on the model's own score. Otherwise null."""
    top_k: Annotated[int, Meta(ge=1, le=2**62)] | None
    """Your `--top-k`: the number of nodes to flag. Otherwise null."""
    costs: list[Annotated[float, Meta(ge=1e-6, le=1e6)]] | None
    """Your `--cost` of each class: what a right prediction of it is worth. Otherwise null."""
    scored_class: str | None
    """Of two classes, the one that the steps' thresholds and `decision_score` speak of. Null for more classes."""
    axes: Annotated[list[AxisRecord], Meta(min_length=1)]
    """The axes whose groups, crossed with each other, are the rule's groups."""
    group_nodes: list[Count]
    """How many of the nodes that it was fitted on were in each group, and last in `all others`."""
    steps: Annotated[list[StepRecord], Meta(min_length=1, max_length=3)]
    """The fixes, in the order in which they apply."""
    edges: EdgeChoice | UnsetType = UNSET
    """Which edges counted. Absent if all did."""

    def __post_init__(self) -> None:
        classes, groups = len(self.classes), count_groups(self.axes)
        require_distinct("classes", self.classes)
        require_distinct("steps", (step.__struct_config__.tag for step in self.steps))
        require(len(self.group_nodes) == groups, f"`group_nodes` must hold a number for each of {groups} groups")
        require(self.costs is None or len(self.costs) == classes, "`costs` must hold one number for each of `classes`")
        require(self.scored_class in (self.classes if classes == 2 else [None]), "`scored_class` is not one of two")
        require(self.positive in (None, self.scored_class), "`positive` is not the `scored_class`")
        operating_points = [each for each in (self.threshold, self.top_k, self.costs) if each is not None]
        require(len(operating_points) <= 1, "only one of `threshold`, `top_k` and `costs` may be set")
        has_queue = self.threshold is not None or self.top_k is not None
        require(self.positive is not None or not has_queue, "a queue needs a `positive` class")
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
