"""What comparison.json holds. A repair's audit holds one too."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import UNSET, UnsetType

from evenhop.results.gates import AnyGate, Gate, GateFigures
from evenhop.results.record import Count, Difference, Record, Share, require_rising
from evenhop.results.task_audit import About

COMPARISON_FORMAT, TASK_COMPARISON_FORMAT = 1, 2
Shift = Literal["better", "worse", "higher", "lower"]
"""The last two are for a measure with no better direction."""


class Change(Record, frozen=True):
    before: Share
    after: Share
    value: Difference
    low: Difference
    high: Difference
    shift: Shift | None
    """Where the change is beyond chance, after correcting for the number of changes."""

    def __post_init__(self) -> None:
        require_rising("`low`, `value` and `high`", self.low, self.value, self.high)


class Sizes(Record, frozen=True):
    before: Count
    after: Count


class GroupChanges(Record, frozen=True):
    name: str
    name_before: str
    """It differs from `name` where two audits have different cut points."""
    nodes: Sizes
    labelled: Sizes
    measures: Mapping[str, Change | None]


class AxisChanges(Record, frozen=True):
    groups: Sequence[GroupChanges]
    same_groups: bool


class ComparisonFigures(Record, frozen=True):
    version: str
    graph: str
    paired: bool
    status: Literal["better", "worse", "mixed", "unchanged"]
    classes: list[str]
    positive: str | None
    audited: Sizes
    hops: int | float
    degree: str
    """These two say what a degree counts."""
    differences: Mapping[str, Change | None]
    """By an overall measure's name, or AXIS.GAP."""
    axes: Mapping[str, AxisChanges]
    lone_axes: list[str]
    """Those that only one of two audits has."""
    other_settings: list[str]
    """Those in which two audits differ."""
    allows_for_links: bool
    left_out: Count
    """Of a paired comparison: the nodes that only one model predicts."""
    gates: Sequence[GateFigures]
    task: str | UnsetType = UNSET
    measures: dict[str, About] | UnsetType = UNSET
    """These two are there if any measure is a mean. A classifier's own are not among `measures`."""


class ComparisonRecord(ComparisonFigures, frozen=True, kw_only=True):
    kind: Literal["comparison"] = "comparison"
    format: int = COMPARISON_FORMAT
    verdict: str
    gates: Sequence[Gate]
    warnings: list[str]
    notes: list[str]
    inputs: dict[str, str]


class AnyChange(Change, frozen=True):
    """Of a figure that need not be a share."""

    before: float
    after: float
    value: float
    low: float
    high: float


class AnyGroupChanges(GroupChanges, frozen=True):
    measures: Mapping[str, AnyChange | None]


class AnyAxisChanges(AxisChanges, frozen=True):
    groups: Sequence[AnyGroupChanges]


class TaskComparisonRecord(ComparisonRecord, frozen=True, kw_only=True):
    format: int = TASK_COMPARISON_FORMAT
    differences: Mapping[str, AnyChange | None]
    axes: Mapping[str, AnyAxisChanges]
    gates: Sequence[AnyGate]
