"""What both kinds of comparison share: which changes are beyond chance, and the answer that they add up to."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

from msgspec.structs import replace

from evenhop.measures.measure import Direction
from evenhop.records.comparison import AxisChanges, Change, ComparisonFigures, GroupChanges, Shift, Sizes
from evenhop.records.groups import Group
from evenhop.records.record import present
from evenhop.records.task_audit import TaskGroup
from evenhop.stats.chance import holm
from evenhop.stats.intervals import Interval, Z, difference
from evenhop.stats.worst import change_of_worst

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
    def shift(self) -> Shift:
        direction: Shift = "higher" if self.difference.value > 0 else "lower"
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


class GroupEstimates(NamedTuple):
    name: str
    name_before: str
    nodes: Sizes
    labelled: Sizes
    measures: ChangeEstimates

    @classmethod
    def of(cls, old: Group | TaskGroup, new: Group | TaskGroup, measures: ChangeEstimates) -> "GroupEstimates":
        return cls(new.name, old.name, Sizes(old.nodes, new.nodes), Sizes(old.labelled, new.labelled), measures)

    @classmethod
    def of_same_nodes(cls, name: str, nodes: int, labelled: int, measures: ChangeEstimates) -> "GroupEstimates":
        return cls(name, name, Sizes(nodes, nodes), Sizes(labelled, labelled), measures)


class AxisEstimates(NamedTuple):
    groups: Sequence[GroupEstimates]
    rest: GroupEstimates | None
    worst: ChangeEstimates
    same_groups: bool = True

    @classmethod
    def of_same_nodes(
        cls,
        groups: Sequence[GroupEstimates],
        in_gaps: Sequence[bool],
        rest: GroupEstimates | None,
        better: Mapping[str, Direction | None],
        min_count: int,
    ) -> "AxisEstimates":
        """Empty groups are left out. `better` has the measures of which the worst group is wanted."""
        every = [
            (group, is_in_gaps)
            for group, is_in_gaps in zip([*groups, rest], [*in_gaps, False], strict=True)
            if group is not None and group.nodes.after
        ]

        def of_worst(name: str, direction: Direction) -> ChangeEstimate | None:
            changes = [group.measures[name] for group, _ in every]
            found = change_of_worst(
                [each.before if each else None for each in changes],
                [each.after if each else None for each in changes],
                [each.difference if each else None for each in changes],
                [is_in_gaps for _, is_in_gaps in every],
                direction,
                min_count,
            )
            return None if found is None else ChangeEstimate(*found, direction)

        worst = {name: of_worst(name, direction) for name, direction in better.items() if direction}
        return cls([group for group in groups if group.nodes.after], rest if rest and rest.nodes.after else None, worst)


class ComparisonEstimates(NamedTuple):
    """Every change of one comparison."""

    overall: ChangeEstimates
    gaps: ChangeEstimates
    """By AXIS.GAP."""
    axes: Mapping[str, AxisEstimates]


class ChangeTests:
    """Which changes are beyond chance, by Holm's correction.

    Equally good models show some such change in at most 5% of comparisons.
    """

    def __init__(self, estimates: ComparisonEstimates) -> None:
        self._estimates = estimates
        details = list(estimates.gaps.values())
        for axis in estimates.axes.values():
            for group in filter(None, [*axis.groups, axis.rest]):
                details += group.measures.values()
        overall = estimates.overall.values()
        self._significant = _significant(overall, _OVERALL_LEVEL) | _significant(details, _DETAIL_LEVEL)

    @property
    def status(self) -> ComparisonStatus:
        return status_of({each.shift for each in self._significant})

    @property
    def differences(self) -> dict[str, Change | None]:
        """The records of the overall figures and of the gaps."""
        return self._records(self._estimates.overall | self._estimates.gaps)

    @property
    def axes(self) -> dict[str, AxisChanges]:
        return {
            name: AxisChanges(
                groups=[self._group(group) for group in axis.groups],
                same_groups=axis.same_groups,
                rest=None if axis.rest is None else self._group(axis.rest),
                worst=self._records(axis.worst),
            )
            for name, axis in self._estimates.axes.items()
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


def _significant(family: Iterable[ChangeEstimate | None], level: float) -> set[ChangeEstimate]:
    defined = [each for each in family if each is not None]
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


def with_measured(classes: ComparisonFigures, measured: ComparisonFigures) -> ComparisonFigures:
    """Two classifiers' comparison, with that of their further measures over the same groups."""
    axes = dict(classes.axes)
    for name in axes.keys() & measured.axes.keys():
        own, further = axes[name], measured.axes[name]
        axes[name] = replace(
            own,
            groups=[_with_further(group, further.groups) for group in own.groups],
            rest=_with_further(own.rest, further.every_group) if own.rest else None,
            worst={**present(own.worst), **present(further.worst)},
        )
    return replace(
        classes,
        status=status_of({classes.status, measured.status}),
        differences={**classes.differences, **measured.differences},
        axes=axes,
        task="classes",
        measures=measured.measures,
    )


def _with_further(group: GroupChanges, further: Sequence[GroupChanges]) -> GroupChanges:
    measures = next((each.measures for each in further if each.name == group.name), {})
    return replace(group, measures={**group.measures, **measures})
