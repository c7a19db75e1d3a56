"""How good the model is at all. With a positive class that is positives caught, false alarms and precision."""

from collections.abc import Sized
from dataclasses import replace

from evenhop.audits.rates_of_records import group_rates, overall_rates
from evenhop.measures.axes import attribute_of
from evenhop.records.audit import AuditRecord
from evenhop.records.groups import Estimate, PositiveCounts
from evenhop.report.page import UNDEFINED, Block, Section, Table, Text, count, hundredths
from evenhop.report.wording.phrases import axis_title, capitalised, measure_title, percent, plural
from evenhop.report.wording.privacy import shown

_POSITIVE_FIRST = ("recall", "precision", "false_positive_rate", "selection_rate", "auc")
_MOST_GROUPS = 12


def overall_section(audit: AuditRecord) -> Section:
    rates = overall_rates(audit)
    rows = [
        [capitalised(measure_title(name)), hundredths(rate.value), _bounds(rate)]
        for name in dict.fromkeys([*_POSITIVE_FIRST, *rates])
        if (rate := rates.get(name))
    ]
    overall = Table("Over all audited nodes, in percent.", ["Measure", "Value", "95% interval"], rows)
    blocks: list[Block] = [overall]
    if (positive := audit.positive_code) is not None and audit.labelled:
        blocks = [Text(_caught(audit, positive)), _by_group(audit, positive), replace(overall, brief=False)]
    return Section("How well it does", blocks, brief=True)


def with_interval(rate: Estimate | None) -> str:
    return UNDEFINED if rate is None else f"{hundredths(rate.value)} ({_bounds(rate)})"


def _bounds(rate: Estimate) -> str:
    return "exact" if rate.low == rate.high else f"{hundredths(rate.low)} to {hundredths(rate.high)}"


def _caught(audit: AuditRecord, positive: int) -> str:
    positives, caught, false_alarms, flagged = PositiveCounts.of(audit.all_groups, positive)
    text = (
        f"The model flags {flagged:,} of {audit.audited:,} nodes as {audit.positive!r}. It catches {caught:,} of the "
        f"{positives:,} labelled so, and raises {plural(false_alarms, 'false alarm')}"
    )
    if not caught + false_alarms:
        return f"{text}."
    return f"{text}: {percent(caught / (caught + false_alarms))} of the flags that have a label are right."


def is_shown_first(name: str, groups: Sized) -> bool:
    """Whether an axis with these groups goes in the first table of a page, beside the overall figures."""
    return (name == "degree" or attribute_of(name) is not None) and len(groups) <= _MOST_GROUPS


def _by_group(audit: AuditRecord, positive: int) -> Table:
    rows = []
    for name, axis in audit.axes.items():
        groups = shown(axis.groups)
        if not is_shown_first(name, groups):
            continue
        for group in groups:
            rates = group_rates(audit, group)
            rows.append(
                [
                    axis_title(name) if group is groups[0] else "",
                    group.name,
                    f"{count(group.correct(positive))} of {count(group.classes[positive].labelled)}",
                    with_interval(rates["recall"]),
                    count(group.false_alarms(positive)),
                    with_interval(rates["precision"]),
                ]
            )
    header = ["By", "Group", "Caught", "Recall", "False alarms", "Precision"]
    return Table("Rates in percent, with 95% intervals.", header, rows, labels=2)
