"""What audit.json holds for numbers, label sets, rankings and measured columns. Figures are in their own units."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from evenhop.measures.axes import has_only_tails
from evenhop.results.context import GraphSummary, Scope, Settings
from evenhop.results.gates import AnyGate, GateFigures
from evenhop.results.groups import GroupCoverage, Status
from evenhop.results.record import Count, NotNegative, Record, Share, require, require_rising

TASK_AUDIT_FORMAT = 2
ITEM_DEGREE = "item_degree"


class Figure(Record, frozen=True):
    """With its 95% interval."""

    value: float
    low: float
    high: float

    def __post_init__(self) -> None:
        require_rising("`low`, `value` and `high`", self.low, self.value, self.high)


class FigureGap(Figure, frozen=True):
    chance: NotNegative | None
    p_value: Share | None
    """Both are None for a user's metric. The second is also None for a measure that is only shown."""


class WorstFigure(Figure, frozen=True):
    group: str


class About(Record, frozen=True):
    """A measure."""

    title: str
    better: Literal["higher", "lower"] | None
    is_share: bool
    stratum: str | None
    tolerance: NotNegative | None
    """`clear` rules out any larger gap. None for a measure that the status does not rest on."""

    @property
    def better_gap(self) -> Literal["lower"] | None:
        """A gap in a measure that is only shown, such as exposure, may be as a perfect model would have it."""
        return None if self.tolerance is None else "lower"


class TaskGroup(Record, frozen=True):
    name: str
    nodes: Count
    labelled: Count
    in_gaps: bool
    measures: dict[str, Figure | None]
    expected: dict[str, float]
    """What a model that ignores the groups would give this one."""


class TaskAxis(Record, frozen=True):
    groups: list[TaskGroup]
    gaps: dict[str, FigureGap | None]
    worst: dict[str, WorstFigure | None]
    cuts: list[float] | None
    undefined: Count
    p_value: Share | None
    status: Status
    unsettled: list[str]
    """The measures in which a gap above the tolerance is not ruled out."""
    uneven_coverage: tuple[GroupCoverage, GroupCoverage] | None

    def __post_init__(self) -> None:
        for group in self.groups:
            require(set(group.measures) == set(self.gaps), "`groups` and `gaps` have different measures")
        require(set(self.unsettled) | set(self.worst) <= set(self.gaps), "`gaps` lacks one of `unsettled` or `worst`")
        require(self.status != "clear" or not self.unsettled, "`status` does not follow from `unsettled`")

    @property
    def compared_groups(self) -> list[TaskGroup]:
        return self.groups[:-1] if self.undefined else self.groups


class QuotedMean(Record, frozen=True):
    group: str
    nodes: Count
    value: float
    expected: float


class MeanContrast(Record, frozen=True):
    """`lower` is the group that is furthest below what is expected of it, which its value need not be."""

    measure: str
    lower: QuotedMean
    higher: QuotedMean


class TaskFindingFigures(Figure, frozen=True):
    """Its value is that of the contrast's higher group, minus the lower's."""

    axis: str
    gap: str
    robust: bool
    p_value: Share
    contrast: MeanContrast
    folded_under: Count | None


class TaskFinding(TaskFindingFigures, frozen=True):
    text: str


class ItemCounts(Record, frozen=True):
    k: Count
    items: Count
    shown: Count
    """Those that are among any audited node's first `k`."""


class TaskAuditFigures(Record, frozen=True):
    version: str
    task: Literal["number", "labels", "ranking", "measure"]
    graph: GraphSummary
    audited: Count
    labelled: Count
    status: Status
    measures: dict[str, About]
    overall: dict[str, Figure | None]
    constant: float | None
    """The first measure, for the best model that gives every node the same answer."""
    ranking: ItemCounts | None
    findings: Sequence[TaskFindingFigures]
    axes: dict[str, TaskAxis]
    uninformative: dict[str, Literal["one_group"]]
    settings: Settings
    scope: Scope
    gates: Sequence[GateFigures]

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
    kind: Literal["audit"] = "audit"
    format: int = TASK_AUDIT_FORMAT
    verdict: str
    findings: Sequence[TaskFinding]
    gates: Sequence[AnyGate]
    warnings: list[str]
    notes: list[str]
    inputs: dict[str, Any] | UnsetType = UNSET
