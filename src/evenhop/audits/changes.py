"""What every comparison shares: which changes are beyond chance, and the answer that they add up to."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

from evenhop.measures.measure import COVERAGE, Direction
from evenhop.records.comparison import AxisChanges, Change, GroupChanges, Sizes, Way
from evenhop.records.measures import Measures, describe_gap
from evenhop.stats.chance import holm
from evenhop.stats.intervals import Interval, Z, difference

_OVERALL_LEVEL, _DETAIL_LEVEL = 0.03, 0.02
"""For the overall figures, and for the gaps and the groups."""
ComparisonStatus = Literal["better", "worse", "mixed", "unchanged"]


@dataclass(frozen=True, eq=False)
class ChangeEstimate:
    """A figure before and after, with the interval of its change. It has not been tested yet."""

    before: Interval
    after: Interval
    difference: Interval
    better: Direction | None
    error_if_equal: float | None = None
    """The standard error of the change between equally good models, where that is known."""

    @classmethod
    def of_values(cls, before: float, after: float, difference: Interval, better: Direction | None) -> Self:
        """For a figure whose own intervals are not needed."""
        old, new = (Interval(value, value, value, difference.cases) for value in (before, after))
        return cls(old, new, difference, better)

    @property
    def p_value(self) -> float:
        """Two-sided. For want of `error_if_equal`, the standard error is read off the interval's side that faces 0."""
        value, low, high, _ = self.difference
        error = self.error_if_equal
        if error is None:
            error = (value - low if value > 0 else high - value) / Z
        if error == 0:
            return float(value == 0)
        return 2 * NormalDist().cdf(-abs(value) / error)

    @property
    def shift(self) -> Way:
        direction: Way = "higher" if self.difference.value > 0 else "lower"
        if self.better is None:
            return direction
        return "better" if direction == self.better else "worse"


ChangeEstimates = dict[str, ChangeEstimate | None]


def independent_change(
    before: Interval | None, after: Interval | None, better: Direction | None
) -> ChangeEstimate | None:
    """The change between two independent samples, or None if either lacks the figure."""
    if before is None or after is None:
        return None
    return ChangeEstimate(before, after, difference(after, before), better)


class PairedGroups(NamedTuple):
    """Some groups of the nodes that two models share, in one family's measures. Each list has an entry for a group."""

    nodes: list[int]
    labelled: list[int]
    in_gaps: list[bool]
    changes: list[ChangeEstimates]
    gaps: ChangeEstimates


class GroupEstimates(NamedTuple):
    name: str
    name_before: str
    nodes: Sizes
    labelled: Sizes
    measures: ChangeEstimates


class AxisEstimates(NamedTuple):
    groups: Sequence[GroupEstimates]
    rest: GroupEstimates | None
    gaps: ChangeEstimates
    worst: ChangeEstimates
    same_groups: bool = True


class ChangeTests:
    """Which changes are beyond chance, by Holm's correction.

    In each family of measures, equally good models show some such change in at most 5% of comparisons.
    """

    def __init__(self, measures: Measures, overall: ChangeEstimates, axes: Mapping[str, AxisEstimates]) -> None:
        self._overall, self._axes = overall, axes
        # Each change goes with the name of its measure.
        details = [
            (describe_gap(name, measures).measure, gap) for axis in axes.values() for name, gap in axis.gaps.items()
        ]
        for axis in axes.values():
            for group in filter(None, [*axis.groups, axis.rest]):
                details += group.measures.items()
        self._significant: set[ChangeEstimate] = set()
        for family in {about.family for name, about in measures.items() if name != COVERAGE}:
            own = {COVERAGE, *(name for name, about in measures.items() if about.family == family)}
            for changes, level in ((overall.items(), _OVERALL_LEVEL), (details, _DETAIL_LEVEL)):
                self._significant |= _significant([each for name, each in changes if name in own], level)

    @property
    def status(self) -> ComparisonStatus:
        return status_of({each.shift for each in self._significant})

    @property
    def differences(self) -> dict[str, Change | None]:
        """The records of the overall figures and of the gaps."""
        gaps = {f"{axis}.{name}": gap for axis, each in self._axes.items() for name, gap in each.gaps.items()}
        return self._records(self._overall | gaps)

    @property
    def axes(self) -> dict[str, AxisChanges]:
        return {
            name: AxisChanges(
                groups=[self._group(group) for group in axis.groups],
                same_groups=axis.same_groups,
                rest=None if axis.rest is None else self._group(axis.rest),
                worst=self._records(axis.worst),
            )
            for name, axis in self._axes.items()
        }

    def _group(self, group: GroupEstimates) -> GroupChanges:
        # A group that lacks one of two classes has no balanced accuracy.
        measures = {name: each if each and each.difference.cases else None for name, each in group.measures.items()}
        return GroupChanges(group.name, group.name_before, group.nodes, group.labelled, self._records(measures))

    def _records(self, estimates: ChangeEstimates) -> dict[str, Change | None]:
        return {name: self._record(each) if each else None for name, each in estimates.items()}

    def _record(self, estimate: ChangeEstimate) -> Change:
        shift = estimate.shift if estimate in self._significant else None
        value, low, high, cases = estimate.difference
        return Change(estimate.before.value, estimate.after.value, value, low, high, shift, estimate.p_value, cases)


def _significant(changes: Iterable[ChangeEstimate | None], level: float) -> set[ChangeEstimate]:
    defined = [each for each in changes if each is not None]
    failed = holm([each.p_value for each in defined], level)
    # No change is called beyond chance beside an interval that holds 0.
    return {each for each in compress(defined, failed) if not each.difference.low <= 0 <= each.difference.high}


def status_of(ways: Collection[str]) -> ComparisonStatus:
    """What some shifts, or some comparisons' statuses, add up to."""
    if "mixed" in ways or ("worse" in ways and "better" in ways):
        return "mixed"
    if "worse" in ways:
        return "worse"
    return "better" if "better" in ways else "unchanged"
