"""What every audit starts from: the audited nodes' groups on each axis, and their sides of each probe."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import cache, cached_property
from typing import Generic, NamedTuple, Self

import numpy as np

from evenhop.graph import TRAIN, Array
from evenhop.measures.axes import is_homophily
from evenhop.measures.cells import ProbeLevels
from evenhop.reduce.audited import Selected
from evenhop.reduce.axes import NodeAxis, by_value, make_axes
from evenhop.reduce.reducer import C, Drawn, Key, Named
from evenhop.reduce.weighing import Weighing, weigh

LazyProbes = Callable[[], Drawn[C] | None]
"""It draws the probes when they are first needed, and gives None for a graph without edges."""


class CoverageCounts(NamedTuple):
    """One axis's nodes, as [group, label]. The last label is that of the unlabelled."""

    names: tuple[str, ...]
    """The last two are those of the nodes in no group, and of the nodes without a value."""
    due: Array
    predicted: Array


class Grouped(Generic[C]):
    def __init__(
        self,
        audited: Selected[C],
        probes: LazyProbes[C] | None = None,
        weighing: Weighing[C] | None = None,
        other: Selected[C] | None = None,
    ) -> None:
        """`other` is a second model on the same nodes.

        `probes` and `weighing` are those of another audit of them. For other graphs, the probes are `drawn` at once.
        """
        self.graph, self.reducer, self.is_audited = audited.graph, audited.graph.nodes, audited.is_audited
        self.nodes, self.min_count = audited.nodes, self.graph.settings.min_count
        # The function must not hold on to `self`, and with it to every column.
        self.axes = axes = make_axes(self.graph, audited.is_audited)
        self.weighing = weighing or weigh([audited] if other is None else [audited, other], lambda: axes)
        self.probes = probes or cache(lambda: _draw_probes(audited, axes))
        self.drawn = self.probes() if self.graph.settings.allows_for_links else None

    @cached_property
    def with_links(self) -> Self:
        """The same nodes with their sides, for the second look at a finding."""
        if self.drawn is not None or (probes := self.probes()) is None:
            return self
        linked = copy(self)
        linked._take_sides(probes)
        return linked

    def _take_sides(self, probes: Drawn[C]) -> None:
        self.drawn = probes

    def links(self, groups: str | Key[C] | None) -> ProbeLevels | None:
        """How the probes follow the graph, and how an axis's groups or these do."""
        if self.drawn is None:
            return None
        key = self.axes[groups].defined(self.reducer) if isinstance(groups, str) else groups
        return self.drawn.links(None if key is None else key.codes)

    @cached_property
    def axes_with_values(self) -> dict[str, NodeAxis[C]]:
        """Without any axis of homophily that no node has a value for, as in a ranking or without labels."""

        def has_values(axis: NodeAxis[C]) -> bool:
            return bool(self.reducer.counts(self.reducer.everyone, axis.key)[: len(axis.groups)].any())

        return {name: axis for name, axis in self.axes.items() if not is_homophily(name) or has_values(axis)}

    def training_and_audited(self, split: Key[C], *axes: str) -> tuple[Array, Array]:
        """The numbers of training nodes and of audited ones, each as [group of the first axis, of the second, ...]."""
        nodes = self.reducer
        keys = [self.axes[name].key for name in axes]
        counts = nodes.counts(nodes.everyone, split, nodes.flag(self.is_audited), *keys)
        return counts[TRAIN].sum(axis=0), counts[:, 1].sum(axis=0)

    def coverage_counts(self, audited: Selected[C], name: str) -> CoverageCounts:
        """Of one model, which may audit more nodes than are grouped here."""
        nodes, axis = self.reducer, self.axes[name]
        key, names = axis.key, axis.groups
        if axis.attribute is not None and axis.cuts is None and (values := self._all_values(axis.attribute, audited)):
            # The axis has only the values of audited nodes, and a value with no prediction at all matters most.
            key, names = nodes.recode(values, np.arange(values.size + 1), values.size + 1), values.names
        counts = nodes.counts(audited.is_due, key, self.graph.labels, nodes.flag(audited.is_audited))
        counts = counts[[*range(len(names)), -1, -2]]
        return CoverageCounts((*names, axis.rest or "", axis.undefined), counts.sum(axis=2), counts[..., 1])

    def _all_values(self, attribute: str, audited: Selected[C]) -> Named[C] | None:
        column = self.graph.attributes[attribute]
        if isinstance(column, Named):
            return column
        distribution = self.reducer.distribution(column, audited.is_due)
        return None if distribution.levels is None else by_value(self.reducer, column, distribution.levels)


def probes_for(audited: Selected[C]) -> LazyProbes[C]:
    """For several audits of the same nodes to share."""
    return cache(lambda: _draw_probes(audited, make_axes(audited.graph, audited.is_audited)))


def _draw_probes(audited: Selected[C], axes: Mapping[str, NodeAxis[C]]) -> Drawn[C] | None:
    graph = audited.graph
    if graph.edges is None:
        return None
    random = np.random.default_rng(graph.settings.seed).spawn(2)[0]
    return graph.draw_probes(audited.is_audited, [axis.defined(graph.nodes).codes for axis in axes.values()], random)
