"""What the fixes did when the audit tried them. None of them saw the label of a node that it was judged on."""

from typing import Literal

from msgspec import UNSET, UnsetType, field

from evenhop.records.record import Count, Record, Share, require_rising
from evenhop.support.options.auditing import Gap, Guarded

Untried = Literal[
    "skipped",
    "no_finding",
    "other_task",
    "needs_memory",
    "against_the_rest",
    "no_scores",
    "decisions_not_by_score",
    "no_labels_to_fit",
    "no_labels_to_judge",
    "labels_in_doubt",
]


class Fall(Record, frozen=True):
    """How far a fix lowers a share, on the nodes that judged it."""

    before: float
    """The figure for the model as it is."""
    after: float
    """The figure after the fix."""
    value: float
    """`before` minus `after`."""
    low: float
    """The lower end of the 95% interval of `value`."""
    high: float
    """The upper end of that interval."""

    def __post_init__(self) -> None:
        require_rising("`low`, `value` and `high`", self.low, self.value, self.high)


class Trial(Record, frozen=True):
    """What one fix did for one finding. Errors are weighted by the audit's `trials.weights`."""

    fix: str
    """`--fix`: `calibrate`, `lift` or `even-out`."""
    axes: tuple[str, ...]
    """`--axis`: the groups that it treated. Empty for a lift."""
    aim: Gap | None
    """`--gap`: what even-out made equal. Null for the others."""
    guard: Guarded | None
    """`--guard`: `known` for a second lift, which is tried where nothing else helped. Otherwise null."""
    changed: Count
    """How many of the judging nodes it decided otherwise."""
    helps: bool
    """Whether it is offered. `calibrate` and `lift` are if the failed group's errors surely fell, and those of all
    nodes did not rise. `even-out` is if the gap surely fell, to half or less."""
    group: Fall
    """The errors of the failed group, which is the finding's `lower` one. The interval allows for the choice between
    `calibrate` and `lift`."""
    other_group: Fall | None
    """The errors of the finding's `higher` group. Null if none of its nodes has a label."""
    gap: Fall
    """The finding's gap."""
    overall: Fall
    """The errors of all nodes."""
    unlike_neighbours: Fall | None
    """The errors of the nodes in the bins of local homophily under a half. Null if there are none."""
    missed: Fall | None
    """The share of the positive class that is missed, over all nodes. Null unless there are two classes."""
    false_alarms: Fall | None
    """The false-positive rate, over all nodes. Null unless there are two classes."""


class Avoidable(Record, frozen=True):
    """How much of a group's weighted errors a fix removes. It is a lower bound: another model may do better still."""

    value: Share
    """The fall in the group's errors under the fix `by`, or 0 if none helped."""
    low: Share
    """The lower end of the 95% interval of `value`, or 0 if no fix helped."""
    high: Share
    """The upper end. If no fix helped, it is the largest gain that the trials leave open."""
    by: str | None
    """The fix that helped most: `calibrate` or `lift`. Null if neither did."""


class Trials(Record, frozen=True):
    """How the fixes were tried, or why they were not."""

    untried: Untried | None
    """Null if they were tried. Otherwise they were `skipped`, as with `--no-trials` or within a repair, or the name
    says what stood in the way."""
    fitted_on: Count = 0
    """The number of labelled nodes that the fixes were checked on as they were fitted."""
    judged_on: Count = 0
    """The number of labelled audited nodes that judged them. On a large graph they are a random sample."""
    weights: dict[str, float] = field(default_factory=dict)
    """What an error on a node of each class counts. A group's weighted errors are the weight of its wrong nodes over
    that of all its labelled ones. With two classes, the weights are those at which it gains nothing to flag a few more
    nodes or fewer."""
    unused_times: str | UnsetType = UNSET
    """A column of the edges that looks like times and was not named, for which no lift was tried."""
