"""The rule inside a repair's audit, in a page's words."""

from evenhop.fixes.base import Description, Titles
from evenhop.fixes.groups import group_names
from evenhop.fixes.rule import Rule
from evenhop.measures.axes import column_of
from evenhop.records.repair import RepairAccount
from evenhop.report.wording.phrases import axis_title, gap_title, joined
from evenhop.support.documents import decode


def rule_of(repair: RepairAccount) -> Rule:
    return decode(repair.rule, Rule, "`repair.rule` in the audit")


def descriptions(rule: Rule) -> list[Description]:
    """One for each fix."""
    groups = [group_title(rule, name) for name in group_names(rule.axes)]
    axes = joined([axis_title(axis.name) for axis in rule.axes])
    return [
        fix.describe(Titles(rule.classes, groups, axes, gap_title(fix.aim) if fix.aim else "")) for fix in rule.fixes
    ]


def group_title(rule: Rule, group: str) -> str:
    """A rule's name for a group, with its axes' titles in place of their keys."""
    for axis in rule.axes:
        group = group.replace(f"{axis.name} ", f"{axis_title(column_of(axis.name))} ", 1)
    return group
