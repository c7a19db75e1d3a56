"""The repair's page: what it was, what got worse and for whom, what improved, and then what remains."""

from evenhop.fixes.rule import Rule
from evenhop.records.audit import AuditRecord, RepairRecord
from evenhop.records.comparison import ComparisonRecord
from evenhop.report.audit_details import made_from_section
from evenhop.report.comparison_page import change_charts, overall_table, shift_list
from evenhop.report.finding_sections import findings_list, headlines, other_roots
from evenhop.report.glossary import with_definitions
from evenhop.report.page import Block, Chart, Items, Page, PageTable, Section, Text, folded, hundredths
from evenhop.report.repair_tables import fix_tables, gains_and_losses, thresholds_table
from evenhop.report.sheets import repair_sheet
from evenhop.report.wording.cautions import audit_cautions, rule_cautions
from evenhop.report.wording.comparison import leading_changes
from evenhop.report.wording.findings import roots
from evenhop.report.wording.phrases import axis_title, gap_label, plural
from evenhop.report.wording.repair_outcome import harm_within, outcome, what_it_was, what_remains
from evenhop.report.wording.rule import rule_of

_GAPS = ("parity_mean", "opportunity_mean", "accuracy")
_OWN_GROUPS = (
    "The rule has groups of its own, which were cut on the nodes that it was fitted on. Their limits may differ from "
    "those in the rest of this page, which are cut on the audited nodes."
)
_FULL_AUDIT = "Every rate and gap after the repair is in audit.json. An audit of predictions.csv draws them."


def repair_page(audit: AuditRecord, repair: RepairRecord) -> Page:
    before, comparison, rule = repair.before, repair.comparison, rule_of(repair)
    sheet, cautions = repair_sheet(audit, repair), [*rule_cautions(repair), *audit_cautions(audit)]
    losses: list[Items] = []
    gains: list[Block] = []
    charts: list[Chart] = []
    figures: list[Block] = [_gaps_of_audits(audit, before)]
    if comparison is not None:
        losses = [shift_list(comparison, "worse"), _losses_within(audit, before)]
        gains, charts = [shift_list(comparison, "better")], change_charts(comparison)[:1]
        figures += [overall_table(comparison), shift_list(comparison, "higher"), shift_list(comparison, "lower")]
    first_table, *other_tables = (gains_and_losses(audit, repair, axis) for axis in _axes(audit, comparison))
    slices = Items([each.text for each in audit.slices])
    sections = [
        Section("Gates", [sheet.gates]),
        Section("What got worse", losses),
        Section("What improved", gains),
        Section("Who gains and who loses", [*charts, first_table]),
        Section("What remains", [Text(what_remains(audit)), other_roots(audit)]),
        folded("Gains and losses on the other axes", other_tables),
        folded("What remains, in full", [findings_list(audit.findings), slices, Text(_FULL_AUDIT)]),
        folded("Before and after", figures),
        folded("Found before the repair", [headlines(before, roots(before.findings))]),
        folded("The rule", _rule_blocks(repair, rule)),
        folded(plural(len(sheet.notes), "more note"), [Items(sheet.notes)]),
        made_from_section(audit),
    ]
    count = sum(len(each.items) for each in losses)
    summary: list[Block] = [
        Text(f"The page lists {count} losses in all." if count > 1 else ""),
        sheet.gates,
        Items.tagged("note", cautions),
        Text(what_remains(audit), "What remains"),
        other_roots(audit),
    ]
    title, lead = f"Repair of {audit.graph.name}", what_it_was(audit, repair)
    page = Page(title, lead, sections, audit.warnings, outcome(audit, repair), summary=summary, sheet=sheet)
    return with_definitions(page)


def _axes(audit: AuditRecord, comparison: ComparisonRecord | None) -> list[str]:
    """That of the leading change comes first. Degree's tails are left out where its quantiles hold them."""
    led = [each.axis for each in leading_changes(comparison)[:1] if each.axis] if comparison else []
    tails, quantiles = ({group.name for group in audit.axes[name].groups} for name in ("degree", "degree_quantiles"))
    names = ("degree_quantiles" if name == "degree" and tails <= quantiles else name for name in [*led, *audit.axes])
    return list(dict.fromkeys(names))


def _losses_within(audit: AuditRecord, before: AuditRecord) -> Items:
    """One that is not sure is "worse here": on these nodes."""
    harms = harm_within(audit, before)
    return Items([harm.text for harm in harms], ["worse" if harm.is_sure else "worse here" for harm in harms], shown=1)


def _rule_blocks(repair: RepairRecord, rule: Rule) -> list[Block]:
    has_cuts = any(axis.grouping.ranges for axis in rule.axes) and any(fix.decides_by_group for fix in rule.fixes)
    own_groups = Text(_OWN_GROUPS if has_cuts else "")
    return [own_groups, thresholds_table(repair, rule), _frontier(repair, rule), *fix_tables(rule)]


def _frontier(repair: RepairRecord, rule: Rule) -> Chart:
    points = [
        {"x": point.gap, "y": point.accuracy, "series": "from no repair to a tolerance of 0", "step": step}
        for step, point in enumerate(repair.frontier or [])
        if None not in (point.gap, point.accuracy)
    ]
    caption = (
        "What each tolerance costs on the audited nodes. Do not choose one from this chart and then quote its gap as "
        "evidence."
    )
    return Chart(caption, "lines", points, {"x": gap_label(rule.aim or ""), "y": "Accuracy"})


def _gaps_of_audits(after: AuditRecord, before: AuditRecord) -> PageTable:
    def value(audit: AuditRecord, axis: str, name: str) -> str:
        gap = audit.axes[axis].gaps[name]
        return hundredths(gap.value if gap else None)

    rows = [
        [axis_title(axis), *(f"{value(before, axis, name)} → {value(after, axis, name)}" for name in _GAPS)]
        for axis in after.axes
    ]
    return PageTable("Gaps before → after, in points.", ["Axis", *map(gap_label, _GAPS)], rows)
