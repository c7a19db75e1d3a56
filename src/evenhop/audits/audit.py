"""The whole audit: a graph and a model's answers in, its figures out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evenhop.audits.answers import ModelAnswers, axes_of_means
from evenhop.audits.context import graph_summary, settings_record
from evenhop.audits.coverage import MissingPredictions, overall_coverage
from evenhop.audits.family import FamilyFigures, estimate
from evenhop.audits.means import audit_means
from evenhop.audits.rates import audit_rates
from evenhop.audits.roots import fold_findings
from evenhop.audits.status import judged_axis, overall_status, why_uninformative
from evenhop.graph import Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.measures.measure import COVERAGE
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.records.context import Scope
from evenhop.records.measures import RATES
from evenhop.reduce.memory.audited import Audited
from evenhop.reduce.memory.engine import Engine
from evenhop.reduce.memory.grouped import Grouped, LazyProbes
from evenhop.reduce.memory.metrics import Metric
from evenhop.support.version import __version__


def audit(
    graph: Graph,
    answers: Answers | Predictions,
    settings: AuditSettings,
    probes: LazyProbes | None = None,
    *,
    metrics: Mapping[str, Metric] = {},
    threshold: float | None = None,
) -> AuditFigures:
    """Audits of the same nodes may share their `probes`, which are slow to make.

    `threshold` is only recorded, for answers that do not carry their own as a classifier's do.
    """
    model, families = ModelAnswers.of(graph, answers), list[FamilyFigures]()
    if (decisions := model.decisions) is None:
        audited = model.select(model.split)
        grouped = Grouped(graph, audited, settings, probes)
        node_axes, top_k = axes_of_means(grouped), None
    else:
        audited = Audited.select(graph, decisions)
        grouped = Engine(graph, audited, settings, probes=probes)
        node_axes, threshold, top_k = grouped.axes, decisions.threshold, decisions.top_k
        families.append(audit_rates(graph, decisions, audited, grouped, settings))
    if decisions is None or model.answers.columns or metrics:
        families.append(audit_means(model, grouped, metrics, settings.seed))

    measures = {name: about for family in families for name, about in family.measures.items()}
    overall = {name: figure for family in families for name, figure in family.overall.items()}
    findings = [finding for family in families for finding in family.findings]
    missing, random = MissingPredictions(graph, audited, node_axes), np.random.default_rng(settings.seed)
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
        audited=len(audited.rows),
        labelled=sum(group.labelled for group in axes["degree_quantiles"].groups),
        status=overall_status(axes, uninformative),
        measures=measures | {COVERAGE: RATES[COVERAGE]},
        overall=overall | {COVERAGE: estimate(overall_coverage(audited))},
        findings=fold_findings(findings, measures),
        axes=axes,
        uninformative=uninformative,
        settings=settings_record(settings, threshold, top_k),
        scope=Scope(
            due=int(audited.due.sum()),
            has_split=(audited.split if isinstance(audited, Audited) else model.split) is not None,
            has_scores=decisions is not None and decisions.scores is not None,
            positive_is_assumed=isinstance(audited, Audited) and audited.positive_is_assumed,
            coverage=missing.coverage(),
        ),
        gates=[],
        **own_keys,
    )
