"""A failed test, the contrast that made it fail, and why."""

from typing import Literal

from msgspec import UNSET, UnsetType, field

from evenhop.measures.measure import RECALL
from evenhop.records.groups import Estimate
from evenhop.records.record import Count, Difference, Record, Share
from evenhop.records.trials import Avoidable, Trial

Part = Literal["miscalibrated", "base_rate", "weak_signal"]
Cause = Literal["confounded", "mixed", "unknown", "misleading_neighbours"] | Part
_ByHomophily = Literal["no_features", "needs_memory", "not_by_neighbours"]
Obstacle = Literal["no_scores", "few_labels", "decisions_not_by_score", "within_homophily", _ByHomophily]


class QuotedGroup(Record, frozen=True):
    """One group's side of a contrast."""

    group: str
    """The group's name. In a slice, it is `inside` or `outside`."""
    hits: Count | None
    """The nodes that are predicted rightly or, for `selection_rate`, that are predicted as the class. Null for a
    mean. With sample weights, it and `nodes` are rounded estimates."""
    nodes: Count
    """The nodes that the figure is taken over. For `recall`, they are the group's nodes of the class."""
    value: float
    """`hits` divided by `nodes`, or the nodes' mean."""
    expected: float | None
    """The mean that a model which ignores the groups would give them. Null for a rate."""


class Contrast(Record, frozen=True):
    """The measure, and the two groups, that show a gap most clearly."""

    measure: str
    """The name of the measure. Of a classifier's rates, it is `accuracy`, `recall` or `selection_rate`."""
    name: str | None = field(name="class")
    """The class whose recall or selection rate it is. Otherwise null."""
    lower: QuotedGroup
    """The group with the lower rate. For a mean, it is the group that is furthest below what is `expected` of it, whose
    mean need not be the lower one."""
    higher: QuotedGroup
    """The group with the higher rate, or the one that is furthest above what is `expected` of it."""
    class_mix: Literal["does_not_explain", "too_few_labels"] | None
    """Set where the gap shows in the decisions of all nodes, but not in the labelled ones alone. `does_not_explain`
    means that the groups' mix of classes cannot account for it, and `too_few_labels` that the labels cannot tell.
    Otherwise null."""

    def is_of_false_alarms(self, positive: str | None) -> bool:
        """Whether it compares the recall of the class that is not the positive one. Nobody "catches" those."""
        return self.measure == RECALL.name and positive not in (None, self.name)


class CauseEvidence(Record, frozen=True):
    """What a finding's cause rests on, or why it has none."""

    left: Difference | None = None
    """The gap that remains when it is measured within the groups of `explained_by`. Null unless the cause is
    `confounded`."""
    tied_with: tuple[str, ...] = ()
    """The columns that explain this gap as well as this axis explains theirs, so that the data cannot separate them."""
    shared_with: tuple[str, ...] = ()
    """The columns that explain over a third of the gap, but not all of it."""
    apart_from: tuple[str, ...] = ()
    """The columns in which the two groups hardly overlap, so that they cannot be checked."""
    obstacle: Obstacle | None = None
    """Why the cause is `unknown`. There are `no_scores` or `few_labels`; no one threshold gives the decisions
    (`decisions_not_by_score`); or the finding lies within one bin of homophily (`within_homophily`). On an axis of
    homophily, there may also be `no_features`; the engine may not read them (`needs_memory`); or the scores were not
    found to follow the neighbours (`not_by_neighbours`). Null for any other cause."""
    follows_neighbours: Share | None = None
    """For a finding on homophily, the partial correlation of the model's scores with the neighbours' classes and
    features, given a node's own label, columns and degree, and the nodes two steps away. `misleading_neighbours` needs
    0.15, and more than chance gives. Without one graph among the nodes, it is with local homophily, and needs 0.3.
    Null on other axes, or if it could not be measured."""


class FindingFigures(Estimate, frozen=True, kw_only=True):
    """The figures of a finding."""

    value: float
    """The figure of the `higher` group in `contrast`, minus that of the `lower`."""
    low: float
    """The lower end of the 95% interval of `value`. It allows for the two groups having been picked among all.
    Where they differ more than any other two, it is the interval of that gap in `axes` or `intersections`."""
    axis: str
    """The axis whose groups differ."""
    gap: str
    """The name of the gap that shows it, such as `accuracy`, `opportunity_max`, `parity_max` or `mae`."""
    robust: bool
    """Whether it still stands after allowing for errors that linked nodes share. False without edges."""
    harmed: Count | None
    """About how many more nodes would be predicted rightly if every group had the higher group's rate. For a selection
    rate, it is how many decisions would have to move between groups to level them. Null for a mean."""
    p_value: Share
    """The p-value of the axis's test, or of the intersection's. For a mean, it is that of its own test."""
    within: str | UnsetType = UNSET
    """For a finding within one structural group, that group's axis: `degree` or `homophily`. Otherwise absent."""
    group: str | UnsetType = UNSET
    """The name of that structural group. Absent whenever `within` is."""
    contrast: Contrast
    """The measure and the two groups that the finding quotes."""
    cause: Cause | None
    """Why the gap exists. It is `confounded` by another column; or the largest of `parts`; or `mixed` if no part stands
    out; or `misleading_neighbours` on an axis of homophily, if the scores follow the neighbours; or `unknown`. Null if
    none was sought, as for a mean."""
    parts: dict[Part, float] | None
    """How much of `value` comes from skewed scores (`miscalibrated`), from the class being rarer in one group
    (`base_rate`), and from scores that tell the classes apart less well (`weak_signal`). They add up to `value`, and
    one may be negative. Null unless the cause is one of them, or `mixed`."""
    explained_by: str | None
    """The column that accounts for the gap, such as `degree` or `control:age`. Null unless the cause is
    `confounded`."""
    evidence: CauseEvidence
    """What the cause rests on."""
    folded_under: Count | None
    """The position in `findings` of the root finding that this one restates. Null for a root."""
    minor: bool | None = False
    """Whether it leaves `status` alone: it is within the tolerance, or it is by homophily and no fix helped. Null for
    one by homophily that no fix was tried on, which keeps the audit from being `clear`."""
    avoidable: Avoidable | None = None
    """How far the better of `calibrate` and `lift` lowers the failed group's errors. Null if neither was tried."""
    trials: tuple[Trial, ...] = ()
    """Each fix that was tried on it, whether it helped or not."""


class Step(Record, frozen=True):
    """Something to do about a finding."""

    text: str
    """What to do, in words."""
    command: str | UnsetType = UNSET
    """A command that does it, with your paths as you typed them. Absent if no command can, as when the inputs were not
    files."""
    tried: Trial | UnsetType = UNSET
    """What the fix did when it was tried. Absent if the step offers none."""


class Finding(FindingFigures, frozen=True, kw_only=True):
    """A gap that is beyond chance, with its cause."""

    text: str
    """The finding, in words."""
    why: str | None
    """Its cause, in words. Null whenever `cause` is."""
    next: list[Step]
    """What to do about it. Empty without a `cause`."""


class Condition(Record, frozen=True):
    """What one column must hold for a node to be in a slice: one of some values, or a number in a range."""

    column: str
    """The column: `degree`, `homophily`, `attribute:NAME`, `control:NAME`, or an axis of the edges such as `tenure`."""
    values: list[str] | None
    """The values that it may hold. Null for a range."""
    above: float | None
    """The number must be above this. Null if there is no lower bound, or no range."""
    at_most: float | None
    """The number must be at most this. Null if there is no upper bound, or no range."""


class SliceFigures(Record, frozen=True):
    """The figures of a slice."""

    conditions: list[Condition]
    """A node is in the slice if it meets all of these."""
    nodes: Count
    """The number of audited nodes in the slice, in both halves."""
    value: Share
    """The rate outside the slice minus the rate inside it."""
    low: Difference
    """The lower end of the 95% interval of `value`."""
    high: Difference
    """The upper end of that interval."""
    p_value: Share
    """The p-value of the test that the slice fares as the rest does. It allows for errors that linked nodes share."""
    contrast: Contrast
    """The rate that is quoted. Its `lower` group is the slice, and its `higher` one is the rest."""


class Slice(SliceFigures, frozen=True):
    """Nodes that the model fails, found on a random half of the labelled nodes and measured on the other half."""

    text: str
    """The slice, in words."""
