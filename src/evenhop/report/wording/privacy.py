"""Groups that are too small to show. A page gets forwarded, and their figures would give away their members'."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import ComparisonFigures, GroupChanges
from evenhop.records.groups import SMALL_GROUPS, AuditedAxis, Group, Need
from evenhop.report.wording.phrases import plural
from evenhop.support.errors import listing
from evenhop.support.options import GroupingOptions

FEWEST_NAMED = 5
"""A smaller group's name may be a person's."""


class _Sized(Protocol):
    @property
    def nodes(self) -> int: ...


G = TypeVar("G", bound=_Sized)


def fewest_shown(result: AuditFigures | ComparisonFigures) -> int:
    """The size from which a group's outcomes are shown."""
    min_count = result.settings.min_count if isinstance(result, AuditFigures) else result.min_count
    return max(math.ceil(min_count or GroupingOptions().min_count), FEWEST_NAMED)


def what_is_not_shown(result: AuditFigures | ComparisonFigures) -> str:
    return f"A group of under {fewest_shown(result)} nodes has no row here, so that nobody can be picked out."


def shown(groups: Iterable[G], least: int = FEWEST_NAMED) -> list[G]:
    return [group for group in groups if group.nodes >= least]


def shown_changes(groups: Iterable[GroupChanges], least: int) -> list[GroupChanges]:
    return [group for group in groups if min(group.nodes.before, group.nodes.after) >= least]


def shown_needs(axis: AuditedAxis) -> list[Need]:
    names = {group.name for group in shown(axis.groups)}
    return [need for need in axis.needs if need.group in names]


def small_groups(groups: Sequence[Group]) -> str:
    """By name, but for the smallest."""
    names = [group.name for group in shown(groups)]
    hidden = f"{plural(len(groups) - len(names), 'group')} of under {FEWEST_NAMED}" if len(names) < len(groups) else ""
    return " and ".join(filter(None, [listing(names), hidden]))


def if_small(result: AuditFigures | ComparisonFigures, axis: str | None, name: str | None) -> str:
    """What to call a group whose outcomes are not shown. Empty for any other."""
    if axis is None or axis not in result.axes:
        return ""
    least, found = fewest_shown(result), result.axes[axis]
    sizes = {
        group.name: group.nodes if isinstance(group, Group) else min(group.nodes.before, group.nodes.after)
        for group in (*found.groups, found.rest)
        if group is not None
    }
    pooled = sum(size for size in sizes.values() if size < least) if name == SMALL_GROUPS else 0
    return f"a group of under {least} nodes" if 0 < sizes.get(name or "", pooled) < least else ""
