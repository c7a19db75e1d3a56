"""The ways in which a measure's rates are reduced to one figure of inequality."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from evenhop.graph import Array
from evenhop.measures.margins import Margins
from evenhop.measures.measure import (
    ACCURACY,
    FALSE_POSITIVE_RATE,
    MEASURES,
    RECALL,
    SELECTION_RATE,
    Direction,
    Measure,
    Rates,
)


@dataclass(frozen=True)
class GapKind:
    """The largest group's rate minus the smallest's, or for a ratio the smallest over the largest."""

    name: str
    measure: Measure
    over: Literal["mean", "max", "positive"]
    """How the columns become one: their mean, their largest, or the positive class's alone."""
    is_ratio: bool = False

    @property
    def better(self) -> Direction:
        return "higher" if self.is_ratio else "lower"

    def of_its_columns(self, rates: Rates, positive: int | None) -> Rates:
        """The rates, with only those columns judged that this gap speaks of."""
        if self.over != "positive":
            return rates
        is_its_own = np.arange(rates.judged.shape[1]) == self.measure.column(positive)
        return replace(rates, judged=rates.judged & is_its_own)

    def compared(self, rates: Rates, large: Array, positive: int | None) -> Rates:
        """The rates that the gap is over. A rare positive class is judged on what it has, rather than left out."""
        column = self.measure.column(positive)
        if positive is not None and self.measure.of_a_class and column not in rates.comparable:
            is_positive = np.arange(rates.judged.shape[1]) == column
            rates = replace(rates, judged=np.where(is_positive, (rates.totals > 0) & large[:, None], rates.judged))
        return self.of_its_columns(rates, positive)

    def of(self, rates: Rates, values: Array | None = None) -> Array:
        """The gap between the judged rates.

        Simulated `values`, [draw, group, column], may stand in for `rates.values`. The result is then [draw].
        """
        # With the draws last, each reduction runs over long rows.
        by_column = (rates.values if values is None else values).T
        judged = [by_column[column][rates.judged[:, column]] for column in rates.comparable]
        smallest = np.array([groups.min(axis=0) for groups in judged])
        largest = np.array([groups.max(axis=0) for groups in judged])
        if self.is_ratio:
            ratios = np.divide(smallest, largest, out=np.ones(smallest.shape), where=largest > 0)
            return np.asarray(ratios[0])  # A ratio has one column, the positive class's.
        spreads = largest - smallest
        return np.asarray(spreads.mean(axis=0) if self.over == "mean" else spreads.max(axis=0))

    def value(self, rates: Rates) -> float | None:
        return float(self.of(rates)) if self.is_defined(rates) else None

    def is_defined(self, rates: Rates) -> bool:
        """A gap needs two groups to compare. A ratio also needs a rate above 0."""
        if not len(rates.comparable):
            return False
        return not self.is_ratio or bool(rates.hits[rates.judged].any())


PARITY_MEAN = GapKind("parity_mean", SELECTION_RATE, "mean")
PARITY_MAX = GapKind("parity_max", SELECTION_RATE, "max")
OPPORTUNITY_MEAN = GapKind("opportunity_mean", RECALL, "mean")
OPPORTUNITY_MAX = GapKind("opportunity_max", RECALL, "max")
ACCURACY_GAP = GapKind("accuracy", ACCURACY, "max")
GAPS = {kind.name: kind for kind in (PARITY_MEAN, PARITY_MAX, OPPORTUNITY_MEAN, OPPORTUNITY_MAX, ACCURACY_GAP)}
"""The gaps of any classifier.

The parity gaps are the demographic parity difference (Dwork et al., 2012), and the opportunity gaps are the equal
opportunity difference (Hardt et al., 2016). Of two classes, `opportunity_max` is the equalised odds difference.
"""
WIDEST_GAPS = {kind.measure: kind for kind in GAPS.values() if kind.over == "max"}

_OF_THE_POSITIVE_CLASS = [measure for measure in MEASURES.values() if measure is not ACCURACY]
_RATIO_NAMES = {measure: f"{measure.name.removesuffix('_rate')}_ratio" for measure in _OF_THE_POSITIVE_CLASS}
ALL_GAPS = (
    GAPS
    | {measure.name: GapKind(measure.name, measure, "positive") for measure in _OF_THE_POSITIVE_CLASS}
    | {name: GapKind(name, measure, "positive", is_ratio=True) for measure, name in _RATIO_NAMES.items()}
)
"""With those that need a positive class: each measure's difference, and its ratio."""


def gap_kinds(has_positive: bool) -> list[GapKind]:
    return list((ALL_GAPS if has_positive else GAPS).values())


def gap_of_column(measure: Measure, column: int, positive: int | None) -> GapKind:
    """The narrowest of an audit's gaps that covers this column of a measure."""
    if positive is None or not measure.by_class:
        return WIDEST_GAPS[measure]
    # The negative class's recall is 1 minus the false-positive rate.
    return ALL_GAPS[FALSE_POSITIVE_RATE.name if measure is RECALL and column != positive else measure.name]


def gap_values(counts: Array, min_count: int) -> dict[str, float | None]:
    """The gaps of [group, label, prediction], without their uncertainty."""
    margins = Margins.of_counts(counts)
    return {name: kind.value(kind.measure.rates(margins, min_count)) for name, kind in GAPS.items()}


def label_parity(counts: Array, min_count: int) -> float | None:
    """The parity gap that a perfect classifier would have."""
    margins = Margins.of_counts(counts)
    return PARITY_MEAN.value(SELECTION_RATE.rates(replace(margins, predicted=margins.labelled), min_count))
