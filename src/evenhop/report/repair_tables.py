"""A repair's tables: who gains and who loses, and the rule itself."""

from collections.abc import Iterator

from msgspec import UNSET

from evenhop.fixes.rule import Rule
from evenhop.records.audit import AuditRecord, RepairRecord
from evenhop.records.groups import Group
from evenhop.report.page import UNDEFINED, PageTable, count
from evenhop.report.wording.phrases import axis_title
from evenhop.report.wording.privacy import FEWEST_SHOWN, shown
from evenhop.report.wording.rule import descriptions, group_title

_NEED_LABELS = {"lost": "Now wrong", "gained": "Now right"}
_CHANGES = {
    "changed": "Changed",
    "nodes": "Nodes",
    "to_positive": "Now positive",
    "from_positive": "No longer positive",
}


def changes_table(audit: AuditRecord, repair: RepairRecord, rule: Rule) -> PageTable:
    has_labels = audit.accuracy is not None
    titles = _NEED_LABELS | _CHANGES if has_labels else _CHANGES
    columns = [key for key in titles if getattr(repair.changes[0], key) is not UNSET]
    rows = [
        [group_title(rule, change.group), *(count(getattr(change, key)) for key in columns)]
        for change in shown(repair.changes)
    ]
    caption = (
        "Who loses and who gains." if has_labels else "What changed. Without labels, nobody can say for the better."
    )
    return PageTable(caption, ["Group", *(titles[key] for key in columns)], rows)


def every_axis_table(audit: AuditRecord, before: AuditRecord) -> PageTable:
    """Counts on these very nodes, with no test of chance."""
    positive = audit.positive_code

    def counts(group: Group) -> list[int]:
        if positive is None:
            return [sum(map(group.correct, range(len(group.classes))))]
        return [group.correct(positive), group.false_alarms(positive), group.predicted(positive)]

    rows = []
    for name, axis in audit.axes.items():
        if name == "degree" and "degree_quantiles" in audit.axes:
            continue
        title = axis_title(name)
        for old, new in zip(before.axes[name].groups, axis.groups, strict=False):
            if new.labelled and new.nodes >= FEWEST_SHOWN:
                size = new.labelled if positive is None else new.classes[positive].labelled
                changes = (f"{count(was)} → {count(now)}" for was, now in zip(counts(old), counts(new), strict=True))
                rows.append([title, new.name, count(size), *changes])
                title = ""
    header = ["Labelled", "Right"] if positive is None else ["Positives", "Caught", "False alarms", "Flagged"]
    return PageTable("Nodes before → after, on every axis.", ["Axis", "Group", *header], rows, labels=2, brief=False)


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
        f"The rule is a threshold on the model's own score, for each group.{was}", ["Group", "Flagged from"], rows
    )


def fix_tables(rule: Rule) -> Iterator[PageTable]:
    for each in descriptions(rule):
        yield PageTable(
            each.caption, each.header, [[UNDEFINED if cell is None else cell for cell in row] for row in each.rows]
        )
