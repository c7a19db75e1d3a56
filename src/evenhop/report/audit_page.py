"""The audit's page: the verdict and a few findings first. The evidence is folded."""

from msgspec import UNSET

from evenhop.records.audit import AuditRecord
from evenhop.report.audit_details import detail_sections
from evenhop.report.finding_sections import (
    finding_sections,
    more_findings_section,
    notes_section,
    other_roots,
    slices_section,
    trials_section,
)
from evenhop.report.glossary import with_definitions
from evenhop.report.overall_section import how_well, overall_section
from evenhop.report.page import Block, Items, Page, Section, ShellCommand, Text, gate_list
from evenhop.report.repair_page import repair_page
from evenhop.report.sheets import audit_sheet
from evenhop.report.wording.cautions import audit_cautions
from evenhop.report.wording.verdict import leading_finding


def audit_page(audit: AuditRecord) -> Page:
    if audit.repair is not UNSET:
        return repair_page(audit, audit.repair)
    sheet = audit_sheet(audit)
    sections = [
        Section("Gates", [sheet.gates]),
        Section("Which nodes to label next", [_sample_command(audit)]),
        *finding_sections(audit),
        slices_section(audit),
        overall_section(audit),
        more_findings_section(audit),
        trials_section(audit),
        notes_section(sheet.notes),
        *detail_sections(audit),
    ]
    title = f"Audit of {audit.graph.name}"
    page = Page(title, audit.verdict, sections, audit.warnings, summary=_summary(audit), sheet=sheet)
    return with_definitions(page, audit.task)


def _sample_command(audit: AuditRecord) -> ShellCommand:
    return ShellCommand((audit.labelling and audit.labelling.command) or "")


def _summary(audit: AuditRecord) -> list[Block]:
    first = leading_finding(audit.findings)
    command = next((step.command for step in first.next if step.command), "") if first else ""
    # Without a gap to report, the slices are all that speaks against the model.
    slices = [] if audit.status == "gaps" else [each.text for each in audit.slices]
    return [
        ShellCommand(command),
        _sample_command(audit),
        gate_list(audit.gates, audit.measures),
        other_roots(audit),
        Items.tagged("slice", slices),
        Items.tagged("note", audit_cautions(audit)),
        Text(how_well(audit)),
    ]
