"""Slices that nobody asked about: sought on one half of the labelled nodes, and tested on the other."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from evenhop.audits.findings import quoted_contrast
from evenhop.graph import Array
from evenhop.graph.groups import Grouping
from evenhop.measures.axes import column_of
from evenhop.measures.cells import HALF, LABEL, Cells
from evenhop.measures.weights import counts_to_test
from evenhop.records.findings import Condition, SliceFigures
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.reduce.covariates import Covariates
from evenhop.stats.chance import holm, independence_test
from evenhop.stats.contrasts import strongest_failure
from evenhop.stats.estimates import Estimates
from evenhop.stats.slices import Conditions, SliceSearch, is_inside
from evenhop.support.errors import NeedsMemoryError

_LEVEL, _DRAWS, _MOST_SLICES = 0.04, 2000, 3


def find_slices(
    grouped: ClassifierCells[Any],
    covariates: Covariates[Any],
    with_findings: Collection[str],
    random: np.random.Generator,
) -> list[SliceFigures] | None:
    """The slices that fail their test, or None where a database has too many combinations of columns to hand over."""
    if grouped.weighing.design == "unknown":
        return []
    columns = covariates.columns
    try:
        everyone = covariates.cells([*columns, HALF])
    except NeedsMemoryError:
        return None
    cells = everyone.where((everyone.keys[HALF] == 0) & (everyone.keys[LABEL] < len(grouped.classes)))
    if not len(cells.nodes):
        return []

    ordered = [key for key, each in columns.items() if each.grouping.ranges is not None]
    fewest = 2 * grouped.min_count
    in_advance = SliceSearch(cells, [key for key in columns if key != "homophily"], ordered, fewest)
    in_hindsight = SliceSearch(cells, columns, ordered, fewest)
    known = {"homophily", *map(column_of, with_findings)}
    candidates = in_advance.best(lambda conditions: len(conditions) > 1 or known.isdisjoint(conditions))
    # Homophily would win every split, and says little of whom to help. So it gets one slice, the last.
    candidates += in_hindsight.best(lambda conditions: len(conditions) > 1 and "homophily" in conditions)[:1]

    tested = [
        _test_slice(conditions, everyone, grouped.classes, covariates, random)
        for conditions in candidates[:_MOST_SLICES]
    ]
    failed = holm([each.p_value if each else 1 for each in tested], _LEVEL)
    return [each for each, has_failed in zip(tested, failed, strict=True) if each and has_failed]


def _test_slice(
    conditions: Conditions,
    everyone: Cells,
    classes: Sequence[str],
    covariates: Covariates[Any],
    random: np.random.Generator,
) -> SliceFigures | None:
    """The slice's figures on the half that the search did not see, or None if it does no worse there."""
    table = covariates.slice_table(conditions)
    contrast = strongest_failure(table, 0)
    if contrast is None:
        return None
    estimates = Estimates(table, random)
    counts = counts_to_test(table)[:2, :-1]
    right, labelled = np.einsum("gcc->cg", counts), counts.sum(axis=2).T  # [class, inside and outside]
    test = independence_test(np.stack([right, labelled - right], axis=-1), _DRAWS, random)
    value, low, high, _ = estimates.contrast(contrast.measure, contrast.column, contrast.higher, contrast.lower)
    return SliceFigures(
        conditions=[_condition(key, covariates.columns[key].grouping, groups) for key, groups in conditions.items()],
        nodes=int(everyone.nodes[is_inside(conditions, everyone.keys)].sum()),
        value=value,
        low=low,
        high=high,
        p_value=test.p_value_if_linked(estimates.of(contrast.measure).effects.of_gap[contrast.column]),
        contrast=quoted_contrast(estimates, contrast, ("inside", "outside"), classes),
    )


def _condition(column: str, grouping: Grouping, groups: Array) -> Condition:
    chosen = np.flatnonzero(groups)
    if grouping.ranges is None:
        return Condition(column, [grouping.names[code] for code in chosen], None, None)
    return Condition(column, None, grouping.ranges[chosen[0]][0], grouping.ranges[chosen[-1]][1])
