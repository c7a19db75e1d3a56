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
from evenhop.fixes.fitting import RepairSettings
from evenhop.fixes.remedy import Remedy
from evenhop.fixes.remedy_fitting import Run, apply_remedy, fit_remedy, require_fixes
from evenhop.graph import Graph, Predictions
from evenhop.graph.columns import value_key
from evenhop.measures.settings import AuditSettings
from evenhop.report.wording.repair import repair_in_words, repair_warnings
from evenhop.sources import DecisionRule, read_graph_and_models
from evenhop.sources.edge_choice import with_edges_as_fitted
from evenhop.sources.options import Options
from evenhop.support import defaults
from evenhop.support.errors import InputError, NeedsMemoryError
from evenhop.support.files import PathLike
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
    gap, tolerance, fit_on, costs, reference = map(options.get, ("gap", "tolerance", "fit_on", "costs", "reference"))
    of_even_out = {"--gap": gap, "--tolerance": tolerance, "--fit-on": fit_on}
    if rule is None:
        fixes = fixes or (defaults.REPAIR_FIX,)
        require_fixes(fixes)
        _refuse_unused("even-out", fixes, of_even_out)
        _refuse_unused("lift", fixes, {"--reference": reference})
        if fixes == ("lift",) and not axes:
            axes = ("degree_quantiles",)
        gap = defaults.REPAIR_GAP if gap is None else gap
        wanted = RepairSettings(axes=axes, gap=gap, tolerance=tolerance, fit_on=fit_on, costs=costs)
    elif fixes or axes or any(value is not None for value in (*of_even_out.values(), costs)):
        raise InputError(
            "--rule applies a rule as it was fitted. Leave out --axis, --fix, --gap, --tolerance, --fit-on and --cost."
        )
    else:
        saved = _open_rule(rule, has_reference=reference is not None)
        reading = with_edges_as_fitted(reading, saved.edges, graph)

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
        attributes = [name.removeprefix("attribute:") for name in axes]
        return fit_remedy(*read(attempt, deciding, (), attributes), fixes, wanted, settings)

    def apply(attempt: Attempt) -> Run:
        if attempt.backend is not None and saved.lift is not None:
            raise NeedsMemoryError("a rule with a lift")
        return apply_remedy(saved, *read(attempt, _as_fitted(saved, deciding), saved.classes, saved.attributes))

    def work(attempt: Attempt) -> Repair:
        run = fit(attempt) if rule is None else apply(attempt)
        account = account_of(run, settings)
        result = _result(account, named_inputs(reading, predictions=predictions, reference=reference), files)
        attempt.hand_over_to(result.predictions)
        return result

    return engine.run(work, graph, reading, predictions, reference)._made_from(files)


def _open_rule(rule: PathLike | Mapping[str, Any], has_reference: bool) -> Remedy:
    remedy = Remedy.from_dict(rule) if isinstance(rule, Mapping) else Remedy.load(rule)
    if has_reference and (remedy.lift is None or "reference" not in remedy.lift.calibrations):
        raise InputError("The rule was fitted without a second model. Leave out --reference, or fit a new lift.")
    return remedy


def _refuse_unused(fix: str, fixes: tuple[str, ...], flags: Mapping[str, Any]) -> None:
    for flag, value in flags.items():
        if value is not None and fix not in fixes:
            raise InputError(f"{flag} is for --fix {fix}. Add that fix, or leave out {flag}.")


def _as_fitted(remedy: Remedy, asked: DecisionRule) -> DecisionRule:
    """The rule's own operating point. Only the length of a queue may be another."""
    if asked.threshold not in (None, remedy.threshold):
        raise InputError(f"The rule was fitted with --threshold {remedy.threshold}. Fit a new one for another.")
    if asked.positive and remedy.scored_class and value_key(asked.positive) != value_key(remedy.scored_class):
        raise InputError(f"The rule was fitted with --positive {remedy.scored_class}. Fit a new one for another.")
    if asked.top_k is None:
        return DecisionRule(asked.positive or remedy.positive, remedy.threshold, remedy.top_k, is_of_saved_rule=True)
    if remedy.costs is not None:
        raise InputError("The rule was fitted with --cost. Fit a new one for --top-k.")
    return DecisionRule(
        asked.positive or remedy.positive or remedy.scored_class, None, asked.top_k, is_of_saved_rule=True
    )


def _result(account: Account, inputs: Mapping[str, str], files: Inputs) -> Repair:
    for warning in repair_warnings(account):
        warn(warning)
    graph, decided = account.graph, account.decided
    table = PredictionTable(graph.ids, replace(decided.predictions, split=graph.split), decided.decision_score, files)
    result = Repair(audit_document(repair_in_words(account), inputs), table)
    result.sql, result._remedy, result._labels_are_texts = account.sql, account.run.remedy, graph.labels_are_texts
    return result
