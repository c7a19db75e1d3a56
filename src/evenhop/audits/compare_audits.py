"""Two stored audits, as independent samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evenhop.audits.changes import (
    AxisEstimates,
    ChangeEstimate,
    ChangeEstimates,
    ChangeTests,
    GroupEstimates,
    independent_change,
)
from evenhop.audits.counts import counted_rates
from evenhop.audits.family import interval_of
from evenhop.graph.columns import value_key
from evenhop.measures.measure import Direction
from evenhop.measures.settings import Population
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import ComparisonFigures, Coverages, Sizes
from evenhop.records.groups import AuditedAxis, Estimate, Group
from evenhop.records.measures import Measures, describe_gap, gaps_in, with_a_worst
from evenhop.stats.intervals import Interval
from evenhop.stats.worst import worst_group
from evenhop.support.errors import InputError, listing
from evenhop.support.options import DecisionOptions, ModelOptions, NodeOptions, TaskOptions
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
_Figures = Mapping[str, Interval | None]


@dataclass(frozen=True)
class _Side:
    """One audit's figures, as they are for a population."""

    audit: AuditFigures
    population: Population

    def figures(self, stored: Mapping[str, Estimate | None], groups: Sequence[Group]) -> _Figures:
        """Those of some groups together."""
        figures = {name: interval_of(each, sum(group.nodes for group in groups)) for name, each in stored.items()}
        if self.population == "this-graph" and self.audit.classes and not self.audit.has_weights:
            # An interval that was made for other graphs would hide a real fall in this one.
            figures |= counted_rates(groups, self.audit.positive_code)
        return figures

    def of_group(self, group: Group) -> _Figures:
        return self.figures(group.measures, [group])

    def gaps(self, axis: str) -> _Figures:
        return {name: interval_of(gap, self.audit.audited) for name, gap in self.audit.axes[axis].gaps.items()}


def compare_audits(before: AuditFigures, after: AuditFigures, population: Population) -> ComparisonFigures:
    """In the measures, and on the axes, that both have."""
    measures = {name: about for name, about in after.measures.items() if name in before.measures}
    require_comparable(before, after, measures)
    if population == "other-graphs" and "this-graph" in (before.settings.population, after.settings.population):
        raise InputError(
            f"An audit speaks of this graph alone. Make both with {ModelOptions.population('other-graphs')}, or omit "
            "it."
        )
    old, new = _Side(before, population), _Side(after, population)
    min_count = int(max(before.settings.min_count, after.settings.min_count))
    axes = {name: _axis(old, new, name, measures, min_count) for name in after.axes if name in before.axes}
    was, now = (side.figures(side.audit.overall, side.audit.all_groups) for side in (old, new))
    tests = ChangeTests(measures, _changes(was, now, measures), axes)
    has_allowances = all(each.settings.population and each.graph.edges is not None for each in (before, after))
    return ComparisonFigures(
        version=__version__,
        task=after.task,
        graph=after.graph.name,
        paired=False,
        status=tests.status,
        classes=after.classes,
        positive=after.positive,
        audited=Sizes(before.audited, after.audited),
        hops=after.settings.hops,
        degree=after.settings.degree,
        measures=measures,
        differences=tests.differences,
        axes=tests.axes,
        lone_axes=[name for name in before.axes | after.axes if name not in axes],
        other_settings=[
            name
            for name in _SETTINGS_THAT_MOVE_FIGURES
            if getattr(before.settings, name) != getattr(after.settings, name)
        ],
        allows_for_links=population == "other-graphs" and has_allowances,
        left_out=0,
        gates=[],
        population=population,
        min_count=min_count,
        coverage=Coverages(before.scope.coverage, after.scope.coverage),
        labelling=(before if before.doubts_labels and not after.doubts_labels else after).labelling,
    )


def _changes(before: _Figures, after: _Figures, measures: Measures) -> ChangeEstimates:
    shared = [name for name in after if name in measures]
    return {name: independent_change(before.get(name), after[name], measures[name].better) for name in shared}


def _axis(old: _Side, new: _Side, name: str, measures: Measures, min_count: int) -> AxisEstimates:
    before, after = old.audit.axes[name], new.audit.axes[name]

    def of_pair(was: Group, now: Group) -> GroupEstimates:
        changes = _changes(old.of_group(was), new.of_group(now), measures)
        nodes, labelled = Sizes(was.nodes, now.nodes), Sizes(was.labelled, now.labelled)
        return GroupEstimates(now.name, was.name, nodes, labelled, changes)

    by_side = [
        ([side.of_group(group) for group in axis.every_group], [group.in_gaps for group in axis.every_group])
        for side, axis in ((old, before), (new, after))
    ]

    def of_worst(measure: str, better: Direction) -> ChangeEstimate | None:
        was, now = (
            worst_group([group.get(measure) for group in groups], in_gaps, better, min_count)
            for groups, in_gaps in by_side
        )
        return independent_change(was.interval, now.interval, better) if was and now else None

    old_gaps, new_gaps = old.gaps(name), new.gaps(name)
    return AxisEstimates(
        groups=[of_pair(*pair) for pair in _matched(before, after)],
        rest=of_pair(before.rest, after.rest) if before.rest and after.rest else None,
        gaps={
            gap: independent_change(old_gaps.get(gap), new_gaps[gap], describe_gap(gap, measures).better)
            for gap in gaps_in(measures)
            if gap in new_gaps
        },
        worst={key: of_worst(key, better) for key, better in with_a_worst(measures, after.groups[0].measures).items()},
        same_groups=[each.name for each in before.compared_groups] == [each.name for each in after.compared_groups],
    )


def _matched(before: AuditedAxis, after: AuditedAxis) -> list[tuple[Group, Group]]:
    """Pairs of one group before and after: ranges by their order if there are as many, and otherwise by name."""
    old, new = before.compared_groups, after.compared_groups
    if before.cuts is not None and after.cuts is not None and len(old) == len(new):
        found = list(zip(old, new, strict=True))
    else:
        by_name = {value_key(group.name, keep_zeros=True): group for group in old}
        found = [(by_name[key], group) for group in new if (key := value_key(group.name, keep_zeros=True)) in by_name]
    if before.undefined and after.undefined:
        found.append((before.groups[-1], after.groups[-1]))
    return [(first, second) for first, second in found if first.nodes or second.nodes]


def require_comparable(before: AuditFigures, after: AuditFigures, shared: Measures) -> None:
    if bool(before.classes) != bool(after.classes):
        raise InputError(
            f"One audit is of a classifier, and the other is not. Audit both with the same {NodeOptions.task}."
        )
    if before.task != after.task or len(shared) < 2:  # Any two share their coverage.
        raise InputError(f"The audits share no measure: one is of {before.lead!r}, and the other of {after.lead!r}.")
    if before.ranking and after.ranking and before.ranking.k != after.ranking.k:
        raise InputError(
            f"The audits have {TaskOptions.k(before.ranking.k)} and {after.ranking.k}. Audit both with the same."
        )
    old, new = ({value_key(name) for name in audit.classes} for audit in (before, after))
    if not (old <= new or new <= old):
        raise InputError(f"The audits have different classes: {listing(before.classes)}, and {listing(after.classes)}.")
    if value_key(before.positive or "") != value_key(after.positive or ""):
        raise InputError(
            f"The audits have different positive classes: {before.positive!r} and {after.positive!r}. Audit both with "
            f"the same {DecisionOptions.positive}."
        )
