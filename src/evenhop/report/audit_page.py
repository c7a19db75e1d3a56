"""The audit's page: the verdict and a few findings first. The evidence is folded."""

from msgspec import UNSET

from evenhop.records.audit import AuditRecord
from evenhop.report.audit_details import detail_sections
from evenhop.report.finding_sections import finding_sections, notes_section, slices_section
from evenhop.report.glossary import with_definitions
from evenhop.report.overall_section import overall_section
from evenhop.report.page import Page, Section, gate_list
from evenhop.report.repair_page import repair_page


def audit_page(audit: AuditRecord) -> Page:
    if audit.repair is not UNSET:
        return repair_page(audit, audit.repair)
    sections = [
        Section("Gates", [gate_list(audit.gates, audit.measures)], brief=True),
        *finding_sections(audit),
        slices_section(audit),
        overall_section(audit),
        notes_section(audit),
        *detail_sections(audit),
    ]
    return with_definitions(Page(f"Audit of {audit.graph.name}", audit.verdict, sections, audit.warnings), audit.task)
