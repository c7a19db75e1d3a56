"""What a repair adds to its audit."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from evenhop.records.comparison import ComparisonRecord
from evenhop.records.document import Document
from evenhop.records.record import Count, Record, Share, require


class ChangedDecisions(Record, frozen=True):
    """How a repair changed the decisions of the audited nodes in one group."""

    group: str
    """The name of the group."""
    nodes: Count
    """The number of audited nodes in it."""
    changed: Count
    """How many of them got another decision."""
    gained: Count | None
    """How many were wrong before and are right after. Null if the labels do not stand for the audited nodes."""
    lost: Count | None
    """How many were right before and are wrong after. Null whenever `gained` is."""
    to_positive: Count | UnsetType = UNSET
    """How many became positive. Absent without a positive class."""
    from_positive: Count | UnsetType = UNSET
    """How many stopped being positive. Absent without a positive class."""
    axis: str | UnsetType = UNSET
    """The audit's axis that the group is of. Absent for one of the rule's groups."""
    is_estimate: bool | UnsetType = UNSET
    """True if `gained` and `lost` are sums of the labels' weights, which may come to more than `changed`.
    Otherwise absent."""

    def __post_init__(self) -> None:
        counted = 0 if self.is_estimate else (self.gained or 0) + (self.lost or 0)
        require(counted <= self.changed <= self.nodes, "`gained`, `lost`, `changed` and `nodes` clash")


class FrontierPoint(Record, frozen=True):
    """What `even-out` would give on the audited nodes at one tolerance."""

    tolerance: Share
    """The spread that is allowed between the groups' rates."""
    accuracy: Share | None
    """The accuracy with that tolerance. Null without labels that stand for the audited nodes."""
    gap: Share | None
    """The gap that the rule aims at, with that tolerance. Null if too few groups can give it."""


class CrossValidation(Record, frozen=True):
    """The gap on the nodes that `even-out` was fitted on, as a check that it does not fit noise."""

    before: Share | None
    """The gap before the rule. Null if too few of the nodes can give it."""
    after: Share | None
    """The gap when each node is decided by a rule that was fitted without it. Null likewise."""


class GroupThreshold(Record, frozen=True):
    """What a rule comes to in one group: a threshold on the model's own score."""

    group: str
    """The name of the group."""
    threshold: float | Literal["all", "none"]
    """The least score that is flagged, or `all` or `none` if every score is or none is."""


class RepairAccount(Record, frozen=True, kw_only=True):
    """What a repair did, apart from the audit before it."""

    rule: Document
    """The rule that was applied. A lift lacks its `learnt` here, so apply `rule.json` rather than this copy."""
    by_construction: bool
    """Whether `even-out` was fitted on the very nodes that it decides. A small gap is then no evidence about new
    nodes."""
    changes: Annotated[list[ChangedDecisions], Meta(min_length=1)]
    """Who gained and who lost, for each of the rule's groups that has audited nodes."""
    frontier: list[FrontierPoint] | None
    """Accuracy against the gap, from no repair to a tolerance of 0, or with over 10 classes to the rule's own. Null
    unless `even-out` was fitted in this run."""
    cross_validation: CrossValidation | None
    """Whether `even-out` helps on nodes that it has not seen. Null unless it was fitted in this run."""
    notes: list[str]
    """Cautions and remarks on the rule, as sentences."""
    comparison: ComparisonRecord | None = None
    """The predictions before and after, as `compare` gives them. Null if the repair was stored without that."""
    thresholds: list[GroupThreshold] | UnsetType = UNSET
    """The rule as a threshold for each group. Absent with a lift, or with more than two classes."""
    changes_by_axis: list[ChangedDecisions] | UnsetType = UNSET
    """Who gained and who lost in the audit's own groups, whose cut points may differ from the rule's. Absent if the
    repair was stored without that."""
