"""Which nodes lack a prediction. Left out, the hard ones would make any model look good."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.records.groups import Coverage, GroupCoverage
from evenhop.reduce.audited import Selected
from evenhop.reduce.grouped import Grouped
from evenhop.stats.chance import independence_test
from evenhop.stats.intervals import Interval, critical_value, wilson

_LEVEL, _DRAWS = 0.002, 2000
_NOTABLE = 0.05
"""Of the better covered group's share."""


def overall_coverage(audited: Selected[Any]) -> Interval:
    """It is a fact about the file, so its interval has no width."""
    return Interval(audited.coverage, audited.coverage, audited.coverage, audited.due)


class MissingPredictions:
    def __init__(self, grouped: Grouped[Any], audited: Selected[Any], axes: Iterable[str]) -> None:
        self._classes = grouped.graph.classes
        self._counts = {} if audited.coverage == 1 else {name: grouped.coverage_counts(audited, name) for name in axes}

    def coverage(self) -> list[Coverage]:
        """That of all the nodes and of every group, or nothing if no node lacks a prediction."""
        if not self._counts:
            return []
        anyone = self._counts["degree_quantiles"]
        found = list(self._of_group(None, None, anyone.due.sum(axis=0), anyone.predicted.sum(axis=0)))
        for axis, counts in self._counts.items():
            for name, due, predicted in zip(counts.names, counts.due, counts.predicted, strict=True):
                found += self._of_group(axis, name, due, predicted)
        return found

    def _of_group(self, axis: str | None, group: str | None, due: Array, predicted: Array) -> Iterator[Coverage]:
        """The group's own, and that of each class in it that surely has less: a rare class hides in the whole."""
        if not due.any():
            return
        whole = Coverage(axis, group, None, int(due.sum()), int(predicted.sum()))
        yield whole
        _, at_most = wilson(predicted[:-1], due[:-1], critical_value(1 - _LEVEL, max(len(self._classes), 1)))
        # One missing prediction is no pattern, and is where Wilson's bound is least exact.
        for code in np.flatnonzero((at_most < whole.share) & (due[:-1] - predicted[:-1] > 1)):
            yield Coverage(axis, group, self._classes[code], int(due[code]), int(predicted[code]))

    def uneven(
        self, axis: str, min_count: int, random: np.random.Generator
    ) -> tuple[GroupCoverage, GroupCoverage] | None:
        """The least and the best covered group of an axis, if they differ notably and beyond chance, by a G-test."""
        if (counts := self._counts.get(axis)) is None:
            return None
        due, predicted = counts.due[:-2].sum(axis=1), counts.predicted[:-2].sum(axis=1)
        judged = np.flatnonzero(due >= min_count)
        if len(judged) < 2:
            return None
        shares = predicted[judged] / due[judged]
        if shares.min() >= (1 - _NOTABLE) * shares.max():
            return None
        table = np.column_stack([predicted, due - predicted])[judged]
        if independence_test(table[None], _DRAWS, random).p_value() > _LEVEL:
            return None
        least, best = (
            GroupCoverage(counts.names[code], int(due[code]), int(predicted[code]))
            for code in judged[[shares.argmin(), shares.argmax()]]
        )
        return least, best
