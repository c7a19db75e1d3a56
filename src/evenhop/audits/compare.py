"""Two models on the same nodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhop.audits.answers import ModelAnswers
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
from evenhop.audits.paired_means import PairedMeans
from evenhop.audits.paired_rates import PairedRates
from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.graph.predictions import joint_split
from evenhop.measures.axes import Axis
from evenhop.measures.measure import COVERAGE, Direction
from evenhop.measures.settings import AuditSettings
from evenhop.records.comparison import ComparisonFigures, Coverages, Sizes
from evenhop.records.measures import RATES, Measures, with_a_worst
from evenhop.reduce.memory.audited import Audited, Selected
from evenhop.reduce.memory.engine import Engine
from evenhop.reduce.memory.grouped import Grouped, LazyProbes
from evenhop.stats.worst import change_of_worst
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ComparisonOptions, DecisionOptions
from evenhop.support.version import __version__

_Family = PairedRates | PairedMeans


def compare(
    graph: Graph,
    before: Answers | Predictions,
    after: Answers | Predictions,
    settings: AuditSettings,
    probes: LazyProbes | None = None,
) -> ComparisonFigures:
    """The paired comparison, on the audited nodes that both models answer for."""
    old_model, new_model = ModelAnswers.of(graph, before), ModelAnswers.of(graph, after)
    families: list[_Family] = []
    classes, positive = [], None
    if old_model.decisions is None or new_model.decisions is None:
        split = joint_split(old_model.split, new_model.split)
        old, new = old_model.select(split), new_model.select(split)
        grouped = Grouped(graph, Selected(_in_common(old.rows, new.rows), new.due), settings, probes)
    else:
        old, new = _audited_alike(graph, old_model.decisions, new_model.decisions)
        rows = _in_common(old.rows, new.rows)
        other, audited = (whole.only(np.isin(whole.rows, rows)) for whole in (old, new))
        grouped = Engine(graph, audited, settings, other=other, probes=probes)
        families.append(PairedRates(grouped, settings.seed))
        classes, positive = list(new.classes), None if new.positive is None else new.classes[new.positive]
    if not families or new_model.answers.columns:
        families.append(PairedMeans(old_model, new_model, grouped))

    measures = {name: about for family in families for name, about in family.measures.items()}
    measures[COVERAGE] = RATES[COVERAGE]
    overall = {name: change for family in families for name, change in family.overall().items()}
    overall[COVERAGE] = independent_change(overall_coverage(old), overall_coverage(new), "higher")
    axes = {name: _axis(axis, families, measures, settings.min_count) for name, axis in families[0].axes.items()}
    node_axes = {name: axis for name, axis in grouped.axes.items() if name in axes}
    tests = ChangeTests(measures, overall, axes)
    return ComparisonFigures(
        version=__version__,
        task=new_model.task,
        graph=graph.name,
        paired=True,
        status=tests.status,
        classes=classes,
        positive=positive,
        audited=Sizes(len(old.rows), len(new.rows)),
        hops=settings.hops,
        degree=settings.degree,
        measures=measures,
        differences=tests.differences,
        axes=tests.axes,
        lone_axes=[],
        other_settings=[],
        allows_for_links=settings.allows_for_links and graph.has_edges,
        left_out=len(old.rows) + len(new.rows) - 2 * len(grouped.rows),
        gates=[],
        population=settings.population,
        min_count=settings.min_count,
        coverage=Coverages(*(MissingPredictions(graph, each, node_axes).coverage() for each in (old, new))),
    )


def _in_common(before: Array, after: Array) -> Array:
    """The rows that both models' audits have. There must be some."""
    rows = np.intersect1d(before, after, assume_unique=True)
    if not rows.size:
        raise InputError(
            "The two models predict no audited node in common. Audit each, and compare the audits with "
            f"{ComparisonOptions.audits}."
        )
    return rows


def _audited_alike(graph: Graph, before: Predictions, after: Predictions) -> tuple[Audited, Audited]:
    """The audited nodes before and after, with one split, one list of classes and one positive class."""
    split = joint_split(graph.split, before.split, after.split)
    positives = {model.positive for model in (before, after)} - {None}
    if len(positives) > 1 or before.against_the_rest != after.against_the_rest:
        raise InputError(
            f"The models' scores speak for different classes, {listing(positives)}. Name one with "
            f"{DecisionOptions.positive}."
        )
    positive = next(iter(positives), None)
    new = Audited.select(graph, replace(after, split=split, positive=positive), before.classes)
    positive = None if new.positive is None else new.classes[new.positive]
    return Audited.select(graph, replace(before, split=split, positive=positive), after.classes), new


def _axis(axis: Axis, families: Sequence[_Family], measures: Measures, min_count: int) -> AxisEstimates:
    """Empty groups are left out."""
    families = [family for family in families if axis.name in family.axes]
    parts = [family.groups(axis.name) for family in families]
    groups = _filled_groups([*axis.groups.names, axis.undefined[0]], parts)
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
