"""An audit of means with its sentences."""

from collections.abc import Iterator, Sequence
from functools import partial

from evenhop.audits.constant_model import task_is_no_better_than_a_constant
from evenhop.records.gates import AnyGate
from evenhop.records.record import extended
from evenhop.records.task_audit import ITEM_DEGREE, TaskAuditFigures, TaskAuditRecord, TaskFinding
from evenhop.report.wording.gates import limit_in_words
from evenhop.report.wording.notes import HINDSIGHT, NO_SPLIT, independence, uneven_coverage_warnings
from evenhop.report.wording.phrases import axis_title, percent, population_sentence
from evenhop.report.wording.privacy import small_groups
from evenhop.report.wording.task_findings import finding_text, unit_of, verdict, who

HOMOPHILY = {
    "number": "Here, local homophily is the mean distance from a node's true value to those of its neighbours.",
    "labels": "Here, local homophily is the mean overlap (Jaccard) of a node's true labels with its neighbours'.",
}


def task_audit_in_words(
    audit: TaskAuditFigures, warnings: Sequence[str] = (), notes: Sequence[str] = ()
) -> TaskAuditRecord:
    """`warnings` and `notes` are what was remarked when the inputs were read."""
    warnings = [*warnings, *_warnings(audit)]
    return extended(
        audit,
        TaskAuditRecord,
        verdict=f"{verdict(audit)} {population_sentence(audit.settings.population)}",
        findings=[extended(each, TaskFinding, text=finding_text(audit, each)) for each in audit.findings],
        gates=[extended(limit_in_words(gate, partial(who, audit), audit), AnyGate) for gate in audit.gates],
        warnings=warnings,
        notes=[*warnings, *_notes(audit), *notes],
    )


def _due(audit: TaskAuditFigures) -> str:
    """The nodes that should have an answer."""
    if audit.ranking:
        return "nodes with a held-out edge"
    return "test nodes" if audit.scope.has_split else "nodes"


def _answer(audit: TaskAuditFigures) -> str:
    return "a value" if audit.task == "measure" else "a prediction"


def _warnings(audit: TaskAuditFigures) -> Iterator[str]:
    yield from uneven_coverage_warnings(audit)
    if not audit.gates:
        return
    if task_is_no_better_than_a_constant(audit):
        yield (
            "The model is no better than a constant, as far as these nodes show. Add a gate on its overall "
            f"{audit.lead}, if there is none."
        )


def _notes(audit: TaskAuditFigures) -> Iterator[str]:
    yield from _scope_notes(audit)
    if audit.constant is not None and (lead := audit.overall[audit.lead]) is not None:
        unit = unit_of(audit, audit.lead)
        yield (
            f"Giving every node one and the same answer could reach {unit.level(audit.constant)} in "
            f"{audit.measures[audit.lead].title}, against this model's {unit.level(lead.value)}."
        )
    if audit.ranking is not None:
        yield from _ranking_notes(audit)
    if "homophily" in audit.axes:
        yield HINDSIGHT
    for name, axis in audit.axes.items():
        by, least = f"By {axis_title(name)}", audit.settings.min_count
        if name in audit.uninformative:
            yield f"{by}: uninformative, because it has one group. It does not count in the verdict."
        elif small := [group for group in axis.compared_groups if 0 < group.nodes < least]:
            yield f"{by}: too small to judge, with under {least} members: {small_groups(small)}."
        if axis.undefined:
            yield f"{by}: unknown for {axis.undefined:,} audited nodes, which are listed outside the gaps."
    if audit.graph.edges is None:
        yield independence(audit.settings)


def _scope_notes(audit: TaskAuditFigures) -> Iterator[str]:
    if audit.task in HOMOPHILY and not audit.scope.has_split:
        yield NO_SPLIT
    if audit.task in HOMOPHILY and audit.labelled < audit.audited:
        yield f"Audited nodes without a label, which count in no error: {audit.audited - audit.labelled:,}."
    if audit.task == "number" and not audit.labelled:
        yield "Without labels, a gap in the predictions cannot be told from one in the true values."
    if left_out := audit.scope.due - audit.audited:
        yield (
            f"{_due(audit).capitalize()} without {_answer(audit)}, left out: {left_out:,}. The audit covers "
            f"{percent(audit.audited / audit.scope.due)} of them all."
        )
    if audit.task == "measure" and any(each.tolerance is not None for each in audit.measures.values()):
        yield "A measured column is compared as it is. A gap in it may be the world's doing, and not the model's."


def _ranking_notes(audit: TaskAuditFigures) -> Iterator[str]:
    assert audit.ranking is not None
    groups = audit.axes[ITEM_DEGREE].groups
    places = [group.nodes * exposure.value if (exposure := group.measures["exposure"]) else 0 for group in groups]
    text = f"{audit.ranking.shown:,} of {audit.ranking.items:,} items are ever in a first {audit.ranking.k}."
    if sum(places) and len(groups) > 1:
        text += (
            f" The {groups[-1].nodes:,} {who(audit, ITEM_DEGREE, groups[-1].name)} fill "
            f"{percent(places[-1] / sum(places))} of those places."
        )
    yield text
    yield "By item degree, items are assumed to be independent, so no finding there is marked robust."
