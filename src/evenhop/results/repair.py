"""What a repair adds to its audit."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from evenhop.results.comparison import ComparisonRecord
from evenhop.results.record import Count, Record, Share, require
from evenhop.results.remedy import EvenOutRecord, RemedyRecord
from evenhop.results.rule import RULE_FORMAT, RuleRecord


class ShownRule(RuleRecord, frozen=True, kw_only=True, tag=RULE_FORMAT):
    reads: str
    version: str | UnsetType = UNSET


class Change(Record, frozen=True):
    group: str
    nodes: Count
    changed: Count
    gained: Count
    lost: Count
    to_positive: Count | UnsetType = UNSET
    from_positive: Count | UnsetType = UNSET

    def __post_init__(self) -> None:
        require(self.gained + self.lost <= self.changed <= self.nodes, "`gained`, `lost`, `changed` and `nodes` clash")


class FrontierPoint(Record, frozen=True):
    tolerance: Share
    accuracy: Share | None
    gap: Share | None


class CrossValidation(Record, frozen=True):
    before: Share | None
    after: Share | None


class GroupThreshold(Record, frozen=True):
    group: str
    threshold: float | Literal["all", "none"]
    """The least of the model's scores that is flagged."""


class RepairAccount(Record, frozen=True, kw_only=True):
    rule: ShownRule | RemedyRecord
    by_construction: bool
    changes: Annotated[list[Change], Meta(min_length=1)]
    frontier: list[FrontierPoint] | None
    cross_validation: CrossValidation | None
    notes: list[str]
    comparison: ComparisonRecord | UnsetType = UNSET
    thresholds: list[GroupThreshold] | UnsetType = UNSET

    @property
    def even_out(self) -> RuleRecord | None:
        if isinstance(self.rule, ShownRule):
            return self.rule
        return next((step.rule for step in self.rule.steps if isinstance(step, EvenOutRecord)), None)
