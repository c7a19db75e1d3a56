"""Which nodes lack a prediction. Left out, the hard ones would make any model look good."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.graph.columns import as_categories
from evenhop.measures.axes import Axis
from evenhop.records.groups import Coverage, GroupCoverage
from evenhop.reduce.memory.audited import Selected
from evenhop.stats.chance import independence_test
from evenhop.stats.intervals import Interval, critical_value, wilson

_LEVEL, _DRAWS = 0.002, 2000
_NOTABLE = 0.05
"""Of the better covered group's share."""


@dataclass(frozen=True, eq=False)
class _Counts:
    """One axis's nodes, as [group, label]. The last label is that of the unlabelled."""

    names: tuple[str, ...]
    """The last two are those of the nodes in no group, and of the nodes without a value."""
    due: Array
    predicted: Array


def overall_coverage(audited: Selected) -> Interval:
    """It is a fact about the file, so its interval has no width."""
    return Interval(audited.coverage, audited.coverage, audited.coverage, int(audited.due.sum()))


class MissingPredictions:
    def __init__(self, graph: Graph, audited: Selected, axes: Mapping[str, Axis]) -> None:
        self._classes = graph.classes
        is_whole = audited.coverage == 1
        self._counts = {} if is_whole else {name: _count(graph, audited, axis) for name, axis in axes.items()}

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


def _count(graph: Graph, audited: Selected, axis: Axis) -> _Counts:
    groups, (undefined, is_undefined) = axis.groups, axis.undefined
    if axis.attribute is not None and axis.cuts is None:
        # The axis has only the values of audited nodes, and a value with no prediction at all matters most.
        groups = as_categories(graph.attributes[axis.attribute])
        is_undefined = groups.codes < 0
    named, classes = len(groups.names), len(graph.classes)
    group = np.where(is_undefined, named + 1, np.where(groups.codes < 0, named, groups.codes)).astype(np.int64)
    shape = (named + 2, classes + 1)
    cell = np.ravel_multi_index([group, np.where(graph.labels.codes < 0, classes, graph.labels.codes)], shape)
    due, predicted = (np.bincount(cell[rows], minlength=math.prod(shape)) for rows in (audited.due, audited.rows))
    return _Counts((*groups.names, axis.rest or "", undefined), due.reshape(shape), predicted.reshape(shape))
