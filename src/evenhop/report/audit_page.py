"""The audit's page: the verdict and a few findings first. The evidence is folded."""

from msgspec import UNSET

from evenhop.report import task_page
from evenhop.report.audit_details import detail_sections
from evenhop.report.finding_sections import finding_sections, notes_section, slices_section
from evenhop.report.glossary import with_definitions
from evenhop.report.overall_section import overall_section
from evenhop.report.page import Page, Section, gate_list
from evenhop.report.repair_page import repair_page
from evenhop.results.audit import AuditRecord


def audit_page(audit: AuditRecord) -> Page:
    if audit.repair is not UNSET:
        return repair_page(audit, audit.repair)
    measured, cards = audit.measured or None, finding_sections(audit)
    further_gates = gate_list(measured.gates if measured else [], with_plain_names=False)
    sections = [
        Section("Gates", [gate_list(audit.gates or []), further_gates], brief=True),
        *cards,
        *(task_page.finding_sections(measured, 1 + sum(each.layout == "card" for each in cards)) if measured else ()),
        slices_section(audit),
        overall_section(audit),
        *([task_page.overall_section(measured, "Further measures")] if measured else ()),
        notes_section(audit),
        *(task_page.axis_sections(measured, "Further measures, by") if measured else ()),
        *detail_sections(audit),
    ]
    return with_definitions(Page(f"Audit of {audit.graph.name}", audit.verdict, sections, audit.warnings or []))
