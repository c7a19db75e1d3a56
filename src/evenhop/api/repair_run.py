"""One repair: reading its input, fitting a rule or applying a saved one, and auditing the result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evenhop.api.audit_steps import audit_document
from evenhop.api.engine_choice import Attempt, EngineChoice
from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.options import named_inputs
from evenhop.api.prediction_table import PredictionTable
from evenhop.api.repair_results import Repair
from evenhop.datasets.catalog import look_up
from evenhop.fixes.account import Account, account_of
from evenhop.fixes.base import Request
from evenhop.fixes.fitting import checked, fit_rule
from evenhop.fixes.rule import Rule, Run
from evenhop.graph import Graph, Predictions
from evenhop.graph.columns import value_key
from evenhop.measures.settings import AuditSettings
from evenhop.report.wording.phrases import joined
from evenhop.report.wording.repair import repair_in_words
from evenhop.sources import DecisionRule, read_graph_and_models
from evenhop.sources.edge_choice import with_edges_as_fitted
from evenhop.sources.options import Options
from evenhop.stored.rules import open_rule
from evenhop.support import defaults
from evenhop.support.errors import InputError, NeedsMemoryError
from evenhop.support.files import PathLike
from evenhop.support.options import RepairOptions
from evenhop.support.outputs.inputs import Inputs
from evenhop.support.warning import warn

_Inputs = tuple[Graph, Predictions, Predictions | None]
"""The graph, the model, and the second model if there is one."""


def run_repair(
    graph: GraphLike,
    predictions: NodeValues,
    *,
    fixes: tuple[str, ...],
    axes: tuple[str, ...],
    options: Mapping[str, Any],
    rule: PathLike | Mapping[str, Any] | None,
    deciding: DecisionRule,
    reading: Options,
    settings: AuditSettings,
    engine: EngineChoice,
    files: Inputs,
) -> Repair:
    """`options` are the fixes' own, by keyword, and None where not given. `files` must not be overwritten."""
    reference = options.get("reference")
    if rule is None:
        request = checked(Request(fixes=fixes or (defaults.REPAIR_FIX,), axes=axes, settings=settings, options=options))
    else:
        saved = _saved_rule(rule, {"fix": fixes or None, "axis": axes or None, **options})
        reading = with_edges_as_fitted(reading, saved.edges or None, graph)

    def read(attempt: Attempt, deciding: DecisionRule, classes: tuple[str, ...], attributes: Sequence[str]) -> _Inputs:
        models = [predictions] if reference is None else [predictions, reference]
        loaded, (given, *second) = read_graph_and_models(
            look_up(graph), models, reading, deciding, classes=classes, audited_by=attributes, backend=attempt.backend
        )
        if given.against_the_rest:
            raise InputError(f"A repair takes --positive with two classes, and there are {len(loaded.classes)}.")
        return attempt.with_remarks(loaded), given, second[0] if second else None

    def fit(attempt: Attempt) -> Run:
        if attempt.backend is not None:
            raise NeedsMemoryError("the fitting of a rule")
        attributes = [name.removeprefix("attribute:") for name in request.axes]
        return fit_rule(request, *read(attempt, deciding, (), attributes))

    def apply(attempt: Attempt) -> Run:
        for fix in saved.fixes:
            if attempt.backend is not None and fix.reads_neighbours:
                raise NeedsMemoryError(f"a rule with a {fix.name()}")
        return saved.run(*read(attempt, _as_fitted(saved, deciding), saved.classes, saved.attributes))

    def work(attempt: Attempt) -> Repair:
        run = fit(attempt) if rule is None else apply(attempt)
        account = account_of(run, settings)
        result = _result(account, named_inputs(reading, predictions=predictions, reference=reference), files)
        attempt.hand_over_to(result.predictions)
        return result

    return engine.run(work, graph, reading, predictions, reference)._made_from(files)


def _saved_rule(rule: PathLike | Mapping[str, Any], given: Mapping[str, Any]) -> Rule:
    for_fitting = [name for name, value in given.items() if value is not None and name != "reference"]
    if unused := [getattr(RepairOptions, name).flag for name in for_fitting]:
        raise InputError(f"--rule applies a rule as it was fitted. Leave out {joined(unused)}.")
    saved = open_rule(rule)
    if given.get("reference") is not None and not any(fix.reads_reference for fix in saved.fixes):
        raise InputError("The rule was fitted without a second model. Leave out --reference, or fit a new lift.")
    return saved


def _as_fitted(rule: Rule, asked: DecisionRule) -> DecisionRule:
    """The rule's own operating point. Only the length of a queue may be another."""
    if asked.threshold not in (None, rule.threshold):
        raise InputError(f"The rule was fitted with --threshold {rule.threshold}. Fit a new one for another.")
    if asked.positive and rule.scored_class and value_key(asked.positive) != value_key(rule.scored_class):
        raise InputError(f"The rule was fitted with --positive {rule.scored_class}. Fit a new one for another.")
    if asked.top_k is None:
        return DecisionRule(asked.positive or rule.positive, rule.threshold, rule.top_k, is_of_saved_rule=True)
    if rule.costs is not None:
        raise InputError("The rule was fitted with --cost. Fit a new one for --top-k.")
    return DecisionRule(asked.positive or rule.positive or rule.scored_class, None, asked.top_k, is_of_saved_rule=True)


def _result(account: Account, inputs: Mapping[str, str], files: Inputs) -> Repair:
    record, warnings = repair_in_words(account)
    for warning in warnings:
        warn(warning)
    graph, decided = account.graph, account.decided
    table = PredictionTable(graph.ids, replace(decided.predictions, split=graph.split), decided.decision_score, files)
    result = Repair(audit_document(record, inputs), table)
    result.sql, result._rule, result._labels_are_texts = account.sql, account.run.rule, graph.labels_are_texts
    return result
