"""Explaining one node's decision."""

from typing import Any

from msgspec import convert

from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.public import function_of
from evenhop.api.results import Report
from evenhop.api.serving import Scorer, read_for
from evenhop.audits.audit import audit
from evenhop.datasets.catalog import look_up
from evenhop.fixes.groups import RuleAxis
from evenhop.fixes.rule import Rule, final_decisions
from evenhop.fixes.serving.steps import Steps
from evenhop.graph import Graph, Predictions
from evenhop.graph.predictions import nodes_to_audit
from evenhop.measures.axes import is_homophily
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.records.document import to_document
from evenhop.records.explanation import ExplanationRecord
from evenhop.records.groups import Group
from evenhop.reduce import hold
from evenhop.reduce.audited import select_classified
from evenhop.reduce.axes import make_axes
from evenhop.reduce.grouped import probes_for
from evenhop.reduce.weighing import weigh
from evenhop.sources import DecisionRule, Options, read_graph_and_models
from evenhop.sources.ids import id_key
from evenhop.stored.rules import open_rule
from evenhop.support.errors import InputError
from evenhop.support.options import ExplainOptions, commands


@function_of(commands.EXPLAIN)
def explain(graph: GraphLike = None, predictions: NodeValues = None, *, id: object = None, **options: Any) -> Report:
    """Say how one node was decided: what made up its score, which threshold applied, and how its groups fare.

    Returns:
        The explanation. Print it for the words, and take `to_dict()` for the figures.

    Raises:
        InputError: The node is unknown or has no score, or the input lacks what the rule was fitted on.

    Examples:
        >>> import evenhop, networkx, numpy as np
        >>> graph = networkx.barabasi_albert_graph(300, 2, seed=0)
        >>> risk = np.linspace(0.01, 0.99, 300)
        >>> why = evenhop.explain(graph, risk, labels=np.arange(300) // 150, threshold=0.5, id=299).to_dict()
        >>> why["prediction"], round(why["parts"]["model"], 1), why["threshold"]
        ('1', 4.6, 0.0)
    """
    own, deciding, settings = (
        ExplainOptions.of(options | {"id": id}),
        DecisionRule.of(options),
        AuditSettings.of(options),
    )
    if own.id is None:
        raise InputError(f"Say which node to explain with {ExplainOptions.id}.")
    if own.rule is None:
        loaded, (given,) = read_graph_and_models(look_up(graph), [predictions], Options.of(options), deciding)
        rule, reference = _without_steps(given), None
    else:
        rule = open_rule(own.rule)
        loaded, given, reference = read_for(rule, graph, predictions, options, deciding)
    steps = Steps(rule, loaded, given, reference)
    row = steps.known.rows.get(own.id, steps.known.rows.get(id_key(own.id)))
    if row is None or given.predicted.codes[row] < 0:
        raise InputError(f"{ExplainOptions.id} is {own.id!r}, and no node with that id has a prediction.")
    decision, run = Scorer(steps, loaded).decide(own.id), rule.run(loaded, given, reference)
    after = final_decisions(run.end, given.top_k, run.stage).predictions
    figures, groups = _groups_of(row, run.stage.graph.with_sensitive(*rule.attributes), given, after, settings)
    audited, _ = nodes_to_audit(after.predicted.codes >= 0, run.stage.graph.split)

    # A queue's ties go by id, and a model's own classes may follow no threshold.
    prediction, threshold = after.classes[after.predicted.codes[row]], decision.threshold
    is_above = prediction == decision.logit_of[0]
    follows = threshold is not None and (decision.logit - threshold) * (1 if is_above else -1) > -1e-9
    record = ExplanationRecord(
        id=own.id,
        prediction=prediction,
        model_prediction=decision.model_prediction,
        scores=decision.scores,
        logit_of=decision.logit_of,
        parts=decision.parts,
        logit=decision.logit,
        threshold=threshold if follows else None,
        rule_group=decision.group if any(fix.decides_by_group for fix in rule.fixes) else None,
        groups=groups,
        audited=figures.audited,
        predicted_rates=dict(zip(after.classes, after.predicted[audited].sizes() / len(audited), strict=True)),
        overall=figures.overall,
        positive=figures.positive,
        hops=settings.hops,
        degree=settings.degree,
        warnings=[*loaded.warnings, *(note for note in decision.notes if note != steps.queue_note)],
    )
    return Report(to_document(record))


def _without_steps(given: Predictions) -> Rule:
    if given.scores is None or len(given.classes) < 2:
        raise InputError(
            "An explanation needs a score for each of two classes or more, and these predictions lack them."
        )
    everyone = {
        "name": "degree",
        "grouping": {"names": ["all"], "ranges": [[None, None]]},
        "hops": 1,
        "direction": "both",
    }
    return Rule(
        classes=given.classes,
        scores="probabilities" if given.are_probabilities else "logits",
        positive=given.positive,
        threshold=given.threshold,
        top_k=given.top_k,
        costs=None,
        scored_class=None,
        axes=[convert(everyone, RuleAxis)],
        group_nodes=[0, 0],
        fixes=[],
    )


def _groups_of(
    row: int, graph: Graph, before: Predictions, after: Predictions, settings: AuditSettings
) -> tuple[AuditFigures, dict[str, Group]]:
    """The audit that `repair` gives, and the node's group on each of its axes that has one."""
    held = hold(graph, settings)
    model = held.model(before)
    audited = select_classified(model, model.split, after.positive)
    axes = make_axes(held, audited.is_audited)
    figures, groups = audit(held, after, settings, probes_for(audited), weigh([audited], lambda: axes)), {}
    for name, axis in axes.items():
        if name in figures.axes and name != "degree" and not is_homophily(name):
            own = [*axis.groups, axis.undefined, axis.rest][axis.key.codes[row]]
            if group := next((each for each in figures.axes[name].every_group if each.name == own), None):
                groups[name] = group
    return figures, groups
