"""The groups of a comparison that a team can act on, and the largest harm to one of them."""

from typing import NamedTuple

from evenhop.measures.axes import column_of, is_homophily
from evenhop.records.comparison import Change, ComparisonFigures, GroupChanges


class GroupChange(NamedTuple):
    axis: str
    group: str
    measure: str
    change: Change


def groups_known_in_advance(comparison: ComparisonFigures) -> list[tuple[str, GroupChanges]]:
    """Each once, with its axis. Homophily is hindsight, and the outer quantiles of degree are often its tails."""
    found: dict[tuple[str, str, int], tuple[str, GroupChanges]] = {}
    for name, axis in comparison.axes.items():
        for group in () if is_homophily(name) else axis.every_group:
            found.setdefault((column_of(name), group.name, group.nodes.after), (name, group))
    return list(found.values())


def largest_harm(comparison: ComparisonFigures) -> GroupChange | None:
    """Of the losses that are beyond chance. One in a measure's own unit counts as a share of the larger figure."""

    def size(harm: GroupChange) -> float:
        change, is_share = harm.change, comparison.measures[harm.measure].is_share
        return abs(change.value) / (1 if is_share else max(abs(change.before), abs(change.after)))

    harms = [
        GroupChange(axis, group.name, measure, change)
        for axis, group in groups_known_in_advance(comparison)
        for measure, change in group.measures.items()
        if change is not None and change.shift == "worse"
    ]
    return max(harms, key=size, default=None)
