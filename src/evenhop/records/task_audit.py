"""What audit.json holds for numbers, label sets, rankings and measured columns. Figures are in their own units."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from evenhop.measures.axes import has_only_tails
from evenhop.records.context import GraphSummary, Scope, Settings
from evenhop.records.gates import AnyGate, GateFigures
from evenhop.records.groups import GroupCoverage, Status
from evenhop.records.record import Count, NotNegative, Record, Share, require, require_rising

TASK_AUDIT_FORMAT = 2
ITEM_DEGREE = "item_degree"


class Figure(Record, frozen=True, kw_only=True):
    """A figure in its own unit, with its 95% interval."""

    value: float
    """The figure itself."""
    low: float
    """The lower end of its 95% interval."""
    high: float
    """The upper end of that interval."""
    cases: Count | UnsetType = UNSET
    """The number of nodes that the figure rests on, such as the labelled ones for an error. For a figure that is made
    of several, it is the fewest of any. A gate needs `min_count` of them."""

    def __post_init__(self) -> None:
        require_rising("`low`, `value` and `high`", self.low, self.value, self.high)


class FigureGap(Figure, frozen=True, kw_only=True):
    """The highest group's mean minus the lowest's, over the groups that have `min_count` values."""

    chance: NotNegative | None
    """The gap that a model which ignores the groups would show on average. Null for one of your `metrics`."""
    p_value: Share | None
    """How often such a model would make the groups differ as much. Null for one of your `metrics`, and for a measure
    that is only shown."""


class WorstFigure(Figure, frozen=True, kw_only=True):
    """The worst mean of any group of an axis. The interval bounds the worst true mean, which may be another group's."""

    group: str
    """The name of that group. It may be the axis's `rest`, the group without a value, or `small groups` for those with
    under `min_count` cases taken together."""


class MeasureDescription(Record, frozen=True):
    """What a measure is."""

    title: str
    """The measure, in words."""
    better: Literal["higher", "lower"] | None
    """Which direction is better. Null if neither is, or if nobody has said."""
    is_share: bool
    """Whether it is a share, from 0 to 1. Otherwise it is in the data's own unit."""
    stratum: str | None
    """What nodes must have in common to be compared when chance is judged, such as their `true values`. Null if all
    nodes are compared."""
    tolerance: NotNegative | None
    """The largest gap that a `clear` axis may still have, in the measure's unit. Null for a measure that is only shown,
    which the status does not rest on."""

    @property
    def better_gap(self) -> Literal["lower"] | None:
        """A gap in a measure that is only shown, such as exposure, may be as a perfect model would have it."""
        return None if self.tolerance is None else "lower"


class TaskGroup(Record, frozen=True):
    """The audited nodes in one group, and the mean of each measure over them."""

    name: str
    """The group's name: a value of an attribute, or a range such as `≤ 3`."""
    nodes: Count
    """The number of audited nodes in it. On the axis `item_degree`, it is the number of items."""
    labelled: Count
    """How many of them have a true value. In a ranking, it is how many have a held-out edge."""
    in_gaps: bool
    """Whether it is compared with the others. False if it has fewer than `min_count` nodes, or is the group of the
    nodes that have no value."""
    measures: dict[str, Figure | None]
    """Each measure with its interval. A measure is null where none of the group's nodes has it."""
    expected: dict[str, float]
    """What a model that ignores the groups would give this one, for each measure in which it is compared with
    chance."""


class TaskAxis(Record, frozen=True):
    """One way of dividing the audited nodes into groups, with the gaps between the groups' means."""

    groups: list[TaskGroup]
    """The groups, with their means."""
    gaps: dict[str, FigureGap | None]
    """The gap in each measure. Null if fewer than two groups have `min_count` values of it."""
    worst: dict[str, WorstFigure | None]
    """The worst group on each measure that has a better direction. Null where no group has the measure."""
    cuts: list[float] | None
    """The cut points between the groups. A node on a cut is in the lower group. Null for categories, and for equal bins
    of homophily."""
    undefined: Count
    """The number of audited nodes that have no value on this axis. If there are any, they are the last of `groups`,
    which is called `undefined` or `missing`."""
    p_value: Share | None
    """The p-value of the test that no measure depends on the group. Null if there is nothing to test."""
    status: Status
    """`gaps` if the axis has a finding. `clear` if every tested measure's gap is surely within its `tolerance`.
    Otherwise `undecided`."""
    unsettled: list[str]
    """The measures in which a gap above the `tolerance` is not ruled out."""
    uneven_coverage: tuple[GroupCoverage, GroupCoverage] | None
    """The least and the best covered group, if having a prediction depends on the group. The axis is then not `clear`.
    Otherwise null."""
    rest: TaskGroup | UnsetType | None = UNSET
    """The audited nodes whose value is in none of `groups`, such as those between two tails. They count in `worst`, and
    in no gap. Null if there are none."""

    def __post_init__(self) -> None:
        for group in self.groups:
            require(set(group.measures) == set(self.gaps), "`groups` and `gaps` have different measures")
        require(not self.rest or set(self.rest.measures) <= set(self.gaps), "`gaps` lacks a measure of `rest`")
        require(set(self.unsettled) | set(self.worst) <= set(self.gaps), "`gaps` lacks one of `unsettled` or `worst`")
        require(self.status != "clear" or not self.unsettled, "`status` does not follow from `unsettled`")

    @property
    def every_group(self) -> list[TaskGroup]:
        """They hold each audited node, or each item, once."""
        return [*self.groups, self.rest] if self.rest else self.groups

    @property
    def compared_groups(self) -> list[TaskGroup]:
        return self.groups[:-1] if self.undefined else self.groups


class QuotedMean(Record, frozen=True):
    """One group's side of a contrast of means."""

    group: str
    """The group's name."""
    nodes: Count
    """The number of its nodes that have the measure."""
    value: float
    """Their mean."""
    expected: float
    """The mean that a model which ignores the groups would give them."""


class MeanContrast(Record, frozen=True):
    """The two groups that show a gap in a mean most clearly."""

    measure: str
    """The name of the measure."""
    lower: QuotedMean
    """The group that is furthest below what is expected of it. Its mean need not be the lower one."""
    higher: QuotedMean
    """The group that is furthest above what is expected of it."""


class TaskFindingFigures(Figure, frozen=True, kw_only=True):
    """The figures of a finding on a mean."""

    value: float
    """The mean of the `higher` group in `contrast`, minus that of the `lower`."""
    axis: str
    """The axis whose groups differ."""
    gap: str
    """The name of the measure in which they differ."""
    robust: bool
    """Whether it still stands after allowing for errors that linked nodes share."""
    p_value: Share
    """The p-value of this measure's test on this axis."""
    contrast: MeanContrast
    """The two groups that the finding quotes."""
    folded_under: Count | None
    """The position in `findings` of the root finding that this one restates. Null for a root."""


class TaskFinding(TaskFindingFigures, frozen=True, kw_only=True):
    """A gap in a mean that is beyond chance."""

    text: str
    """The finding, in words."""


class ItemCounts(Record, frozen=True):
    """How much of the catalogue a ranking shows."""

    k: Count
    """`--k`: how many places of each list count."""
    items: Count
    """The number of items."""
    shown: Count
    """How many of them are among the first `k` of some audited node."""


class TaskAuditFigures(Record, frozen=True):
    """The figures of an audit of means."""

    version: str
    """The version of evenhop that wrote it."""
    task: Literal["number", "labels", "ranking", "measure"]
    """What the model predicts: a `number`, a set of `labels`, or a `ranking`. It is `measure` where only measured
    columns or metrics are audited."""
    graph: GraphSummary
    """The whole graph, and not only its audited nodes."""
    audited: Count
    """The number of nodes that were audited: those in `scope.due` that have a prediction."""
    labelled: Count
    """How many of them have a true value."""
    status: Status
    """`gaps` if there is a finding. `clear` if degree, any `item_degree` and every attribute are clear, apart from
    those in `uninformative`. Otherwise `undecided`."""
    measures: dict[str, MeasureDescription]
    """What each measure is."""
    overall: dict[str, Figure | None]
    """Each measure of nodes, over all the audited ones. A measure is null where no node has it."""
    constant: float | None
    """The first measure in `overall`, for the best model that gives every node the same answer: the median, or the
    commonest labels. Null for the other tasks, and without true values."""
    ranking: ItemCounts | None
    """How many items the lists show. Null for any other task."""
    findings: Sequence[TaskFindingFigures]
    """The gaps that are beyond chance. Each root finding is followed by those that restate it."""
    axes: dict[str, TaskAxis]
    """The groups and gaps of each way of dividing the nodes."""
    uninformative: dict[str, Literal["one_group"]]
    """The axes that have only one group, and so do not count towards `status`."""
    settings: Settings
    """The options that made the groups."""
    scope: Scope
    """Which nodes were due a prediction."""
    gates: Sequence[GateFigures]
    """The outcome of each `--fail-above` and `--fail-below`."""

    def __post_init__(self) -> None:
        require((self.status == "gaps") == bool(self.findings), "`status` does not follow from `findings`")
        require("degree" in self.axes and len(self.overall) > 1, "`axes` or `overall` is incomplete")
        require(set(self.overall) <= set(self.measures), "`measures` lacks one of `overall`")
        for name, axis in self.axes.items():
            require(set(axis.gaps) <= set(self.measures), f"`measures` lacks one of `axes.{name}.gaps`")
            adds_up = has_only_tails(name) or name == ITEM_DEGREE or sum(g.nodes for g in axis.groups) == self.audited
            require(adds_up, f"`axes.{name}.groups` do not add up to `audited`")
        for place, each in enumerate(self.findings):
            is_known = each.axis in self.axes and each.gap in self.axes[each.axis].gaps
            require(is_known, f"`findings[{place}]` names no gap of `axes`")
            require((each.folded_under or 0) < len(self.findings), f"`findings[{place}].folded_under` names no finding")

    @property
    def lead(self) -> str:
        """The name of the first measure."""
        return next(iter(self.overall))


class TaskAuditRecord(TaskAuditFigures, frozen=True, kw_only=True):
    """Whom a model of numbers, sets of labels or rankings fails. Each figure is in its measure's own unit."""

    kind: Literal["audit"] = "audit"
    """What the document is."""
    format: int = TASK_AUDIT_FORMAT
    """The version of its layout, which is 2."""
    verdict: str
    """The answer, in a few sentences."""
    findings: Sequence[TaskFinding]
    gates: Sequence[AnyGate]
    warnings: list[str]
    """Doubts about the input that could make the figures misleading, as sentences."""
    notes: list[str]
    """Remarks on the input and the figures, as sentences. They include the `warnings`."""
    inputs: dict[str, Any] | UnsetType = UNSET
    """The names of the files that were audited, without their folders. Absent from an audit inside another."""
