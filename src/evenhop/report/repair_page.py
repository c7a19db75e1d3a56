"""The repair's page: what got worse and for whom, what improved, and then what remains."""

from dataclasses import replace

from evenhop.fixes.rule import Rule
from evenhop.records.audit import AuditRecord, RepairRecord
from evenhop.records.comparison import ComparisonRecord
from evenhop.report.audit_details import detail_sections
from evenhop.report.comparison_page import CHANGE_FIGURES, change_cells, change_charts, overall_table, shift_list
from evenhop.report.finding_sections import finding_sections, findings_list, notes_section, slices_section
from evenhop.report.glossary import with_definitions
from evenhop.report.overall_section import overall_section
from evenhop.report.page import Block, Chart, Items, Page, PageTable, Section, Text, folded, gate_list, hundredths
from evenhop.report.repair_tables import changes_table, every_axis_table, fix_tables, thresholds_table
from evenhop.report.wording.phrases import axis_title, gap_label
from evenhop.report.wording.repair_outcome import Harm, harm_within, outcome, provenance
from evenhop.report.wording.rule import rule_of

_MOST_HARMS = 3
_GAPS = ("parity_mean", "opportunity_mean", "accuracy")


def repair_page(audit: AuditRecord, repair: RepairRecord) -> Page:
    before, comparison, rule = repair.before, repair.comparison, rule_of(repair)
    sections = [Section("Gates", [gate_list(audit.gates or [])], brief=True)]
    if comparison is not None:
        sections += _worse_and_better(audit, repair, comparison)
    sections += [
        Section(
            "The repair",
            [
                Text(provenance(audit, repair)),
                Items(repair.notes),
                thresholds_table(repair, rule),
                changes_table(audit, repair, rule),
                _gaps_table(audit, repair, rule),
            ],
            brief=True,
        ),
        Section("What remains", [Text(audit.verdict)], brief=True),
        *finding_sections(audit),
        slices_section(audit),
        replace(overall_section(audit), brief=False),
        notes_section(audit),
        folded("Before and after", [] if comparison is None else _before_and_after(comparison)),
        folded("Before the repair", [Text(before.verdict), findings_list(before.findings)]),
        folded(
            "The frontier and the rule" if repair.frontier else "The rule", [_frontier(repair, rule), *fix_tables(rule)]
        ),
        *detail_sections(audit),
    ]
    lead, *more = outcome(audit, repair)
    return with_definitions(Page(f"Repair of {audit.graph.name}", lead, sections, audit.warnings or [], more))


def _gaps_table(audit: AuditRecord, repair: RepairRecord, rule: Rule) -> PageTable:
    if repair.comparison is None:
        return _gaps_of_audits(audit, repair.before)
    return _gaps_compared(repair.comparison, rule) if rule.aim else PageTable("", [], [])


def _worse_and_better(audit: AuditRecord, repair: RepairRecord, comparison: ComparisonRecord) -> list[Section]:
    harms = harm_within(audit, repair.before)
    first, rest = harms[:_MOST_HARMS], harms[_MOST_HARMS:]
    unsaid = f"The page lists {len(rest)} more within such smaller groups." if rest else ""
    return [
        Section("What got worse", [shift_list(comparison, ["worse"]), _harm_list(first), Text(unsaid)], brief=True),
        folded("More losses within smaller groups", [_harm_list(rest)]),
        Section("What improved", [shift_list(comparison, ["better"])], brief=True),
        Section("For whom", [every_axis_table(audit, repair.before)]),
    ]


def _harm_list(harms: list[Harm]) -> Items:
    """One that is not sure is "worse here": on these nodes."""
    return Items([harm.text for harm in harms], ["worse" if harm.is_sure else "worse here" for harm in harms])


def _before_and_after(comparison: ComparisonRecord) -> list[Block]:
    neither = shift_list(comparison, ["higher", "lower"])
    return [neither, *change_charts(comparison), overall_table(comparison), _gaps_compared(comparison)]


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


def _gaps_compared(comparison: ComparisonRecord, rule: Rule | None = None) -> PageTable:
    """The changes in the gaps of the rule's own axes, or without a rule of all axes."""
    axes = comparison.axes if rule is None else [axis.name for axis in rule.axes]
    names = dict.fromkeys([*_GAPS, rule.aim] if rule is not None and rule.aim else _GAPS)
    rows = [
        [
            axis_title(axis) if name == _GAPS[0] else "",
            gap_label(name),
            *change_cells(comparison.differences.get(f"{axis}.{name}")),
        ]
        for axis in axes
        for name in names
    ]
    return PageTable("Gaps, in points.", ["Axis", "Gap", *CHANGE_FIGURES], rows, labels=2)


def _gaps_of_audits(after: AuditRecord, before: AuditRecord) -> PageTable:
    """For a repair that was stored without its comparison."""

    def value(audit: AuditRecord, axis: str, name: str) -> str:
        gap = audit.axes[axis].gaps[name]
        return hundredths(gap.value if gap else None)

    rows = [
        [axis_title(axis), *(f"{value(before, axis, name)} → {value(after, axis, name)}" for name in _GAPS)]
        for axis in after.axes
    ]
    return PageTable("Gaps before → after, in points.", ["Axis", *map(gap_label, _GAPS)], rows)
