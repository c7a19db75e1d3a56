"""The demo's ending: the bias found, its causes, and what the lift did about it."""

from evenhop.records.audit import AuditRecord
from evenhop.records.groups import Group
from evenhop.report.finding_sections import MOST_CARDS, headlines
from evenhop.report.page import Items, Page, PageTable, Section, Text, hundredths
from evenhop.report.wording.findings import nodes_with, roots
from evenhop.report.wording.repair_outcome import outcome, provenance

_WHAT_REMAINS = (
    "A lift adds evidence, and does not make groups equal. Neighbours that are few or misleading still leave less to "
    "go on, and the report after the lift shows the gaps that remain."
)


def demo_page(repaired: AuditRecord) -> Page:
    repair = repaired.repair
    assert repair
    before, found = repair.before, roots(repair.before.findings)[:MOST_CARDS]
    sections = [
        Section("Found", [headlines(before, found)], brief=True),
        Section("Why", [Items([finding.why or "" for finding in found])], brief=True),
        Section("Lifted", [*map(Text, outcome(repaired, repair)), Text(provenance(repaired, repair))], brief=True),
        Section("Before and after", [_accuracies(before, repaired), Text(_WHAT_REMAINS)], brief=True),
    ]
    return Page("A GCN on a graph with planted bias", before.verdict, sections)


def _accuracy(group: Group) -> str:
    accuracy = group.measures["accuracy"]
    return hundredths(accuracy.value if accuracy else None)


def _accuracies(before: AuditRecord, after: AuditRecord) -> PageTable:
    rows = [
        [nodes_with(after, axis, old.name), _accuracy(old), _accuracy(new)]
        for axis in after.axes
        if axis != "degree_quantiles"
        for old, new in zip(before.axes[axis].groups, after.axes[axis].groups, strict=True)
        if old.in_gaps
    ]
    return PageTable("Accuracy on test nodes, in percent.", ["Nodes with", "Before", "After"], rows)
