"""Groups and their gaps. Each figure is in its measure's own unit."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import UNSET, UnsetType, field

from evenhop.records.record import Count, NotNegative, Record, Share, require, require_rising

Status = Literal["gaps", "clear", "undecided"]
SMALL_GROUPS = "small groups"


class Estimate(Record, frozen=True):
    """A figure with its 95% interval."""

    value: float
    """The figure itself."""
    low: float
    """The lower end of its 95% interval."""
    high: float
    """The upper end of that interval."""
    cases: Count | None
    """The number of nodes that the figure rests on, such as the positives for a recall. For a figure that is made of
    several, it is the fewest of any. A gate needs `min_count` of them. Null if it was not recorded."""

    def __post_init__(self) -> None:
        require_rising("`low`, `value` and `high`", self.low, self.value, self.high)


class Gap(Estimate, frozen=True):
    """How unequal a measure is between the groups of an axis."""

    value: float
    """The gap, over the groups that have at least `min_count` nodes to give the measure. If the positive class is too
    rare for two groups to have so many, it is judged on the nodes that there are."""
    high: float
    """The upper end of that interval. The interval's worse end also covers groups that have too few nodes to count in
    `value`."""
    chance: NotNegative | None
    """The gap that a model which ignores the groups would show on average. Null for one of your `metrics`."""
    p_value: Share | None
    """How often such a model would show a gap at least as bad. It is not corrected for the number of gaps. Null for one
    of your `metrics`, and for a mean that is only shown."""


class Worst(Estimate, frozen=True):
    """The worst figure of any group of an axis. The interval bounds the worst true one, which may be another's."""

    group: str
    """The name of that group. It may be the axis's `rest`, the group without a value, or `small groups` for those with
    under `min_count` cases taken together."""


class ClassRates(Record, frozen=True):
    """How one class fares in one group."""

    name: str = field(name="class")
    """The name of the class."""
    labelled: Count
    """The number of the group's nodes that have this label."""
    predicted_rate: Share | None
    """The share of all the group's nodes that are predicted as this class. Null for an empty group."""
    recall: Share | None
    """The share of the nodes with this label that are predicted so. Null if there are none."""
    weight: NotNegative | UnsetType = UNSET
    """The sum of those nodes' sample weights: about how many audited nodes they stand for. It is 0 if that cannot be
    known. Absent where every label counts once."""

    @property
    def size(self) -> float:
        """What the recall is a share of."""
        return self.labelled if self.weight is UNSET else self.weight


class Group(Record, frozen=True):
    """The audited nodes in one group, and how the model does on them."""

    name: str
    """The group's name: a value of an attribute, or a range such as `≤ 3`."""
    nodes: Count
    """The number of audited nodes in it. On the axis `item_degree`, it is the number of items."""
    labelled: Count
    """How many of them have a label or a true value. In a ranking, it is how many have a held-out edge."""
    in_gaps: bool
    """Whether it is compared with the others. False if it has fewer than `min_count` nodes, or is the group of the
    nodes that have no value."""
    classes: list[ClassRates]
    """The rates of each class, in the order of the audit's `classes`."""
    measures: dict[str, Estimate | None]
    """Each measure with its interval. A measure is null where none of the group's nodes can give it."""
    expected: dict[str, float]
    """What a model that ignores the groups would give this one, for each mean in which it is compared with chance."""

    def __post_init__(self) -> None:
        require(self.labelled <= self.nodes, "`labelled` is more than `nodes`")
        adds_up = not self.classes or sum(each.labelled for each in self.classes) == self.labelled
        require(adds_up, "`classes` do not add up to `labelled`")

    def correct(self, code: int) -> int:
        """The number of nodes of a class that are predicted so. `code` is its position in `classes`."""
        return round((self.classes[code].recall or 0) * self.classes[code].size)

    def predicted(self, code: int) -> int:
        return round((self.classes[code].predicted_rate or 0) * self.nodes)

    def false_alarms(self, positive: int) -> int:
        return round(self.classes[1 - positive].size) - self.correct(1 - positive)


class PositiveCounts(NamedTuple):
    """How the positive class fares in some groups together, as numbers of nodes. With weights they are estimates."""

    positives: int
    caught: int
    false_alarms: int
    flagged: int

    @classmethod
    def of(cls, groups: Sequence[Group], positive: int) -> "PositiveCounts":
        return cls(
            round(sum(group.classes[positive].size for group in groups)),
            sum(group.correct(positive) for group in groups),
            sum(group.false_alarms(positive) for group in groups),
            sum(group.predicted(positive) for group in groups),
        )


class Need(Record, frozen=True):
    """About how many more labels of one class, in one group, would settle an undecided axis."""

    group: str
    """The name of the group."""
    name: str = field(name="class")
    """The name of the class."""
    labelled: Count
    """The number of such labels that there are."""
    more: Count
    """About how many more are needed."""


class GroupCoverage(Record, frozen=True):
    """How many of a group's nodes got a prediction."""

    group: str
    """The name of the group."""
    due: Count
    """The number of its nodes that should have a prediction."""
    predicted: Count
    """How many of those have one."""


class Coverage(Record, frozen=True):
    """How many of some nodes that should have a prediction got one."""

    axis: str | None
    """The axis of `group`. Null for all the nodes."""
    group: str | None
    """The name of the group. Null whenever `axis` is."""
    label: str | None
    """The true class, where only the group's nodes of that class are counted. Otherwise null."""
    due: Count
    """The number of those nodes that should have a prediction."""
    predicted: Count
    """How many of them have one."""

    def __post_init__(self) -> None:
        require(self.due >= max(self.predicted, 1), "`due` must be 1 or more, and at least `predicted`")

    @property
    def share(self) -> float:
        return self.predicted / self.due


class Breakdown(Record, frozen=True):
    """Some nodes in groups, with the gaps between the groups."""

    groups: list[Group]
    """The groups, with their figures."""
    gaps: dict[str, Gap | None]
    """How unequal each measure is. A gap is null if fewer than two groups have enough nodes to give it, and a ratio
    also if every rate is 0."""
    label_parity: Share | None
    """The `parity_mean` gap that a perfect classifier would have, because the groups' classes differ. Null if fewer
    than two groups have `min_count` labels, and for any other task."""
    p_value: Share | None
    """The p-value of the test that predictions do not depend on the group, among nodes of the same class. Where labels
    are too few, it may be that of all the nodes' decisions. For any other task, the test is that no mean depends on the
    group. It is not corrected for links, or for the number of tests. Null with fewer than two groups to compare."""
    design_effect: NotNegative | None
    """How many linked nodes are worth one independent node in a classifier's test. It is at least 1. Null without
    edges, or without that test. For the population `this-graph`, it is only measured where the test fails."""
    effective_nodes: Count | None
    """The number of nodes in the test, divided by `design_effect`. Null whenever that is."""

    def __post_init__(self) -> None:
        together = (self.design_effect is None) == (self.effective_nodes is None)
        require(together, "only one of `design_effect` and `effective_nodes` is null")


class AuditedAxis(Breakdown, frozen=True):
    """One way of dividing the audited nodes into groups, with the gaps between them."""

    cuts: list[float] | None
    """The cut points between the groups. A node on a cut is in the lower group. Null for categories, and for equal bins
    of homophily."""
    undefined: Count
    """The number of audited nodes that have no value on this axis. If there are any, they are the last of `groups`,
    which is called `undefined` or `missing`."""
    status: Status
    """`gaps` if the axis, or one of its intersections, has a finding that is not `minor`. `clear` if every finding on
    it is, no gap is `unsettled`, and its coverage is even. Otherwise `undecided`."""
    unsettled: list[str]
    """The gaps that may be above their measure's `tolerance`, or that leave out some group. A classifier's are
    `accuracy` and `opportunity_max`."""
    needs: list[Need]
    """The further labels that would settle it. Empty unless it is `undecided` for want of a classifier's labels,
    and the graph has enough nodes to give them."""
    worst: dict[str, Worst | None]
    """The worst group on each measure that has a better direction. Null where no group has the measure."""
    uneven_coverage: tuple[GroupCoverage, GroupCoverage] | None
    """The least and the best covered group, if having a prediction depends on the group. The axis is then not `clear`.
    Otherwise null."""
    rest: Group | None
    """The audited nodes whose value is in none of `groups`, such as those between two tails. They count in `worst`, and
    in no gap. Null if there are none, or if they were not recorded."""
    p_value_of_means: Share | UnsetType | None = UNSET
    """As `p_value`, for the columns in `--measure` beside a classifier's own measures. Otherwise absent."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(set(self.unsettled) | set(self.worst) <= set(self.gaps), "`gaps` lacks one of `unsettled` or `worst`")
        require(self.status != "clear" or not self.unsettled, "`status` does not follow from `unsettled`")

    @property
    def every_group(self) -> list[Group]:
        """They hold each audited node, or each item, once."""
        return [*self.groups, self.rest] if self.rest else self.groups

    @property
    def compared_groups(self) -> list[Group]:
        """Without the nodes for which the axis is undefined."""
        return self.groups[:-1] if self.undefined else self.groups


class Intersection(Breakdown, frozen=True):
    """An attribute's groups and gaps, among the nodes of one structural group alone."""

    axis: str
    """The attribute's axis, such as `attribute:region`."""
    within: str
    """The structural axis: `degree` or `homophily`."""
    group: str
    """The name of the structural group."""
