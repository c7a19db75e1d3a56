"""Groups and their gaps, as an audit holds them. What is `Unset` by default is absent from the first release's."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import UNSET, UnsetType, field

from evenhop.results.record import Count, NotNegative, Record, Share, require, require_rising

Status = Literal["gaps", "clear", "undecided"]


class Estimate(Record, frozen=True):
    """With its 95% interval."""

    value: Share
    low: Share
    high: Share

    def __post_init__(self) -> None:
        require_rising("`low`, `value` and `high`", self.low, self.value, self.high)


class Gap(Estimate, frozen=True):
    chance: Share
    p_value: Share


class Worst(Estimate, frozen=True):
    group: str


class ClassRates(Record, frozen=True):
    name: str = field(name="class")
    labelled: Count
    predicted_rate: Share | None
    recall: Share | None


class Group(Record, frozen=True):
    """The rates from `selection_rate` on are there only with a positive class."""

    name: str
    nodes: Count
    labelled: Count
    in_gaps: bool
    accuracy: Share | None
    accuracy_low: Share | None
    accuracy_high: Share | None
    classes: list[ClassRates]
    selection_rate: Share | UnsetType | None = UNSET
    recall: Share | UnsetType | None = UNSET
    false_positive_rate: Share | UnsetType | None = UNSET
    precision: Share | UnsetType | None = UNSET
    auc: Share | UnsetType | None = UNSET
    measures: dict[str, Estimate | None] | UnsetType = UNSET

    def __post_init__(self) -> None:
        require(self.labelled <= self.nodes, "`labelled` is more than `nodes`")
        require(sum(each.labelled for each in self.classes) == self.labelled, "`classes` do not add up to `labelled`")
        keys = "`accuracy_low`, `accuracy` and `accuracy_high`"
        known = [rate for rate in (self.accuracy_low, self.accuracy, self.accuracy_high) if rate is not None]
        require(len(known) == (3 if self.labelled else 0), f"{keys} must be null just when `labelled` is 0")
        if known:
            require_rising(keys, *known)

    def correct(self, code: int) -> int:
        """The nodes of a class that are predicted so."""
        return round((self.classes[code].recall or 0) * self.classes[code].labelled)

    def predicted(self, code: int) -> int:
        return round((self.classes[code].predicted_rate or 0) * self.nodes)

    def false_alarms(self, positive: int) -> int:
        return self.classes[1 - positive].labelled - self.correct(1 - positive)


class PositiveCounts(NamedTuple):
    positives: int
    caught: int
    false_alarms: int
    flagged: int

    @classmethod
    def of(cls, groups: Sequence[Group], positive: int) -> "PositiveCounts":
        return cls(
            sum(group.classes[positive].labelled for group in groups),
            sum(group.correct(positive) for group in groups),
            sum(group.false_alarms(positive) for group in groups),
            sum(group.predicted(positive) for group in groups),
        )


class Need(Record, frozen=True):
    """About how many more labels would settle an axis."""

    group: str
    name: str = field(name="class")
    labelled: Count
    more: Count


class GroupCoverage(Record, frozen=True):
    group: str
    due: Count
    predicted: Count


class Division(Record, frozen=True):
    groups: list[Group]
    gaps: dict[str, Gap | None]
    label_parity: Share | None
    p_value: Share | None
    design_effect: NotNegative | None
    effective_nodes: Count | None

    def __post_init__(self) -> None:
        together = (self.design_effect is None) == (self.effective_nodes is None)
        require(together, "only one of `design_effect` and `effective_nodes` is null")


class Axis(Division, frozen=True):
    cuts: list[float] | None
    undefined: Count
    status: Status | UnsetType = UNSET
    needs: list[Need] | UnsetType = UNSET
    worst: dict[str, Worst | None] | UnsetType = UNSET
    uneven_coverage: tuple[GroupCoverage, GroupCoverage] | UnsetType | None = UNSET
    """The least and the best covered group, where having a prediction depends on the group."""

    @property
    def compared_groups(self) -> list[Group]:
        """Without the nodes for which the axis is undefined."""
        return self.groups[:-1] if self.undefined else self.groups


class Intersection(Division, frozen=True):
    axis: str
    within: str
    group: str
