"""Two models on the same nodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from evenhop.audits.changes import (
    AxisEstimates,
    ChangeEstimate,
    ChangeEstimates,
    ChangeTests,
    GroupEstimates,
    PairedGroups,
    independent_change,
)
from evenhop.audits.coverage import MissingPredictions, overall_coverage
from evenhop.audits.labelling import labelling_of
from evenhop.audits.paired_means import PairedMeans
from evenhop.audits.paired_rates import PairedRates
from evenhop.graph import Graph
from evenhop.measures.axes import Axis
from evenhop.measures.measure import COVERAGE, Direction
from evenhop.measures.settings import AuditSettings
from evenhop.records.comparison import ComparisonFigures, Coverages, Sizes
from evenhop.records.measures import RATES, Measures, with_a_worst
from evenhop.reduce import AnyAnswers, HeldGraph, HeldModel, hold
from evenhop.reduce.audited import Audited, Selected, select, select_classified
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.reduce.grouped import Grouped, LazyProbes
from evenhop.reduce.reducer import Key
from evenhop.reduce.weighing import Weighing
from evenhop.stats.worst import change_of_worst
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ComparisonOptions, DecisionOptions
from evenhop.support.version import __version__

_Family = PairedRates | PairedMeans
_Selection = TypeVar("_Selection", bound=Selected[Any])


def compare(
    graph: Graph | HeldGraph[Any],
    before: AnyAnswers,
    after: AnyAnswers,
    settings: AuditSettings,
    probes: LazyProbes[Any] | None = None,
    weighing: Weighing[Any] | None = None,
) -> ComparisonFigures:
    """The paired comparison, on the audited nodes that both models answer for."""
    graph = hold(graph, settings)
    old_model, new_model = graph.model(before), graph.model(after)
    split = graph.joint_split(old_model.split, new_model.split)
    families: list[_Family] = []
    classes, positive = [], None
    if old_model.decisions is None or new_model.decisions is None:
        old, new = select(old_model, split), select(new_model, split)
        shared = _in_common(new, old)
        grouped = Grouped(shared, probes, weighing, replace(old, is_audited=shared.is_audited))
    else:
        old, new = _audited_alike(old_model, new_model, split)
        both = _in_common(new, old)
        grouped = ClassifierCells(both, probes, weighing, replace(old, is_audited=both.is_audited))
        families.append(PairedRates(grouped, settings.seed))
        classes, positive = list(new.classes), None if new.positive is None else new.classes[new.positive]
    if not families or new_model.has_further_columns:
        families.append(PairedMeans(old_model, new_model, grouped))

    measures = {name: about for family in families for name, about in family.measures.items()}
    measures[COVERAGE] = RATES[COVERAGE]
    overall = {name: change for family in families for name, change in family.overall().items()}
    overall[COVERAGE] = independent_change(overall_coverage(old), overall_coverage(new), "higher")
    axes = {name: _axis(axis, families, measures, settings.min_count) for name, axis in families[0].axes.items()}
    node_axes = [name for name in grouped.axes if name in axes]
    tests = ChangeTests(measures, overall, axes)
    return ComparisonFigures(
        version=__version__,
        task=new_model.task,
        graph=graph.name,
        paired=True,
        status=tests.status,
        classes=classes,
        positive=positive,
        audited=Sizes(old.nodes, new.nodes),
        hops=settings.hops,
        degree=settings.degree,
        measures=measures,
        differences=tests.differences,
        axes=tests.axes,
        lone_axes=[],
        other_settings=[],
        allows_for_links=settings.allows_for_links and graph.edges is not None,
        left_out=old.nodes + new.nodes - 2 * grouped.nodes,
        gates=[],
        population=settings.population,
        min_count=settings.min_count,
        coverage=Coverages(*(MissingPredictions(grouped, each, node_axes).coverage() for each in (old, new))),
        labelling=labelling_of(grouped),
    )


def _in_common(own: _Selection, other: Selected[Any]) -> _Selection:
    both = own.shared_with(other)
    if not both.nodes:
        raise InputError(
            "The two models predict no audited node in common. Audit each, and compare the audits with "
            f"{ComparisonOptions.audits}."
        )
    return both


def _audited_alike(
    old: HeldModel[Any], new: HeldModel[Any], split: Key[Any] | None
) -> tuple[Audited[Any], Audited[Any]]:
    """The audited nodes before and after, with one list of classes and one positive class."""
    before, after = old.decisions, new.decisions
    assert before is not None and after is not None
    positives = {model.positive for model in (before, after)} - {None}
    if len(positives) > 1 or before.against_the_rest != after.against_the_rest:
        raise InputError(
            f"The models' scores speak for different classes, {listing(positives)}. Name one with "
            f"{DecisionOptions.positive}."
        )
    audited = select_classified(new, split, next(iter(positives), None), before.classes)
    positive = None if audited.positive is None else audited.classes[audited.positive]
    return select_classified(old, split, positive, after.classes), audited


def _axis(axis: Axis, families: Sequence[_Family], measures: Measures, min_count: int) -> AxisEstimates:
    """Empty groups are left out."""
    families = [family for family in families if axis.name in family.axes]
    parts = [family.groups(axis.name) for family in families]
    groups = _filled_groups([*axis.groups, axis.undefined], parts)
    rest = None
    if axis.rest is not None and (of_rest := [found for family in families if (found := family.rest(axis.name))]):
        rest = _filled_groups([axis.rest], of_rest)[0]
    every = [*groups.values(), rest] if rest else list(groups.values())
    in_gaps = [parts[0].in_gaps[code] for code in groups] + ([False] if rest else [])

    def of_worst(name: str, better: Direction) -> ChangeEstimate | None:
        changes = [group.measures[name] for group in every]
        found = change_of_worst(
            [each.before if each else None for each in changes],
            [each.after if each else None for each in changes],
            [each.difference if each else None for each in changes],
            in_gaps,
            better,
            min_count,
        )
        return None if found is None else ChangeEstimate(*found, better)

    gaps = {name: gap for part in parts for name, gap in part.gaps.items()}
    worst = {name: of_worst(name, better) for name, better in with_a_worst(measures, every[0].measures).items()}
    return AxisEstimates(list(groups.values()), rest, gaps, worst)


def _filled_groups(names: Sequence[str], parts: Sequence[PairedGroups]) -> dict[int, GroupEstimates]:
    """The groups that have any node, by their codes, with the changes of all families."""
    groups = {}
    for code, name in enumerate(names):
        nodes, labelled = parts[0].nodes[code], parts[0].labelled[code]
        changes: ChangeEstimates = {key: change for part in parts for key, change in part.changes[code].items()}
        if nodes:
            groups[code] = GroupEstimates(name, name, Sizes(nodes, nodes), Sizes(labelled, labelled), changes)
    return groups
