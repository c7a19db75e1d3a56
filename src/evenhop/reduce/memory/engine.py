"""The cells of a classifier's audit, from columns in memory or in a database."""

import math
from dataclasses import replace

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.graph.arrays import spread
from evenhop.measures.cells import GROUP, LABEL, OTHER_PREDICTION, PREDICTION, AucSums, Cells, GroupCells
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.memory.audited import Audited
from evenhop.reduce.memory.grouped import Grouped, LazyProbes
from evenhop.reduce.memory.grouping import group_by
from evenhop.reduce.memory.probes import Probes
from evenhop.reduce.memory.ranking import Ranker

Within = tuple[str, int]
"""An axis and one of its groups."""
_MOST_FETCHED = 50_000
"""Combinations of all the axes. With more, a database is asked for one or two axes at a time."""


class Engine(Grouped):
    """The audited nodes are reduced once, by all axes together. The table of each axis is a sum of those cells."""

    def __init__(
        self,
        graph: Graph,
        audited: Audited,
        settings: AuditSettings,
        *,
        other: Audited | None = None,
        probes: LazyProbes | None = None,
    ) -> None:
        """`other` is a second model on the same nodes. `probes` are those of another engine on the same nodes."""
        super().__init__(graph, audited, settings, probes)
        self.classes, self.positive, self._ids = audited.classes, audited.positive, graph.ids
        classes = len(audited.classes)

        models = {PREDICTION: audited} if other is None else {PREDICTION: audited, OTHER_PREDICTION: other}
        self.outcomes = {LABEL: np.where(audited.labels < 0, classes, audited.labels)}
        self.outcomes |= {key: model.predicted for key, model in models.items()}
        """Under `LABEL` and each model's key, [audited node]: the code of its class."""
        self.sizes = {name: len(axis.groups.names) + 1 for name, axis in self.axes.items()}
        self.sizes |= {LABEL: classes + 1} | dict.fromkeys(models, classes)
        """How many codes each axis and each outcome has."""
        self._cells: dict[tuple[str, ...], Cells] = {}
        self._rankings: dict[tuple[str, str | None], AucSums] = {}

        scores = [model.score for model in models.values() if model.score is not None]
        self._ranker: Ranker | None = None
        if audited.positive is not None and len(scores) == len(models):
            self._ranker = Ranker(scores, audited.labels, audited.positive, self.sides)

    def _take_sides(self, probes: Probes) -> None:
        super()._take_sides(probes)
        self._cells, self._ranker = {}, None  # No test goes by the AUC.

    def cells(self, *axes: str) -> Cells:
        """Cells by the outcomes and at least these axes. Where that is cheap, one set of cells has all the axes."""
        if True or math.prod(self.sizes.values()) <= _MOST_FETCHED:
            axes = tuple(self.axes)
        if axes not in self._cells:
            columns = {name: self.groups[name] for name in axes} | self.outcomes
            self._cells[axes] = group_by(columns, self.sizes, self.sides)
        return self._cells[axes]

    def overall(self) -> GroupCells:
        """All the audited nodes as one group."""
        cells = self.cells("degree")
        ranking = self._ranker.within(np.full(len(self.rows), 0, np.int8), 1) if self._ranker else None
        return self._one_group(cells, np.ones(len(cells.nodes), bool), ranking)

    def rest(self, axis: str) -> GroupCells:
        """As one group, the nodes that the axis leaves out, such as those between its tails."""
        cells, size = self.cells(axis), self.sizes[axis]
        ranking = self._ranking_with_rest(axis).of_groups(slice(size, None)) if self._ranker else None
        return self._one_group(cells, cells.keys[axis] < 0, ranking)

    def _one_group(self, cells: Cells, is_inside: Array, ranking: AucSums | None) -> GroupCells:
        return replace(self._table(cells, np.where(is_inside, 0, -1), 1, None, ranking), large=np.ones(1, bool))

    def table(self, axis: str, within: Within | None = None) -> GroupCells:
        """The groups of an axis. One more, the last, holds the nodes for which the axis is undefined."""
        if within is None:
            cells = self.cells(axis)
            group = cells.keys[axis]
        else:
            outer, code = within
            cells = self.cells(axis, outer)
            group = np.where(cells.keys[outer] == code, cells.keys[axis], -1)
        return self._table(cells, group, self.sizes[axis], self.axes[axis].groups.codes, self._ranking(axis, within))

    def table_of(self, inside: Array, counted: Array) -> GroupCells:
        """Two groups, inside a mask over the audited nodes and outside it, of those that are `counted`."""
        of_all = self.outcomes | {GROUP: np.where(inside, 0, 1)}
        columns = {key: codes[counted] for key, codes in of_all.items()}
        cells = group_by(columns, {**self.sizes, GROUP: 3}, self.sides[counted])
        links = self.links(spread(inside.astype(np.int8), self.rows, len(self._ids), -1))
        return GroupCells(cells, np.array([True, True, False]), self.min_count, self.positive, links, None)

    def _ranking(self, axis: str, within: Within | None) -> AucSums | None:
        """The AUC in each group of an axis. One sort serves that axis within all the groups of another."""
        if self._ranker is None:
            return None
        size = self.sizes[axis]
        if within is None:
            return self._ranking_with_rest(axis).of_groups(slice(size))
        outer, code = within
        if (axis, outer) not in self._rankings:
            inner, around = self.groups[axis], self.groups[outer]
            crossed = np.where((inner >= 0) & (around >= 0), around * size + inner, -1)
            self._rankings[axis, outer] = self._ranker.within(crossed, self.sizes[outer] * size)
        return self._rankings[axis, outer].of_groups(slice(code * size, (code + 1) * size))

    def _ranking_with_rest(self, axis: str) -> AucSums:
        """The AUC in each group of an axis, and last among the nodes that it leaves out."""
        assert self._ranker is not None
        if (axis, None) not in self._rankings:
            group, size = self.groups[axis], self.sizes[axis]
            self._rankings[axis, None] = self._ranker.within(np.where(group < 0, size, group), size + 1)
        return self._rankings[axis, None]

    def _table(
        self, cells: Cells, group: Array, groups: int, in_graph: Array | None, ranking: AucSums | None
    ) -> GroupCells:
        """`cells` added up by `group`, a code for each cell. `in_graph` has a code for each node of the graph."""
        outcomes = {key: cells.keys[key] for key in self.outcomes}
        cells = replace(cells, keys=outcomes | {GROUP: group}, sizes={**self.sizes, GROUP: groups}).where(group >= 0)
        cells = group_by(cells.keys, cells.sizes, cells.sides, cells.nodes)
        return GroupCells(
            cells=cells,
            large=np.append(cells.counts(GROUP)[:-1] >= self.min_count, False),
            min_count=self.min_count,
            positive=self.positive,
            links=self.links(in_graph),
            ranking=ranking,
        )
