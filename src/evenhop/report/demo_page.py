"""The demo's ending: the bias found, and then removed."""

from evenhop.fairness.document import Document
from evenhop.report.audit_page import findings_list
from evenhop.report.page import Page, Section, Text
from evenhop.report.repair_section import repair_sections

_WHAT_REMAINS = (
    "The rule removes the model's habit of turning down the poorly connected. It cannot make up for neighbours that "
    "are few or misleading, so the gaps that they cause remain, and the report after the repair still shows them."
)


def demo_page(repaired: Document) -> Page:
    before, repair = repaired["repair"]["before"], repair_sections(repaired)[0]
    sections = [
        Section("Found", [findings_list(before)], brief=True),
        Section("Removed", [*repair.blocks, Text(_WHAT_REMAINS)], brief=True),
    ]
    return Page("A GCN on a graph with planted bias", before["verdict"], sections)
