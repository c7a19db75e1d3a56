"""Ranked lists of items, and the held-out edges that they are judged by."""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.graph.answers import ItemPairs, Rankings
from evenhop.graph.arrays import places_within, repeated
from evenhop.sources.ids import (
    GrowingIds,
    IdIndex,
    are_empty,
    distinct_ids,
    id_values,
    is_among,
    is_text,
    read_ids,
    require_known,
)
from evenhop.sources.item_tables import MASKED, ItemTable, held_out_table, listed_table
from evenhop.sources.reading import Reading
from evenhop.sources.tables.table import MISSING_MARKS, Table
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, EdgeOptions, GraphOptions, NodeOptions

_FILLERS = ("-1", "0", "-1.0", "0.0", "pad", "<pad>", "[pad]", "-100", *MISSING_MARKS)
"""What short lists are padded with, unless an item is so called."""


class RankableItems(GrowingIds):
    """What may be ranked: the things of a bipartite graph, or else its nodes. New things come after the known ones."""

    def __init__(self, graph: Graph) -> None:
        if not graph.has_edges:
            raise InputError(f"{NodeOptions.task('ranking')} needs the training edges. Add {GraphOptions.edges}.")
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


def read_rankings(
    tables: list[Table], truth: object, k: int, graph: Graph, nodes: IdIndex, reading: Reading
) -> list[Rankings]:
    """The rankings of each model's table, over the same items. `truth` is the table of held-out edges."""
    items = RankableItems(graph)
    held = _held_out(held_out_table(truth, nodes, reading), nodes, items)
    listed = [_listed(listed_table(table, reading), nodes, items, reading) for table in tables]
    keys = np.unique(held.keys(len(items)))
    held_out = ItemPairs(keys // len(items), keys % len(items))
    degrees = items.degrees()
    _tell_of_held_out(held_out, len(held.nodes), items, reading)
    rankings = []
    for pairs in listed:
        places = _places(pairs, k, reading)
        is_shown = places <= k
        shown = pairs.where(is_shown)
        list_lengths, filled_places = (np.bincount(each.nodes, minlength=graph.nodes) for each in (pairs, shown))
        has_list = list_lengths > 0
        if short := int((has_list & (filled_places < k)).sum()):
            reading.note(
                f"Lists with fewer than {k} items in their first {k} places: {short:,}. An empty place is a miss."
            )
        if had := items.among_training_edges(shown):
            reading.note(f"Items in the first {k} places that the node has already, in the training edges: {had:,}.")
        rankings.append(
            Rankings(
                k=k, shown=shown, places=places[is_shown], has_list=has_list, held_out=held_out, item_degree=degrees
            )
        )
    return rankings


def _held_out(source: ItemTable, nodes: IdIndex, items: RankableItems) -> ItemPairs:
    pairs = _pairs(source, nodes, items, may_add=True)
    held = pairs.where(~pairs.is_filler if source.counted is None else source.counted & ~pairs.is_filler)
    if ((pairs.items >= items.known) | pairs.is_filler).all():
        table = source.table
        raise InputError(
            f"No item in the column {table.names[source.item]!r} of {table.where} is in the training edges, whose "
            f"items are such as {listing(items.known_ids[:3])}. Call the columns `id` and `item`, and write the items "
            "with the same ids in both."
        )
    return held


def _listed(source: ItemTable, nodes: IdIndex, items: RankableItems, reading: Reading) -> _Pairs:
    """The pairs in one model's lists."""
    table, item = source.table, source.item
    pairs = _pairs(source, nodes, items, reading.options.tables.add_unknown_nodes)
    keys = np.where(pairs.is_filler, -1, pairs.keys(len(items)))
    twice = repeated(keys[~pairs.is_filler])
    if len(twice):
        row = int(np.flatnonzero(keys == twice[0])[1])
        raise InputError(
            f"{table.where} lists an item twice for one node, in {len(twice):,} cases: in the column "
            f"{table.names[item]!r}, {listing(id_values(table.ids(item)[np.array([row])]))} on {table.locate(row)}. "
            "Keep one row for each node and item, and pad short lists with -1."
        )
    return pairs


def _pairs(source: ItemTable, nodes: IdIndex, items: RankableItems, may_add: bool) -> _Pairs:
    table, node, item = source.table, source.node, source.item
    if not len(table):
        raise InputError(f"{table.where} has a header and no rows.")
    ids = table.ids(item)
    # Among the held-out edges, 0 may be an item that has no training edge.
    fillers = _FILLERS if source.order is not None else [each for each in _FILLERS if each not in ("0", "0.0")]
    is_new = items.rows(ids) < 0
    is_filler = is_among(ids, fillers) & is_new
    if is_text(ids):
        is_filler = is_filler | are_empty(ids)
    if may_add and items.are_things:
        items.add(ids[is_new & ~is_filler])
    pairs = _Pairs(nodes.rows(read_ids(table, node)), np.where(is_filler, -1, items.rows(ids)), source, is_filler)
    require_known(pairs.nodes < 0, table, node, "Add them to the node table, or remove those rows.")
    is_unknown = (pairs.items < 0) & ~is_filler
    if items.are_things:
        way_out = f"Correct them, or pass {GraphOptions.add_unknown_nodes(True)} to take them as items without edges."
        require_known(is_unknown, table, item, way_out, among="in the training or the held-out edges")
    require_known(is_unknown, table, item, f"If items have ids of their own, pass {EdgeOptions.bipartite(True)}.")
    return pairs


def _places(pairs: _Pairs, k: int, reading: Reading) -> Array:
    """Each row's place in its list, from 1. Every place past `k` is k + 1."""
    table, column, is_by_rank = pairs.source.table, pairs.source.order, pairs.source.is_by_rank
    assert column is not None
    values = table.plain_numbers(column)
    is_wrong = np.isnan(values) | (values > -MASKED)
    if is_by_rank:
        is_wrong = is_wrong | (values < 0) | (values % 1 != 0)
    is_wrong = is_wrong & ~pairs.is_filler
    if is_wrong.any():
        wanted = "a whole number from 0 up" if is_by_rank else "a finite number, or -inf to leave the item out,"
        raise InputError(
            f"{table.where_column(column)} needs {wanted} in every row, and has none on "
            f"{table.locate(int(is_wrong.argmax()))}. Correct it, or remove the row."
        )
    if is_by_rank:
        return _by_rank(pairs, np.where(pairs.is_filler, k + 1, values), k, reading)
    return _by_score(pairs, np.where(pairs.is_filler | (values < MASKED), MASKED, values), k, reading)


def _by_rank(pairs: _Pairs, ranks: Array, k: int, reading: Reading) -> Array:
    offset = 0
    if ranks.min() == 0:
        reading.note("The ranks count from 0.")
        offset = 1
    places: Array = np.minimum(ranks + offset, k + 1).astype(np.int32)
    keys = _place_keys(pairs, places, k)
    twice = repeated(keys[places <= k])
    if len(twice):
        row = int(np.flatnonzero(keys == twice[0])[1])
        raise InputError(
            f"The column 'rank' of {pairs.source.table.where} gives one node the rank {ranks[row]:g} twice, on "
            f"{pairs.source.table.locate(row)}. Give each item its own rank, or go by scores with "
            f"{ColumnOptions.score_column}."
        )
    return places


def _by_score(pairs: _Pairs, scores: Array, k: int, reading: Reading) -> Array:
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
    if tied := len(np.unique(pairs.nodes[is_near_top][ties_with_next])):
        reading.note(
            f"Lists with tied scores in their first {k} places: {tied:,}. The item with the lower id comes first."
        )
    return places


def _place_keys(pairs: _Pairs, places: Array, k: int) -> Array:
    """One number for each node and place up to k + 1."""
    keys: Array = pairs.nodes.astype(np.int64) * (k + 2) + places
    return keys


def _tell_of_held_out(held_out: ItemPairs, rows: int, items: RankableItems, reading: Reading) -> None:
    edges = len(held_out.nodes)
    if leaked := items.among_training_edges(held_out):
        reading.warn(
            f"{leaked:,} of the {edges:,} held-out edges are among the training edges too, so degrees count "
            "them, and the model may have seen them. Give only the training edges as the graph."
        )
    if rows > edges:
        reading.note(f"Held-out rows that repeat another, counted once: {rows - edges:,}.")
    if not items.are_things:
        reading.note("A held-out edge counts for its source. To judge the lists of both ends, give it both ways.")
