"""What a model said about the nodes, whatever its task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evenhop.graph.columns import Array
from evenhop.graph.label_sets import LabelSets
from evenhop.graph.model import Graph
from evenhop.graph.predictions import Predictions
from evenhop.relational.rowwise import filled, spread, sums_to
from evenhop.relational.tables import keep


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
        is_hit = np.isin(self.shown.keys(items), self.held_out.keys(items))
        keep(is_hit)
        return is_hit

    @cached_property
    def wanted(self) -> Array:
        """[node]: how many of its edges were held out."""
        (wanted,) = sums_to(self.held_out.nodes, self.has_list, None)
        keep(wanted)
        return wanted

    def by_item(self, rows: Array) -> list[Array]:
        """Three counts of each item, among these nodes: how often it is shown, is a hit, and was held out."""
        is_counted = spread(filled(rows, True), rows, self.has_list, False)
        shown, held_out = is_counted[self.shown.nodes], is_counted[self.held_out.nodes]
        times_shown, hits = sums_to(self.shown.items[shown], self.item_degree, None, self.is_hit[shown])
        (times_held_out,) = sums_to(self.held_out.items[held_out], self.item_degree, None)
        keep(times_shown, hits, times_held_out)
        return [times_shown, hits, times_held_out]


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
