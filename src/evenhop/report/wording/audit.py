"""An audit's figures with their sentences."""

from functools import partial

from msgspec import UNSET, structs

from evenhop.graph import Graph, Predictions
from evenhop.measures.axes import is_of_edge_view
from evenhop.records.audit import AuditFigures, AuditRecord
from evenhop.records.findings import Finding, FindingFigures, Slice
from evenhop.records.record import extended, present
from evenhop.records.task_audit import TaskAuditRecord
from evenhop.report.wording.causes import why
from evenhop.report.wording.findings import finding_text, verdict
from evenhop.report.wording.gates import limit_in_words
from evenhop.report.wording.notes import audit_notes, audit_warnings
from evenhop.report.wording.phrases import members, population_sentence
from evenhop.report.wording.slices import slice_text
from evenhop.report.wording.steps import Invocation, steps


def audit_in_words(
    audit: AuditFigures,
    graph: Graph,
    predictions: Predictions,
    invocation: Invocation | None = None,
    *,
    is_lifted: bool = False,
) -> AuditRecord:
    """The audit with its sentences. The graph and the predictions add what was remarked when they were read.

    With an `invocation`, next steps come with commands. `is_lifted` keeps a lift from being advised after one.
    """

    def in_words(finding: FindingFigures) -> Finding:
        to_repair = invocation if _a_rule_can_treat(finding, graph) else None
        next_steps = steps(audit, finding, to_repair, is_lifted=is_lifted)
        return extended(finding, Finding, text=finding_text(audit, finding), why=why(audit, finding), next=next_steps)

    who = partial(members, hops=audit.settings.hops, direction=audit.settings.degree)
    warnings = [*graph.warnings, *audit_warnings(audit)]
    return extended(
        audit,
        AuditRecord,
        verdict=f"{verdict(audit, is_lifted=is_lifted)} {population_sentence(audit.settings.population)}",
        findings=[in_words(finding) for finding in audit.findings],
        slices=[extended(each, Slice, text=slice_text(audit, each)) for each in present(audit.slices)],
        gates=UNSET if audit.gates is UNSET else [limit_in_words(gate, who, audit) for gate in audit.gates],
        warnings=warnings,
        notes=[*warnings, *audit_notes(audit), *predictions.notes, *graph.notes],
    )


def with_measured(audit: AuditRecord, measured: TaskAuditRecord) -> AuditRecord:
    """A classifier's audit with that of further measures. A gap or a doubt in those is the whole audit's too."""
    status, said = audit.status, audit.verdict
    if any(each.tolerance is not None for each in measured.measures.values()):
        # The graver status is the whole audit's, and its verdict comes first.
        status = next(each for each in ("gaps", "undecided", "clear") if each in (audit.status, measured.status))
        parts = [f"Of the classes: {audit.verdict}", f"Of the measured columns: {measured.verdict}"]
        first, second = parts if status == audit.status else reversed(parts)
        said = first.removesuffix(population_sentence(audit.settings.population)) + second
    warnings = [each for each in measured.warnings if each not in (audit.warnings or ())]
    return structs.replace(
        audit,
        status=status,
        verdict=said,
        measured=measured,
        warnings=[*(audit.warnings or ()), *warnings],
        notes=list(dict.fromkeys([*audit.notes, *measured.notes])),
    )


def _a_rule_can_treat(finding: FindingFigures, graph: Graph) -> bool:
    """A rule goes by degree, homophily or an attribute, and looks at neighbours only in one graph among the nodes."""
    if is_of_edge_view(finding.axis) or is_of_edge_view(finding.explained_by or ""):
        return False
    return graph.view is None or graph.view.is_one_graph or finding.cause in ("miscalibrated", "base_rate")
