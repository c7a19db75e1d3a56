"""What a family of tests gives to an audit. Rates are tested from cells, and means from sums."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evenhop.measures.axes import Axis
from evenhop.records.findings import FindingFigures
from evenhop.records.groups import Breakdown, Estimate, Group, Need
from evenhop.records.measures import Measures
from evenhop.stats.intervals import Interval


class AxisPart(NamedTuple):
    """One axis, in one family's measures."""

    axis: Axis
    breakdown: Breakdown
    rest: Group | None
    unsettled: Sequence[str]
    needs: Sequence[Need] = ()
    label_determines_it: bool = False


class FamilyFigures(NamedTuple):
    measures: Measures
    overall: Mapping[str, Estimate | None]
    axes: Mapping[str, AxisPart]
    findings: Sequence[FindingFigures]
    own_keys: Mapping[str, Any]
    """The keys of the audit that only this family fills."""


def estimate(interval: Interval | None) -> Estimate | None:
    return None if interval is None else Estimate(*interval)


def interval_of(figure: Estimate | None, cases: int = 0) -> Interval | None:
    """`cases` stands in where the figure's own are not known."""
    if figure is None:
        return None
    return Interval(figure.value, figure.low, figure.high, cases if figure.cases is None else figure.cases)
