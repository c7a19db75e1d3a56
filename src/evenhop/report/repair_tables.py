"""A repair's tables: who gains and who loses, and the rule itself."""

from collections.abc import Iterator

from msgspec import UNSET

from evenhop.measures.axes import column_of
from evenhop.records.audit import AuditRecord, Repair
from evenhop.records.groups import Group
from evenhop.records.lift import LiftRecord
from evenhop.records.remedy import CalibrateRecord, EvenOutRecord
from evenhop.records.repair import RuleWithSummary
from evenhop.records.rule import RULE_READS, RuleRecord
from evenhop.report.page import Block, Table, count, decimal, hundredths
from evenhop.report.wording.lift import SOURCE_TITLES
from evenhop.report.wording.phrases import axis_title, capitalised
from evenhop.report.wording.privacy import FEWEST_SHOWN, shown

_NEED_LABELS = {"lost": "Now wrong", "gained": "Now right"}
_CHANGES = {
    "changed": "Changed",
    "nodes": "Nodes",
    "to_positive": "Now positive",
    "from_positive": "No longer positive",
}


def changes_table(audit: AuditRecord, repair: Repair) -> Table:
    has_labels = audit.accuracy is not None
    titles = _NEED_LABELS | _CHANGES if has_labels else _CHANGES
    columns = [key for key in titles if getattr(repair.changes[0], key) is not UNSET]
    rows = [
        [_plain_group(repair, change.group), *(count(getattr(change, key)) for key in columns)]
        for change in shown(repair.changes)
    ]
    caption = (
        "Who loses and who gains." if has_labels else "What changed. Without labels, nobody can say for the better."
    )
    return Table(caption, ["Group", *(titles[key] for key in columns)], rows)


def every_axis_table(audit: AuditRecord, before: AuditRecord) -> Table:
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
    return Table("Nodes before → after, on every axis.", ["Axis", "Group", *header], rows, labels=2, brief=False)


def thresholds_table(repair: Repair) -> Table:
    present = {change.group for change in repair.changes}
    words = {"all": "every score", "none": "never"}
    rows = [
        [
            _plain_group(repair, each.group),
            words[each.threshold] if isinstance(each.threshold, str) else f"{each.threshold:.4g}",
        ]
        for each in repair.thresholds or ()
        if each.group in present
    ]
    was = "" if repair.rule.threshold is None else f" It was {repair.rule.threshold:g} for all."
    return Table(
        f"The rule is a threshold on the model's own score, for each group.{was}", ["Group", "Flagged from"], rows
    )


def step_tables(repair: Repair) -> Iterator[Block]:
    if isinstance(repair.rule, RuleWithSummary):
        yield _even_out_table(repair, repair.rule)
        return
    for step in repair.rule.steps:
        if isinstance(step, EvenOutRecord):
            yield _even_out_table(repair, step.rule)
        elif isinstance(step, CalibrateRecord):
            yield _calibrate_table(repair, step)
        else:
            yield _lift_table(step)


def _even_out_table(repair: Repair, rule: RuleRecord) -> Table:
    rows = [
        [
            _plain_group(repair, group.name),
            *(f"× {group.factor[name]:.3g} {decimal(group.offset[name], signed=True)}" for name in rule.classes),
        ]
        for group in rule.groups
    ]
    weights = ["weight", *(f"{rule.weights[name]:.3g}" for name in rule.classes)]
    return Table(RULE_READS, ["Group", *rule.classes], [*rows, weights])


def _calibrate_table(repair: Repair, step: CalibrateRecord) -> Table:
    rows = [
        [
            _plain_group(repair, group.name),
            f"{group.temperature:.3g}",
            *(decimal(each, signed=True) for each in group.bias),
        ]
        for group in step.groups
    ]
    header = ["Group", "Temperature", *(f"Bias of {name}" for name in repair.rule.classes)]
    return Table("Calibrate: the new scores are softmax(logits / temperature + bias).", header, rows)


def _lift_table(step: LiftRecord) -> Table:
    rows = []
    for source, gain in step.fitted.gain_by_source.items():
        by_gate = None if step.blend is None else step.blend.weights.get(source)
        weight = by_gate[0] if by_gate else None  # For a node of typical degree and agreement.
        rows.append([capitalised(SOURCE_TITLES[source]), hundredths(gain, signed=True), decimal(weight, 2)])
    caption = "Lift: the points of accuracy that each source alone adds to the model, in cross-validation."
    return Table(caption, ["Source", "Gain", "Weight in the blend"], rows)


def _plain_group(repair: Repair, group: str) -> str:
    """A rule's name for a group, with its axes' titles in place of their keys."""
    for axis in repair.rule.axes:
        title = axis_title(column_of(axis.name))
        group = group.replace(f"{axis.name} ", f"{title} ", 1)
    return group
