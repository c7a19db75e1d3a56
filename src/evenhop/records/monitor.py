"""What monitor.json holds. Each figure is in its measure's own unit."""

from collections.abc import Sequence
from typing import Literal

from evenhop.measures.weights import Design
from evenhop.records.gates import GateFigures, GateOutcome
from evenhop.records.groups import Estimate
from evenhop.records.measures import MeasureDescription
from evenhop.records.provenance import Provenance
from evenhop.records.record import Count, NotNegative, Record, Share

MONITOR_FORMAT = 1
PeriodStatus = Literal["baseline", "judged", "immature", "no_labels", "labels_in_doubt", "missing"]


class WatchedMeasure(MeasureDescription, frozen=True):
    """What a measure is, and how far it has been watched."""

    tolerance: NotNegative | None
    """A change that is surely under this raises no alert, unless a rate changes by over a fifth of itself."""
    needs_label: bool
    """Whether it rests on true labels."""
    judged_in: str | None
    """The name of the latest period after the baseline in which it was judged. Null if there is none."""
    variation: NotNegative | None
    """How many times the variance of sampling alone the periods have shown, in the middle group. It is at least 1. Null
    if the baseline has too few cases to watch the measure."""


class PeriodFigure(Estimate, frozen=True):
    """A figure in one period. Its interval allows for sampling alone."""

    usual_low: float | None
    """The lower end of the band that would hold it 95% of the time, if it were as in the baseline. Null if the baseline
    has too few cases."""
    usual_high: float | None
    """The upper end of that band."""


class PeriodGroup(Record, frozen=True):
    """One group in one period."""

    axis: str
    """The name of the axis."""
    group: str
    """The name of the group. The baseline fixed its cut points."""
    nodes: Count
    """The number of its nodes."""
    measures: dict[str, PeriodFigure]
    """The figures that rest on `min_count` cases or more."""


class Parts(Record, frozen=True):
    """The change in the leading measure of all the nodes since the baseline, in two parts that add up to it."""

    shares: float
    """What the change would be if each group did as in the baseline, and only their shares of the cases had moved."""
    rates: float
    """The rest, which comes from how the groups themselves did."""


class Period(Record, frozen=True):
    """One period."""

    name: str
    """Such as `2024-01`. For a stored audit, it is the name of its folder or file."""
    status: PeriodStatus
    """It is part of the `baseline`, or was `judged` against that, or is `missing` because no node has a prediction. Or
    else only what needs no label was judged: its labels are still `immature`, or it has `no_labels`. With
    `labels_in_doubt`, they do not stand for all its nodes, and at most a precision was judged too."""
    nodes: Count
    """The number of its nodes that have a prediction."""
    labelled: Count
    """How many of those have a label that counts. With `--unlabelled-as`, a label of any other class."""
    design: Design | None
    """How its labels came about, as in an audit's `labelling`. Null if it has no node, or if that was not recorded."""
    overall: dict[str, PeriodFigure]
    """The figures of all its nodes."""
    groups: list[PeriodGroup]
    """The groups that have `min_count` nodes here or in the baseline."""
    parts: dict[str, Parts]
    """By axis. Empty in the baseline, and where the leading measure was not judged."""


class AlertFigures(Record, frozen=True):
    """A change since the baseline that stands in a period."""

    period: str
    """The name of that period. A change has one entry for each period in which it stands."""
    axis: str | None
    """The axis of `group`. Null for all the nodes."""
    group: str | None
    """The name of the group. Null whenever `axis` is."""
    measure: str
    """The name of the measure."""
    against: str | None
    """Null, unless a known gap has grown. The figure is then that gap, and this is the group on its better side."""
    since: str
    """The period in which the change most likely began."""
    start: str
    """The figures below are of the periods from this one to `period`."""
    before: float
    """The figure in the baseline."""
    after: float
    """The figure in those periods."""
    value: float
    """`after` minus `before`."""
    low: float
    """The lower end of its 95% interval, which allows for how much periods vary."""
    high: float
    """The upper end of that interval."""
    from_mix: float
    """The part of `value` that comes from a new mix of nodes, by their number of neighbours or by an attribute."""
    cases: Count
    """The number of nodes that `after` rests on."""


class Alert(AlertFigures, frozen=True):
    """A change since the baseline that stands in a period."""

    text: str
    """The change, in words."""


class KnownGap(Record, frozen=True):
    """A gap that the baseline already had. It raises no alert until it grows."""

    axis: str
    """The name of the axis."""
    measure: str
    """The name of the measure."""
    group: str
    """The group that fared worst."""
    against: str
    """The group that fared best."""
    worst: float
    """The figure of `group`."""
    best: float
    """The figure of `against`."""


class Reach(Record, frozen=True):
    """How large a change would be noticed."""

    axis: str | None
    """The axis of `group`. Null for all the nodes."""
    group: str | None
    """The name of the group. Null whenever `axis` is."""
    change: NotNegative | None
    """About the least sudden change in the leading measure that would raise an alert within two periods, nine times in
    ten. Null if the group has too few cases to be watched."""


class MonitorFigures(Record, frozen=True):
    """The figures of a monitor."""

    version: str
    """The version of evenhop that wrote it."""
    status: Literal["changed", "steady", "undecided"]
    """`changed` if an alert stands in the latest period in which its measure was judged. Otherwise `steady`, unless
    that cannot be said: see `doubt`."""
    doubt: Literal["not_judged", "stale", "too_few_cases", "possible_change"] | None
    """Why no alert is no all-clear. The leading measure was `not_judged` in any period; or its labels have fallen
    behind for long (`stale`); or it has `too_few_cases` to show a change of 25 points; or there is a
    `possible_change`, which is in `suspect`. Otherwise null."""
    task: str
    """What the model predicts, as in an audit."""
    graph: str
    """The name of the graph."""
    classes: list[str]
    """The names of the classes. Empty for any other task."""
    positive: str | None
    """The class that matters. Null unless there are two classes."""
    hops: int | float
    """The length of the walks that a degree counts."""
    degree: str
    """Which edges a degree counts: `both`, `in` or `out`."""
    min_count: Count
    """The fewest cases that a figure is shown or judged on."""
    baseline: Count
    """How many of the first periods are the baseline."""
    every: str | None
    """How long a period is. Null for periods that are numbers, and for stored audits."""
    maturity: NotNegative | None
    """How long after its node a label still counted, in days, or in the period column's own numbers. Null without label
    times, and while the baseline's labels are still coming."""
    false_alarms: Share
    """The most often that a steady model should raise any alert within the `horizon`."""
    horizon: Count
    """A number of periods."""
    measures: dict[str, WatchedMeasure]
    """What each measure is. The first is the leading one."""
    alerts: Sequence[AlertFigures]
    """The changes that the mix of nodes does not explain, by period, and within each the gravest first."""
    shifts: Sequence[AlertFigures]
    """The changes in the groups' shares of the nodes, and those that these may explain. They fail a gate too."""
    suspect: AlertFigures | None
    """A large change for the worse in the leading measure's latest period, which is no alert yet. Otherwise null."""
    known: list[KnownGap]
    """The widest gap of the leading measure on each axis, where it was beyond chance and beyond the tolerance."""
    reach: list[Reach]
    """For all the nodes, and then for each group."""
    gates: Sequence[GateFigures]
    """The outcome of each `--fail-if-worse`."""
    periods: list[Period]
    """Every period from the first to the last."""

    @property
    def lead(self) -> str:
        return next(iter(self.measures))

    def stands(self, change: AlertFigures) -> bool:
        return change.period == self.measures[change.measure].judged_in


class MonitorRecord(MonitorFigures, frozen=True, kw_only=True):
    """What has changed since a model's baseline, for whom, and since when."""

    kind: Literal["monitor"] = "monitor"
    """What the document is."""
    format: int = MONITOR_FORMAT
    """The version of its layout, which is 1."""
    verdict: str
    """The answer, in a few sentences."""
    alerts: Sequence[Alert]
    shifts: Sequence[Alert]
    gates: Sequence[GateOutcome]
    warnings: list[str]
    """Doubts about the input that could make the figures misleading, as sentences."""
    notes: list[str]
    """Other remarks on the input, as sentences."""
    provenance: Provenance
    """When it was made, of which model, and from what."""
