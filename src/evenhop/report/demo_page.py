"""The demo's ending: the bias found, and what the lift did about it."""

from evenhop.records.audit import AuditRecord
from evenhop.report.finding_sections import other_roots
from evenhop.report.page import Block, Page, Text
from evenhop.report.wording.repair_outcome import outcome, what_it_was

_WHAT_REMAINS = "A lift adds evidence, and does not make groups equal. The second report shows the gaps that remain."


def demo_page(repaired: AuditRecord) -> Page:
    repair = repaired.repair
    assert repair
    summary: list[Block] = [
        other_roots(repair.before),
        Text(what_it_was(repaired, repair), "Lifted"),
        *map(Text, outcome(repaired, repair)),
        Text(_WHAT_REMAINS),
    ]
    return Page("A GCN on a graph with planted bias", repair.before.verdict, [], summary=summary)
