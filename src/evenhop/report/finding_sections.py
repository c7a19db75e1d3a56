"""What an audit found: a card for each of the first root findings, then the rest, the slices and the notes."""

from collections.abc import Iterator, Sequence

from msgspec import UNSET, UnsetType

from evenhop.records.audit import AuditRecord
from evenhop.records.findings import Finding
from evenhop.records.record import present
from evenhop.records.task_audit import TaskAuditRecord, TaskFinding
from evenhop.report.audit_details import row_of
from evenhop.report.page import Block, Chart, Command, Items, Link, Section, Table, Text, folded
from evenhop.report.wording.causes import PART_TITLES
from evenhop.report.wording.findings import among, headline, likely_range, nodes_with, out_of, rate_title, roots
from evenhop.report.wording.phrases import capitalised, percent, plural, points

MOST_CARDS = 3
_TO_THE_ROW = "See its row in the detailed tables"


def finding_sections(audit: AuditRecord) -> list[Section]:
    if any(finding.contrast is UNSET for finding in audit.findings):
        # The first release stored only a sentence for each.
        return [Section("Findings", [findings_list(audit.findings)], brief=True)]
    first = roots(audit.findings)[:MOST_CARDS]
    cards = [
        Section(f"{number}. {headline(audit, finding)}", _card(audit, finding), brief=True, layout="card")
        for number, finding in enumerate(first, 1)
    ]
    rest = [finding for finding in audit.findings if finding not in first]
    return [
        *cards,
        Section("Also found", [headlines(audit, roots(rest))], brief=True),
        folded(f"More findings: {len(rest)}", [block for finding in rest for block in _in_full(audit, finding)]),
    ]


def headlines(audit: AuditRecord, findings: Sequence[Finding]) -> Items:
    return Items([f"{headline(audit, each)}, by {points(present(each.value))}." for each in findings])


def findings_list(findings: Sequence[Finding | TaskFinding]) -> Items:
    return Items([each.text for each in findings], ["robust" if each.robust else "may not recur" for each in findings])


def slices_section(audit: AuditRecord) -> Section:
    slices = Items([each.text for each in audit.slices or ()])
    return Section("Other nodes that the model serves badly", [slices], brief=True)


def notes_section(audit: AuditRecord | TaskAuditRecord) -> Section:
    notes = [note for note in audit.notes if note not in (audit.warnings or ())]
    return folded(f"Before you conclude: {plural(len(notes), 'note')}", [Items(notes)], brief=True)


def _card(audit: AuditRecord, finding: Finding) -> list[Block]:
    related = sum(each.folded_under == audit.findings.index(finding) for each in audit.findings)
    covers = f"This also covers {plural(related, 'related finding')}, which the page and the JSON give in full."
    return [
        Text(finding.text),
        *_answers(finding),
        Text(covers if related else ""),
        *_quoted_figures(audit, finding),
        Link(_TO_THE_ROW, row_of(finding)),
    ]


def how_sure(is_robust: bool, low: float | UnsetType) -> str:
    """A sentence on whether a finding should recur. `low` is the lower bound of its gap."""
    if not is_robust:
        return "It is real in this graph, but not shown to be robust, so it may not recur in other communities."
    if low is not UNSET and low <= 0:
        return "It is robust, but only all the groups' results together show it. This one gap could be nothing."
    return "It is robust."


def _answers(finding: Finding) -> Iterator[Block]:
    yield Text(how_sure(finding.robust, finding.low), "How sure")
    yield Text(finding.why or "", "Why")
    for place, step in enumerate(finding.next or ()):
        yield Text(step.text, "Also" if place else "Next")
        yield Command(step.command or "")


def _quoted_figures(audit: AuditRecord, finding: Finding) -> tuple[Chart, Table]:
    """A chart and a table. Both hold every number of the finding's sentence, spelt as it is there."""
    contrast, gap = present(finding.contrast), points(present(finding.value))
    title, confined = capitalised(rate_title(audit, contrast)), among(audit, finding)
    lower, higher = contrast.lower, contrast.higher
    rates = [(nodes_with(audit, finding.axis, rate.group), rate) for rate in (lower, higher)]
    bars = [
        {"group": name, "figures": f"{percent(rate.value)} ({out_of(rate)})", "start": 0, "end": rate.value}
        for name, rate in rates
    ]
    bars.append(
        {"group": "Gap", "figures": f"{gap} ({likely_range(finding)})", "start": lower.value, "end": higher.value}
        | {"low": lower.value + present(finding.low), "high": lower.value + present(finding.high)}
    )
    chart = Chart(
        "The two rates and their gap. The thin line is the gap's likely range.",
        "contrast",
        [bar | {"place": place} for place, bar in enumerate(bars)],
        {"x": [title, confined] if confined else [title]},
    )
    rows = [[name, percent(rate.value), out_of(rate)] for name, rate in rates]
    rows += [["Gap", gap, ""], ["95% interval", likely_range(finding), ""]]
    rows += [[f"From {PART_TITLES[part]}", points(value), ""] for part, value in (finding.parts or {}).items()]
    return chart, Table(f"{title} {confined}".strip() + ".", ["Nodes with", "Rate", "Count"], rows, brief=False)


def _in_full(audit: AuditRecord, finding: Finding) -> Iterator[Block]:
    yield Text(finding.text, headline(audit, finding))
    if isinstance(finding.folded_under, int):
        yield Text(f"{headline(audit, audit.findings[finding.folded_under])}.", "Goes with")
    yield from _answers(finding)
    yield Link(_TO_THE_ROW, row_of(finding))
