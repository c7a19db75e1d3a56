"""One measure's additive sums in each period: all that a monitor may know of the nodes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from evenhop.graph import Array
from evenhop.measures.axes import is_homophily
from evenhop.measures.measure import (
    ACCURACY,
    COVERAGE,
    FALSE_POSITIVE_RATE,
    PRECISION,
    RECALL,
    SELECTION_RATE,
    Direction,
    Measure,
)
from evenhop.measures.period_totals import Strata, Totals
from evenhop.measures.weights import Design, Doubt

EVERYONE = ""
"""Among the axes, the one whose single group has all the nodes."""
SHARE, SCORE, EXTREME_SCORES = "share", "score", "extreme_scores"
_MOST_CLASSES = 12


@dataclass(frozen=True, eq=False)
class PeriodSums:
    name: str
    title: str
    better: Direction | None
    needs_label: bool
    is_rate: bool
    """Whether each node's value is 0 or 1."""
    is_share: bool
    """Whether it lies between 0 and 1."""
    by_axis: Mapping[str, Totals]
    """An axis's groups hold each node once."""
    strata: Mapping[str, Strata] = field(default_factory=dict)
    """By axis, where the nodes are at hand."""


@dataclass(frozen=True, eq=False)
class Observed:
    """What a monitor is made from, whether that came from nodes or from stored audits."""

    graph: str
    task: str
    classes: Sequence[str]
    positive: str | None
    names: Sequence[str]
    """Of the periods."""
    groups: Mapping[str, Sequence[str]]
    """By axis."""
    nodes: Mapping[str, Array]
    """By axis, [period, group]."""
    measures: Sequence[PeriodSums]
    """The first is the one that says most about the model."""
    decided: Array
    """[period, decision]: the number of nodes. Any task but classes has one decision."""
    labelled: Array
    """[period, decision]: how many of those have got a label."""
    designs: Sequence[Design | None]
    doubts: Sequence[Doubt | None]
    is_mature: Array
    """[period]: whether it has had the time to get its labels, as far as that is known."""


def with_a_column_for_each(classes: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The classes that a model with more than two is watched on one by one. Too many would drown each other."""
    return enumerate(classes if 2 < len(classes) <= _MOST_CLASSES else ())


def described_rate(
    measure: Measure, by_axis: Mapping[str, Totals], strata: Mapping[str, Strata] = {}, of_class: str | None = None
) -> PeriodSums:
    name, title = measure.name, measure.title
    if of_class is not None:
        name, title = f"{name}:{of_class}", f"{title} of {of_class!r}"
    return PeriodSums(name, title, measure.better, measure is not SELECTION_RATE, True, True, by_axis, strata)


def shares_of(nodes: Mapping[str, Array]) -> PeriodSums:
    """Of an axis that a period lacks, it has none."""
    by_axis = {
        axis: Totals.of_counts(sizes, sizes.sum(axis=1, keepdims=True) + 0 * sizes)
        for axis, sizes in nodes.items()
        if axis != EVERYONE and not is_homophily(axis)
    }
    return PeriodSums(SHARE, "share of the nodes", None, False, True, True, by_axis)


def coverage_of(by_axis: Mapping[str, Totals]) -> PeriodSums:
    return PeriodSums(COVERAGE, "share of nodes with a prediction", "higher", False, True, True, by_axis)


def rates_to_watch(has_positive: bool) -> list[Measure]:
    """Those that need labels, with the leading one first."""
    return [RECALL, PRECISION, FALSE_POSITIVE_RATE, ACCURACY] if has_positive else [ACCURACY]
