"""One test for each table of groups, corrected for their number and for linked nodes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhop.measures.cells import GroupCells
from evenhop.measures.weights import counts_to_test
from evenhop.stats.chance import holm, independence_test
from evenhop.stats.class_mix import ClassMix, class_mix
from evenhop.stats.contrasts import FoundContrast, strongest_contrast, strongest_in_decisions
from evenhop.stats.robustness import design_effect_of_test

AXIS_LEVEL, INTERSECTION_LEVEL = 0.04, 0.01
"""The two families of tests share a family-wise error rate of 5%."""
_SHARE_FOR_DECISIONS = 0.25
"""Of a family's level, for the second test that unlabelled nodes call for."""
_FEWEST_DRAWS = 2000
WithLinks = Callable[[int], GroupCells]
"""From a table's place, to the same table with its probes. Those are costly, so they are asked for only at need."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How one table's test came out. To fail is to reject that the model ignores the groups."""

    p_value: float
    """Before any correction."""
    nodes: int
    design_effect: float | None
    """None without edges, and where nothing has called for the probes."""
    failed: bool
    """After Holm's correction."""
    robust: bool
    """Whether it also fails with its statistic divided by the design effect."""
    contrast: FoundContrast | None = None
    """What made it fail."""
    class_mix: ClassMix | None = None
    """For a difference in decisions that the labelled nodes do not show by themselves."""


def run_tests(
    tables: Sequence[GroupCells], with_links: WithLinks, level: float, random: np.random.Generator
) -> list[Outcome | None]:
    """Given the label, is the prediction independent of the group? None where there is nothing to compare.

    Few labels cannot answer that, so where some nodes have none, the decisions of all nodes are compared too. A
    difference there stands unless the labels explain it.
    """
    with_labels = _run_family(tables, with_links, level, random, given_label=True)
    labelled = [counts_to_test(table)[table.large, :-1].any() for table in tables]
    unlabelled = [table.counts()[table.large, -1].any() and _counts_nodes(table) for table in tables]
    if not any(unlabelled):
        return with_labels
    level_for_decisions = level * _SHARE_FOR_DECISIONS if any(labelled) else level
    of_decisions = _run_family(tables, with_links, level_for_decisions, random, given_label=False)
    return [
        _combined(table, first, second) if has_unlabelled else first
        for table, first, second, has_unlabelled in zip(tables, with_labels, of_decisions, unlabelled, strict=True)
    ]


def _counts_nodes(table: GroupCells) -> bool:
    return table.sampling is None or table.sampling.stands_for_all


def _combined(table: GroupCells, with_labels: Outcome | None, of_decisions: Outcome | None) -> Outcome | None:
    """The test that speaks for a table. That of decisions does if it alone fails, and class mix is no excuse."""
    if (with_labels and with_labels.failed) or of_decisions is None or of_decisions.contrast is None:
        return with_labels or of_decisions
    mix = class_mix(table, of_decisions.contrast)
    if mix == "explains" and with_labels is not None:
        return replace(with_labels, class_mix=mix)
    return replace(of_decisions, class_mix=mix)


def _run_family(
    tables: Sequence[GroupCells], with_links: WithLinks, level: float, random: np.random.Generator, *, given_label: bool
) -> list[Outcome | None]:
    """A G-test of each table, within each label or over all nodes, with Holm's correction over the tables."""
    # Enough draws that the smallest p-value can pass Holm's first threshold.
    draws = max(_FEWEST_DRAWS, math.ceil(3 * len(tables) / level))
    tests = {}
    for place, table in enumerate(tables):
        by_label = (counts_to_test(table) if given_label else table.counts())[table.large].swapaxes(0, 1)
        strata = by_label[:-1] if given_label else by_label.sum(axis=0, keepdims=True)
        if table.large.sum() >= 2 and strata.any():
            tests[place] = (independence_test(strata, draws, random), int(strata.sum()))
    failed = holm([test.p_value() for test, _ in tests.values()], level)
    effects = {
        place: design_effect_of_test(with_links(place) if has_failed else tables[place], given_label=given_label)
        for place, has_failed in zip(tests, failed, strict=True)
    }
    robust = holm([test.p_value_if_linked(effects[place] or math.inf) for place, (test, _) in tests.items()], level)

    outcomes: list[Outcome | None] = [None] * len(tables)
    strongest = strongest_contrast if given_label else strongest_in_decisions
    for (place, (test, nodes)), has_failed, is_robust in zip(tests.items(), failed, robust, strict=True):
        outcomes[place] = Outcome(
            p_value=test.p_value(),
            nodes=nodes,
            design_effect=effects[place],
            failed=has_failed,
            robust=is_robust,
            contrast=strongest(tables[place]) if has_failed else None,
        )
    return outcomes
