"""From answers that have been read to an audit or a comparison: figures, gates, words and warnings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from evenhop.api import node_export
from evenhop.api.audit_results import Audit, Comparison
from evenhop.audits import changes
from evenhop.audits.audit import audit as run_audit
from evenhop.audits.audit_gates import check_limits, require_limit_on_rate
from evenhop.audits.compare import compare as compare_predictions
from evenhop.audits.compare_audits import compare_audits, compare_task_audits
from evenhop.audits.compare_tasks import compare_tasks
from evenhop.audits.comparison_gates import require_allowance_on_rate, with_allowances
from evenhop.audits.gates import Gate
from evenhop.audits.task_audit import audit_task
from evenhop.audits.tasks import Task
from evenhop.engines.grouped import probes_for
from evenhop.engines.metrics import Metric
from evenhop.graph import Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.measures.settings import AuditSettings, Population
from evenhop.records.audit import AuditRecord
from evenhop.records.comparison import ComparisonFigures
from evenhop.records.document import Document, to_document
from evenhop.records.task_audit import TaskAuditRecord
from evenhop.report.wording.audit import audit_in_words, with_measured
from evenhop.report.wording.comparison import comparison_in_words
from evenhop.report.wording.notes import audit_warnings
from evenhop.report.wording.steps import Invocation
from evenhop.report.wording.task_audit import task_audit_in_words
from evenhop.sources import DecisionRule
from evenhop.support.errors import InputError
from evenhop.support.warning import warn


def refuse_unknown_gates(gates: Sequence[Gate], task: str, has_further_measures: bool) -> None:
    """Before anything is read, where the names of all measures are known by then."""
    if task == "classes" and not has_further_measures:
        for gate in gates:
            (require_allowance_on_rate if gate.flag == "--fail-if-worse" else require_limit_on_rate)(gate)


def audit_answers(
    graph: Graph,
    answers: Answers,
    settings: AuditSettings,
    *,
    metrics: Mapping[str, Metric],
    deciding: DecisionRule,
    gates: Sequence[Gate],
    invocation: Invocation | None,
    export: Path | str | None,
    inputs: Mapping[str, str],
) -> Audit:
    """`export` gets a row for each audited node. `inputs` names the files that were read."""
    task = Task(graph, answers)
    record: AuditRecord | TaskAuditRecord
    if isinstance(answers.predicted, Predictions):
        record = _of_classifier(task, answers.predicted, settings, metrics, deciding, gates, invocation)
    else:
        record = _of_other_task(task, settings, metrics, deciding, gates)
    if export is not None:
        node_export.export_nodes(export, record, task, settings)
    # The graph's own warnings come first, and were raised as it was read.
    for warning in (record.warnings or [])[len(graph.warnings) :]:
        warn(warning)
    return Audit(to_document(structs.replace(record, inputs=dict(inputs))))


def compare_answers(
    graph: Graph, old: Answers, new: Answers, settings: AuditSettings, gates: Sequence[Gate], inputs: dict[str, str]
) -> Comparison:
    figures = _of_models(Task(graph, old), Task(graph, new), settings)
    return _judged(figures, gates, inputs, graph.warnings, graph.notes)


def compare_saved_audits(
    old: Audit, new: Audit, population: Population, gates: Sequence[Gate], inputs: dict[str, str]
) -> Comparison:
    return _judged(_of_audits(old._whole, new._whole, population), gates, inputs)


def _of_classifier(
    task: Task,
    decided: Predictions,
    settings: AuditSettings,
    metrics: Mapping[str, Metric],
    deciding: DecisionRule,
    gates: Sequence[Gate],
    invocation: Invocation | None,
) -> AuditRecord:
    """Further columns and metrics get an audit of means inside it, with the gates that name them."""
    means, probes = None, None
    if task.answers.columns or metrics:
        probes = probes_for(task.graph, task.select(task.split), settings)
        means = audit_task(task, settings, metrics, deciding.threshold, probes)
    figures = run_audit(task.graph, decided, settings, probes)
    of_classes, of_means = check_limits(gates, figures, means)
    figures = structs.replace(figures, gates=of_classes)
    record = audit_in_words(figures, task.graph, decided, None if decided.against_the_rest else invocation)
    if means is None:
        return record
    return with_measured(record, task_audit_in_words(structs.replace(means, gates=of_means)))


def _of_other_task(
    task: Task, settings: AuditSettings, metrics: Mapping[str, Metric], deciding: DecisionRule, gates: Sequence[Gate]
) -> TaskAuditRecord:
    means = audit_task(task, settings, metrics, deciding.threshold, None)
    means = structs.replace(means, gates=check_limits(gates, None, means)[1])
    return task_audit_in_words(means, task.graph.warnings, task.graph.notes)


def audit_document(record: AuditRecord, inputs: Mapping[str, Any]) -> Document:
    """Of an audit that was just made. Its own warnings are raised, as those about its input have been."""
    for warning in audit_warnings(record):
        warn(warning)
    return to_document(structs.replace(record, inputs=dict(inputs)))


def _judged(
    figures: ComparisonFigures,
    gates: Sequence[Gate],
    inputs: dict[str, str],
    warned: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Comparison:
    """Check the gates and word the result. The warnings in `warned` were raised as the input was read."""
    record = comparison_in_words(with_allowances(figures, gates), warned, list(notes), inputs)
    for warning in record.warnings[len(warned) :]:
        warn(warning)
    return Comparison(to_document(record))


def _of_models(old: Task, new: Task, settings: AuditSettings) -> ComparisonFigures:
    before, after = old.answers.predicted, new.answers.predicted
    if not (isinstance(before, Predictions) and isinstance(after, Predictions)):
        return compare_tasks(old, new, settings)
    figures = compare_predictions(new.graph, before, after, settings)
    return changes.with_measured(figures, compare_tasks(old, new, settings)) if new.answers.columns else figures


def _of_audits(
    old: AuditRecord | TaskAuditRecord, new: AuditRecord | TaskAuditRecord, population: Population
) -> ComparisonFigures:
    if isinstance(old, TaskAuditRecord) and isinstance(new, TaskAuditRecord):
        return compare_task_audits(old, new, population)
    if isinstance(old, TaskAuditRecord) or isinstance(new, TaskAuditRecord):
        raise InputError("One audit is of a classifier, and the other is not. Audit both with the same --task.")
    figures = compare_audits(old, new, population)
    if old.measured and new.measured and len(old.measured.measures.keys() & new.measured.measures.keys()) > 1:
        return changes.with_measured(figures, compare_task_audits(old.measured, new.measured, population))
    if old.measured or new.measured:
        warn("The audits share no further measure, so only the classifiers are compared.")
    return figures
