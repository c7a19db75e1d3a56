"""The further keys that explain a gap: other columns in fine groups, score bins, and the two halves of the nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Generic

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.graph.columns import position_of
from evenhop.graph.distribution import Distribution
from evenhop.graph.groups import Grouping, quantiles
from evenhop.measures.axes import is_homophily, is_of_edge_view
from evenhop.measures.cells import GROUP, HALF, Cells, GroupCells, ScoreBins
from evenhop.reduce.audited import Audited
from evenhop.reduce.axes import NodeAxis, attribute_axis_of
from evenhop.reduce.classifier_cells import ClassifierCells, Within
from evenhop.reduce.hashing import new_salts
from evenhop.reduce.reducer import C, Key

_FINE_GROUPS = 20
_COARSE_GROUPS = 5
_SCORE_BINS = 40
_MOST_CELLS = 500_000
"""The most cells that a database hands over for slices. With many columns there would be nearly one for each node."""


@dataclass(frozen=True, eq=False)
class Covariate(Generic[C]):
    """A column that is known when the decision is made, or homophily."""

    grouping: Grouping
    key: Key[C]
    """Its groups are so fine that little of the column's effect is left inside one."""
    is_fine: bool = False


class Covariates(Generic[C]):
    """`GROUP BY`s for the keys that only a finding or a slice needs."""

    def __init__(self, grouped: ClassifierCells[C], audited: Audited[C]) -> None:
        self._grouped, self._audited, self._nodes = grouped, audited, grouped.reducer
        graph, axes = grouped.graph, grouped.axes
        of_numbers = [name for name in axes if name == "degree" or (is_of_edge_view(name) and not is_homophily(name))]
        self.columns = {name: self._finely(axes[name]) for name in of_numbers}
        self.columns |= {name: self._of_attribute(axis) for name, axis in axes.items() if axis.attribute is not None}
        for name in (name for name in graph.controls if name not in graph.sensitive):
            axis = attribute_axis_of(self._nodes, name, graph.attributes[name], audited.is_audited)
            self.columns[f"control:{name}"] = self._of_attribute(axis)
        bins = graph.settings.bins
        bounds = pairwise([None, *(edge / bins for edge in range(1, bins)), None])
        by_share = Grouping(axes["homophily"].groups, tuple(bounds))
        self.columns["homophily"] = Covariate(by_share, axes["homophily"].defined(self._nodes))

    def _of_attribute(self, axis: NodeAxis[C]) -> Covariate[C]:
        return Covariate(Grouping(axis.groups), axis.defined(self._nodes)) if axis.cuts is None else self._finely(axis)

    def _finely(self, axis: NodeAxis[C]) -> Covariate[C]:
        assert axis.values is not None and axis.distribution is not None
        grouping = quantiles(axis.distribution, _FINE_GROUPS)
        return Covariate(grouping, self._nodes.cut(axis.values, grouping), is_fine=True)

    def coarse(self, name: str) -> Array:
        """[fine group]: the coarse group, of about five, that its middle node is in."""
        covariate = self.columns[name]
        if not covariate.is_fine:
            return np.arange(covariate.key.size)
        sizes = self._nodes.counts(self._audited.is_audited, covariate.key)[:-1]
        middles = (sizes.cumsum() - sizes / 2) / max(sizes.sum(), 1)
        return np.asarray((_COARSE_GROUPS * middles).astype(int).clip(0, _COARSE_GROUPS - 1))

    @cached_property
    def _half(self) -> Key[C]:
        graph = self._grouped.graph
        return graph.coin(int(new_salts(np.random.default_rng(graph.settings.seed).spawn(3)[2], 1)[0]))

    def cells(self, names: Sequence[str], axis: str | None = None, within: Within | None = None) -> Cells:
        """By label, prediction and these covariates, or `HALF`. An axis's groups go under `GROUP`."""
        keys = self._grouped.outcomes | {name: self._half if name == HALF else self.columns[name].key for name in names}
        if axis is not None:
            keys[GROUP] = self._grouped.axes[axis].key
        most = _MOST_CELLS if axis is None else None
        return self._nodes.cells(keys, self._audited_within(within), most=most, weights=self._grouped.weights)

    def slice_table(self, conditions: Mapping[str, Array]) -> GroupCells:
        """Inside and outside a slice, on the second half. Each condition is a mask of one covariate's groups."""
        nodes = self._nodes
        meets = (nodes.among(self.columns[name].key, np.flatnonzero(groups)) for name, groups in conditions.items())
        return self._grouped.table_of(nodes.all_of(*meets), nodes.among(self._half, [1]))

    def _audited_within(self, within: Within | None) -> C:
        if within is None:
            return self._audited.is_audited
        axis, code = within
        return self._nodes.all_of(self._audited.is_audited, self._nodes.among(self._grouped.axes[axis].key, [code]))

    def score_bins(self, axis: str, within: Within | None, groups: tuple[int, int], label: int) -> ScoreBins | None:
        """How two groups of an axis are scored for the class `label`. None unless every class has a score."""
        audited, decisions = self._audited, self._audited.model.decisions
        assert decisions is not None
        columns = [position_of(name, decisions.classes) for name in audited.classes]
        if decisions.scores is None or None in columns:
            return None
        group = self._grouped.axes[axis].key
        is_counted = self._nodes.all_of(self._audited_within(within), self._nodes.among(group, groups))
        nodes, margin = audited.model.margin(columns[label] or 0, is_counted)
        of_class = nodes.all_of(is_counted, nodes.among(audited.labels, [label]))
        edges = _bin_edges([nodes.distribution(margin, where, are_many=True) for where in (is_counted, of_class)])
        keys = (
            nodes.flag(nodes.among(group, groups[1:])),
            nodes.search(edges[1:-1], margin),
            nodes.derive(lambda own: np.where(own < 0, 2, own == label), 3, audited.labels),
            nodes.flag(nodes.among(audited.predicted, [label])),
        )
        if (weights := self._grouped.weights) is None:
            return ScoreBins(edges, nodes.counts(is_counted, *keys)[:-1, :-1, :-1, :-1], self._threshold(label))
        sums, squares = nodes.weighted_counts(is_counted, weights, *keys)[:, :-1, :-1, :-1, :-1]
        return ScoreBins(edges, sums, self._threshold(label), np.where(sums > 0, quotient(squares, sums), 1))

    def _threshold(self, label: int) -> float | None:
        """See `ScoreBins.threshold`."""
        decisions = self._audited.model.decisions
        assert decisions is not None
        threshold = 0.5 if decisions.threshold is None else decisions.threshold
        if self._audited.positive is None or decisions.top_k is not None or not 0 < threshold < 1:
            return None
        log_odds = float(np.log(threshold / (1 - threshold)))
        return log_odds if label == self._audited.positive else -log_odds


def _bin_edges(margins: Sequence[Distribution]) -> Array:
    """Quantiles of all the margins, and of the class's own: a rare class lies in only a few of everyone's."""
    shares = np.linspace(0, 1, _SCORE_BINS + 1)
    edges: Array = np.unique([each.quantiles(shares) for each in margins if each.count])
    return edges if len(edges) > 1 else np.append(edges, edges + 1)
