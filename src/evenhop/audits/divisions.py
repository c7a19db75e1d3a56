"""The divisions of the nodes that an audit tests: each axis, and each attribute within structural groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evenhop.measures.cells import GroupCells
from evenhop.reduce.classifier_cells import CROSSED_WITH_ATTRIBUTES, ClassifierCells, Within
from evenhop.stats.testing import AXIS_LEVEL, INTERSECTION_LEVEL, Outcome, run_tests


class DivisionTest(NamedTuple):
    axis: str
    within: Within | None
    """Another axis and the code of its group, where the test is confined to that group."""
    table: GroupCells
    outcome: Outcome | None
    """None where there is nothing to compare."""


def tests_of(grouped: ClassifierCells[Any], seed: int) -> list[DivisionTest]:
    """A test of each axis, and then of each attribute within each group of homophily and of degree."""
    # The tests have a stream of their own, so that no other figure's draws can change a finding.
    random = np.random.default_rng(seed).spawn(2)[1]

    def run_family(divisions: Sequence[tuple[str, Within | None]], level: float) -> list[DivisionTest]:
        tables = [grouped.table(axis, within) for axis, within in divisions]
        outcomes = run_tests(tables, lambda place: grouped.with_links.table(*divisions[place]), level, random)
        results = zip(divisions, tables, outcomes, strict=True)
        return [DivisionTest(axis, within, table, outcome) for (axis, within), table, outcome in results]

    attributes = [name for name, axis in grouped.axes.items() if axis.attribute is not None]
    intersections = [(name, within) for name in attributes for within in _structural_groups(grouped)]
    of_axes = run_family([(name, None) for name in grouped.axes], AXIS_LEVEL)
    of_intersections = run_family(intersections, INTERSECTION_LEVEL)
    explained = {test.axis for test in of_axes if test.outcome and test.outcome.class_mix == "explains"}
    return of_axes + [_unless_explained(test, explained) for test in of_intersections]


def _structural_groups(grouped: ClassifierCells[Any]) -> list[Within]:
    """The groups of homophily and of degree that have any node."""
    return [
        (axis, int(code))
        for axis in CROSSED_WITH_ATTRIBUTES
        for code in np.flatnonzero(grouped.cells(axis).counts(axis)[:-1])
    ]


def _unless_explained(test: DivisionTest, explained: set[str]) -> DivisionTest:
    """Where labels explain an attribute's gap in decisions, a part with fewer of them does not reopen it."""
    if test.axis in explained and test.outcome and test.outcome.class_mix == "too_few_labels":
        return test._replace(outcome=replace(test.outcome, failed=False, robust=False))
    return test
