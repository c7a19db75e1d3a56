"""The audit's page: the verdict and a few findings first. The evidence is folded."""

from msgspec import UNSET

from evenhop.records.audit import AuditRecord
from evenhop.report import task_page
from evenhop.report.audit_details import detail_sections
from evenhop.report.finding_sections import finding_sections, notes_section, slices_section
from evenhop.report.glossary import with_definitions
from evenhop.report.overall_section import overall_section
from evenhop.report.page import Page, Section, gate_list
from evenhop.report.repair_page import repair_page


def audit_page(audit: AuditRecord) -> Page:
    if audit.repair is not UNSET:
        return repair_page(audit, audit.repair)
    # The audit of further measures, if there is one, follows the classifier's own in each part of the page.
    measured = audit.measured or None
    further_gates = gate_list(measured.gates if measured else [], with_plain_names=False)
    sections = [Section("Gates", [gate_list(audit.gates or []), further_gates], brief=True)]
    sections += finding_sections(audit)
    if measured:
        cards = sum(section.layout == "card" for section in sections)
        sections += task_page.finding_sections(measured, first_number=cards + 1)
    sections += [slices_section(audit), overall_section(audit)]
    if measured:
        sections.append(task_page.overall_section(measured, "Further measures"))
    sections.append(notes_section(audit))
    if measured:
        sections += task_page.axis_sections(measured, "Further measures, by")
    sections += detail_sections(audit)
    return with_definitions(Page(f"Audit of {audit.graph.name}", audit.verdict, sections, audit.warnings or []))
