"""Every fix that was tried on a finding, whether it helped or not."""

from evenhop.records.audit import AuditRecord
from evenhop.records.findings import Finding
from evenhop.records.trials import Fall
from evenhop.report.page import PageTable, count, hundredths
from evenhop.report.wording.phrases import axis_title, joined


def trial_table(audit: AuditRecord, finding: Finding) -> PageTable:
    def cell(fall: Fall) -> str:
        return f"{hundredths(fall.value)} ({hundredths(fall.low)} to {hundredths(fall.high)})"

    rows = [
        [
            f"{each.fix} by {joined([axis_title(axis) for axis in each.axes])}"
            if each.axes
            else each.fix + ", less guarded" * bool(each.guard),
            "yes" if each.helps else "no",
            *map(cell, (each.group, each.gap, each.overall)),
            count(each.changed),
        ]
        for each in finding.trials
    ]
    caption = (
        f"The fixes, tried on {audit.trials.judged_on:,} labelled nodes: how many points each took off the weighted "
        "errors and the gap, with 95% intervals."
    )
    header = ["Fix", "Offered", "Errors of these nodes", "Gap", "Errors of all nodes", "Decisions changed"]
    return PageTable(caption, header, rows, labels=2, brief=False)
