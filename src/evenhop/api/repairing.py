"""Repairing predictions with a remedy."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from evenhop.api.audit_results import Audit
from evenhop.api.auditing import audit_document
from evenhop.api.comparing import Comparison
from evenhop.api.config import configurable
from evenhop.api.engine_choice import Attempt, EngineChoice, EngineName
from evenhop.api.keywords import AuditKeywords, GraphLike, NodeValues
from evenhop.api.options import named_inputs, reading_and_auditing, texts
from evenhop.api.prediction_table import PredictionTable
from evenhop.datasets.catalog import look_up
from evenhop.fixes.account import Account, account_of
from evenhop.fixes.fitting import RepairSettings
from evenhop.fixes.remedy import Remedy
from evenhop.fixes.remedy_fitting import Run, apply_remedy, fit_remedy, require_fixes
from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.classes import class_values
from evenhop.graph.columns import value_key
from evenhop.records.document import Document
from evenhop.report.wording.repair import repair_in_words, repair_warnings
from evenhop.sources import DecisionRule, read_graph_and_models
from evenhop.sources.edge_choice import with_edges_as_fitted
from evenhop.sources.input_files import inputs_of
from evenhop.support import defaults
from evenhop.support.errors import InputError, NeedsMemoryError
from evenhop.support.files import PathLike, strict_json, write_json, write_text
from evenhop.support.outputs.inputs import Inputs
from evenhop.support.warning import warn

_Inputs = tuple[Graph, Predictions, Predictions | None]
"""The graph, the model, and the second model if there is one."""


class Repair(Audit):
    """The audit of the repaired predictions: what `repair` returns.

    Saved as a folder, it also writes rule.json, predictions.csv and any rule.sql.
    """

    sql: str | None = None
    """What rule.sql holds: one expression that gives the same decisions. A lift has none."""
    _remedy: Remedy | None = None
    _labels_are_texts = False

    def __init__(self, document: Document, predictions: PredictionTable) -> None:
        super().__init__(document)
        self.predictions: PredictionTable = predictions
        """The new decisions and scores."""

    @property
    def decisions(self) -> Array:
        """The class of each row of `predictions`, in the labels' own type: Boolean, whole number or text."""
        predicted = self.predictions._predicted
        return np.asarray(class_values(predicted.names, self._labels_are_texts)[predicted.codes])

    @property
    def before(self) -> Audit:
        """The audit of the predictions as they were given."""
        return Audit(self._document["repair"]["before"])

    @property
    def comparison(self) -> Comparison:
        """The predictions before and after, as `compare` gives them."""
        return Comparison(self._document["repair"]["comparison"])

    @property
    def rule(self) -> Document:
        """What rule.json holds. Pass it as `rule` to repair later predictions."""
        whole = self._document["repair"]["rule"] if self._remedy is None else self._remedy.to_dict()
        rule: Document = json.loads(strict_json(whole))
        return rule

    def _write_folder(self, folder: Path) -> None:
        write_json(folder / "rule.json", self.rule)
        if self.sql is not None:
            write_text(folder / "rule.sql", self.sql)
        self.predictions.save(folder / "predictions.csv")
        super()._write_folder(folder)


@configurable
def repair(
    graph: GraphLike = None,
    predictions: NodeValues = None,
    *,
    fix: str | Iterable[str] = (),
    axis: str | Iterable[str] = (),
    gap: str | None = None,
    tolerance: float | None = None,
    fit_on: str | None = None,
    costs: Mapping[Any, float] | None = None,
    reference: NodeValues = None,
    rule: PathLike | Mapping[str, Any] | None = None,
    positive: str | int | None = None,
    threshold: float | None = None,
    top_k: int | None = None,
    engine: EngineName = defaults.ENGINE,
    memory_limit: str | int | None = None,
    spark_master: str | None = None,
    **options: Unpack[AuditKeywords],
) -> Repair:
    """Fit a rule that improves a model's decisions without retraining it, or apply a saved one.

    It needs the model's scores, and never learns from a test label.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        predictions: The model's scores, in any form that `audit` takes.
        fix: "lift" blends in evidence that the model left unused. "calibrate" corrects each group's scores.
            "even-out", the default, moves errors between groups. Several are applied in the order given.
        axis: The groups to treat: "degree", "degree_quantiles", "homophily" or an attribute. Several are crossed. A
            lift needs none.
        gap: What even-out makes equal: "parity" (the default), "opportunity" or "false-positive".
        tolerance: The gap that even-out may leave. By default, the sampling error of the nodes that it is fitted on.
        fit_on: Which nodes even-out is fitted on: "held-out" (the default where there are validation nodes) or
            "decided", the very nodes that it decides.
        costs: What a right prediction of each class is worth; 1 for those left out.
        reference: For a lift, a second model's scores, in any form that `predictions` takes.
        rule: A rule.json, or `Repair.rule`, to apply in place of fitting one.
        positive: The class that matters, of two.
        threshold: A node is positive from this score on, before the repair.
        top_k: Exactly this many audited nodes are positive, before and after.
        engine: Where to count, as in `audit`. DuckDB and Spark apply a saved rule without a lift, and fit none.
        memory_limit: What DuckDB, or a Spark that is started here, may use, such as "2GB".
        spark_master: Where to start Spark, if none is running.
        **options: How to read the input, as in `load`, and how to group the nodes, as in `audit`.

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
    reading, settings = reading_and_auditing(options)
    fixes, axes, deciding = texts("--fix", fix), texts("--axis", axis), DecisionRule.of(positive, threshold, top_k)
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

    files = inputs_of(graph, options, predictions, reference, rule)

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

    result = EngineChoice.of(engine, memory_limit, spark_master).run(work, graph, reading, predictions, reference)
    return result._made_from(files)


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
