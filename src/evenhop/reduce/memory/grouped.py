"""What every audit starts from: the audited nodes' groups on each axis, and their sides of each probe."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import cache, cached_property
from typing import Self

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.measures.axes import Axis, make_axes
from evenhop.measures.cells import ProbeLevels
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.memory.audited import Selected
from evenhop.reduce.memory.probes import Probes
from evenhop.reduce.memory.sides import no_sides

LazyProbes = Callable[[], Probes | None]
"""It draws the probes when they are first needed, and gives None for a graph without edges."""


class Grouped:
    """The audited `rows`, with their `groups` on each of the `axes`. For other graphs, they also have `sides`."""

    def __init__(
        self, graph: Graph, audited: Selected, settings: AuditSettings, probes: LazyProbes | None = None
    ) -> None:
        """`probes` are those of another engine on the same nodes."""
        self.axes = {axis.name: axis for axis in make_axes(graph, audited.rows, settings)}
        self.rows, self.min_count = audited.rows, settings.min_count
        self.groups = {name: with_undefined_last(axis, audited.rows) for name, axis in self.axes.items()}
        axes = list(self.axes.values())  # The function must not hold on to `self`, and with it to every column.
        self.probes = probes or cache(lambda: _draw_probes(graph, audited, axes, settings))
        self._drawn = self.probes() if settings.allows_for_links else None
        self.sides = no_sides(self.rows) if self._drawn is None else self._drawn.sides

    @cached_property
    def with_links(self) -> Self:
        """The same nodes with their sides, for the second look at a finding."""
        if self._drawn is not None or (probes := self.probes()) is None:
            return self
        linked = copy(self)
        linked._take_sides(probes)
        return linked

    def _take_sides(self, probes: Probes) -> None:
        self._drawn, self.sides = probes, probes.sides

    def links(self, in_graph: Array | None) -> ProbeLevels | None:
        """`in_graph` has a group for each node of the graph."""
        return self._drawn.links(in_graph) if self._drawn else None


def probes_for(graph: Graph, audited: Selected, settings: AuditSettings) -> LazyProbes:
    """For several audits of the same nodes to share."""
    return cache(lambda: _draw_probes(graph, audited, make_axes(graph, audited.rows, settings), settings))


def _draw_probes(graph: Graph, audited: Selected, axes: Iterable[Axis], settings: AuditSettings) -> Probes | None:
    if not graph.has_edges:
        return None
    random = np.random.default_rng(settings.seed).spawn(2)[0]
    return Probes(graph, audited.rows, [axis.groups.codes for axis in axes], random)


def with_undefined_last(axis: Axis, rows: Array) -> Array:
    """[row]: its group. Nodes that have no value on the axis form one more group, the last."""
    _, is_undefined = axis.undefined
    return np.where(is_undefined[rows], len(axis.groups.names), axis.groups.codes[rows]).astype(np.int16)
