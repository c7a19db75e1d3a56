"""What an audit's measures are. Whatever gates, compares, words or draws a figure learns from these what it is."""

from collections.abc import Container, Mapping
from typing import Literal, NamedTuple

from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.measure import ACCURACY, BALANCED_ACCURACY, COVERAGE, MEASURES, RECALL, Direction
from evenhop.records.record import NotNegative, Record
from evenhop.support.options import VerdictOptions


class MeasureDescription(Record, frozen=True):
    """What a measure is."""

    title: str
    """The measure, in words."""
    family: Literal["rate", "mean"]
    """A `rate` is one count of nodes divided by another, as a classifier's measures are. A `mean` is that of a value
    for each node, or one of your `metrics`. Each family has a test of its own."""
    better: Literal["higher", "lower"] | None
    """Which direction is better. Null if neither is, or if nobody has said."""
    is_share: bool
    """Whether it is a share, from 0 to 1. Otherwise it is in the data's own unit."""
    stratum: str | None
    """What nodes must have in common to be compared when chance is judged, such as their `true values`. Null if all
    nodes are compared."""
    tolerance: NotNegative | None
    """The largest gap that a `clear` axis may still have, in the measure's unit. Null for a measure that `clear` does
    not rest on."""


Measures = Mapping[str, MeasureDescription]


def described_rates(tolerance: float) -> dict[str, MeasureDescription]:
    """The measures of a classifier."""
    return {
        name: MeasureDescription(
            each.title, "rate", each.better, True, "true classes", 2 * tolerance if each in (ACCURACY, RECALL) else None
        )
        for name, each in MEASURES.items()
    } | {
        name: MeasureDescription(name.replace("_", " "), "rate", "higher", is_share=True, stratum=None, tolerance=None)
        for name in (BALANCED_ACCURACY, COVERAGE)
    }


RATES = described_rates(VerdictOptions.tolerance.default)


class GapDescription(NamedTuple):
    measure: str
    better: Direction | None
    is_ratio: bool = False
    over_classes: str | None = None
    """`mean` or `max`, for a gap that is made of one for each class."""


def leading_measure(measures: Measures, positive: str | None) -> str:
    """The name of the one that says most about a model."""
    return next(iter(measures)) if positive is None else RECALL.name


def means_in(measures: Measures) -> list[str]:
    return [name for name, about in measures.items() if about.family == "mean"]


def with_a_worst(measures: Measures, of_groups: Container[str]) -> dict[str, Direction]:
    """Of the measures that groups have, those by which one can be the worst, with their better directions."""
    return {
        name: about.better
        for name, about in measures.items()
        if about.better and name in of_groups and name not in (BALANCED_ACCURACY, COVERAGE)
    }


def gaps_in(measures: Measures) -> list[str]:
    """The names of the gaps that these measures may have. A rate has several, and a mean one of its own name."""
    rates = {name for name, about in measures.items() if about.family == "rate"}
    return [*(name for name, kind in ALL_GAPS.items() if kind.measure.name in rates), *means_in(measures)]


def describe_gap(name: str, measures: Measures) -> GapDescription:
    if name in measures and measures[name].family == "mean":
        # A gap in a mean that is only shown, such as exposure, may be as a perfect model would have it.
        return GapDescription(name, None if measures[name].tolerance is None else "lower")
    kind = ALL_GAPS[name]
    over_classes = kind.over if kind.measure.by_class and kind.over != "positive" else None
    return GapDescription(kind.measure.name, kind.better, kind.is_ratio, over_classes)
