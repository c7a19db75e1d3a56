"""A failed test, the contrast that made it fail, and why."""

from typing import Literal

from msgspec import UNSET, UnsetType, field

from evenhop.results.record import Count, Difference, Record, Share, require_rising

Part = Literal["miscalibrated", "base_rate", "weak_signal"]
Cause = Literal["confounded", "mixed", "unknown", "misleading_neighbours"] | Part
Obstacle = Literal["no_scores", "few_labels", "decisions_not_by_score", "within_homophily"]


class QuotedRate(Record, frozen=True):
    group: str
    hits: Count
    nodes: Count
    """The rate's denominator."""
    value: Share


class Contrast(Record, frozen=True):
    measure: str
    name: str | None = field(name="class")
    lower: QuotedRate
    higher: QuotedRate
    class_mix: Literal["does_not_explain", "too_few_labels"] | None
    """For a difference in decisions that the labelled nodes do not show by themselves."""


class BlindModel(Record, frozen=True):
    """Accuracy on the failed group, of the audited model and of a linear one that sees only the features."""

    nodes: Count
    model: Share
    blind: Share


class Evidence(Record, frozen=True):
    """What a cause rests on, or why there is none."""

    left: Difference | None = None
    """The gap within the groups of `explained_by`."""
    tied_with: tuple[str, ...] = ()
    """Axes that explain this one as well as it explains them."""
    shared_with: tuple[str, ...] = ()
    """Axes that explain over a third of the gap, and not the most of it."""
    apart_from: tuple[str, ...] = ()
    """Axes in which the two groups hardly overlap, so that they cannot be checked."""
    obstacle: Obstacle | None = None
    blind_model: BlindModel | None = None


class FindingFigures(Record, frozen=True):
    axis: str
    gap: str
    robust: bool
    harmed: Count
    p_value: Share
    within: str | UnsetType = UNSET
    group: str | UnsetType = UNSET
    value: Share | UnsetType = UNSET
    """The higher rate of `contrast` minus the lower."""
    low: Difference | UnsetType = UNSET
    high: Difference | UnsetType = UNSET
    contrast: Contrast | UnsetType = UNSET
    cause: Cause | UnsetType = UNSET
    parts: dict[Part, float] | UnsetType | None = UNSET
    """They add up to `value`."""
    explained_by: str | UnsetType | None = UNSET
    evidence: Evidence | UnsetType = UNSET
    folded_under: Count | UnsetType | None = UNSET
    """The place, among the findings, of the root that this one restates. A root has None."""

    def __post_init__(self) -> None:
        if self.low is not UNSET and self.value is not UNSET and self.high is not UNSET:
            require_rising("`low`, `value` and `high`", self.low, self.value, self.high)


class Step(Record, frozen=True):
    text: str
    command: str | UnsetType = UNSET


class Finding(FindingFigures, frozen=True, kw_only=True):
    text: str
    why: str | UnsetType = UNSET
    next: list[Step] | UnsetType = UNSET


class Condition(Record, frozen=True):
    """A column's value is one of `values`, or else in the range."""

    column: str
    values: list[str] | None
    above: float | None
    at_most: float | None


class SliceFigures(Record, frozen=True):
    """Nodes that were found on one half of the labelled ones. All but `nodes` is measured on the other half."""

    conditions: list[Condition]
    nodes: Count
    value: Share
    low: Difference
    high: Difference
    p_value: Share
    contrast: Contrast
    """Its `lower` group is the slice, and its `higher` one the rest."""


class Slice(SliceFigures, frozen=True):
    text: str
