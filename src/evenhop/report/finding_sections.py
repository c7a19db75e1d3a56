"""What an audit found: a card for each of the first root findings, then the rest, the slices and the notes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evenhop.records.audit import AuditRecord
from evenhop.records.findings import Finding
from evenhop.report.audit_details import row_of
from evenhop.report.group_blocks import group_chart
from evenhop.report.page import Block, Chart, Items, Link, PageTable, Section, ShellCommand, Text, bounds_of, folded
from evenhop.report.trial_table import trial_table
from evenhop.report.wording.causes import PART_TITLES
from evenhop.report.wording.findings import (
    among,
    headline,
    is_of_mean,
    likely_range,
    nodes_with,
    out_of,
    quoted_rates,
    rate_title,
    roots,
    size,
)
from evenhop.report.wording.phrases import capitalised, percent, plural, points
from evenhop.report.wording.trials import why_set_aside
from evenhop.report.wording.verdict import leading_finding

MOST_CARDS = 3
_MOST_TITLES = 3
_TO_THE_ROW = "See its row in the detailed tables"


def finding_sections(audit: AuditRecord) -> list[Section]:
    """The cards, and a line for each other root finding."""
    first = counting(audit)[:MOST_CARDS]
    rest = [each for each in roots(audit.findings) if each not in first]
    return [
        *(
            Section(f"{number}. {headline(audit, finding)}", list(_card(audit, finding)), layout="card")
            for number, finding in enumerate(first, 1)
        ),
        Section("Also found", [headlines(audit, [each for each in rest if not each.minor])]),
        Section("Minor findings", [headlines(audit, [each for each in rest if each.minor])]),
    ]


def more_findings_section(audit: AuditRecord) -> Section:
    rest = [finding for finding in audit.findings if finding not in counting(audit)[:MOST_CARDS]]
    return folded(f"More findings: {len(rest)}", [block for finding in rest for block in _in_full(audit, finding)])


def trials_section(audit: AuditRecord) -> Section:
    tried = [each for each in audit.findings if each.trials]
    blocks = [block for each in tried for block in (Text(f"{headline(audit, each)}.", "For"), trial_table(audit, each))]
    return folded("The fixes that were tried", blocks)


def other_roots(audit: AuditRecord) -> Items:
    """A line for each root finding but the one that the verdict opens with."""
    first = leading_finding(audit.findings)
    # Without one, the verdict names them all.
    others = [each for each in roots(audit.findings) if first is not None and each is not first]
    return replace(headlines(audit, others), tags=["minor" if each.minor else "also" for each in others])


def counting(audit: AuditRecord) -> list[Finding]:
    """The root findings that are not minor, in the order of their numbers."""
    first = leading_finding(audit.findings)
    return sorted((each for each in roots(audit.findings) if not each.minor), key=lambda each: each is not first)


def headlines(audit: AuditRecord, findings: Sequence[Finding]) -> Items:
    def line(finding: Finding) -> str:
        amount = f", by {size(audit, finding)}" if finding.value > 0 else ""
        return f"{headline(audit, finding)}{amount}. {why_set_aside(audit, finding) if finding.minor else ''}".strip()

    return Items([line(each) for each in findings])


def findings_list(findings: Sequence[Finding]) -> Items:
    tags = ["minor" if each.minor else "robust" if each.robust else "may not recur" for each in findings]
    return Items([each.text for each in findings], tags)


def slices_section(audit: AuditRecord) -> Section:
    slices = Items([each.text for each in audit.slices])
    return Section("Other nodes that the model serves badly", [slices])


def notes_section(notes: Sequence[str]) -> Section:
    return folded(f"Before you conclude: {plural(len(notes), 'note')}", [Items(notes)])


def _card(audit: AuditRecord, finding: Finding) -> Iterator[Block]:
    yield Text(finding.text)
    yield from _answers(finding)
    related = [each for each in audit.findings if each.folded_under == audit.findings.index(finding)]
    if related:
        yield Text(f"This also covers {plural(len(related), 'related finding')}, under “More findings”.")
    if is_of_mean(audit, finding):
        yield _other_measures(audit, finding, related)
        yield group_chart(audit, finding.axis, finding.gap)
    else:
        yield from _quoted_figures(audit, finding)
    yield Link(_TO_THE_ROW, row_of(finding))


def _other_measures(audit: AuditRecord, finding: Finding, related: Sequence[Finding]) -> Items:
    titles = dict.fromkeys(audit.measures[each.gap].title for each in related if each.gap != finding.gap)
    return Items([f"{capitalised(title)} differs too." for title in titles], shown=_MOST_TITLES)


def _how_sure(finding: Finding) -> str:
    if not finding.robust:
        return "It is real in this graph, but not shown to be robust, so it may not recur in other communities."
    if finding.low <= 0:
        return "It is robust, but only all the groups' results together show it. This one gap could be nothing."
    return "It is robust."


def _answers(finding: Finding) -> Iterator[Block]:
    yield Text(_how_sure(finding), "How sure")
    yield Text(finding.why or "", "Why")
    for place, step in enumerate(finding.next):
        yield Text(step.text, "Also" if place else "Next")
        yield ShellCommand(step.command or "")


def _quoted_figures(audit: AuditRecord, finding: Finding) -> tuple[Chart, PageTable]:
    """A chart and a table. Both hold every number of the finding's sentence, spelt as it is there."""
    contrast, gap = finding.contrast, size(audit, finding)
    title, confined = capitalised(rate_title(audit, contrast)), among(audit, finding)
    rates = [(nodes_with(audit, finding.axis, rate.group), rate) for rate in quoted_rates(audit, contrast)]
    bars: list[dict[str, object]] = [
        {"group": name, "figures": f"{percent(rate.value)} ({out_of(audit, rate)})", "value": rate.value}
        for name, rate in rates
    ]
    bars.append({"group": "Gap", "figures": f"{gap} ({likely_range(audit, finding)})", **bounds_of(finding)})
    chart = Chart(
        "The two rates and their gap. The thin line is the gap's likely range.",
        "contrast",
        [bar | {"place": place} for place, bar in enumerate(bars)],
        {"x": [title, confined] if confined else [title]},
    )
    rows = [[name, percent(rate.value), out_of(audit, rate)] for name, rate in rates]
    rows += [["Gap", gap, ""], ["95% interval", likely_range(audit, finding), ""]]
    rows += [[f"From {PART_TITLES[part]}", points(value), ""] for part, value in (finding.parts or {}).items()]
    return chart, PageTable(f"{title} {confined}".strip() + ".", ["Nodes with", "Rate", "Count"], rows)


def _in_full(audit: AuditRecord, finding: Finding) -> Iterator[Block]:
    yield Text(finding.text, headline(audit, finding) + (" (minor)" if finding.minor else ""))
    if finding.folded_under is not None:
        yield Text(f"{headline(audit, audit.findings[finding.folded_under])}.", "Goes with")
    yield from _answers(finding)
    yield Link(_TO_THE_ROW, row_of(finding))
