"""Rates that got worse inside an intersection between two audits of the same nodes. A comparison tests none of them."""

from collections.abc import Iterator
from typing import NamedTuple

from evenhop.measures.measure import MEASURES
from evenhop.records.audit import AuditFigures
from evenhop.records.groups import Estimate, Group, Intersection


class Loss(NamedTuple):
    intersection: Intersection
    group: str
    measure: str
    before: Estimate
    after: Estimate

    @property
    def size(self) -> float:
        return abs(self.after.value - self.before.value)

    @property
    def is_sure(self) -> bool:
        """Whether the intervals before and after do not overlap."""
        return self.after.high < self.before.low or self.after.low > self.before.high


def losses_within(after: AuditFigures, before: AuditFigures) -> Iterator[Loss]:
    groups_before = {
        (intersection.axis, intersection.within, intersection.group, group.name): group
        for intersection in before.intersections
        for group in intersection.groups
    }
    for intersection in after.intersections:
        for group in intersection.groups:
            old = groups_before.get((intersection.axis, intersection.within, intersection.group, group.name))
            for measure, was, now in _worsened(old, group):
                yield Loss(intersection, group.name, measure, was, now)


def _worsened(before: Group | None, after: Group) -> Iterator[tuple[str, Estimate, Estimate]]:
    """The measures in which a group got worse, with each rate outside the other's interval.

    Both audits are of the same nodes, so to ask that the intervals part would hide real losses.
    """
    if before is None:
        return
    for name, measure in MEASURES.items():
        was, now = before.measures.get(name), after.measures.get(name)
        if was and now and measure.better:
            lower, higher = (now, was) if measure.better == "higher" else (was, now)
            if lower.value < higher.low and lower.high < higher.value:
                yield name, was, now
