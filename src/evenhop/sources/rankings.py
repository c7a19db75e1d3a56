"""Ranked lists of items, and the held-out edges that they are judged by."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.answers import ItemPairs, Rankings
from evenhop.graph.arrays import places_within, repeated
from evenhop.sources import ranking_checks as checks
from evenhop.sources.ids import (
    GrowingIds,
    IdIndex,
    are_empty,
    distinct_ids,
    id_values,
    is_among,
    read_ids,
    require_known,
)
from evenhop.sources.item_tables import (
    FEW_CATEGORIES,
    MASKED,
    ItemTable,
    Relevance,
    RowFilter,
    filter_held_out,
    held_out_items,
    held_out_table,
    listed_items,
    listed_table,
)
from evenhop.sources.reading import Reading
from evenhop.sources.tables.table import Table


class RankableItems(GrowingIds):
    """What may be ranked: the things of a bipartite graph, or else its nodes. New things come after the known ones."""

    def __init__(self, graph: Graph) -> None:
        if not graph.has_edges:
            raise checks.no_training_edges()
        things = None if graph.view is None else graph.view.things
        self.are_things = things is not None
        self.known_ids = graph.ids if things is None else things
        super().__init__(IdIndex(self.known_ids))
        nodes, ends = graph.linked_pairs()
        first = graph.nodes if self.are_things else 0
        self._linked = ItemPairs(nodes, ends - first).where(ends >= first)

    def degrees(self) -> Array:
        """Each item's degree in the training edges."""
        return np.bincount(self._linked.items, minlength=len(self))

    def among_training_edges(self, pairs: ItemPairs) -> int:
        """How many of these pairs are training edges."""
        return int(np.isin(pairs.keys(len(self)), self._linked.keys(len(self))).sum())


@dataclass(frozen=True, eq=False)
class _Pairs(ItemPairs):
    """Pairs of a node and an item, with the table that they were read from."""

    source: ItemTable
    is_filler: Array
    """[pair]: whether it only pads a short list. Its item is then -1."""


class _Mask(RowFilter):
    def __init__(self, table: Table) -> None:
        self._table, self.is_kept = table, np.ones(len(table), bool)

    def few_categories(self, column: int) -> Categories | None:
        return self._table.few_categories([column], FEW_CATEGORIES)[0]

    def keep(self, column: int, is_kept: Array) -> int:
        self.is_kept &= is_kept
        return int((~is_kept).sum())

    def keep_relevant(self, column: int) -> Relevance:
        relevance = self._table.plain_numbers(column)
        first_empty_row = int(np.isnan(relevance).argmax()) if np.isnan(relevance).any() else None
        grades = np.unique(relevance[relevance > 0])
        return Relevance(first_empty_row, self.keep(column, relevance > 0), len(grades) > 1)


def read_rankings(
    tables: list[Table], truth: object, k: int, graph: Graph, nodes: IdIndex, reading: Reading
) -> list[Rankings]:
    """The rankings of each model's table, over the same items. `truth` is the table of held-out edges."""
    items = RankableItems(graph)
    held = _held_out(held_out_items(held_out_table(truth, nodes, reading)), nodes, items, reading)
    listed = [_listed(listed_items(listed_table(table, reading)), nodes, items, reading) for table in tables]
    keys = np.unique(held.keys(len(items)))
    held_out = ItemPairs(keys // len(items), keys % len(items))
    degrees = items.degrees()
    leaked = items.among_training_edges(held_out)
    checks.tell_of_held_out(reading, rows=len(held.nodes), edges=len(keys), leaked=leaked, are_things=items.are_things)
    rankings = []
    for pairs in listed:
        places, tied = _places(pairs, k, reading)
        is_shown = places <= k
        shown = pairs.where(is_shown)
        list_lengths, filled_places = (np.bincount(each.nodes, minlength=graph.nodes) for each in (pairs, shown))
        has_list = list_lengths > 0
        short = int((has_list & (filled_places < k)).sum())
        checks.tell_of_lists(k, reading, tied=tied, short=short, had=items.among_training_edges(shown))
        rankings.append(
            Rankings(
                k=k, shown=shown, places=places[is_shown], has_list=has_list, held_out=held_out, item_degree=degrees
            )
        )
    return rankings


def _held_out(source: ItemTable, nodes: IdIndex, items: RankableItems, reading: Reading) -> ItemPairs:
    rows = _Mask(source.table)
    filter_held_out(source, rows, reading)
    pairs = _pairs(source, nodes, items, may_add=True)
    if ((pairs.items >= items.known) | pairs.is_filler).all():
        raise checks.no_item_is_known(source, items.known_ids[:3])
    return pairs.where(rows.is_kept & ~pairs.is_filler)


def _listed(source: ItemTable, nodes: IdIndex, items: RankableItems, reading: Reading) -> _Pairs:
    """The pairs in one model's lists."""
    pairs = _pairs(source, nodes, items, reading.options.tables.add_unknown_nodes)
    keys = np.where(pairs.is_filler, -1, pairs.keys(len(items)))
    twice = repeated(keys[~pairs.is_filler])
    if len(twice):
        row = int(np.flatnonzero(keys == twice[0])[1])
        (item,) = id_values(source.table.ids(source.item)[np.array([row])])
        raise checks.item_listed_twice(source, len(twice), row, item)
    return pairs


def _pairs(source: ItemTable, nodes: IdIndex, items: RankableItems, may_add: bool) -> _Pairs:
    table, node, item = source.table, source.node, source.item
    table.require_rows()
    ids = table.ids(item)
    is_new = items.rows(ids) < 0
    is_filler = is_among(ids, checks.fillers_in(source)) & is_new
    if isinstance(ids, Categories):
        is_filler = is_filler | are_empty(ids)
    if may_add and items.are_things:
        items.add(ids[is_new & ~is_filler])
    pairs = _Pairs(nodes.rows(read_ids(table, node)), np.where(is_filler, -1, items.rows(ids)), source, is_filler)
    require_known(pairs.nodes < 0, table, node, checks.UNKNOWN_NODES_ADVICE)
    checks.require_known_items(partial(require_known, (pairs.items < 0) & ~is_filler, table, item), items.are_things)
    return pairs


def _places(pairs: _Pairs, k: int, reading: Reading) -> tuple[Array, int]:
    """Each row's place in its list, from 1, and how many lists have ties. Every place past `k` is k + 1."""
    table, column, is_by_rank = pairs.source.table, pairs.source.order, pairs.source.is_by_rank
    assert column is not None
    values = table.plain_numbers(column)
    is_wrong = np.isnan(values) | (values > -MASKED)
    if is_by_rank:
        is_wrong = is_wrong | (values < 0) | (values % 1 != 0)
    is_wrong = is_wrong & ~pairs.is_filler
    if is_wrong.any():
        raise checks.no_place(pairs.source, int(is_wrong.argmax()))
    if is_by_rank:
        return _by_rank(pairs, np.where(pairs.is_filler, k + 1, values), k, reading), 0
    return _by_score(pairs, np.where(pairs.is_filler | (values < MASKED), MASKED, values), k)


def _by_rank(pairs: _Pairs, ranks: Array, k: int, reading: Reading) -> Array:
    places: Array = np.minimum(ranks + checks.rank_offset(ranks.min(), reading), k + 1).astype(np.int32)
    keys = _place_keys(pairs, places, k)
    twice = repeated(keys[places <= k])
    if len(twice):
        row = int(np.flatnonzero(keys == twice[0])[1])
        raise checks.rank_given_twice(pairs.source.table, row, ranks[row])
    return places


def _by_score(pairs: _Pairs, scores: Array, k: int) -> tuple[Array, int]:
    """Places by falling score. Ties go to the lower id, which owes nothing to the order of the rows."""
    _, id_order = distinct_ids(pairs.source.table.ids(pairs.source.item))
    from_zero = places_within(pairs.nodes, -scores, id_order)
    places: Array = np.where(scores > MASKED, np.minimum(from_zero + 1, k + 1), k + 1).astype(np.int32)
    # Ties are sought among the first k + 1, since a tie with the item after the last place matters too.
    is_near_top = (from_zero <= k) & (scores > MASKED)
    keys = _place_keys(pairs, from_zero, k)[is_near_top]
    top_scores = scores[is_near_top]
    next_row = IdIndex(keys).rows(keys + 1)
    ties_with_next = (next_row >= 0) & (top_scores == top_scores[next_row])
    return places, len(np.unique(pairs.nodes[is_near_top][ties_with_next]))


def _place_keys(pairs: _Pairs, places: Array, k: int) -> Array:
    """One number for each node and place up to k + 1."""
    keys: Array = pairs.nodes.astype(np.int64) * (k + 2) + places
    return keys
