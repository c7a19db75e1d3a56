"""Two stored audits of any task, as independent samples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET, structs

from evenhop.audits.changes import (
    AxisEstimates,
    ChangeEstimate,
    ChangeEstimates,
    ChangeTests,
    ComparisonEstimates,
    GroupEstimates,
    independent_change,
)
from evenhop.audits.groups import interval_of
from evenhop.audits.rates_of_records import counted_rates, group_rates, overall_rates
from evenhop.graph.columns import value_key
from evenhop.measures.gaps import gap_kinds
from evenhop.measures.measure import BALANCED_ACCURACY, BETTER_OVERALL, Direction
from evenhop.measures.settings import Population
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import ComparisonFigures, Coverages, Sizes
from evenhop.records.context import Settings
from evenhop.records.groups import Axis, Coverage, Estimate, Group
from evenhop.records.task_audit import Figure, TaskAuditFigures, TaskAxis, TaskGroup
from evenhop.stats.intervals import Interval
from evenhop.stats.worst import worst_group
from evenhop.support.errors import InputError, listing
from evenhop.support.version import __version__

_SETTINGS_THAT_MOVE_FIGURES = (
    "hops",
    "tails",
    "cuts",
    "degree",
    "bins",
    "min_count",
    "min_known",
    "threshold",
    "top_k",
)

AnyAudit = AuditFigures | TaskAuditFigures
_AnyGroup = Group | TaskGroup
_Figures = Mapping[str, Interval | None]
_Directions = Mapping[str, Direction | None]


@dataclass(frozen=True)
class _Side:
    """One audit, with its figures by the name of their measure."""

    audit: AnyAudit
    overall: _Figures
    of_group: Callable[[Any], _Figures]


def compare_audits(before: AuditFigures, after: AuditFigures, population: Population) -> ComparisonFigures:
    _require_one_task(before, after)
    old, new = (_side_of_classifier(each, population) for each in (before, after))
    gaps: _Directions = {kind.name: kind.better for kind in gap_kinds(after.positive is not None)}
    figures = _compared(old, new, BETTER_OVERALL, gaps, population)
    return structs.replace(figures, classes=after.classes, positive=after.positive)


def compare_task_audits(before: TaskAuditFigures, after: TaskAuditFigures, population: Population) -> ComparisonFigures:
    """In the measures that both have."""
    about = {name: each for name, each in after.measures.items() if name in before.measures}
    if before.task != after.task or len(about) < 2:
        raise InputError(f"The audits share no measure: one is of {before.lead!r}, and the other of {after.lead!r}.")
    if before.ranking and after.ranking and before.ranking.k != after.ranking.k:
        raise InputError(f"The audits have --k {before.ranking.k} and {after.ranking.k}. Audit both with the same.")
    old, new = (
        _Side(each, _intervals(each.overall, each.audited), lambda group: _intervals(group.measures, group.nodes))
        for each in (before, after)
    )
    better = {name: each.better for name, each in about.items()}
    figures = _compared(old, new, better, {name: each.better_gap for name, each in about.items()}, population)
    return structs.replace(figures, task=after.task, measures=about)


def _intervals(figures: Mapping[str, Estimate | Figure | None], cases: int) -> dict[str, Interval | None]:
    return {name: interval_of(each, cases) for name, each in figures.items()}


def _side_of_classifier(audit: AuditFigures, population: Population) -> _Side:
    def figures(stored: Mapping[str, Estimate | None], groups: Sequence[Group]) -> _Figures:
        counted = counted_rates(groups, audit.positive_code)
        # An AUC rests on the rarer class, as the balanced accuracy does.
        cases = {name: counted.get(name, counted[BALANCED_ACCURACY]) for name in stored}
        rates = {name: interval_of(each, rate.cases if (rate := cases[name]) else 0) for name, each in stored.items()}
        # An interval that was made for other graphs would hide a real fall in this one.
        return rates | counted if population == "this-graph" else rates

    overall = figures(overall_rates(audit), audit.all_groups)
    return _Side(audit, overall, lambda group: figures(group_rates(audit, group), [group]))


def _compared(
    old: _Side, new: _Side, better: _Directions, better_gaps: _Directions, population: Population
) -> ComparisonFigures:
    """`better` has the measures to compare, and `better_gaps` the gaps."""
    before, after = old.audit, new.audit
    is_for_other_graphs = [each.settings.population != "this-graph" for each in (before, after)]
    if population == "other-graphs" and not all(is_for_other_graphs):
        raise InputError("An audit speaks of this graph alone. Make both with --population other-graphs, or omit it.")
    min_count = int(max(before.settings.min_count, after.settings.min_count))
    shared = [name for name in after.axes if name in before.axes]
    gaps: ChangeEstimates = {}
    for axis in shared:
        was, now = (_intervals(each.axes[axis].gaps, each.audited) for each in (before, after))
        gaps |= {f"{axis}.{name}": change for name, change in _changes(was, now, better_gaps).items()}
    axes = {name: _axis(old, new, name, better, min_count) for name in shared}
    tests = ChangeTests(ComparisonEstimates(_changes(old.overall, new.overall, better), gaps, axes))
    has_allowances = all(each.status is not UNSET and each.graph.edges is not None for each in (before, after))
    return ComparisonFigures(
        version=__version__,
        graph=after.graph.name,
        paired=False,
        status=tests.status,
        classes=[],
        positive=None,
        audited=Sizes(before.audited, after.audited),
        hops=after.settings.hops,
        degree=after.settings.degree,
        differences=tests.differences,
        axes=tests.axes,
        lone_axes=[name for name in {**before.axes, **after.axes} if name not in shared],
        other_settings=_other_settings(before.settings, after.settings),
        allows_for_links=population == "other-graphs" and has_allowances,
        left_out=0,
        gates=[],
        population=population,
        min_count=min_count,
        coverage=Coverages(_coverage(before), _coverage(after)),
    )


def _changes(before: _Figures, after: _Figures, better: _Directions) -> ChangeEstimates:
    return {name: independent_change(before.get(name), after[name], better[name]) for name in after if name in better}


def _axis(old: _Side, new: _Side, name: str, better: _Directions, min_count: int) -> AxisEstimates:
    before, after = old.audit.axes[name], new.audit.axes[name]

    def of_pair(first: _AnyGroup, second: _AnyGroup) -> GroupEstimates:
        return GroupEstimates.of(first, second, _changes(old.of_group(first), new.of_group(second), better))

    by_side = [
        ([side.of_group(group) for group in axis.every_group], [group.in_gaps for group in axis.every_group])
        for side, axis in ((old, before), (new, after))
    ]

    def of_worst(measure: str, direction: Direction) -> ChangeEstimate | None:
        was, now = (
            worst_group([group.get(measure) for group in groups], in_gaps, direction, min_count)
            for groups, in_gaps in by_side
        )
        return independent_change(was.interval, now.interval, direction) if was and now else None

    measures = [measure for measure in new.of_group(after.groups[0]) if measure != BALANCED_ACCURACY]
    return AxisEstimates(
        groups=[of_pair(*pair) for pair in _matched(before, after)],
        rest=of_pair(before.rest, after.rest) if before.rest and after.rest else None,
        worst={measure: of_worst(measure, direction) for measure in measures if (direction := better.get(measure))},
        same_groups=[each.name for each in before.compared_groups] == [each.name for each in after.compared_groups],
    )


def _matched(before: Axis | TaskAxis, after: Axis | TaskAxis) -> list[tuple[_AnyGroup, _AnyGroup]]:
    """Pairs of one group before and after: ranges by their order if there are as many, and otherwise by name."""
    old: Sequence[_AnyGroup] = before.compared_groups
    new: Sequence[_AnyGroup] = after.compared_groups
    if before.cuts is not None and after.cuts is not None and len(old) == len(new):
        found = list(zip(old, new, strict=True))
    else:
        by_name = {value_key(group.name, keep_zeros=True): group for group in old}
        found = [(by_name[key], group) for group in new if (key := value_key(group.name, keep_zeros=True)) in by_name]
    if before.undefined and after.undefined:
        found.append((before.groups[-1], after.groups[-1]))
    return [(first, second) for first, second in found if first.nodes or second.nodes]


def _coverage(audit: AnyAudit) -> list[Coverage]:
    """An audit that was stored without each group's still has its total, and any that is uneven."""
    if audit.scope is UNSET or audit.scope.due == audit.audited:
        return []
    if audit.scope.coverage is not UNSET:
        return audit.scope.coverage
    uneven = [(name, group) for name, axis in audit.axes.items() for group in axis.uneven_coverage or ()]
    of_groups = [Coverage(name, group.group, None, group.due, group.predicted) for name, group in uneven]
    return [Coverage(None, None, None, audit.scope.due, audit.audited), *of_groups]


def _require_one_task(before: AuditFigures, after: AuditFigures) -> None:
    old, new = ({value_key(name) for name in audit.classes} for audit in (before, after))
    if not (old <= new or new <= old):
        raise InputError(f"The audits have different classes: {listing(before.classes)}, and {listing(after.classes)}.")
    if value_key(before.positive or "") != value_key(after.positive or ""):
        raise InputError(
            f"The audits have different positive classes: {before.positive!r} and {after.positive!r}. Audit both with "
            "the same --positive."
        )


def _other_settings(before: Settings, after: Settings) -> list[str]:
    return [name for name in _SETTINGS_THAT_MOVE_FIGURES if _setting(before, name) != _setting(after, name)]


def _setting(settings: Settings, name: str) -> object:
    value = getattr(settings, name)
    return None if value is UNSET else value
