"""How good the model is at all. With a positive class that is positives caught, false alarms and precision."""

from dataclasses import replace

from evenhop.measures.axes import ITEM_DEGREE, attribute_of
from evenhop.records.audit import AuditRecord
from evenhop.records.groups import Group, PositiveCounts
from evenhop.records.measures import means_in
from evenhop.report.group_blocks import (
    caption,
    figure_cell,
    group_table,
    heading,
    in_unit,
    interval_or_exact,
    leading_means,
)
from evenhop.report.page import Block, PageTable, Section, Text, count
from evenhop.report.wording.labelling import bounds_in_words
from evenhop.report.wording.phrases import axis_title, percent, plural
from evenhop.report.wording.privacy import fewest_shown, shown
from evenhop.report.wording.units import Unit
from evenhop.report.wording.verdict import is_of_one_label

_POSITIVE_FIRST = ("recall", "precision", "false_positive_rate", "selection_rate", "auc")
_MOST_GROUPS = 12


def overall_section(audit: AuditRecord) -> Section:
    rows = [
        [heading(audit, name), in_unit(figure.value, about, figure), interval_or_exact(figure, about)]
        for name in dict.fromkeys([*(_POSITIVE_FIRST if audit.classes else ()), *audit.overall])
        if (figure := audit.overall.get(name)) and (about := audit.measures[name]) and not is_of_one_label(audit, name)
    ]
    has_means = bool(means_in(audit.measures))
    units = "with shares in percent" if has_means else "in percent"
    overall = PageTable(f"Over all audited nodes, {units}.", ["Measure", "Value", "95% interval"], rows)
    positive = audit.positive_code if audit.labelled else None
    blocks: list[Block] = [overall, _by_group(audit, positive)]
    if positive is not None:
        blocks = [Text(how_well(audit)), _by_group(audit, positive), overall]
    if ITEM_DEGREE in audit.axes:
        blocks.append(replace(group_table(audit, ITEM_DEGREE), caption="Items, by their degree in the training edges."))
    return Section("The measures" if audit.task == "measure" else "How well it does", blocks)


def how_well(audit: AuditRecord) -> str:
    """In a sentence or two, so that a useless model cannot pass for a fair one."""
    if (positive := audit.positive_code) is None or not audit.labelled:
        figure, about = audit.overall.get(audit.lead), audit.measures[audit.lead]
        return f"Overall {about.title} is {Unit(about.is_share).level(figure.value)}." if figure else ""
    positives, caught, false_alarms, flagged = PositiveCounts.of(audit.all_groups, positive)
    if audit.has_weights:
        return _as_estimated(audit)
    text = (
        f"The model flags {flagged:,} of {audit.audited:,} nodes as {audit.positive!r}. It catches {caught:,} of the "
        f"{positives:,} labelled so, and raises {plural(false_alarms, 'false alarm')}"
    )
    if not caught + false_alarms:
        return f"{text}."
    return f"{text}: {percent(caught / (caught + false_alarms))} of the flags that have a label are right."


def _as_estimated(audit: AuditRecord) -> str:
    def figure(name: str) -> str:
        found = audit.overall[name]
        return (
            ""
            if found is None
            else f"{percent(found.value)} (very likely {percent(found.low)} to {percent(found.high)})"
        )

    sentences = [f"The model flags {figure('selection_rate').partition(' ')[0]} of the nodes as {audit.positive!r}."]
    if recall := figure("recall"):
        sentences.append(f"It catches an estimated {recall} of those that are.")
    if precision := figure("precision"):
        sentences.append(f"Of its flags, {precision} are right.")
    return " ".join([*sentences, bounds_in_words(audit)]).strip()


def _by_group(audit: AuditRecord, positive: int | None) -> PageTable:
    """By degree, and by each attribute that has few groups: how the positive class fares, and the means."""
    means = leading_means(audit, audit.axes["degree"])

    def cells(group: Group) -> list[str]:
        of_means = [figure_cell(audit, group, name) for name in means]
        if positive is None:
            return [count(group.nodes), *of_means]
        caught = f"{count(group.correct(positive))} of {count(group.classes[positive].labelled)}"
        recall, precision = (figure_cell(audit, group, name) for name in ("recall", "precision"))
        if audit.has_weights:
            return [
                count(group.labelled),
                recall,
                figure_cell(audit, group, "false_positive_rate"),
                precision,
                *of_means,
            ]
        return [caught, recall, count(group.false_alarms(positive)), precision, *of_means]

    rows = []
    for name, axis in audit.axes.items():
        groups = shown(axis.groups, fewest_shown(audit))
        if (name == "degree" or attribute_of(name) is not None) and len(groups) <= _MOST_GROUPS:
            rows += [[axis_title(name) if group is groups[0] else "", group.name, *cells(group)] for group in groups]
    first = ["Nodes"] if positive is None else ["Caught", "Recall", "False alarms", "Precision"]
    if positive is not None and audit.has_weights:
        first = ["Labels", "Recall", "False-positive rate", "Precision"]
    header = ["By", "Group", *first, *(heading(audit, name) for name in means)]
    return PageTable(caption(audit), header, rows if means or positive is not None else [], labels=2)
