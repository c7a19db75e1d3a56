"""Two models on the same nodes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from msgspec import structs

from evenhop.audits.changes import (
    AxisEstimates,
    ChangeEstimate,
    ChangeEstimates,
    ChangeTests,
    ComparisonEstimates,
    GroupEstimates,
)
from evenhop.audits.coverage import MissingPredictions, overall_coverage
from evenhop.engines.audited import Audited, Selected
from evenhop.engines.engine import Engine
from evenhop.engines.grouped import LazyProbes
from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.predictions import joint_split
from evenhop.measures.axes import Axis
from evenhop.measures.gaps import GapKind, gap_kinds
from evenhop.measures.measure import BALANCED_ACCURACY, COVERAGE, Measure, shown_measures
from evenhop.measures.settings import AuditSettings
from evenhop.records.comparison import ComparisonFigures, Coverages, Sizes
from evenhop.stats.intervals import difference
from evenhop.stats.paired import PairedEstimates
from evenhop.support.errors import InputError, listing
from evenhop.support.version import __version__


def compare(
    graph: Graph, before: Predictions, after: Predictions, settings: AuditSettings, probes: LazyProbes | None = None
) -> ComparisonFigures:
    """Two classifiers' paired comparison, on the audited nodes that both predict."""
    whole_before, whole_after = _audited_alike(graph, before, after)
    rows = in_common(whole_before.rows, whole_after.rows)
    old, new = (whole.only(np.isin(whole.rows, rows)) for whole in (whole_before, whole_after))
    engine = Engine(graph, new, settings, other=old, probes=probes)
    random = np.random.default_rng(settings.seed)

    overall = _rates(PairedEstimates(engine.overall(), random), 0)
    overall[COVERAGE] = change_of_coverage(whole_before, whole_after)

    better = {each.name: each.better for each in shown_measures(new.positive is not None)}
    gaps: ChangeEstimates = {}
    axes: dict[str, AxisEstimates] = {}
    for name, axis in engine.axes.items():
        paired = PairedEstimates(engine.table(name), random)
        gaps |= {f"{name}.{kind.name}": _gap(paired, kind) for kind in gap_kinds(new.positive is not None)}
        groups = [_group(paired, code, group) for code, group in enumerate((*axis.groups.names, axis.undefined[0]))]
        rest = None
        if axis.rest is not None and (table := engine.rest(name)).cells.nodes.any():
            rest = _group(PairedEstimates(table, random), 0, axis.rest)
        axes[name] = AxisEstimates.of_same_nodes(groups, paired.table.large.tolist(), rest, better, settings.min_count)

    estimates = ComparisonEstimates(overall, gaps, axes)
    return structs.replace(
        paired_figures(estimates, graph, settings, engine.axes, (whole_before, whole_after), len(new.rows)),
        classes=list(new.classes),
        positive=None if new.positive is None else new.classes[new.positive],
    )


def paired_figures(
    estimates: ComparisonEstimates,
    graph: Graph,
    settings: AuditSettings,
    axes: Mapping[str, Axis],
    models: tuple[Selected, Selected],
    shared: int,
) -> ComparisonFigures:
    """The record of a paired comparison, of any task. `shared` is the number of nodes that both `models` predict."""
    tests, audited = ChangeTests(estimates), Sizes(*(len(each.rows) for each in models))
    return ComparisonFigures(
        version=__version__,
        graph=graph.name,
        paired=True,
        status=tests.status,
        classes=[],
        positive=None,
        audited=audited,
        hops=settings.hops,
        degree=settings.degree,
        differences=tests.differences,
        axes=tests.axes,
        lone_axes=[],
        other_settings=[],
        allows_for_links=settings.allows_for_links and graph.has_edges,
        left_out=audited.before + audited.after - 2 * shared,
        gates=[],
        population=settings.population,
        min_count=settings.min_count,
        coverage=Coverages(*(MissingPredictions(graph, each, axes).coverage() for each in models)),
    )


def in_common(before: Array, after: Array) -> Array:
    """The rows that both models' audits have. There must be some."""
    rows = np.intersect1d(before, after, assume_unique=True)
    if not rows.size:
        raise InputError(
            "The two models predict no audited node in common. Audit each, and compare the audits with --audits."
        )
    return rows


def change_of_coverage(before: Selected, after: Selected) -> ChangeEstimate:
    old, new = overall_coverage(before), overall_coverage(after)
    return ChangeEstimate(old, new, difference(new, old), "higher")


def _audited_alike(graph: Graph, before: Predictions, after: Predictions) -> tuple[Audited, Audited]:
    """The audited nodes before and after, with one split, one list of classes and one positive class."""
    split = joint_split(graph.split, before.split, after.split)
    positives = {model.positive for model in (before, after)} - {None}
    if len(positives) > 1 or before.against_the_rest != after.against_the_rest:
        raise InputError(
            f"The models' scores speak for different classes, {listing(positives)}. Name one with --positive."
        )
    positive = next(iter(positives), None)
    new = Audited.select(graph, replace(after, split=split, positive=positive), before.classes)
    positive = None if new.positive is None else new.classes[new.positive]
    return Audited.select(graph, replace(before, split=split, positive=positive), after.classes), new


def _group(paired: PairedEstimates, code: int, name: str) -> GroupEstimates:
    margins = paired.after.margins
    nodes, labelled = int(margins.predicted[code].sum()), int(margins.labelled[code].sum())
    return GroupEstimates.of_same_nodes(name, nodes, labelled, _rates(paired, code))


def _rates(paired: PairedEstimates, group: int) -> ChangeEstimates:
    rates = {each.name: _rate(paired, each, group) for each in shown_measures(paired.table.positive is not None)}
    before, after = paired.before.mean_recall(group), paired.after.mean_recall(group)
    change = paired.balanced_accuracy(group)
    balanced = ChangeEstimate(before, after, change, "higher") if before and after and change else None
    return rates | {BALANCED_ACCURACY: balanced}


def _rate(paired: PairedEstimates, measure: Measure, group: int) -> ChangeEstimate | None:
    before, after, change = (each.rate(measure, group) for each in (paired.before, paired.after, paired))
    if before is None or after is None or change is None:
        return None
    return ChangeEstimate(before, after, change, measure.better, paired.error_if_equal(measure, group))


def _gap(paired: PairedEstimates, kind: GapKind) -> ChangeEstimate | None:
    change = paired.gap(kind)
    if change is None:
        return None
    before, after = (float(kind.of(model.compared(kind))) for model in (paired.before, paired.after))
    return ChangeEstimate.of_values(before, after, change, kind.better)
