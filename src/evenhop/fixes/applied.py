"""A rule's decisions, wherever the nodes are held. In a database, they follow from its fixes' formulas."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhop.fixes.calibration import Calibration
from evenhop.fixes.groups import group_key
from evenhop.fixes.operating_point import weights_of_costs
from evenhop.fixes.rescoring import Rescoring
from evenhop.fixes.rule import Rule, Run, final_decisions, last_in_queue
from evenhop.fixes.stage import lacks_scores
from evenhop.fixes.thresholds import End, Thresholds, thresholds_of
from evenhop.graph import TRAIN, VAL, Predictions
from evenhop.graph.classes import choose_positive, rarer_of
from evenhop.measures.settings import AuditSettings
from evenhop.reduce import AnyPredictions, HeldGraph, hold
from evenhop.reduce.audited import recoded, select
from evenhop.reduce.reducer import Key


@dataclass(frozen=True, eq=False, kw_only=True)
class Applied:
    rule: Rule
    graph: HeldGraph[Any]
    """With the split that counts. The rule's attributes are among the sensitive ones."""
    group: Key[Any]
    """Each node's place in the rule's `group_names`."""
    positive: int | None
    """Of two classes, the one that thresholds and decision scores speak of."""
    before: AnyPredictions
    after: AnyPredictions
    decision_score: object
    thresholds: Thresholds | None
    run: Run | None = None
    """In memory."""


def apply_rule(rule: Rule, graph: HeldGraph[Any], given: AnyPredictions, reference: AnyPredictions | None) -> Applied:
    if graph.in_memory is None:
        return _by_formulas(rule, graph, given)
    assert isinstance(given, Predictions) and isinstance(reference, Predictions | None)
    return applied_by(rule.run(graph.in_memory, given, reference), graph.settings)


def applied_by(run: Run, settings: AuditSettings) -> Applied:
    rule, stage, before = run.rule, run.stage, run.start.predictions
    graph, group = (
        hold(stage.graph.with_sensitive(*rule.attributes), settings),
        Key(stage.group, len(stage.group_names)),
    )
    decided, thresholds = final_decisions(run.end, before.top_k, stage), None
    if stage.positive is not None and rule.formula() is not None:
        # A run that was cross-fitted, or fitted by periods, was not decided by the rule as it is saved.
        may_differ = run.fits and (stage.graph.split is None or stage.graph.node_times is not None)
        end = rule.decide(run.start, stage) if may_differ else run.end
        as_saved = decided if end is run.end else final_decisions(end, before.top_k, stage)
        flagged = as_saved.predictions.predicted.codes == stage.positive
        cut = None if before.top_k is None else last_in_queue(end.decision_score, flagged)
        thresholds = thresholds_of(
            rule, graph.model(before), group, stage.positive, End(end.decision_score, flagged, cut)
        )
    return Applied(
        rule=rule,
        graph=graph,
        group=group,
        positive=stage.positive,
        before=replace(before, positive=decided.predictions.positive),
        after=decided.predictions,
        decision_score=decided.decision_score,
        thresholds=thresholds,
        run=run,
    )


def _by_formulas(rule: Rule, graph: HeldGraph[Any], given: AnyPredictions) -> Applied:
    if given.scores is None:
        raise lacks_scores()
    rule.require_fit(given.classes, given.are_probabilities)
    nodes, model, plain = graph.nodes, graph.model(given), rule.plain_formula()
    graph.split = model.split
    graph.sensitive = tuple(dict.fromkeys([*graph.sensitive, *map(graph.attribute_name, rule.attributes)]))
    positive = _scored_class(graph, given) if rule.scored_class is None else rule.classes.index(rule.scored_class)
    decisions = graph.by_formulas(given, positive)
    if rule.costs is not None:
        start = Calibration.for_margins(
            None if given.are_probabilities else decisions.widest_margin(), len(rule.classes)
        )
        gains = np.ones_like(plain.gains) * weights_of_costs(np.array(rule.costs), start)
        decisions.adjust(
            nodes.derive(np.zeros_like, 1, graph.labels),
            plain._replace(slopes=plain.slopes / start.temperature, gains=gains),
        )
    before = decisions.predictions
    group = group_key(rule.axes, graph, graph.model(before).predicted)
    for fix in rule.fixes:
        formula = fix.to_sql(plain)
        assert formula is not None
        if fix.keeps_scores:
            decisions.adjust(group, formula)
        else:
            decisions.rescore(group, formula, fix.threshold if isinstance(fix, Rescoring) else None)
    end_score, thresholds = decisions.score, None
    cut = decisions.finish(before.top_k, select(model, model.split).is_audited)
    if positive is not None:
        flagged = nodes.among(graph.model(decisions.predictions).predicted, [positive])
        thresholds = thresholds_of(rule, graph.model(before), group, positive, End(end_score, flagged, cut))
    return Applied(
        rule=rule,
        graph=graph,
        group=group,
        positive=positive,
        before=replace(before, positive=decisions.predictions.positive),
        after=decisions.predictions,
        decision_score=decisions.score,
        thresholds=thresholds,
    )


def _scored_class(graph: HeldGraph[Any], given: AnyPredictions) -> int | None:
    """As `stage.scored_class`."""
    if len(given.classes) != 2:
        return None
    if (name := choose_positive(given.classes, given.positive)) is not None:
        return given.classes.index(name)
    nodes = graph.nodes
    is_usable = nodes.everyone if graph.split is None else nodes.among(graph.split, [TRAIN, VAL])
    labels = recoded(nodes, graph.labels, given.classes)
    usable = nodes.derive(lambda label, is_usable: np.where(is_usable, label, -1), 2, labels, nodes.flag(is_usable))
    return rarer_of(nodes.counts(nodes.everyone, usable, graph.model(given).predicted))
