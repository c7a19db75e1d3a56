"""Fitting a rule: each fix in turn, on the decisions of the one before."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import UNSET, structs

from evenhop.fixes.base import Fitted, Request
from evenhop.fixes.calibration import Calibration
from evenhop.fixes.groups import RuleAxis, group_names
from evenhop.fixes.label_weights import FEWEST_LABELS, label_weights
from evenhop.fixes.operating_point import cost_of_each_class, require_decisions_by_score
from evenhop.fixes.rule import FIX_TYPES, Rule, Run
from evenhop.fixes.stage import Stage, require_scores, scored_class, usable_labels
from evenhop.graph import TEST, Array, Graph, Predictions
from evenhop.graph.predictions import nodes_to_audit, split_of
from evenhop.measures.settings import AuditSettings
from evenhop.support.errors import InputError, require_choice
from evenhop.support.options import RepairOptions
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
    graph = replace(graph, split=split_of(graph, given))
    rule = _without_fixes(graph, given, request)
    start, stage = rule.begin(graph.with_sensitive(*rule.attributes), given, reference)
    weighed = request.weighed or label_weights(stage.graph, start.predictions, request.settings)
    without_test_labels = replace(stage, graph=stage.graph.with_labels_of(stage.labels >= 0), weighed=weighed)

    fits: list[Fitted] = []
    for name in request.fixes:
        fits.append(FIX_TYPES[name].fit(fits[-1].decided if fits else start, without_test_labels, request))

    run = Run(rule, stage, start, fits[-1].decided, fits)
    rows = run.trade_off.rows if run.trade_off else _labelled_rows(start.predictions, without_test_labels)
    sizes = np.bincount(stage.group[rows], minlength=len(stage.group_names)).tolist()
    return replace(run, rule=structs.replace(rule, fixes=[each.fix for each in fits], group_nodes=sizes))


def fit_even_out(graph: Graph, given: Predictions, axis: str, settings: AuditSettings, **options: Any) -> Run:
    """For a model or a study, whose even-out is kept whatever cross-validation would say."""
    request = Request(fixes=("even-out",), axes=(axis,), settings=settings, options=options, must_change=True)
    return fit_rule(request, graph, given)


def _without_fixes(graph: Graph, given: Predictions, request: Request) -> Rule:
    scores, costs = require_scores(given), cost_of_each_class(given, request.options.get("costs"))
    if costs is None:
        require_decisions_by_score(given)
    labels, weights = usable_labels(graph, given.classes), graph.sample_weights
    are_weighted = weights is not None and (labels >= 0).any() and np.ptp(weights[labels >= 0]) > 0
    positive = scored_class(given, labels, weights if are_weighted else None)
    axes = _axes(graph, given, request)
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


def _axes(graph: Graph, given: Predictions, request: Request) -> list[RuleAxis]:
    """Cut points come from test nodes only where the rule is fitted on those."""
    split, is_scored = graph.split, given.predicted.codes >= 0
    if request.fit_on(is_scored, split) == "decided":
        rows = nodes_to_audit(is_scored, split)[0]
    else:
        rows = np.flatnonzero(is_scored if split is None else split != TEST)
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
