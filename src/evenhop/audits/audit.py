"""The whole audit: a graph and predictions in, its figures out."""

from collections.abc import Collection

import numpy as np
from msgspec import UNSET, structs

from evenhop.audits import context, status
from evenhop.audits.causes import with_cause
from evenhop.audits.coverage import MissingPredictions, overall_coverage
from evenhop.audits.divisions import tests_of
from evenhop.audits.findings import make_finding, with_one_interval
from evenhop.audits.groups import describe_axis, describe_division, estimate
from evenhop.audits.neighbours import with_blind_model
from evenhop.audits.roots import fold_findings
from evenhop.audits.slices import find_slices
from evenhop.engines.audited import Audited
from evenhop.engines.columns import Columns
from evenhop.engines.engine import Engine, Within
from evenhop.engines.grouped import LazyProbes
from evenhop.engines.twins import twins_in_training
from evenhop.graph import Graph, Predictions
from evenhop.graph.stored_graph import StoredGraph
from evenhop.measures.axes import is_homophily
from evenhop.measures.measure import ACCURACY, BALANCED_ACCURACY, COVERAGE, shown_measures
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures, NeedsMemory, Uninformative
from evenhop.records.context import Scope
from evenhop.records.document import share
from evenhop.records.groups import Axis, Estimate, Intersection
from evenhop.records.record import extended
from evenhop.stats.estimates import Estimates
from evenhop.support.version import __version__


def audit(
    graph: Graph, predictions: Predictions, settings: AuditSettings, probes: LazyProbes | None = None
) -> AuditFigures:
    """A classifier's audit. Audits of the same nodes may share their `probes`, which are slow to make."""
    audited = Audited.select(graph, predictions)
    engine = Engine(graph, audited, settings, probes=probes)
    random = np.random.default_rng(settings.seed)
    tests = tests_of(engine, settings.seed)
    columns = Columns(engine, graph, audited, predictions, settings)
    missing = MissingPredictions(graph, audited, engine.axes)
    with_findings = {test.axis for test in tests if test.outcome and test.outcome.failed}

    axes: dict[str, Axis] = {}
    uninformative: dict[str, Uninformative] = {}
    intersections, findings = [], []
    for test in tests:
        name, outcome = test.axis, test.outcome
        axis = engine.axes[name]
        estimates = Estimates(test.table, random)
        within = _names_of(test.within, engine)
        # The nodes for which an axis is undefined make a last group, which an intersection leaves out.
        has_undefined = within is None and estimates.margins.predicted[-1].any()
        names = (*axis.groups.names, axis.undefined[0]) if has_undefined else axis.groups.names
        division = describe_division(estimates, names, engine.classes, outcome)

        if outcome is not None and outcome.failed:
            finding = make_finding(name, within, axis.groups.names, engine.classes, estimates, outcome)
            finding, gaps = with_one_interval(finding, division, engine.classes, engine.positive)
            division = structs.replace(division, gaps=gaps)
            if not is_homophily(name):
                finding = with_cause(finding, test, columns, random)
            elif not isinstance(graph, StoredGraph):
                finding = with_blind_model(finding, graph, audited, predictions, axis)
            findings.append(finding)

        if within is not None:
            intersections.append(extended(division, Intersection, axis=name, within=within[0], group=within[1]))
            continue
        of_rest = None if axis.rest is None else Estimates(engine.rest(name), random)
        figures = describe_axis(division, of_rest, axis, engine.classes, settings.min_count)
        figures = structs.replace(figures, uneven_coverage=missing.uneven(name, settings.min_count, random))
        axes[name], reason = status.with_status(figures, estimates, engine.classes, has_finding=name in with_findings)
        if reason is not None:
            uninformative[name] = reason

    whole = Estimates(engine.overall(), random)
    overall = _overall(whole, audited)
    by_class = whole.margins.labelled[0]
    accuracy, balanced_accuracy = overall[ACCURACY.name], overall[BALANCED_ACCURACY]
    slices = find_slices(engine, columns, with_findings, random)
    return AuditFigures(
        version=__version__,
        graph=context.graph_summary(graph),
        classes=list(audited.classes),
        positive=None if audited.positive is None else audited.classes[audited.positive],
        audited=len(audited.rows),
        labelled=int(by_class.sum()),
        accuracy=accuracy.value if accuracy else None,
        constant_accuracy=share(by_class.max(), by_class.sum()),
        balanced_accuracy=balanced_accuracy.value if balanced_accuracy else None,
        findings=fold_findings(findings),
        slices=slices or [],
        needs_memory=_needs_memory(graph, with_findings, has_slices=slices is not None) or UNSET,
        axes=axes,
        intersections=intersections,
        map=context.accuracy_map(engine),
        shift=context.shift(engine.axes, audited),
        leaked=twins_in_training(graph, audited),
        settings=context.settings_record(settings, predictions.threshold, predictions.top_k),
        status=status.overall_status(axes, uninformative),
        uninformative=uninformative,
        overall=overall,
        scope=Scope(
            due=int(audited.due.sum()),
            has_split=audited.split is not None,
            has_scores=predictions.scores is not None,
            positive_is_assumed=audited.positive_is_assumed,
            coverage=missing.coverage(),
        ),
    )


def _names_of(within: Within | None, engine: Engine) -> tuple[str, str] | None:
    """The axis and the group that a test is confined to, with the group's name in place of its code."""
    if within is None:
        return None
    axis, code = within
    return axis, engine.axes[axis].groups.names[code]


def _needs_memory(graph: Graph, with_findings: Collection[str], *, has_slices: bool) -> list[NeedsMemory]:
    """The parts of the audit that DuckDB or Spark had to leave out."""
    left_out: list[NeedsMemory] = [] if has_slices else ["slices"]
    has_stored_features = isinstance(graph, StoredGraph) and (graph.unread_features or graph.feature_columns)
    if has_stored_features and any(map(is_homophily, with_findings)):
        left_out.append("blind_model")
    return left_out


def _overall(whole: Estimates, audited: Audited) -> dict[str, Estimate | None]:
    rates = {each.name: estimate(whole.rate(each, 0)) for each in shown_measures(audited.positive is not None)}
    return rates | {
        BALANCED_ACCURACY: estimate(whole.balanced_accuracy()),
        COVERAGE: estimate(overall_coverage(audited)),
    }
