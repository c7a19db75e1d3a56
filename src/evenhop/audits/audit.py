"""The whole audit: a graph and a model's answers in, its figures out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evenhop.audits.context import graph_summary, settings_record
from evenhop.audits.coverage import MissingPredictions, overall_coverage
from evenhop.audits.family import FamilyFigures, estimate
from evenhop.audits.labelling import labelling_of
from evenhop.audits.means import audit_means
from evenhop.audits.minor import by_size, by_their_roots, by_trials
from evenhop.audits.rates import audit_rates
from evenhop.audits.roots import by_urgency, fold_findings
from evenhop.audits.status import judged_axis, overall_status, why_uninformative
from evenhop.graph import Graph
from evenhop.measures.measure import COVERAGE
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.records.context import Scope
from evenhop.records.findings import FindingFigures
from evenhop.records.measures import RATES, means_in
from evenhop.records.trials import Trials
from evenhop.reduce import AnyAnswers, HeldGraph, Metric, hold
from evenhop.reduce.audited import Audited, Selected, select, select_classified
from evenhop.reduce.axes import NodeAxis
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.reduce.grouped import Grouped, LazyProbes
from evenhop.reduce.weighing import Weighing
from evenhop.support.options import VerdictOptions
from evenhop.support.version import __version__


class Found(NamedTuple):
    """What an audit of a classifier has found, for fixes to be tried on."""

    findings: Sequence[FindingFigures]
    audited: Audited[Any]
    axes: Mapping[str, NodeAxis[Any]]
    design_effects: Mapping[str, float]
    measured: Collection[str]
    """The names of the further measures."""
    weighing: Weighing[Any]


TryFixes = Callable[[Found], tuple[list[FindingFigures], Trials]]


def audit(
    graph: Graph | HeldGraph[Any],
    answers: AnyAnswers,
    settings: AuditSettings,
    probes: LazyProbes[Any] | None = None,
    weighing: Weighing[Any] | None = None,
    *,
    metrics: Mapping[str, Metric] = {},
    threshold: float | None = None,
    tolerance: float = VerdictOptions.tolerance.default,
    try_fixes: TryFixes | None = None,
) -> AuditFigures:
    """Audits of the same nodes may share their `probes`, which are slow to make, and their `weighing`.

    `threshold` is only recorded, for answers that do not carry their own as a classifier's do.
    """
    graph, families = hold(graph, settings), list[FamilyFigures]()
    model = graph.model(answers)
    audited: Selected[Any]
    if (decisions := model.decisions) is None:
        audited = select(model, model.split)
        grouped = Grouped(audited, probes, weighing)
        node_axes, top_k = grouped.axes_with_values, None
    else:
        audited = select_classified(model, model.split, decisions.positive)
        grouped = ClassifierCells(audited, probes, weighing)
        node_axes, threshold, top_k = grouped.axes, decisions.threshold, decisions.top_k
        families.append(audit_rates(audited, grouped, tolerance))
    if decisions is None or model.has_further_columns or metrics:
        families.append(audit_means(model, grouped, metrics, tolerance))

    measures = {name: about for family in families for name, about in family.measures.items()}
    overall = {name: figure for family in families for name, figure in family.overall.items()}
    own_keys: dict[str, Any] = {key: [] for key in ("classes", "slices", "intersections", "map")}
    own_keys |= dict.fromkeys(("positive", "constant_accuracy", "constant", "ranking", "shift", "leaked"))
    own_keys |= {key: value for family in families for key, value in family.own_keys.items()}
    sized = [
        by_size(each, measures, tolerance, own_keys["positive"]) for family in families for each in family.findings
    ]
    findings = by_their_roots(fold_findings(sized, measures), tolerance, own_keys["positive"])
    if not isinstance(audited, Audited):
        trials = Trials("other_task")
    elif not families[0].findings:
        trials = Trials("no_finding")
    elif try_fixes is None:
        trials = Trials("skipped")
    else:
        effects = {name: part.breakdown.design_effect or 1 for name, part in families[0].axes.items()}
        findings, trials = try_fixes(
            Found(findings, audited, grouped.axes, effects, means_in(measures), grouped.weighing)
        )
    findings = by_urgency([by_trials(each) for each in findings])

    labelled = sum(group.labelled for group in families[0].axes["degree_quantiles"].breakdown.groups)
    missing, random = MissingPredictions(grouped, audited, node_axes), np.random.default_rng(settings.seed)
    axes, uninformative, labelling = {}, {}, labelling_of(grouped)
    for name in families[0].axes:
        parts = [family.axes[name] for family in families if name in family.axes]
        axes[name] = judged_axis(
            parts,
            measures,
            settings.min_count,
            findings=[finding for finding in findings if finding.axis == name],
            room=(graph.count - labelled) / audited.nodes,
            uneven=missing.uneven(name, settings.min_count, random),
            doubts_labels=labelling.is_in_doubt,
        )
        if reason := why_uninformative(axes[name], parts):
            uninformative[name] = reason

    return AuditFigures(
        version=__version__,
        task=model.task,
        graph=graph_summary(graph),
        audited=audited.nodes,
        labelled=labelled,
        status=overall_status(findings, axes, uninformative, tolerance),
        measures=measures | {COVERAGE: RATES[COVERAGE]},
        overall=overall | {COVERAGE: estimate(overall_coverage(audited))},
        findings=findings,
        trials=trials,
        axes=axes,
        uninformative=uninformative,
        settings=settings_record(settings, threshold, top_k, tolerance),
        scope=Scope(
            due=audited.due,
            has_split=audited.split is not None,
            has_scores=decisions is not None and decisions.scores is not None,
            positive_is_assumed=isinstance(audited, Audited) and audited.positive_is_assumed,
            coverage=missing.coverage(),
        ),
        gates=[],
        labelling=labelling,
        **own_keys,
    )
