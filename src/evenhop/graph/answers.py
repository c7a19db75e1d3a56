"""What a model said about the nodes, whatever its task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evenhop.graph.arrays import spread
from evenhop.graph.columns import Array
from evenhop.graph.label_sets import LabelSets
from evenhop.graph.model import Graph
from evenhop.graph.predictions import Predictions


@dataclass(frozen=True, eq=False)
class ItemPairs:
    """Pairs of a node and an item, as two arrays of row numbers. No pair occurs twice."""

    nodes: Array
    items: Array

    def keys(self, items: int) -> Array:
        """One number for each pair, among so many items."""
        return self.nodes.astype(np.int64) * items + self.items

    def where(self, rows: Array) -> "ItemPairs":
        return ItemPairs(self.nodes[rows], self.items[rows])


@dataclass(frozen=True, eq=False)
class Rankings:
    """The first `k` items of each node's list, beside the edges that were held out from it."""

    k: int
    shown: ItemPairs
    places: Array
    """[shown pair]: its place in its node's list, from 1 to `k`."""
    has_list: Array
    """[node]"""
    held_out: ItemPairs
    item_degree: Array
    """[item]: its degree in the training edges."""

    @cached_property
    def is_hit(self) -> Array:
        """[shown pair]: whether it was held out."""
        items = len(self.item_degree)
        return np.isin(self.shown.keys(items), self.held_out.keys(items))

    @cached_property
    def wanted(self) -> Array:
        """[node]: how many of its edges were held out."""
        return np.bincount(self.held_out.nodes, minlength=len(self.has_list))

    def by_item(self, rows: Array, weights: Array | None = None) -> list[Array]:
        """Three sums for each item, of these nodes or their weights: where it is shown, is a hit, and was held out."""
        counts = spread(np.ones(len(rows)) if weights is None else weights, rows, len(self.has_list), 0)
        shown, held_out = counts[self.shown.nodes], counts[self.held_out.nodes]
        counted = ((self.shown, shown), (self.shown, shown * self.is_hit), (self.held_out, held_out))
        return [np.bincount(pairs.items, each, len(self.item_degree)) for pairs, each in counted]


@dataclass(frozen=True, eq=False)
class Answers:
    predicted: Predictions | Array | LabelSets | Rankings | None
    """An array holds a number for each node, or NaN. None where only `columns` are audited."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    """Further numbers to audit, by name. Each is [node]."""
    split: Array | None = None


def labelled_nodes(graph: Graph) -> Array:
    """[node]: whether its true class, number or set of labels is known."""
    if isinstance(graph.target, LabelSets):
        return graph.target.known
    return graph.labels.codes >= 0 if graph.target is None else ~np.isnan(graph.target)
