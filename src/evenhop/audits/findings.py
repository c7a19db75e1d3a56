"""From failed tests to findings."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import UNSET, structs

from evenhop.measures.gaps import ALL_GAPS, WIDEST_GAPS, gap_of_column
from evenhop.measures.measure import MEASURES
from evenhop.records.findings import CauseEvidence, Contrast, FindingFigures, QuotedGroup
from evenhop.records.groups import Breakdown
from evenhop.records.record import ROUNDING
from evenhop.stats.contrasts import FoundContrast
from evenhop.stats.estimates import Estimates
from evenhop.stats.testing import Outcome


def make_finding(
    axis: str,
    within: tuple[str, str] | None,
    names: Sequence[str],
    classes: Sequence[str],
    estimates: Estimates,
    outcome: Outcome,
) -> FindingFigures:
    """The finding of a failed test, as yet without its cause.

    `within` is another axis and one of its groups. `names` are those of this axis's groups.
    """
    found = outcome.contrast
    assert found is not None and outcome.class_mix != "explains"
    return FindingFigures(
        **estimates.contrast(found.measure, found.column, found.higher, found.lower)._asdict(),
        axis=axis,
        gap=WIDEST_GAPS[found.measure].name,
        robust=outcome.robust,
        harmed=_harmed(estimates, found),
        p_value=outcome.p_value,
        within=UNSET if within is None else within[0],
        group=UNSET if within is None else within[1],
        contrast=quoted_contrast(estimates, found, names, classes, outcome.class_mix),
        cause="unknown",
        parts=None,
        explained_by=None,
        evidence=CauseEvidence(),
        folded_under=None,
    )


def with_one_interval(
    finding: FindingFigures, breakdown: Breakdown, classes: Sequence[str], positive: int | None
) -> tuple[FindingFigures, Breakdown]:
    """The finding, and the breakdown that it is about.

    Where its two groups differ most, its figure is also a gap in the tables, or several. A figure has one interval, so
    they all get the one that holds each of their own.
    """
    contrast = finding.contrast
    measure = MEASURES[contrast.measure]
    of_its_class = gap_of_column(measure, 0 if contrast.name is None else classes.index(contrast.name), positive)
    same = {
        name: gap
        for name, gap in breakdown.gaps.items()
        if gap and abs(gap.value - finding.value) <= ROUNDING and not ALL_GAPS[name].is_ratio
        if ALL_GAPS[name].measure in (measure, of_its_class.measure)
    }
    if not same:
        return finding, breakdown
    low = max(min(finding.low, *(gap.low for gap in same.values())), 0)
    high = max(gap.high for gap in same.values())
    shared = {name: structs.replace(gap, low=low, high=high) for name, gap in same.items()}
    return structs.replace(finding, low=low, high=high), structs.replace(breakdown, gaps=breakdown.gaps | shared)


def quoted_contrast(
    estimates: Estimates,
    found: FoundContrast,
    names: Sequence[str],
    classes: Sequence[str],
    class_mix: Literal["does_not_explain", "too_few_labels"] | None = None,
) -> Contrast:
    """The record of a contrast: its two rates, with their counts and their groups' names."""
    rates = estimates.of(found.measure).rates
    hits, totals = rates.hits[:, found.column].tolist(), rates.totals[:, found.column].tolist()
    lower, higher = (
        QuotedGroup(names[g], round(hits[g]), round(totals[g]), hits[g] / totals[g], None)
        for g in (found.lower, found.higher)
    )
    of_class = classes[found.column] if found.measure.by_class else None
    return Contrast(found.measure.name, of_class, lower, higher, class_mix)


def _harmed(estimates: Estimates, found: FoundContrast) -> int:
    """About how many nodes would fare better if every group had the higher rate."""
    rates, large = estimates.of(found.measure).rates, estimates.table.large
    values, totals = rates.values[large, found.column], rates.totals[large, found.column]
    if found.measure.better is None:
        # Either outcome may be the harm, so count the decisions that differ from the common rate.
        return round(float(np.abs(values - np.average(values, weights=totals)) @ totals / 2))
    return round(float((rates.values[found.higher, found.column] - values).clip(0) @ totals))
