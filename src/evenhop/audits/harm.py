"""The groups of a comparison that a team can act on, and the largest harm to one of them."""

import math
from typing import NamedTuple

from evenhop.measures.axes import column_of, is_homophily
from evenhop.records.comparison import Change, ComparisonFigures, GroupChanges
from evenhop.stats.contrasts import LEAST_RATIO


class PossibleLoss(NamedTuple):
    axis: str
    group: GroupChanges
    measure: str
    most: float
    """The worse end of the change's interval, or infinity where the cases are too few to have one."""
    share: float
    """The same, on the scale of the tolerance."""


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


def scale_of(comparison: ComparisonFigures, measure: str, change: Change) -> float:
    """A change in a measure's own unit counts as a share of the larger figure."""
    return 1 if comparison.measures[measure].is_share else max(abs(change.before), abs(change.after)) or 1


def largest_harm(comparison: ComparisonFigures) -> GroupChange | None:
    """Of the losses that are beyond chance."""
    harms = [
        GroupChange(axis, group.name, measure, change)
        for axis, group in groups_known_in_advance(comparison)
        for measure, change in group.measures.items()
        if change is not None and change.shift == "worse"
    ]
    return max(harms, key=lambda it: abs(it.change.value) / scale_of(comparison, it.measure, it.change), default=None)


def is_minor(comparison: ComparisonFigures, measure: str, change: Change, *, is_of_gap: bool) -> bool:
    """Whether its whole interval is within the tolerance. A rate that goes from 0.5% to 3.5% is no minor change."""
    smaller, larger = sorted([abs(change.before), abs(change.after)])
    is_within = max(-change.low, change.high) <= comparison.tolerance * scale_of(comparison, measure, change)
    return is_within and (is_of_gap or smaller >= LEAST_RATIO * larger)


def possible_losses(comparison: ComparisonFigures) -> list[PossibleLoss]:
    """For each group that is known at decision time, in each measure that has a better direction."""
    losses = []
    for axis, group in groups_known_in_advance(comparison):
        for measure, change in group.measures.items():
            better = comparison.measures[measure].better
            if better is None or comparison.differences.get(measure) is None:
                continue
            most = share = math.inf
            if change and (change.cases is None or change.cases >= (comparison.min_count or 0)):
                most = max(-change.low if better == "higher" else change.high, 0)
                share = most / scale_of(comparison, measure, change)
            losses.append(PossibleLoss(axis, group, measure, most, share))
    return losses
