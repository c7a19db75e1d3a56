"""Repairing predictions with a rule."""

from collections.abc import Mapping, Sequence
from typing import Any

from evenhop.api.audit_steps import audit_document
from evenhop.api.fitted_rule import deciding_as_fitted, reading_as_fitted
from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.prediction_table import PredictionTable
from evenhop.api.provenance import provenance_of
from evenhop.api.public import claim_out, function_of
from evenhop.api.repair_results import Repair
from evenhop.datasets.catalog import look_up
from evenhop.fixes.account import Account, account_of
from evenhop.fixes.applied import Applied, applied_by, apply_rule
from evenhop.fixes.base import Request
from evenhop.fixes.fitting import checked, fit_rule
from evenhop.fixes.rule import Rule
from evenhop.graph import Predictions
from evenhop.measures.axes import is_homophily
from evenhop.measures.settings import AuditSettings
from evenhop.records.provenance import Provenance
from evenhop.reduce import AnyPredictions, HeldGraph
from evenhop.reduce.engines import Engine, EngineChoice, Job
from evenhop.report.wording.phrases import joined
from evenhop.report.wording.repair import repair_in_words
from evenhop.sources import DecisionRule
from evenhop.sources.input_files import inputs_of
from evenhop.sources.options import Options
from evenhop.sources.times import one_time
from evenhop.stored.rules import open_rule
from evenhop.support.errors import InputError
from evenhop.support.files import PathLike
from evenhop.support.options import DecisionOptions, RepairOptions, commands
from evenhop.support.options.fixes import DEFAULT_FIX
from evenhop.support.outputs.inputs import InputFiles
from evenhop.support.warning import warn

_Inputs = tuple[HeldGraph[Any], AnyPredictions, AnyPredictions | None]
"""The graph, the model, and the second model if there is one."""


@function_of(commands.REPAIR)
def repair(graph: GraphLike = None, predictions: NodeValues = None, **options: Any) -> Repair:
    """Fit a rule that improves a model's decisions without retraining it, or apply a saved one.

    It needs the model's scores, and never learns from a test label.

    Returns:
        The audit after the repair, with the new predictions, the rule, and the comparison with before.

    Raises:
        InputError: There are no scores or too few labels, or an argument does not go with the fix or the rule.
        OSError: The disk, DuckDB or Spark failed.

    Examples:
        A model whose scores are too low for nodes with only two links:

        >>> import evenhop, networkx, numpy as np
        >>> graph = networkx.barabasi_albert_graph(3000, 2, seed=0)
        >>> random = np.random.default_rng(0)
        >>> labels = random.integers(2, size=3000)
        >>> has_few_links = np.array([degree == 2 for _, degree in graph.degree])
        >>> logit = 2 * labels - 1 + random.normal(size=3000) - has_few_links
        >>> scores = np.column_stack([-logit, logit])
        >>> repaired = evenhop.repair(graph, scores, labels=labels, fix="calibrate", axis="degree_quantiles")
        >>> repaired.accuracy > repaired.before.accuracy
        True
        >>> later = evenhop.repair(graph, scores, labels=labels, rule=repaired.rule)
    """
    reading, settings, deciding = Options.of(options), AuditSettings.of(options), DecisionRule.of(options)
    own = RepairOptions.of(options)
    of_fixes = {name: value for name, value in vars(own).items() if name not in ("fix", "axis", "rule", "dialect")}
    reference, files = own.reference, inputs_of(graph, options, predictions, own.reference, own.rule)
    if own.rule is None:
        request = checked(Request(fixes=own.fix or (DEFAULT_FIX,), axes=own.axis, settings=settings, options=of_fixes))
    else:
        saved = _saved_rule(own.rule, {"fix": own.fix or None, "axis": own.axis or None, **of_fixes})
        reading = reading_as_fitted(saved, reading, graph)

    def read(engine: Engine, deciding: DecisionRule, classes: tuple[str, ...], attributes: Sequence[str]) -> _Inputs:
        loaded, (given, *second) = engine.read_classifiers(deciding, classes, attributes)
        if given.against_the_rest:
            raise InputError(
                f"A repair takes {DecisionOptions.positive} with two classes, and there are {len(loaded.classes)}."
            )
        return loaded, given, second[0] if second else None

    def fit(loaded: HeldGraph[Any], given: AnyPredictions, second: AnyPredictions | None) -> Applied:
        assert (
            loaded.in_memory is not None and isinstance(given, Predictions) and isinstance(second, Predictions | None)
        )
        return applied_by(fit_rule(request, loaded.in_memory, given, second), settings)

    def work(engine: Engine) -> Repair:
        if own.rule is None:
            inputs = read(engine, deciding, (), [name.removeprefix("attribute:") for name in request.axes])
        else:
            inputs = read(engine, deciding_as_fitted(saved, deciding), saved.classes, saved.attributes)
        provenance = provenance_of(commands.REPAIR, options, reading, graph=graph, predictions=predictions)
        applied = fit(*inputs) if own.rule is None else apply_rule(saved, *inputs)
        result = _result(account_of(applied, own.dialect), provenance, files)
        engine.hand_over_to(result.predictions)
        return result

    needs_memory = "the fitting of a rule" if own.rule is None else _needs_memory(saved, reading)
    models = [predictions] if reference is None else [predictions, reference]
    with claim_out(options) as publish:
        job = Job(look_up(graph), reading, settings, models, needs_memory=needs_memory)
        return publish(EngineChoice.of(options).run(job, work)._made_from(files))


def _needs_memory(rule: Rule, reading: Options) -> str | None:
    as_of = reading.edges.as_of
    is_timed = as_of is not None and (not one_time(as_of) or reading.columns.label_time_column is not None)
    if is_timed and any(is_homophily(axis.name) for axis in rule.axes):
        return "a rule by homophily, where nodes or labels have times of their own"
    return next((f"a rule with a {fix.name()}" for fix in rule.fixes if fix.to_sql(rule.plain_formula()) is None), None)


def _saved_rule(rule: PathLike | Mapping[str, Any], given: Mapping[str, Any]) -> Rule:
    for_fitting = [name for name, value in given.items() if value is not None and name != "reference"]
    if unused := [str(getattr(RepairOptions, name)) for name in for_fitting]:
        raise InputError(f"{RepairOptions.rule} applies a rule as it was fitted. Leave out {joined(unused)}.")
    saved = open_rule(rule)
    if given.get("reference") is not None and not any(fix.reads_reference for fix in saved.fixes):
        raise InputError(
            f"The rule was fitted without a second model. Leave out {RepairOptions.reference}, or fit a new lift."
        )
    return saved


def _result(account: Account, provenance: Provenance, files: InputFiles) -> Repair:
    record, warnings = repair_in_words(account)
    for warning in warnings:
        warn(warning)
    applied, graph = account.applied, account.applied.graph
    table = PredictionTable(graph.model(applied.after), graph.split, files, applied.decision_score)
    result = Repair(audit_document(record, provenance), table)
    result.sql, result._rule, result._labels_are_texts = account.sql, applied.rule, graph.labels_are_texts
    return result
