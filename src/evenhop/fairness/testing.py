"""One test for each axis and each intersection, corrected for their number and for linked nodes."""

import math
from dataclasses import dataclass

import numpy as np

from evenhop.fairness.audited import Audited
from evenhop.fairness.axes import AuditSettings, Axis
from evenhop.fairness.chance import IndependenceTest, holm, independence_test
from evenhop.fairness.dependence import Dependence
from evenhop.graph import Array, Graph

AXIS_LEVEL, INTERSECTION_LEVEL = 0.04, 0.01
_FEWEST_DRAWS = 2000


@dataclass(eq=False)
class Tested:
    """An axis, or an attribute within one group of another axis."""

    axis: Axis
    within: tuple[Axis, int] | None
    codes: Array
    """Each audited node's group, or -1."""
    counts: Array
    large: Array
    """Which groups are large enough to judge."""
    test: IndependenceTest | None = None
    nodes: int = 0
    design_effect: float | None = None
    failed: bool = False
    robust: bool = False


def measure_dependence(graph: Graph, audited: Audited, settings: AuditSettings) -> Dependence | None:
    random = np.random.default_rng(settings.seed).spawn(2)[0]
    return Dependence(graph.adjacency, audited.rows, random) if graph.ready is None else None


def run_tests(
    audited: Audited, axes: dict[str, Axis], dependence: Dependence | None, settings: AuditSettings
) -> list[Tested]:
    random = np.random.default_rng(settings.seed).spawn(2)[1]
    # Unlabelled nodes are tested only where there are no others: their class mix would pass for bias.
    labelled = audited.labels >= 0
    testable, strata = (labelled, slice(-1)) if labelled.any() else (~labelled, slice(None))

    def test(axis: Axis, within: tuple[Axis, int] | None, draws: int) -> Tested:
        codes = axis.groups.codes[audited.rows]
        if within is not None:
            codes = np.where(within[0].groups.codes[audited.rows] == within[1], codes, -1)
        counts = audited.counts(codes, len(axis.groups.names))
        result = Tested(axis, within, codes, counts, counts.sum(axis=(1, 2)) >= settings.min_count)
        if result.large.sum() >= 2:
            result.test = independence_test(counts[result.large, strata].swapaxes(0, 1), draws, random)
            result.nodes = int(counts[result.large, strata].sum())
            if dependence is not None:
                rows = np.flatnonzero(np.append(result.large, False)[codes] & testable)
                result.design_effect = dependence.design_effect(
                    dependence.smoothness(axis.groups.codes), rows, audited.labels[rows], audited.predicted[rows]
                )
        return result

    def family(members: list[tuple[Axis, tuple[Axis, int] | None]], level: float) -> list[Tested]:
        # Enough draws that the smallest p-value can pass Holm's first threshold.
        results = [test(*member, max(_FEWEST_DRAWS, math.ceil(3 * len(members) / level))) for member in members]
        tests = [(result, result.test) for result in results if result.test]
        failed = holm([each.p_value() for _, each in tests], level)
        robust = holm([each.p_value(result.design_effect or math.inf) for result, each in tests], level)
        for (result, _), has_failed, is_robust in zip(tests, failed, robust, strict=True):
            result.failed, result.robust = has_failed, is_robust
        return results

    crossed: list[tuple[Axis, tuple[Axis, int] | None]] = [
        (axis, (within, int(code)))
        for name, axis in axes.items()
        if name.startswith("attribute:")
        for within in (axes["homophily"], axes["degree"])
        for code in np.flatnonzero(within.groups[audited.rows].sizes())
    ]
    return family([(axis, None) for axis in axes.values()], AXIS_LEVEL) + family(crossed, INTERSECTION_LEVEL)
