"""Groups that are too small to show."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from evenhop.records.audit import AuditFigures
from evenhop.records.groups import AuditedAxis, Group, Need
from evenhop.report.wording.phrases import plural
from evenhop.support.errors import listing

FEWEST_SHOWN = 5
"""A page gets forwarded, and a smaller group's row would give away its members' labels and decisions."""
SMALL_GROUPS = f"A group of under {FEWEST_SHOWN} nodes has no row here, so that nobody can be picked out."
Members = Callable[[str, str], str]
"""From an axis and one of its groups, to that group's nodes in words."""


class _Sized(Protocol):
    @property
    def nodes(self) -> int: ...


G = TypeVar("G", bound=_Sized)


def shown(groups: Iterable[G]) -> list[G]:
    return [group for group in groups if group.nodes >= FEWEST_SHOWN]


def shown_needs(axis: AuditedAxis) -> list[Need]:
    names = {group.name for group in shown(axis.groups)}
    return [need for need in axis.needs if need.group in names]


def small_groups(groups: Sequence[Group]) -> str:
    """By name, but for those that are not shown."""
    names = [group.name for group in shown(groups)]
    hidden = f"{plural(len(groups) - len(names), 'group')} of under {FEWEST_SHOWN}" if len(names) < len(groups) else ""
    return " and ".join(filter(None, [listing(names), hidden]))


def unless_small(members: Members, audit: AuditFigures) -> Members:
    """The same words, except that a group which is not shown has no name."""

    def discreetly(axis: str, name: str) -> str:
        groups = audit.axes[axis].groups if axis in audit.axes else []
        is_small = any(group.name == name and 0 < group.nodes < FEWEST_SHOWN for group in groups)
        return f"a group of under {FEWEST_SHOWN} nodes" if is_small else members(axis, name)

    return discreetly
