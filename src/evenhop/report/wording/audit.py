"""An audit's figures with their sentences."""

from functools import partial
from typing import Any

from evenhop.records.audit import AuditFigures, AuditRecord
from evenhop.records.findings import Finding, FindingFigures, Slice
from evenhop.records.record import extended
from evenhop.reduce import AnyPredictions, HeldGraph
from evenhop.report.wording.causes import why
from evenhop.report.wording.findings import finding_text, who
from evenhop.report.wording.gates import limit_in_words
from evenhop.report.wording.labelling import labelling_sentence, ways_out, with_command
from evenhop.report.wording.notes import audit_notes, audit_warnings
from evenhop.report.wording.phrases import population_sentence
from evenhop.report.wording.slices import slice_text
from evenhop.report.wording.steps import Invocation, steps
from evenhop.report.wording.verdict import verdict


def audit_in_words(
    audit: AuditFigures,
    graph: HeldGraph[Any],
    predictions: AnyPredictions | None,
    invocation: Invocation | None = None,
) -> AuditRecord:
    """The audit with its sentences. The graph and a classifier's `predictions` add what was remarked on reading.

    With an `invocation`, next steps come with commands.
    """

    def in_words(finding: FindingFigures) -> Finding:
        next_steps = steps(audit, finding, invocation)
        return extended(
            finding, Finding, text=finding_text(audit, finding), why=why(finding, audit.positive), next=next_steps
        )

    sentences = [
        labelling_sentence(audit.labelling, audit.positive),
        verdict(audit),
        *ways_out(audit),
        population_sentence(audit.settings.population),
    ]
    return extended(
        audit,
        AuditRecord,
        verdict=" ".join(filter(None, sentences)),
        labelling=with_command(audit, invocation),
        findings=[in_words(finding) for finding in audit.findings],
        slices=[extended(each, Slice, text=slice_text(audit, each)) for each in audit.slices],
        gates=[limit_in_words(gate, partial(who, audit), audit) for gate in audit.gates],
        warnings=[*graph.warnings, *audit_warnings(audit)],
        notes=[*audit_notes(audit), *(predictions.notes if predictions else ()), *graph.notes],
    )
