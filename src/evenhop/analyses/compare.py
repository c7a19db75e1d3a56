"""Two models on the same nodes."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from evenhop.analyses.changes import ChangeEstimate, ChangeEstimates, ChangeTests, ComparisonEstimates, GroupEstimates
from evenhop.engines.audited import Audited, Selected
from evenhop.engines.engine import Engine
from evenhop.engines.probes import Probes
from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.predictions import joint_split
from evenhop.inference.intervals import Interval
from evenhop.inference.paired import PairedEstimates
from evenhop.measures.axes import AuditSettings
from evenhop.measures.gaps import GapKind, gap_kinds
from evenhop.measures.measure import BALANCED_ACCURACY, COVERAGE, Direction, shown_measures
from evenhop.results.comparison import ComparisonFigures, Sizes
from evenhop.support.errors import InputError, listing
from evenhop.support.version import __version__


def compare(
    graph: Graph, before: Predictions, after: Predictions, settings: AuditSettings, probes: Probes | None = None
) -> ComparisonFigures:
    """Two classifiers' paired comparison, on the audited nodes that both predict."""
    whole_before, whole_after = _audited_alike(graph, before, after)
    rows = in_common(whole_before.rows, whole_after.rows)
    old, new = (whole.only(np.isin(whole.rows, rows)) for whole in (whole_before, whole_after))
    engine = Engine(graph, new, settings, other=old, probes=probes)
    random = np.random.default_rng(settings.seed)

    whole = PairedEstimates(engine.overall(), random)
    overall = _rates(whole, 0)
    overall[BALANCED_ACCURACY] = _change(
        whole.before.balanced_accuracy(), whole.after.balanced_accuracy(), whole.balanced_accuracy(), "higher"
    )
    overall[COVERAGE] = change_of_coverage(whole_before, whole_after)

    gaps: ChangeEstimates = {}
    groups: dict[str, list[GroupEstimates]] = {}
    for name, axis in engine.axes.items():
        paired = PairedEstimates(engine.table(name), random)
        gaps |= {f"{name}.{kind.name}": _gap(paired, kind) for kind in gap_kinds(new.positive is not None)}
        nodes = paired.after.margins.predicted.sum(axis=1).tolist()
        labelled = paired.after.margins.labelled.sum(axis=1).tolist()
        groups[name] = [
            GroupEstimates.of_same_nodes(group, nodes[code], labelled[code], _rates(paired, code))
            for code, group in enumerate((*axis.groups.names, axis.undefined[0]))
            if nodes[code]
        ]

    audited = Sizes(len(whole_before.rows), len(whole_after.rows))
    return structs.replace(
        paired_figures(ComparisonEstimates(overall, gaps, groups), graph, settings, audited, len(new.rows)),
        classes=list(new.classes),
        positive=None if new.positive is None else new.classes[new.positive],
    )


def paired_figures(
    estimates: ComparisonEstimates, graph: Graph, settings: AuditSettings, audited: Sizes, shared: int
) -> ComparisonFigures:
    """The record of a paired comparison, of any task. `shared` is the number of nodes that both models predict."""
    tests = ChangeTests(estimates)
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
        axes={name: tests.axis(name, same_groups=True) for name in estimates.groups},
        lone_axes=[],
        other_settings=[],
        allows_for_links=graph.has_edges,
        left_out=audited.before + audited.after - 2 * shared,
        gates=[],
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
    """Coverage is a fact about the files, so its interval has no width."""
    change = after.coverage - before.coverage
    return ChangeEstimate(before.coverage, after.coverage, Interval(change, change, change), "higher")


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


def _rates(paired: PairedEstimates, group: int) -> ChangeEstimates:
    return {
        each.name: _change(
            paired.before.rate(each, group), paired.after.rate(each, group), paired.rate(each, group), each.better
        )
        for each in shown_measures(paired.table.positive is not None)
    }


def _gap(paired: PairedEstimates, kind: GapKind) -> ChangeEstimate | None:
    difference = paired.gap(kind)
    if difference is None:
        return None
    before, after = (float(kind.of(model.compared(kind))) for model in (paired.before, paired.after))
    return ChangeEstimate(before, after, difference, kind.better)


def _change(
    before: Interval | None, after: Interval | None, difference: Interval | None, better: Direction | None
) -> ChangeEstimate | None:
    if before is None or after is None or difference is None:
        return None
    return ChangeEstimate(before.value, after.value, difference, better)
