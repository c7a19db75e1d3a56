"""The cells of a classifier's audit."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evenhop.graph import Array
from evenhop.measures.cells import (
    GROUP,
    LABEL,
    OTHER_PREDICTION,
    PREDICTION,
    AucSums,
    Cells,
    GroupCells,
    ProbeLevels,
    Sampling,
)
from evenhop.reduce.audited import Audited
from evenhop.reduce.grouped import Grouped, LazyProbes
from evenhop.reduce.grouping import group_by
from evenhop.reduce.reducer import C, Drawn, Key
from evenhop.reduce.weighing import Weighing

Within = tuple[str, int]
"""An axis and one of its groups."""
CROSSED_WITH_ATTRIBUTES = ("homophily", "degree")
_NEGLIGIBLE = 0.01
_EVERYONE = ""
"""Among the axes of AUCs, the one with a single group."""


def sampling_of(cells: Cells, weighing: Weighing[C], audited: Audited[C], predicted: Mapping[str, Key[C]]) -> Sampling:
    """`cells` hold each audited node once. `predicted` has each model's decisions, by their key there."""
    assert cells.weights is not None
    nodes, classes = audited.graph.nodes, len(audited.classes)
    of_labels = np.column_stack([cells.nodes * (cells.keys[LABEL] < classes), *cells.weights])
    average, is_unseen = {}, {}
    for key, decisions in predicted.items():
        sums = cells.total(of_labels, key).T
        sums[:, sums[0] == 0] = sums.sum(axis=1, keepdims=True)
        average[key], is_unseen[key] = sums[1:] / sums[0].clip(1), np.zeros(classes, bool)
        if weighing.is_seen is not None:
            unseen, seen, _ = nodes.counts(audited.is_audited, nodes.flag(weighing.is_seen), decisions)[:, :-1]
            is_unseen[key] = unseen > _NEGLIGIBLE * (unseen + seen)
    return Sampling(weighing.stands_for_all, average, is_unseen)


class ClassifierCells(Grouped[C]):
    """The audited nodes are reduced once, by all axes together. The table of each axis is a sum of those cells."""

    def __init__(
        self,
        audited: Audited[C],
        probes: LazyProbes[C] | None = None,
        weighing: Weighing[C] | None = None,
        other: Audited[C] | None = None,
    ) -> None:
        super().__init__(audited, probes, weighing, other)
        self.weights = self.weighing.weights
        self.classes, self.positive = audited.classes, audited.positive
        models = {PREDICTION: audited} if other is None else {PREDICTION: audited, OTHER_PREDICTION: other}
        labels = self.reducer.recode(audited.labels, np.arange(len(self.classes) + 1), len(self.classes) + 1)
        self.outcomes = {LABEL: labels} | {key: model.predicted for key, model in models.items()}
        self._cells: dict[tuple[str, ...], Cells] = {}
        self._aucs: dict[tuple[str, str | None], AucSums] = {}
        scores = [score for model in models.values() if (score := model.score()) is not None]
        has_scores = len(scores) == len(models)
        self._ranker = self.graph.ranker(scores, audited, self.drawn, self.weights) if has_scores else None
        self.sampling = None
        if self.weights is not None:
            predicted = {key: model.predicted for key, model in models.items()}
            self.sampling = sampling_of(self.cells("degree"), self.weighing, audited, predicted)

    def _take_sides(self, probes: Drawn[C]) -> None:
        super()._take_sides(probes)
        self._cells, self._ranker = {}, None  # No test goes by the AUC.

    def cells(self, *axes: str) -> Cells:
        """Cells by the outcomes and at least these axes. Where that is cheap, one set of cells has all the axes."""
        keys = {name: axis.key for name, axis in self.axes.items()}
        if math.prod(key.size for key in (keys | self.outcomes).values()) <= self.reducer.most_cells:
            axes = tuple(keys)
        if axes not in self._cells:
            wanted = {name: keys[name] for name in axes} | self.outcomes
            self._cells[axes] = self.reducer.cells(wanted, self.is_audited, self.drawn, weights=self.weights)
        return self._cells[axes]

    def overall(self) -> GroupCells:
        """All the audited nodes as one group."""
        cells = self.cells("degree")
        return self._one_group(cells, np.ones(len(cells.nodes), bool), self._auc(_EVERYONE, None, slice(1)))

    def rest(self, axis: str) -> GroupCells:
        """As one group, the nodes that the axis leaves out, such as those between its tails."""
        cells = self.cells(axis)
        return self._one_group(cells, cells.keys[axis] < 0, self._auc(axis, None, slice(-1, None)))

    def _one_group(self, cells: Cells, is_inside: Array, auc: AucSums | None) -> GroupCells:
        table = self._table(cells, np.where(is_inside, 0, -1), 1, self.links(None), auc)
        return replace(table, large=np.ones(1, bool))

    def table(self, axis: str, within: Within | None = None) -> GroupCells:
        """The groups of an axis. One more, the last, holds the nodes for which the axis is undefined."""
        size = self.axes[axis].key.size
        if within is None:
            cells = self.cells(axis)
            group, auc = cells.keys[axis], self._auc(axis, None, slice(size))
        else:
            outer, code = within
            cells = self.cells(axis, outer)
            group = np.where(cells.keys[outer] == code, cells.keys[axis], -1)
            auc = self._auc(axis, outer, slice(code * size, (code + 1) * size))
        return self._table(cells, group, size, self.links(axis), auc)

    def table_of(self, is_inside: C, is_counted: C) -> GroupCells:
        """Two groups of the audited nodes that are counted: those inside a mask, and those outside it."""
        nodes = self.reducer
        inside, audited = nodes.flag(is_inside), nodes.flag(self.is_audited)
        group = nodes.derive(lambda inside, audited: np.where(audited, 1 - inside, -1), 3, inside, audited)
        where, large = nodes.all_of(self.is_audited, is_counted), np.array([True, True, False])
        cells = nodes.cells(self.outcomes | {GROUP: group}, where, self.drawn, weights=self.weights)
        return GroupCells(cells, large, self.min_count, self.positive, self.links(group), None, self.sampling)

    def _auc(self, axis: str, outer: str | None, groups: slice) -> AucSums | None:
        """The first call for an axis, and the first for one within another, each rank the nodes for all such calls."""
        if self._ranker is None:
            return None
        if (axis, outer) not in self._aucs:
            divisions = self._divisions_by_axis() if outer is None else self._divisions_by_two_axes()
            self._aucs.update(zip(divisions, self._ranker.within(list(divisions.values())), strict=True))
        return self._aucs[axis, outer].of_groups(groups)

    def _divisions_by_axis(self) -> dict[tuple[str, str | None], Key[C]]:
        """The last group is of the nodes that the axis leaves out."""
        nodes = self.reducer
        divisions: dict[tuple[str, str | None], Key[C]] = {}
        divisions[_EVERYONE, None] = nodes.derive(np.zeros_like, 1, self.outcomes[LABEL])
        for name, axis in self.axes.items():
            divisions[name, None] = nodes.recode(axis.key, np.arange(axis.key.size + 1), axis.key.size + 1)
        return divisions

    def _divisions_by_two_axes(self) -> dict[tuple[str, str | None], Key[C]]:
        def crossed(inner: Key[C], outer: Key[C]) -> Key[C]:
            def code(own: Array, around: Array) -> Array:
                return np.where((own >= 0) & (around >= 0), around.astype(np.int32) * inner.size + own, -1)

            return self.reducer.derive(code, inner.size * outer.size, inner, outer)

        return {
            (name, outer): crossed(axis.key, self.axes[outer].key)
            for name, axis in self.axes.items()
            if axis.attribute is not None
            for outer in CROSSED_WITH_ATTRIBUTES
        }

    def _table(
        self, cells: Cells, group: Array, groups: int, links: ProbeLevels | None, auc: AucSums | None
    ) -> GroupCells:
        """`cells` added up by `group`, a code for each cell."""
        outcomes = {key: cells.keys[key] for key in self.outcomes}
        cells = replace(cells, keys=outcomes | {GROUP: group}, sizes={**cells.sizes, GROUP: groups}).where(group >= 0)
        cells = group_by(cells.keys, cells.sizes, cells.sides, cells.nodes, cells.weights)
        large = np.append(cells.counts(GROUP)[:-1] >= self.min_count, False)
        return GroupCells(cells, large, self.min_count, self.positive, links, auc, self.sampling)
