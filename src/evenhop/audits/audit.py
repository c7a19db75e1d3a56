"""The whole audit: a graph and a model's answers in, its figures out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evenhop.audits.context import graph_summary, settings_record
from evenhop.audits.coverage import MissingPredictions, overall_coverage
from evenhop.audits.family import FamilyFigures, estimate
from evenhop.audits.means import audit_means
from evenhop.audits.rates import audit_rates
from evenhop.audits.roots import fold_findings
from evenhop.audits.status import judged_axis, overall_status, why_uninformative
from evenhop.graph import Graph
from evenhop.measures.measure import COVERAGE
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.records.context import Scope
from evenhop.records.measures import RATES
from evenhop.reduce import AnyAnswers, HeldGraph, Metric, hold
from evenhop.reduce.audited import Audited, Selected, select, select_classified
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.reduce.grouped import Grouped, LazyProbes
from evenhop.support.version import __version__


def audit(
    graph: Graph | HeldGraph[Any],
    answers: AnyAnswers,
    settings: AuditSettings,
    probes: LazyProbes[Any] | None = None,
    *,
    metrics: Mapping[str, Metric] = {},
    threshold: float | None = None,
) -> AuditFigures:
    """Audits of the same nodes may share their `probes`, which are slow to make.

    `threshold` is only recorded, for answers that do not carry their own as a classifier's do.
    """
    graph, families = hold(graph, settings), list[FamilyFigures]()
    model = graph.model(answers)
    audited: Selected[Any]
    if (decisions := model.decisions) is None:
        audited = select(model, model.split)
        grouped = Grouped(audited, probes)
        node_axes, top_k = grouped.axes_with_values, None
    else:
        audited = select_classified(model, model.split, decisions.positive)
        grouped = ClassifierCells(audited, probes=probes)
        node_axes, threshold, top_k = grouped.axes, decisions.threshold, decisions.top_k
        families.append(audit_rates(audited, grouped))
    if decisions is None or model.has_further_columns or metrics:
        families.append(audit_means(model, grouped, metrics))

    measures = {name: about for family in families for name, about in family.measures.items()}
    overall = {name: figure for family in families for name, figure in family.overall.items()}
    findings = [finding for family in families for finding in family.findings]
    missing, random = MissingPredictions(grouped, audited, node_axes), np.random.default_rng(settings.seed)
    axes, uninformative = {}, {}
    for name in families[0].axes:
        parts = [family.axes[name] for family in families if name in family.axes]
        axes[name] = judged_axis(
            parts,
            measures,
            settings.min_count,
            has_finding=any(finding.axis == name for finding in findings),
            uneven=missing.uneven(name, settings.min_count, random),
        )
        if reason := why_uninformative(axes[name], parts):
            uninformative[name] = reason

    own_keys: dict[str, Any] = {key: [] for key in ("classes", "slices", "intersections", "map")}
    own_keys |= dict.fromkeys(("positive", "constant_accuracy", "constant", "ranking", "shift", "leaked"))
    own_keys |= {key: value for family in families for key, value in family.own_keys.items()}
    return AuditFigures(
        version=__version__,
        task=model.task,
        graph=graph_summary(graph),
        audited=audited.nodes,
        labelled=sum(group.labelled for group in axes["degree_quantiles"].groups),
        status=overall_status(axes, uninformative),
        measures=measures | {COVERAGE: RATES[COVERAGE]},
        overall=overall | {COVERAGE: estimate(overall_coverage(audited))},
        findings=fold_findings(findings, measures),
        axes=axes,
        uninformative=uninformative,
        settings=settings_record(settings, threshold, top_k),
        scope=Scope(
            due=audited.due,
            has_split=audited.split is not None,
            has_scores=decisions is not None and decisions.scores is not None,
            positive_is_assumed=isinstance(audited, Audited) and audited.positive_is_assumed,
            coverage=missing.coverage(),
        ),
        gates=[],
        **own_keys,
    )
