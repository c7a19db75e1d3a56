"""The records of one axis in the family of means: its groups, gaps and findings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evenhop.audits.family import AxisPart, estimate
from evenhop.measures.axes import Axis
from evenhop.records.findings import CauseEvidence, Contrast, FindingFigures, QuotedGroup
from evenhop.records.groups import Breakdown, Gap, Group
from evenhop.records.measures import Measures
from evenhop.reduce.sums import Division
from evenhop.stats.intervals import Interval
from evenhop.stats.means import GroupMeans
from evenhop.stats.shuffled_means import AxisOutcome, PermutationTest, WeightedTests


class MeasuredRest(NamedTuple):
    """The nodes that an axis leaves out, as a division with one group."""

    division: Division[Any]
    means: dict[str, GroupMeans]


@dataclass(frozen=True, eq=False)
class MeasuredAxis:
    """An axis with each measure's means and test, before the tests are corrected for the number of axes."""

    axis: Axis
    division: Division[Any]
    means: dict[str, GroupMeans]
    tests: dict[str, PermutationTest]
    """A user's metric has none, nor has a measure with fewer than two large groups."""
    rest: MeasuredRest | None

    @property
    def weighted_tests(self) -> WeightedTests:
        """The tests that can make a finding. A measure that is only shown has no weight."""
        weights = {name: self.means[name].measure.weight for name in self.tests}
        return {name: (weights[name], test) for name, test in self.tests.items() if weights[name]}

    def describe(self, measures: Measures, outcome: AxisOutcome | None) -> AxisPart:
        gaps = {name: self._gap(name, outcome) for name in self.means}
        tolerances = {name: limit for name in self.means if (limit := measures[name].tolerance) is not None}
        unsettled = [name for name, limit in tolerances.items() if not self._rules_out(name, gaps[name], limit)]
        p_value = outcome.p_value if outcome else None
        breakdown = Breakdown(self._groups(), gaps, None, p_value, design_effect=None, effective_nodes=None)
        return AxisPart(self.axis, breakdown, self._rest(), unsettled)

    def findings(self, outcome: AxisOutcome) -> Iterator[FindingFigures]:
        for name, is_robust in outcome.failed.items():
            test = self.tests[name]
            lower, higher = test.extremes
            quoted, _ = self._quoted_gap(name)
            yield FindingFigures(
                **quoted._asdict(),
                axis=self.axis.name,
                gap=name,
                robust=is_robust,
                harmed=None,
                p_value=test.p_value(),
                contrast=Contrast(name, None, self._quoted(name, lower), self._quoted(name, higher), None),
                cause=None,
                parts=None,
                explained_by=None,
                evidence=CauseEvidence(),
                folded_under=None,
            )

    def _quoted_gap(self, name: str) -> tuple[Interval, bool]:
        """The difference that a finding quotes, and whether it is also the axis's gap. A figure has one interval."""
        means, (lower, higher) = self.means[name], self.tests[name].extremes
        pair, gap = means.differences(means.judged)[higher, lower], means.gap()
        if gap is None or gap.value != pair.value:
            return pair, False
        return gap._replace(low=max(pair.low, 0)), True

    def _groups(self) -> list[Group]:
        sizes, labelled = self.division.sizes.tolist(), self.division.labelled.tolist()
        names = list(self.axis.groups)
        if sizes[-1]:
            names.append(self.axis.undefined)
        return [
            Group(
                name=name,
                nodes=sizes[code],
                labelled=labelled[code],
                in_gaps=bool(self.division.large[code]),
                classes=[],
                measures={measure: estimate(means.mean(code)) for measure, means in self.means.items()},
                expected=self._expected(code),
            )
            for code, name in enumerate(names)
        ]

    def _rest(self) -> Group | None:
        if self.rest is None or not self.rest.division.sizes[0]:
            return None
        return Group(
            name=str(self.axis.rest),
            nodes=int(self.rest.division.sizes[0]),
            labelled=int(self.rest.division.labelled[0]),
            in_gaps=False,
            classes=[],
            measures={measure: estimate(means.mean(0)) for measure, means in self.rest.means.items()},
            expected={},
        )

    def _expected(self, group: int) -> dict[str, float]:
        """For each measure that the group is tested in, the mean that a model blind to the groups would give it."""
        tests = {name: test for name, test in self.tests.items() if group in test.groups}
        return {name: float(test.expected[test.groups.index(group)]) for name, test in tests.items()}

    def _gap(self, name: str, outcome: AxisOutcome | None) -> Gap | None:
        gap, test = self.means[name].gap(), self.tests.get(name)
        if gap is None:
            return None
        if outcome is not None and name in outcome.failed:
            quoted, is_the_gap = self._quoted_gap(name)
            gap = quoted if is_the_gap else gap
        p_value = test.p_value() if test and name in self.weighted_tests else None
        return Gap(**gap._asdict(), chance=test.chance_gap if test else None, p_value=p_value)

    def _rules_out(self, name: str, gap: Gap | None, tolerance: float) -> bool:
        """A group that is too small, or has no value of the measure, rules out nothing."""
        filled = np.flatnonzero(self.division.sizes[:-1]).tolist()
        return gap is not None and gap.high <= tolerance and self.means[name].present == filled

    def _quoted(self, name: str, group: int) -> QuotedGroup:
        means = self.means[name]
        return QuotedGroup(
            group=self.axis.groups[group],
            hits=None,
            nodes=int(means.nodes[group]),
            value=float(means.values[group]),
            expected=self._expected(group)[name],
        )
