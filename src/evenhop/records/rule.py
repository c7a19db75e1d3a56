"""What rule.json holds in format 1: one rule that evens out a gap. A model and a repair's audit hold the same."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType

from evenhop.graph.columns import distinct_values, value_key, zero_padded_twins
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.structure import MAX_HOPS, bin_names
from evenhop.records.grouping import GroupingRecord
from evenhop.records.record import Count, Record, require, require_distinct
from evenhop.support.errors import listing

RULE_FORMAT = 1
Gap = Literal["parity", "opportunity", "false-positive"]
RULE_READS = (
    "Predict the class with the largest weight * p * factor + offset, where p is the calibrated score. On a tie, keep "
    "the model's prediction."
)
OTHERS = "all others"
_STRUCTURAL_AXES = ("degree", "degree_quantiles", "homophily")

# Bounded, so that no product or quotient in a decision overflows.
_Number = Annotated[float, Meta(ge=-1e100, le=1e100)]
_Weight = Annotated[float, Meta(gt=0, le=1e100)]


def measured_gap(gap: str) -> str:
    """The audit's name for the gap that a rule aims at."""
    return "false_positive_rate" if gap == "false-positive" else f"{gap}_mean"


def crossed_names(axes: Sequence[tuple[str, Sequence[str]]]) -> tuple[str, ...]:
    """A rule's groups, from each axis's name and the names of its groups."""
    named = ([f"{axis.removeprefix('attribute:')} {name}" for name in names] for axis, names in axes)
    return (*map(" & ".join, itertools.product(*named)), OTHERS)


class AxisRecord(Record, frozen=True):
    """One way in which a rule divides the nodes."""

    name: str
    """`degree`, `degree_quantiles`, `homophily` or `attribute:NAME`."""
    grouping: GroupingRecord
    """Its groups."""
    hops: Annotated[int, Meta(ge=1, le=MAX_HOPS)]
    """On an axis of degree, the length of the walks that a degree counts."""
    direction: Literal["both", "in", "out"]
    """On an axis of degree, which edges it counts."""

    def __post_init__(self) -> None:
        names = self.grouping.names
        require(len(names) > 0, "`grouping.names` is empty")
        if self.name == "homophily":
            require(names == bin_names(len(names)), "`grouping.names` must be equal bins from 0 to 1, in order")
        elif self.name in _STRUCTURAL_AXES:
            require(self.grouping.ranges is not None, "an axis of degree needs `grouping.ranges`")
        else:
            require(
                self.name.startswith("attribute:"),
                f"`name` is {self.name!r}, not one of {listing(_STRUCTURAL_AXES)} or attribute:NAME",
            )


def count_groups(axes: Sequence[AxisRecord]) -> int:
    """One for each crossing of the axes' groups, and one for all other nodes."""
    return math.prod(len(axis.grouping.names) for axis in axes) + 1


class GroupRecord(Record, frozen=True):
    """How an even-out rule adjusts the scores of one group."""

    name: str
    """The name of the group, with a part for each axis, such as `degree ≤ 3 & region north`."""
    factor: dict[str, _Number]
    """What each class's weighted probability is multiplied by."""
    offset: dict[str, _Number]
    """What is then added to it."""


class CalibrationRecord(Record, frozen=True):
    """How scores become probabilities: the softmax of the logits over `temperature`, plus `bias`."""

    scores: Literal["probabilities", "logits"]
    """What the scores are. The logits of `probabilities` are their logarithms."""
    temperature: Annotated[float, Meta(ge=1e-100)]
    """What the logits are divided by."""
    bias: tuple[_Number, ...]
    """What is then added to each class, in the order of the rule's `classes`."""


class RuleFit(Record, frozen=True):
    """On which nodes an even-out rule was fitted, and how near it came to its goal."""

    on: Literal["held-out", "decided"]
    """`--fit-on`: nodes outside the test split (`held-out`), or the very nodes that it `decided`."""
    nodes: Count
    """The number of those nodes."""
    group_nodes: list[Count]
    """How many of them were in each group, and last in `all others`."""
    tolerance: list[float]
    """For each class, how far the highest group's rate may be from the lowest's. It is 1 for a class that is not evened
    out."""
    spread_before: list[float]
    """For each class, how far apart those rates were before the rule. A recall is estimated from the scores."""
    spread_reached: list[float]
    """For each class, how far apart they are with the rule."""


class RuleRecord(Record, frozen=True, kw_only=True, tag_field="format", tag=RULE_FORMAT):
    """A rule of format 1, without the keys that applying it does not need."""

    kind: Literal["rule"] = "rule"
    """What the document is."""
    gap: Gap
    """What it evens out: how often each class is predicted (`parity`), each class's recall (`opportunity`), or the
    false-positive rate."""
    classes: Annotated[tuple[str, ...], Meta(min_length=1)]
    """The names of the classes."""
    groups: list[GroupRecord]
    """The adjustments for each crossing of the groups of `axes`, and for `all others`."""
    weights: dict[str, _Weight]
    """What each class's probability is multiplied by in every group. They stand for your threshold or costs."""
    threshold: float | None
    """The threshold on the score that gave the decisions before the rule. Null if there was none."""
    positive: str | None
    """The class that you named with `--positive`, or that your score column speaks for. Otherwise null."""
    calibration: CalibrationRecord
    """How the scores become probabilities."""
    axes: Annotated[list[AxisRecord], Meta(min_length=1)]
    """The axes whose groups, crossed with each other, are the rule's groups."""
    fitted: dict[str, Any]
    """On which nodes, and how well, it was fitted. Applying the rule does not need this, so it is not checked."""
    edges: EdgeChoice | UnsetType = UNSET
    """Which edges counted. Absent if all did, and inside a model or a rule in steps."""

    def __post_init__(self) -> None:
        self._check_classes()
        self._check_bias()
        self.groups_in_order()

    def classes_in_order(self) -> tuple[str, ...]:
        """In the order of any predictions' classes, whatever the order of the document."""
        names = distinct_values(self.classes, self._keeps_zeros)
        keys = [value_key(name, self._keeps_zeros) for name in names]
        return tuple(sorted(self.classes, key=lambda name: keys.index(value_key(name, self._keeps_zeros))))

    def groups_in_order(self) -> list[GroupRecord]:
        """In the order of `crossed_names`, whatever the order of the document."""
        needed = count_groups(self.axes)
        require(len(self.groups) == needed, f"`groups` has {len(self.groups)} entries, and `axes` make {needed}")
        names = crossed_names([(axis.name, axis.grouping.names) for axis in self.axes])
        # Cut points that differ only past the tenth digit share a name, and then only their order tells them apart.
        if tuple(group.name for group in self.groups) == names:
            return self.groups
        require_distinct("groups", (group.name for group in self.groups))
        by_name = {group.name: group for group in self.groups}
        missing = [name for name in names if name not in by_name]
        require(not missing, f"`groups` lacks {listing(missing)}, which `axes` make")
        require_distinct("axes", names)
        return [by_name[name] for name in names]

    @property
    def _keeps_zeros(self) -> bool:
        """Whether `01` and `1` are two classes here."""
        return bool(zero_padded_twins(self.classes))

    def _check_classes(self) -> None:
        keys = [value_key(name, self._keeps_zeros) for name in self.classes]
        require_distinct("classes", keys)
        require("" not in keys, "one of `classes` has no name")
        by_class = {"weights": self.weights}
        for place, group in enumerate(self.groups):
            by_class |= {f"groups[{place}].factor": group.factor, f"groups[{place}].offset": group.offset}
        for key, table in by_class.items():
            fault = f"`{key}` is for {listing(table)}, and `classes` are {listing(self.classes)}"
            require(set(table) == set(self.classes), fault)
        if self.positive is not None:
            is_a_class = value_key(self.positive, self._keeps_zeros) in keys
            require(len(keys) == 2 and is_a_class, "`positive` must be one of two `classes`")
        require(self.threshold is None or self.positive is not None, "a `threshold` needs a `positive` class")

    def _check_bias(self) -> None:
        bias = self.calibration.bias
        require(len(bias) == len(self.classes), "`calibration.bias` must hold one number for each of `classes`")
        # The bias alone goes by position. A rule is written with its classes sorted, and its weights in their order.
        as_written = self.classes in (tuple(self.weights), distinct_values(self.classes, self._keeps_zeros))
        require(as_written or len(set(bias)) == 1, "`classes` were reordered, and `calibration.bias` goes by position")
