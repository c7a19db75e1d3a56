"""What both kinds of comparison share: which changes are beyond chance, and the answer that they add up to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

from msgspec.structs import replace

from evenhop.inference.chance import holm
from evenhop.inference.intervals import Interval, Z, difference
from evenhop.measures.measure import Direction
from evenhop.results.comparison import AxisChanges, Change, ComparisonFigures, GroupChanges, Shift, Sizes
from evenhop.results.groups import Estimate, Group
from evenhop.results.task_audit import Figure, TaskGroup

_OVERALL_LEVEL, _DETAIL_LEVEL = 0.03, 0.02
Outcome = Literal["better", "worse", "mixed", "unchanged"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A change that has not been tested yet."""

    before: float
    after: float
    difference: Interval
    better: Direction | None

    @property
    def p_value(self) -> float:
        """Read off the interval's side that faces 0."""
        value, low, high = self.difference
        if (error := (value - low if value > 0 else high - value) / Z) == 0:
            return float(value == 0)
        return 2 * NormalDist().cdf(-abs(value) / error)

    @property
    def shift(self) -> Shift:
        direction: Shift = "higher" if self.difference.value > 0 else "lower"
        return direction if self.better is None else "better" if direction == self.better else "worse"


Candidates = dict[str, Candidate | None]


def independent(
    before: Estimate | Figure | None, after: Estimate | Figure | None, better: Direction | None
) -> Candidate | None:
    """Of two samples."""
    if before is None or after is None:
        return None
    old, new = (Interval(each.value, each.low, each.high) for each in (before, after))
    return Candidate(old.value, new.value, difference(new, old), better)


class GroupCandidates(NamedTuple):
    name: str
    name_before: str
    nodes: Sizes
    labelled: Sizes
    measures: Candidates

    @classmethod
    def of(cls, old: Group | TaskGroup, new: Group | TaskGroup, measures: Candidates) -> "GroupCandidates":
        return cls(new.name, old.name, Sizes(old.nodes, new.nodes), Sizes(old.labelled, new.labelled), measures)


class Untested(NamedTuple):
    overall: Candidates
    gaps: Candidates
    """By AXIS.GAP."""
    groups: Mapping[str, Sequence[GroupCandidates]]
    """By axis."""


class Judged:
    """Equally good models show some shift in at most 5% of comparisons."""

    def __init__(self, untested: Untested) -> None:
        self._untested, self._shifted = untested, set[Candidate]()
        of_groups = [each for axis in untested.groups.values() for group in axis for each in group.measures.values()]
        details = [*untested.gaps.values(), *of_groups]
        for family, level in ((untested.overall.values(), _OVERALL_LEVEL), (details, _DETAIL_LEVEL)):
            tested = [each for each in family if each is not None]
            failed = holm([each.p_value for each in tested], level)
            self._shifted.update(each for each, has_failed in zip(tested, failed, strict=True) if has_failed)

    @property
    def differences(self) -> dict[str, Change | None]:
        return self._changes(self._untested.overall | self._untested.gaps)

    def axis(self, name: str, same_groups: bool) -> AxisChanges:
        groups = [GroupChanges(*each[:-1], self._changes(each.measures)) for each in self._untested.groups[name]]
        return AxisChanges(groups, same_groups)

    def _changes(self, candidates: Candidates) -> dict[str, Change | None]:
        return {name: self._change(each) if each else None for name, each in candidates.items()}

    def _change(self, candidate: Candidate) -> Change:
        shift = candidate.shift if candidate in self._shifted else None
        return Change(candidate.before, candidate.after, *candidate.difference, shift)

    @property
    def status(self) -> Outcome:
        return _outcome({each.shift for each in self._shifted})


def _outcome(ways: Collection[str]) -> Outcome:
    if "mixed" in ways or ("worse" in ways and "better" in ways):
        return "mixed"
    return "worse" if "worse" in ways else "better" if "better" in ways else "unchanged"


def with_measured(classes: ComparisonFigures, measured: ComparisonFigures) -> ComparisonFigures:
    """Two classifiers' comparison, with that of their further measures over the same groups."""
    axes = dict(classes.axes)
    for name in axes.keys() & measured.axes.keys():
        further = {group.name: group.measures for group in measured.axes[name].groups}
        groups = [replace(each, measures={**each.measures, **further.get(each.name, {})}) for each in axes[name].groups]
        axes[name] = replace(axes[name], groups=groups)
    return replace(
        classes,
        status=_outcome({classes.status, measured.status}),
        differences={**classes.differences, **measured.differences},
        axes=axes,
        task="classes",
        measures=measured.measures,
    )
