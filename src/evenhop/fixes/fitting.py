"""Fitting a rule: each fix in turn, on the decisions of the one before."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import UNSET, structs

from evenhop.fixes.base import Fitted, Request
from evenhop.fixes.calibration import Calibration
from evenhop.fixes.forward import fit_on_the_past
from evenhop.fixes.groups import RuleAxis, group_names
from evenhop.fixes.label_weights import FEWEST_LABELS, label_weights
from evenhop.fixes.operating_point import cost_of_each_class, require_decisions_by_score
from evenhop.fixes.rule import FIX_TYPES, Rule, Run
from evenhop.fixes.stage import Stage, require_scores, scored_class, usable_labels
from evenhop.graph import TEST, Array, Graph, Predictions
from evenhop.graph.predictions import nodes_to_audit, split_of
from evenhop.measures.settings import AuditSettings
from evenhop.support.errors import InputError, require_choice
from evenhop.support.options import ColumnOptions, DecisionOptions, EdgeOptions, RepairOptions
from evenhop.support.version import __version__


def checked(request: Request) -> Request:
    """The request, with an axis to watch if it needs none. What cannot be meant is refused."""
    for name in request.fixes:
        require_choice(RepairOptions.fix, name, FIX_TYPES)
        if request.fixes.count(name) > 1:
            raise InputError(f"{RepairOptions.fix} names {name} twice. Give each fix once.")
    for option, value in request.options.items():
        takers = [name for name, kind in FIX_TYPES.items() if option in kind.options]
        if value is not None and takers and not set(takers) & set(request.fixes):
            unused = getattr(RepairOptions, option)
            raise InputError(f"{unused} is for {RepairOptions.fix(takers[0])}. Add that fix, or leave out {unused}.")
    if not request.axes and any(FIX_TYPES[name].decides_by_group for name in request.fixes):
        raise InputError(
            f"Say what to repair with {RepairOptions.axis}: degree, degree_quantiles, homophily, another axis of the "
            "audit, or a column."
        )
    return replace(request, axes=request.axes or ("degree_quantiles",))


def fit_rule(request: Request, graph: Graph, given: Predictions, reference: Predictions | None = None) -> Run:
    if "lift" in request.fixes and graph.unused_times is not None:
        raise InputError(may_read_the_future(graph.unused_times))
    graph = replace(graph, split=split_of(graph, given))
    fit = partial(_fit, request, graph, given, reference)
    return fit(None) if graph.node_times is None else fit_on_the_past(fit, _stage_of_labels(graph, given), given)


def may_read_the_future(column: str) -> str:
    return (
        f"The edges' column {column!r} looks like times, so a lift could read edges from after a node was scored, and "
        f"promise a gain that it cannot keep. Pass {ColumnOptions.time_column(column)}, with {EdgeOptions.as_of} for "
        f"when the nodes were scored. If every edge was known by then, pass {ColumnOptions.time_column('none')}."
    )


def _fit(
    request: Request,
    graph: Graph,
    given: Predictions,
    reference: Predictions | None,
    until: float | None,
    positive: int | None = None,
) -> Run:
    """On what was known before `until`. The fit is as if no other node had been scored, and then decides them all."""
    known = _stage_of_labels(graph, given).for_fitting(until)
    is_on_decided = request.options.get("fit_on") == "decided"
    if until is not None and graph.split is not None and not is_on_decided:
        request = replace(request, options={**request.options, "fit_on": "held-out"})
    rule = _without_fixes(known, given if is_on_decided else known.so_far(given), request, positive)
    start, stage = rule.begin(graph.with_sensitive(*rule.attributes), given, reference)
    seen = stage.for_fitting(until)
    so_far = seen.so_far(start.predictions)
    seen = replace(seen, weighed=request.weighed or label_weights(seen.graph, so_far, request.settings))

    fits: list[Fitted] = []
    for name in request.fixes:
        before = fits[-1].decided if fits else start
        fitted = FIX_TYPES[name].fit(before, seen, request)
        fits.append(fitted if until is None else fitted._replace(decided=fitted.fix.apply(before, stage)))

    run = Run(rule, stage, start, fits[-1].decided, fits)
    rows = run.trade_off.rows if run.trade_off else _labelled_rows(so_far, seen)
    sizes = np.bincount(stage.group[rows], minlength=len(stage.group_names)).tolist()
    return replace(run, rule=structs.replace(rule, fixes=[each.fix for each in fits], group_nodes=sizes))


def _stage_of_labels(graph: Graph, given: Predictions) -> Stage:
    """Before the groups are chosen."""
    labels = usable_labels(graph, given.classes)
    return Stage(graph=graph, classes=given.classes, labels=labels, group_names=(), group=labels[:0], positive=None)


def fit_even_out(graph: Graph, given: Predictions, axis: str, settings: AuditSettings, **options: Any) -> Run:
    """For a model or a study, whose even-out is kept whatever cross-validation would say."""
    request = Request(fixes=("even-out",), axes=(axis,), settings=settings, options=options, must_change=True)
    return fit_rule(request, graph, given)


def _without_fixes(known: Stage, given: Predictions, request: Request, positive: int | None) -> Rule:
    if known.until is not None and not given.predicted.sizes().any():
        raise InputError("No node was scored before the test nodes, so there is nothing to fit on.")
    if known.until is not None and given.top_k is not None and not given.predicted.sizes().all():
        raise InputError(
            "The queue holds all or none of the nodes that came before the test nodes, so they cannot show where it "
            f"ends. Score more earlier nodes, or give a {DecisionOptions.threshold}."
        )
    scores, costs = require_scores(given), cost_of_each_class(given, request.options.get("costs"))
    if costs is None:
        require_decisions_by_score(given)
    graph, labels, weights = known.graph, known.labels, known.graph.sample_weights
    are_weighted = weights is not None and (labels >= 0).any() and np.ptp(weights[labels >= 0]) > 0
    if positive is None:
        positive = scored_class(given, labels, weights if are_weighted else None)
    axes = _axes(known, given, request)
    return Rule(
        version=__version__,
        classes=given.classes,
        scores=Calibration.unfitted(scores[given.predicted.codes >= 0]).scores,
        positive=given.positive,
        threshold=given.threshold,
        top_k=given.top_k,
        costs=None if costs is None else costs.tolist(),
        scored_class=None if positive is None else given.classes[positive],
        axes=axes,
        group_nodes=[0] * len(group_names(axes)),
        fixes=[],
        edges=graph.edge_choice or UNSET,
    )


def _axes(known: Stage, given: Predictions, request: Request) -> list[RuleAxis]:
    """Cut points come from test nodes only where the rule is fitted on those."""
    graph, split, is_scored = known.graph, known.graph.split, given.predicted.codes >= 0
    if request.fit_on(is_scored, split) == "decided":
        rows = nodes_to_audit(is_scored, split)[0]
    else:
        rows = np.flatnonzero(is_scored if split is None else (split != TEST) & known.is_past)
    names = dict.fromkeys(request.axes)
    return [RuleAxis.choose(name, graph, rows, request.settings, alone=len(names) == 1) for name in names]


def _labelled_rows(before: Predictions, stage: Stage) -> Array:
    """The nodes whose groups' sizes are saved, for later nodes to be checked against for drift."""
    validation = stage.validation_rows(before)
    if len(validation) >= FEWEST_LABELS:
        return stage.stood_for(validation, before)
    is_scored = before.predicted.codes >= 0
    if stage.graph.split is None:
        return np.flatnonzero(is_scored)
    return stage.stood_for(np.flatnonzero(is_scored & (stage.labels >= 0)), before)
