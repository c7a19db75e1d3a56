"""The records of one axis of an audit of means: its groups, gaps, findings and status."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from evenhop.engines.sums import Division
from evenhop.graph import Array
from evenhop.inference.intervals import Interval
from evenhop.inference.means import GroupMeans
from evenhop.inference.shuffled_means import Shuffled, Tested
from evenhop.measures.axes import Axis
from evenhop.results.groups import GroupCoverage
from evenhop.results.task_audit import (
    About,
    Figure,
    FigureGap,
    MeanContrast,
    QuotedMean,
    TaskAxis,
    TaskFindingFigures,
    TaskGroup,
    WorstFigure,
)


@dataclass(frozen=True, eq=False)
class MeasuredAxis:
    axis: Axis
    division: Division
    labelled: Array
    """For each audited node, or each item."""
    means: dict[str, GroupMeans]
    shuffles: dict[str, Shuffled]

    @property
    def to_test(self) -> dict[str, tuple[float, Shuffled]]:
        weights = {name: self.means[name].measure.weight for name in self.shuffles}
        return {name: (weights[name], each) for name, each in self.shuffles.items() if weights[name]}

    def _expected(self, group: int) -> dict[str, float]:
        has_it = {name: each for name, each in self.shuffles.items() if group in each.groups}
        return {name: float(each.expected[each.groups.index(group)]) for name, each in has_it.items()}

    def describe(
        self, about: Mapping[str, About], tested: Tested | None, uneven: tuple[GroupCoverage, GroupCoverage] | None
    ) -> TaskAxis:
        sizes, names = self.division.sizes.tolist(), self.axis.groups.names
        labelled = self.division.count(self.labelled).tolist()
        groups = [
            TaskGroup(
                name,
                sizes[code],
                labelled[code],
                bool(self.division.large[code]),
                {measure: figure(means.mean(code)) for measure, means in self.means.items()},
                self._expected(code),
            )
            for code, name in enumerate((*names, self.axis.undefined[0]) if sizes[-1] else names)
        ]
        gaps = {name: self._gap(name) for name in self.means}
        tolerances = {name: limit for name in self.means if (limit := about[name].tolerance) is not None}
        unsettled = [name for name, limit in tolerances.items() if not self._rules_out(name, gaps[name], limit)]
        worst = {name: means.worst() for name, means in self.means.items() if means.measure.better}
        return TaskAxis(
            groups=groups,
            gaps=gaps,
            worst={name: each and WorstFigure(*each[1], group=names[each[0]]) for name, each in worst.items()},
            cuts=None if self.axis.cuts is None else list(self.axis.cuts),
            undefined=sizes[-1],
            p_value=tested.p_value if tested else None,
            status="gaps"
            if tested and tested.failed
            else "undecided"
            if unsettled or uneven or not tolerances
            else "clear",
            unsettled=unsettled,
            uneven_coverage=uneven,
        )

    def _gap(self, name: str) -> FigureGap | None:
        gap, shuffled = self.means[name].gap(), self.shuffles.get(name)
        p_value = shuffled.p_value() if shuffled and name in self.to_test else None
        return None if gap is None else FigureGap(*gap, shuffled.gap if shuffled else None, p_value)

    def _rules_out(self, name: str, gap: FigureGap | None, tolerance: float) -> bool:
        """A group that is too small, or has no value of the measure, rules out nothing."""
        filled = np.flatnonzero(self.division.sizes[:-1]).tolist()
        return gap is not None and gap.high <= tolerance and self.means[name].present == filled

    def findings(self, tested: Tested) -> Iterator[TaskFindingFigures]:
        for name, is_robust in tested.failed.items():
            means, shuffled = self.means[name], self.shuffles[name]
            low, high = shuffled.extremes
            lower, higher = (
                QuotedMean(
                    self.axis.groups.names[g], int(means.nodes[g]), float(means.values[g]), self._expected(g)[name]
                )
                for g in (low, high)
            )
            yield TaskFindingFigures(
                *means.differences(means.judged)[high, low],
                axis=self.axis.name,
                gap=name,
                robust=is_robust,
                p_value=shuffled.p_value(),
                contrast=MeanContrast(name, lower, higher),
                folded_under=None,
            )


def figure(interval: Interval | None) -> Figure | None:
    return None if interval is None else Figure(*interval)
