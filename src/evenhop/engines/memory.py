"""Cells from columns that are held in memory."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from evenhop.engines.audited import Audited
from evenhop.engines.grouped import Grouped
from evenhop.engines.grouped import draw_probes as draw_probes
from evenhop.engines.probes import Probes
from evenhop.engines.ranking import Ranker
from evenhop.graph import Array, Graph
from evenhop.measures.axes import AuditSettings
from evenhop.measures.cells import GROUP, LABEL, OTHER_PREDICTION, PREDICTION, Cells, GroupTable

Within = tuple[str, int]
"""An axis and one of its groups."""
_BLOCK = 1 << 18
_DENSE_KEYS = 1 << 22


class MemoryEngine(Grouped):
    """The audited nodes are reduced once, by all axes together. The table of each axis is a sum of those cells."""

    def __init__(
        self,
        graph: Graph,
        audited: Audited,
        settings: AuditSettings,
        *,
        other: Audited | None = None,
        probes: Probes | None = None,
    ) -> None:
        """`other` is a second model on the same nodes. `probes` are those of another engine on the same nodes."""
        super().__init__(graph, audited, settings, probes)
        self.classes, self.positive = audited.classes, audited.positive
        nodes, classes, sides = len(audited.rows), len(audited.classes), self.sides

        models = {PREDICTION: audited} if other is None else {PREDICTION: audited, OTHER_PREDICTION: other}
        columns = self.groups | {LABEL: np.where(audited.labels < 0, classes, audited.labels)}
        columns |= {key: model.predicted for key, model in models.items()}
        self.outcomes = {key: columns[key] for key in (LABEL, *models)}
        sizes = {name: len(axis.groups.names) + 1 for name, axis in self.axes.items()}
        self.cells = group_by(columns, sizes | {LABEL: classes + 1} | dict.fromkeys(models, classes), sides)

        scores = [model.score for model in models.values() if model.score is not None]
        self._ranker = None
        if audited.positive is not None and len(scores) == len(models):
            self._ranker = Ranker(scores, audited.labels, audited.positive, sides)
        self._nodes, self._rows, self._graph_nodes = nodes, audited.rows, graph.nodes

    def overall(self) -> GroupTable:
        """All the audited nodes as one group."""
        in_cells, in_nodes = np.zeros(len(self.cells.nodes), np.int8), np.zeros(self._nodes, np.int8)
        return replace(self._table(in_cells, in_nodes, 1, None), large=np.ones(1, bool))

    def table(self, axis: str, within: Within | None = None) -> GroupTable:
        """The groups of an axis. One more, the last, holds the nodes for which the axis is undefined."""
        in_cells, in_nodes = self.cells.keys[axis], self.groups[axis]
        if within is not None:
            outer, code = within
            in_cells = np.where(self.cells.keys[outer] == code, in_cells, -1)
            in_nodes = np.where(self.groups[outer] == code, in_nodes, -1)
        return self._table(in_cells, in_nodes, self.cells.sizes[axis], self.axes[axis].groups.codes)

    def table_of(self, inside: Array, counted: Array) -> GroupTable:
        """Two groups, inside a mask over the audited nodes and outside it, of those that are `counted`."""
        columns = {key: codes[counted] for key, codes in (self.outcomes | {GROUP: np.where(inside, 0, 1)}).items()}
        cells = group_by(columns, {**self.cells.sizes, GROUP: 3}, self.sides[counted])
        in_graph = np.full(self._graph_nodes, -1)
        in_graph[self._rows] = inside
        links = self.links(in_graph)
        return GroupTable(cells, np.array([True, True, False]), self.min_count, self.positive, links, None)

    def _table(self, in_cells: Array, in_nodes: Array, groups: int, in_graph: Array | None) -> GroupTable:
        outcomes = {key: codes for key, codes in self.cells.keys.items() if key not in self.axes}
        cells = replace(self.cells, keys=outcomes | {GROUP: in_cells}, sizes={**self.cells.sizes, GROUP: groups})
        cells = cells.where(in_cells >= 0)
        cells = group_by(cells.keys, cells.sizes, cells.sides, cells.nodes)
        return GroupTable(
            cells=cells,
            large=np.append(cells.counts(GROUP)[:-1] >= self.min_count, False),
            min_count=self.min_count,
            positive=self.positive,
            links=self.links(in_graph),
            ranking=self._ranker.within(in_nodes, groups) if self._ranker else None,
        )


def group_by(columns: Mapping[str, Array], sizes: Mapping[str, int], sides: Array, nodes: Array | None = None) -> Cells:
    """Each row is one node, or stands for as many as `nodes` says."""
    cell, cells = np.zeros(len(sides), np.int64), 1
    for key, codes in columns.items():
        if cells * (sizes[key] + 1) > _DENSE_KEYS:
            cell, cells = _renumbered(cell, cells)
        cell, cells = cell * (sizes[key] + 1) + codes + 1, cells * (sizes[key] + 1)
    cell, cells = _renumbered(cell, cells)

    member, sums = np.empty(cells, np.int64), np.zeros((cells, sides.shape[1]), np.int32)
    member[cell] = np.arange(len(cell))
    for start in range(0, len(cell), _BLOCK):
        block = cell[start : start + _BLOCK]
        entries = (np.ones(len(block), np.int32), block, np.arange(len(block) + 1))
        sums += sparse.csc_array(entries, shape=(cells, len(block))) @ sides[start : start + _BLOCK]
    keys = {key: codes[member] for key, codes in columns.items()}
    return Cells(keys, {key: sizes[key] for key in keys}, np.bincount(cell, nodes, cells).astype(np.int64), sums)


def _renumbered(cell: Array, cells: int) -> tuple[Array, int]:
    """Without the numbers that no row has."""
    if cells > _DENSE_KEYS:
        occurring, renumbered = np.unique(cell, return_inverse=True)
        return renumbered, len(occurring)
    occurs = np.bincount(cell, minlength=cells) > 0
    return (occurs.cumsum() - 1)[cell], int(occurs.sum())
