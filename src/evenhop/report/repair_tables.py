"""A repair's tables: who gains and who loses, and the rule itself."""

from collections.abc import Iterator

from evenhop.fixes.rule import Rule
from evenhop.records.audit import AuditRecord, RepairRecord
from evenhop.records.groups import Group
from evenhop.report.page import UNDEFINED, PageTable, count
from evenhop.report.wording.phrases import axis_title
from evenhop.report.wording.privacy import fewest_shown
from evenhop.report.wording.repair_outcome import knows_errors
from evenhop.report.wording.rule import descriptions, group_title


def gains_and_losses(audit: AuditRecord, repair: RepairRecord, axis: str) -> PageTable:
    """In the audit's own groups. They are counts on these very nodes, or estimates of those, with no test of chance."""
    positive, has_labels = audit.positive_code, knows_errors(audit)
    changes = {each.group: each for each in repair.changes_by_axis or () if each.axis == axis}

    def counts(group: Group) -> dict[str, int]:
        if positive is None:
            return {"Right": sum(map(group.correct, range(len(group.classes))))} if has_labels else {}
        of_labelled = {"Caught": group.correct(positive), "False alarms": group.false_alarms(positive)}
        return (of_labelled if has_labels else {}) | {"Flagged": group.predicted(positive)}

    rows = []
    for old, new in zip(repair.before.axes[axis].groups, audit.axes[axis].groups, strict=False):
        row = {"Group": new.name, "Nodes": count(new.nodes)}
        if change := changes.get(new.name):
            moved = (
                {"Now wrong": change.lost, "Now right": change.gained} if has_labels else {"Changed": change.changed}
            )
            row |= {title: count(nodes) for title, nodes in moved.items() if nodes is not None}
        if positive is not None and has_labels:
            row["Positives"] = count(round(new.classes[positive].size))
        row |= {title: f"{count(was)} → {count(counts(new)[title])}" for title, was in counts(old).items()}
        if new.nodes >= fewest_shown(audit):
            rows.append(row)
    header = list(rows[0]) if rows else []
    cells = [[row.get(title, UNDEFINED) for title in header] for row in rows]
    estimates = " Counts that need a label are rough estimates." if has_labels and audit.has_weights else ""
    return PageTable(f"Nodes by {axis_title(axis)}, before → after.{estimates}", header, cells)


def thresholds_table(repair: RepairRecord, rule: Rule) -> PageTable:
    present = {change.group for change in repair.changes}
    words = {"all": "every score", "none": "never"}
    rows = [
        [
            group_title(rule, each.group),
            words[each.threshold] if isinstance(each.threshold, str) else f"{each.threshold:.4g}",
        ]
        for each in repair.thresholds or ()
        if each.group in present
    ]
    was = "" if rule.threshold is None else f" It was {rule.threshold:g} for all."
    return PageTable(
        f"The rule is a threshold on the model's own score, for each group.{was}",
        ["The rule's group", "Flagged from"],
        rows,
    )


def fix_tables(rule: Rule) -> Iterator[PageTable]:
    for each in descriptions(rule):
        yield PageTable(
            each.caption, each.header, [[UNDEFINED if cell is None else cell for cell in row] for row in each.rows]
        )
