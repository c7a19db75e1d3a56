"""From answers that have been read to an audit or a comparison: figures, gates, words and warnings."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import structs

from evenhop.api.audit_results import Audit, Comparison
from evenhop.audits.audit import audit
from evenhop.audits.audit_gates import with_limits
from evenhop.audits.compare import compare
from evenhop.audits.compare_audits import compare_audits
from evenhop.audits.comparison_gates import with_allowances
from evenhop.audits.figure_names import require_gate_on_rate
from evenhop.audits.gates import Gate
from evenhop.fixes.trials import try_fixes
from evenhop.measures.settings import Population
from evenhop.records.audit import AuditRecord
from evenhop.records.comparison import ComparisonFigures
from evenhop.records.document import Document, to_document
from evenhop.records.measures import means_in
from evenhop.records.provenance import Provenance
from evenhop.reduce import AnyAnswers, HeldGraph, Metric
from evenhop.report.wording.audit import audit_in_words
from evenhop.report.wording.comparison import comparison_in_words
from evenhop.report.wording.notes import audit_warnings
from evenhop.report.wording.steps import Invocation
from evenhop.support.options import VerdictOptions
from evenhop.support.warning import warn


def refuse_unknown_gates(gates: Sequence[Gate], task: str, has_further_measures: bool) -> None:
    """Before anything is read, where the names of all measures are known by then."""
    if task == "classes" and not has_further_measures:
        for gate in gates:
            require_gate_on_rate(gate)


def audit_answers(
    graph: HeldGraph[Any],
    answers: AnyAnswers,
    *,
    judging: VerdictOptions,
    provenance: Provenance | None,
    has_room: bool = True,
    metrics: Mapping[str, Metric] = {},
    threshold: float | None = None,
    gates: Sequence[Gate] = (),
    invocation: Invocation | None = None,
) -> Audit:
    """`has_room` says whether the trials fit in memory."""
    figures = audit(
        graph,
        answers,
        graph.settings,
        metrics=metrics,
        threshold=threshold,
        tolerance=judging.tolerance,
        try_fixes=None if judging.no_trials else partial(try_fixes, has_room=has_room),
    )
    record = audit_in_words(with_limits(figures, gates), graph, graph.model(answers).decisions, invocation)
    return Audit(audit_document(record, provenance))


def audit_document(record: AuditRecord, provenance: Provenance | None) -> Document:
    """Of an audit that was just made. Its own warnings are raised, as those about its input have been."""
    for warning in audit_warnings(record):
        warn(warning)
    return to_document(structs.replace(record, provenance=provenance))


def compare_answers(graph: HeldGraph[Any], old: AnyAnswers, new: AnyAnswers, gates: Sequence[Gate]) -> Comparison:
    return _judged(compare(graph, old, new, graph.settings), gates, graph.warnings, graph.notes)


def compare_saved_audits(old: Audit, new: Audit, population: Population, gates: Sequence[Gate]) -> Comparison:
    figures = compare_audits(old._record, new._record, population)
    if any(means_in(each._record.measures) for each in (old, new)) and not means_in(figures.measures):
        warn("The audits share no further measure, so only the classifiers are compared.")
    return _judged(figures, gates)


def _judged(
    figures: ComparisonFigures, gates: Sequence[Gate], warned: Sequence[str] = (), notes: Sequence[str] = ()
) -> Comparison:
    """Check the gates and word the result. The warnings in `warned` were raised as the input was read."""
    record = comparison_in_words(with_allowances(figures, gates), warned, list(notes))
    for warning in record.warnings[len(warned) :]:
        warn(warning)
    return Comparison(to_document(record))
